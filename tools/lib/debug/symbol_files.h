/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Finds the file in which a cell crashed. The cell says which, so only files that it was given are
 * ever opened, and only if they are still the ones that it ran.
 */
#ifndef TOOLS_SYMBOL_FILES_H
#define TOOLS_SYMBOL_FILES_H

#include "config.h"
#include "kernel.h"
#include "symbols.h"

/* Changes when any of the config's images does. */
uint32_t images_stamp(const struct config *config);
/* `name` is what the cell calls the file, and `stamp` is that of the boot that it ran. */
bool program_symbol(const struct config *config, uint64_t stamp, const char *name, uint64_t place,
		    bool is_offset, struct symbol *symbol);
/* Notes where a kernel that is about to be swapped in lies, until root reboots. */
void kernel_remember(const char *path, const struct kernel *kernel);
bool kernel_symbol(const struct config *config, const uint8_t build_id[CLOISTER_BUILD_ID_SIZE],
		   uint64_t place, struct symbol *symbol);

#endif
