/* SPDX-License-Identifier: BSD-2-Clause */
/* The program as a whole: how it starts, and how its calls find their way. */
#ifndef LIBOS_PROGRAM_H
#define LIBOS_PROGRAM_H

#include "node/node.h"

/* Strings, each with its terminator, one after the other. */
struct strings {
	char *text;
	size_t size;
	size_t count;
};

struct executable {
	uintptr_t entry;
	uintptr_t headers; /* where its program headers are mapped */
	unsigned int header_count;
};

struct contents;

extern struct strings program_words;
/* The cell's, which is also the host name. */
extern const char *cell_name;

/* Returns what is wrong with an ELF file, as the end of a sentence, or NULL. */
const char *executable_flaw(struct bytes file);
/* Maps a sound one, whose `original` it is. */
struct executable executable_map(struct contents *contents);
/* Returns the stack pointer with which it starts. */
uintptr_t stack_build(const struct executable *executable, const struct strings *environment);
struct strings environment_build(const void *config);
void procfs_init(const char *image_path);

void call_serve(struct core_registers *registers);
/* Reports a call the first time, and returns -ENOSYS. */
long call_is_missing(const char *name);

void random_fill(void *buffer, size_t size);

/* Abandons the call now, if at all, for results that are stored after something has been made. */
static inline void check_writable(void *start, size_t size)
{
	__atomic_fetch_or((char *)start, 0, __ATOMIC_SEQ_CST);
	__atomic_fetch_or((char *)start + size - 1, 0, __ATOMIC_SEQ_CST);
}

#endif
