// SPDX-License-Identifier: GPL-2.0-only
/*
 * Any file as a cell's image, as a core kernel, as a program and as an archive. What is accepted
 * must come out of the file, and go where it belongs.
 */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"
#include "testing.h"
#include "cpio.h"
#include "gather.h"
#include "kernel.h"
#include "small_images.h"

enum use {
	BOOT,
	KERNEL,
	PROGRAM,
	ARCHIVE,
	USES
};

struct small_kernel {
	Elf64_Ehdr header;
	Elf64_Phdr text, data;
	struct cloister_kernel_header start;
	struct cloister_relocation relocation;
};

const struct fuzz_limits fuzz_limits = { 1200, 3000 };

static struct config config = { .name = "test", .cpu_count = 1 };
static struct error error;
static int file;

/* The file is the initrd too. */
void fuzz_set_up(void)
{
	file = memfd_create("image", 0);
	snprintf(config.image, PATH_MAX, "/proc/self/fd/%d", file);
	memcpy(config.initrd, config.image, PATH_MAX);
}

static void seed_kernel(enum use use, uint32_t second_type)
{
	const uint32_t data = CLOISTER_FRAME_SIZE, end = data + sizeof(struct cloister_relocation);
	const struct small_kernel small = {
		.header = { ELFMAG "\2\1\1", ET_DYN, EM_X86_64, EV_CURRENT,
			    .e_phoff = sizeof(Elf64_Ehdr), .e_phentsize = sizeof(Elf64_Phdr),
			    .e_phnum = 2 },
		.text = { PT_LOAD, .p_offset = offsetof(struct small_kernel, start),
			  .p_filesz = sizeof(small.start) },
		.data = { second_type, .p_offset = offsetof(struct small_kernel, relocation),
			  .p_vaddr = data, .p_filesz = sizeof(small.relocation) },
		.start = { { CLOISTER_KERNEL_MAGIC, CLOISTER_KERNEL_PROTOCOL, 0, 1, BIT(1),
			     "small" },
			   sizeof(small.start),
			   data,
			   data,
			   end,
			   end,
			   data,
			   end,
			   0 },
		.relocation = { data - sizeof(uint64_t), CLOISTER_RELOCATION_RELATIVE, 0 },
	};

	SEED(use);
	seed_bytes(&small, sizeof(small));
	seed_end();
}

void fuzz_make_seeds(void)
{
	struct small_elf elf = elf_at(MIB);
	struct boot_params short_kernel = kernel;
	struct buffer archive = { 0 };

	SEED(BOOT, 4);
	seed_bytes(&elf, sizeof(elf));
	seed_end();
	short_kernel.hdr.syssize = 2;
	SEED(BOOT, 5);
	seed_bytes(&short_kernel, KIB + 32);
	seed_end();
	seed_kernel(KERNEL, PT_LOAD);
	seed_kernel(PROGRAM, PT_DYNAMIC);
	seed_kernel(PROGRAM, PT_INTERP);
	cpio_append(&archive, "./init", &(struct stat){ .st_mode = S_IFREG }, "text", 4);
	cpio_end(&archive);
	SEED(ARCHIVE);
	seed_bytes(archive.data, archive.size);
	seed_end();
	buffer_free(&archive);
}

static bool lies_in(const struct image *image, const void *start, uint64_t size)
{
	uint64_t offset = (uintptr_t)start - (uintptr_t)image->bytes;

	return offset <= image->size && size <= image->size - offset;
}

static bool is_the_images(const struct boot *boot, const struct cloister_segment *segment)
{
	return lies_in(&boot->image, (void *)(uintptr_t)segment->bytes.address,
		       segment->bytes.count);
}

/* An image's segments may overlap each other, but nothing of the loader's. */
static void check_layout(const struct boot *boot)
{
	const struct cloister_segment *first = boot->layout.segments,
				      *end = first + boot->layout.segment_count;
	bool entry_is_loaded = false;

	for (const struct cloister_segment *one = first; one < end; one++) {
		gpa_t start = one->destination, limit = start + one->bytes.count;

		assert_true(start < limit && limit <= cloister_guest_address(config.memory));
		assert_true(limit <= CLOISTER_LOW_HOLE_START || start >= CLOISTER_LOW_HOLE_END);
		entry_is_loaded |=
			is_the_images(boot, one) && boot->entry.eip - start < limit - start;
		for (const struct cloister_segment *other = first; other < one; other++)
			assert_true((is_the_images(boot, one) && is_the_images(boot, other)) ||
				    limit <= other->destination ||
				    start >= other->destination + other->bytes.count);
	}
	assert_true(entry_is_loaded);
	assert_true(boot->initrd_address + boot->initrd.size <= boot->initrd_limit);
	assert_true(boot->tables.least_memory <= config.memory);
}

static bool try_boot(const struct image *image, uint8_t shape)
{
	static const uint64_t memories[] = { 2 * MIB, 4 * MIB, 32 * MIB, 8 * GIB };
	struct boot *boot;

	config.kind = shape % 2 ? KIND_LINUX : KIND_BARE;
	config.memory = memories[shape / 2 % ARRAY_SIZE(memories)];
	assert_int_equal(pwrite(file, image->bytes, image->size, 0), image->size);
	assert_int_equal(ftruncate(file, (off_t)image->size), 0);
	boot = boot_prepare(&config, &cpus, &error);
	if (!boot)
		return false;
	check_layout(boot);
	boot_free(boot);
	return true;
}

static bool try_kernel(const struct image *image)
{
	static uint64_t slot[CLOISTER_SLOT_SIZE / sizeof(uint64_t)];
	const uint64_t *entries = slot + CLOISTER_MAX_KERNEL_SIZE / sizeof(*slot);
	struct kernel flat;

	if (!kernel_flatten(image, &flat, &error))
		return false;
	cloister_kernel_prepare(slot, flat.header, 1);
	assert_memory_equal(slot, flat.header, sizeof(*flat.header));
	for (size_t i = 0; entries[i]; i++)
		assert_true(i < CLOISTER_MAX_KERNEL_SIZE / CLOISTER_FRAME_SIZE &&
			    (entries[i] & CLOISTER_PTE_NO_EXECUTE ||
			     !(entries[i] & CLOISTER_PTE_WRITE)));
	assert_false(entries[flat.header->entry / CLOISTER_FRAME_SIZE] & CLOISTER_PTE_NO_EXECUTE);
	kernel_close(&flat);
	return true;
}

static bool try_archive(const struct image *image)
{
	struct image member = cpio_find(image, "init");

	assert_true(!member.bytes || lies_in(image, member.bytes, member.size));
	return cpio_check(image, &error);
}

void fuzz_one(void)
{
	enum use use = take_number(1) % USES;
	uint8_t shape = take_number(use == BOOT);
	struct image image = { .size = SIZE_MAX };

	image.bytes = take_block(&image.size);
	*error.text = '\0';
	if (use == PROGRAM)
		program_has_needs(&image);
	else if (!(use == BOOT	   ? try_boot(&image, shape)
		   : use == KERNEL ? try_kernel(&image)
				   : try_archive(&image)))
		assert_true(*error.text);
	image_close(&image);
}
