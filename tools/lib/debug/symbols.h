/* SPDX-License-Identifier: GPL-2.0-only */
/* Names a place in an ELF file, which may be anyone's. */
#ifndef TOOLS_SYMBOLS_H
#define TOOLS_SYMBOLS_H

#include "image.h"

#define SYMBOL_SIZE 256

struct symbol {
	char name[SYMBOL_SIZE];
	uint64_t offset;
};

/* `place` is an address that the file was linked for, or else an offset in it. */
bool symbol_find(const struct image *file, uint64_t place, bool is_offset, struct symbol *symbol);

#endif
