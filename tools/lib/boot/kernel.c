// SPDX-License-Identifier: GPL-2.0-only
/* A kernel is refused here, with the reason, before the driver or the cell hears of it. */
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "boot.h"
#include "kernel.h"

static bool explain_flaw(enum cloister_kernel_flaw flaw, struct error *error)
{
	switch (flaw) {
	case CLOISTER_KERNEL_SOUND:
		return true;
	case CLOISTER_KERNEL_NO_KERNEL:
		return fail(error, "this is not a core kernel; name one, such as \"%s\"",
			    DEFAULT_KERNEL);
	case CLOISTER_KERNEL_OTHER_PROTOCOL:
		return fail(
			error,
			"this kernel was built for another version of Cloister; build it again");
	case CLOISTER_KERNEL_TRUNCATED:
		return fail(error, "this kernel is truncated; copy or build it again");
	case CLOISTER_KERNEL_TOO_LARGE:
		return fail(error, "this kernel takes more than the limit of %llu KiB",
			    CLOISTER_MAX_KERNEL_SIZE / KIB);
	case CLOISTER_KERNEL_BAD_RELOCATION:
		return fail(
			error,
			"this kernel has a relocation that is not R_X86_64_RELATIVE or lies outside it; link it with -static-pie");
	default:
		return fail(error,
			    "this kernel's header contradicts itself; copy or build it again");
	}
}

/* The image is as large as a kernel may be. What lies beyond that only adds to the size. */
static bool place_segment(const struct image *file, const GElf_Phdr *segment, struct kernel *kernel,
			  struct error *error)
{
	uint64_t start = MIN(segment->p_vaddr, CLOISTER_MAX_KERNEL_SIZE);

	if (segment->p_type != PT_LOAD || !segment->p_filesz)
		return true;
	if (!boot_check_in_image(file, segment->p_offset, segment->p_filesz, error))
		return false;
	memcpy((char *)kernel->header + start, file->bytes + segment->p_offset,
	       MIN(segment->p_filesz, CLOISTER_MAX_KERNEL_SIZE - start));
	kernel->size = MAX(kernel->size, start + segment->p_filesz);
	return true;
}

static bool flatten(const struct image *file, Elf *elf, struct kernel *kernel, struct error *error)
{
	GElf_Ehdr header;
	GElf_Phdr segment;

	if (!boot_check_elf(file, elf, &header, error))
		return false;
	if (header.e_machine != EM_X86_64 || header.e_type != ET_DYN)
		return explain_flaw(CLOISTER_KERNEL_NO_KERNEL, error);
	for (int i = 0; i < header.e_phnum; i++)
		if (gelf_getphdr(elf, i, &segment) && !place_segment(file, &segment, kernel, error))
			return false;
	kernel->size = MIN(kernel->size, CLOISTER_MAX_KERNEL_SIZE);
	return explain_flaw(cloister_kernel_check(kernel->header, kernel->size), error);
}

bool kernel_flatten(const struct image *file, struct kernel *kernel, struct error *error)
{
	bool done;
	Elf *elf;

	*kernel = (struct kernel){ 0 };
	if (!pvh_protocol.recognises(file))
		return explain_flaw(CLOISTER_KERNEL_NO_KERNEL, error);
	kernel->header = allocate(CLOISTER_MAX_KERNEL_SIZE);
	elf_version(EV_CURRENT);
	elf = elf_memory((char *)file->bytes, file->size);
	done = flatten(file, elf, kernel, error);
	elf_end(elf);
	if (!done)
		kernel_close(kernel);
	return done;
}

bool kernel_open(const char *path, struct kernel *kernel, struct error *error)
{
	struct image file = { 0 };
	bool done = image_open(path, &file, error) &&
		    (kernel_flatten(&file, kernel, error) || fail_in(error, path));

	image_close(&file);
	return done;
}

void kernel_close(struct kernel *kernel)
{
	free(kernel->header);
	*kernel = (struct kernel){ 0 };
}

struct build_id_text build_id_format(const uint8_t id[CLOISTER_BUILD_ID_SIZE])
{
	struct build_id_text result;

	for (size_t i = 0; i < CLOISTER_BUILD_ID_SIZE; i++)
		snprintf(&result.text[2 * i], sizeof("ff"), "%02x", id[i]);
	return result;
}
