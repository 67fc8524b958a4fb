// SPDX-License-Identifier: BSD-2-Clause
/* The first thread's stack, as the System V ABI lays it out, and the vDSO that it points to. */
#include "memory/space.h"
#include "program/program.h"

#define VDSO_ADDRESS	(STACK_END + LARGE_SIZE / 2)
#define STACK_ALIGNMENT 16
#define RANDOM_BYTES	16
#define HWCAP2_FSGSBASE 2
#define SIGNAL_STACK	(4 * KIB) /* holds a signal frame */

extern const uint8_t vdso_start[], vdso_end[];

static long map_vdso(void)
{
	struct contents *contents = contents_create(false);
	struct region region = { .start = VDSO_ADDRESS,
				 .end = align_up(VDSO_ADDRESS + (vdso_end - vdso_start),
						 FRAME_SIZE),
				 .protection = PROT_READ | PROT_EXEC,
				 .contents = contents,
				 .lodged = true /* if a hidden process comes, it uses this too */ };
	long result;

	if (!contents)
		return -ENOMEM;
	contents->original = vdso_start;
	contents->size = contents->original_size = vdso_end - vdso_start;
	result = space_add(&region) ?: space_populate(region.start, region.end);
	contents_release(contents);
	return result;
}

static char *push(char **top, const void *bytes, size_t size)
{
	*top -= size;
	return memcpy(*top, bytes, size);
}

static uintptr_t *list_strings(uintptr_t *to, const char *text, size_t count)
{
	for (; count--; text += strlen(text) + 1)
		*to++ = (uintptr_t)text;
	*to++ = 0;
	return to;
}

static uintptr_t push_vectors(char *top, const struct launch *launch)
{
	const struct strings *environment = &launch->environment;
	const struct executable *executable = &launch->program;
	const char *random = top;
	const char *platform = push(&top, "x86_64", sizeof("x86_64"));
	const char *variables = push(&top, environment->text, environment->size);
	const char *words = push(&top, launch->words.text, launch->words.size);
	const uintptr_t auxiliary[][2] = {
		{ AT_SYSINFO_EHDR, VDSO_ADDRESS },
		{ AT_PHDR, executable->headers },
		{ AT_PHENT, sizeof(Elf64_Phdr) },
		{ AT_PHNUM, executable->header.e_phnum },
		{ AT_ENTRY, executable->entry },
		{ AT_BASE, launch->loader.base },
		{ AT_PAGESZ, FRAME_SIZE },
		{ AT_CLKTCK, HZ },
		{ AT_HWCAP2, HWCAP2_FSGSBASE },
		{ AT_MINSIGSTKSZ, SIGNAL_STACK },
		{ AT_RANDOM, (uintptr_t)random },
		{ AT_PLATFORM, (uintptr_t)platform },
		{ AT_EXECFN, (uintptr_t)words },
		{ AT_UID, 0 },
		{ AT_EUID, 0 },
		{ AT_GID, 0 },
		{ AT_EGID, 0 },
		{ AT_SECURE, 0 },
		{ AT_NULL, 0 },
	};
	size_t pointers = 1 + (launch->words.count + 1) + (environment->count + 1);
	uintptr_t *start = (uintptr_t *)align_down(
		(uintptr_t)top - sizeof(auxiliary) - pointers * sizeof(*start), STACK_ALIGNMENT);
	uintptr_t *next = start;

	*next++ = launch->words.count;
	next = list_strings(next, words, launch->words.count);
	next = list_strings(next, variables, environment->count);
	memcpy(next, auxiliary, sizeof(auxiliary));
	return (uintptr_t)start;
}

/* A second program in one address space gets the next stack down, and the first one's vDSO. */
long stack_build(const struct launch *launch)
{
	struct region stack = { STACK_END - STACK_SIZE, STACK_END,
				.protection = PROT_READ | PROT_WRITE,
				.lodged = launch->program.lodged };
	char *random;

	while (regions_overlap(stack.start, stack.end)) {
		stack.end = stack.start - LARGE_SIZE;
		stack.start = stack.end - STACK_SIZE;
	}
	if (space_add(&stack) || (!region_at(VDSO_ADDRESS) && map_vdso()))
		return -ENOMEM;
	random = (char *)stack.end - RANDOM_BYTES;
	random_fill(random, RANDOM_BYTES);
	return push_vectors(random, launch);
}
