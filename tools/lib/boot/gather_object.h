/* SPDX-License-Identifier: GPL-2.0-only */
/* A file that is being gathered, as ld.so(8) would read it. */
#ifndef TOOLS_GATHER_OBJECT_H
#define TOOLS_GATHER_OBJECT_H

#include <gelf.h>

#include "gather.h"

#define SCRIPT_MAGIC "#!"

/* A program or a library. */
struct object {
	const struct object *loader; /* the one that needs it */
	unsigned int depth;
	char path[PATH_MAX];
	struct image file;
	bool in_initrd;
	Elf *elf; /* NULL unless it is one for x86-64 */
	Elf_Data *dynamic, *strings;
	const char *interpreter;
};

/* Takes it from the initrd if it is there, and else from root. */
bool object_open(const struct gathering *gathering, const struct object *loader, const char *path,
		 struct object *object, struct error *error);
void object_close(struct object *object);
/* Steps to the next dynamic entry with that tag. */
bool object_next_entry(const struct object *object, int64_t tag, int *index, uint64_t *value);
/* The string at an offset, and that of the first entry with a tag; NULL if there is none. */
const char *object_string(const struct object *object, uint64_t offset);
const char *object_text(const struct object *object, int64_t tag);

#endif
