/* SPDX-License-Identifier: BSD-2-Clause */
/* The program as a whole: how it starts, and how its calls find their way. */
#ifndef LIBOS_PROGRAM_H
#define LIBOS_PROGRAM_H

#include <elf.h>

#include "node/node.h"

/* Strings, each with its terminator, one after the other. */
struct strings {
	char *text;
	size_t size;
	size_t count;
};

struct contents;
struct inode;

struct executable {
	struct contents *contents;
	Elf64_Ehdr header;
	Elf64_Phdr interpreter; /* all zeroes if it has none */
	uint64_t size;		/* of the addresses that it takes, if it is movable */
	uintptr_t base, entry;	/* once it is mapped, */
	uintptr_t headers;	/* with its program headers */
	bool lodged;		/* for its regions */
};

/* A program that is about to start. The caller fills in the first two, from the heap. */
struct launch {
	struct strings words, environment;
	struct inode *file; /* of the program, which for a script is its interpreter */
	struct executable program, loader;
	char flaw[NAME_MAX]; /* why it cannot, as a sentence */
};

/* The cell's, which is also the host name. */
extern const char *cell_name;

/* Returns what is wrong with an ELF file, as the end of a sentence, or NULL. */
const char *executable_read(struct contents *contents, struct executable *executable);
/* A movable one goes to the first gap from `from` on. */
long executable_map(struct executable *executable, uintptr_t from);
/* Finds and checks its files, and changes nothing but `launch`. */
long launch_prepare(struct launch *launch, const char *name);
/* Maps it into the current address space, and sets RIP and RSP. */
long launch_map(struct launch *launch, struct core_registers *registers);
/* Returns the stack pointer with which it starts. */
long stack_build(const struct launch *launch);
struct strings environment_build(const void *config);
void procfs_init(void);

void calls_init(void);
/* Serves a call that has no function. */
long call_refuse(void);

void random_fill(void *buffer, size_t size);

/* Abandons the call now, if at all, for results that are stored after something has been made. */
static inline void check_writable(void *start, size_t size)
{
	__atomic_fetch_or((char *)start, 0, __ATOMIC_SEQ_CST);
	__atomic_fetch_or((char *)start + size - 1, 0, __ATOMIC_SEQ_CST);
}

#endif
