// SPDX-License-Identifier: GPL-2.0-only
/* What a core cell is loaded from: kernels, archives and nodes, whole and damaged. */
#include <elf.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>
#undef fail /* error.h has its own */

#include "config.h"
#include "cpio.h"
#include "kernel.h"

#define FRAME	   CLOISTER_FRAME_SIZE
#define ROUNDS	   2000
#define SLOT	   5
#define CPIO_ALIGN 4

struct kernel_file {
	Elf64_Ehdr elf;
	Elf64_Phdr segment;
	struct flat {
		struct cloister_kernel_header header;
		struct cloister_relocation relocation;
		uint8_t build_id[CLOISTER_BUILD_ID_SIZE];
		uint8_t text[FRAME];
		uint64_t pointer;
	} flat;
};

static const struct kernel_file sound = {
	.elf = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			      EV_CURRENT },
		 .e_type = ET_DYN,
		 .e_machine = EM_X86_64,
		 .e_version = EV_CURRENT,
		 .e_phoff = offsetof(struct kernel_file, segment),
		 .e_phentsize = sizeof(Elf64_Phdr),
		 .e_phnum = 1 },
	.segment = { .p_type = PT_LOAD,
		     .p_offset = offsetof(struct kernel_file, flat),
		     .p_filesz = sizeof(struct flat) },
	.flat.header = { .identity = { CLOISTER_KERNEL_MAGIC, CLOISTER_KERNEL_PROTOCOL, 0, 1,
				       BIT(1), "test" },
			 .entry = offsetof(struct flat, text),
			 .text_end = FRAME,
			 .rodata_end = FRAME,
			 .image_end = sizeof(struct flat),
			 .memory_end = 2 * FRAME,
			 .relocations = offsetof(struct flat, relocation),
			 .relocations_end = offsetof(struct flat, build_id),
			 .build_id = offsetof(struct flat, build_id) },
	.flat.relocation = { offsetof(struct flat, pointer), CLOISTER_RELOCATION_RELATIVE,
			     offsetof(struct flat, text) },
};

static struct error error;
static unsigned int seed = 1;

static void assert_says(const char *words)
{
	if (!strstr(error.text, words))
		assert_string_equal(error.text, words);
}

/* A copy of exactly that size, so that the sanitizer sees a read past its end. */
static struct image copy_of(const void *bytes, size_t size)
{
	return (struct image){ memcpy(allocate(size), bytes, size), size };
}

/* Returns the slot's contents, or NULL if the file is refused. */
static struct flat *prepare(const struct kernel_file *file, size_t size)
{
	struct image image = copy_of(file, size), exact;
	struct flat *slot = NULL;
	struct kernel kernel;

	if (kernel_flatten(&image, &kernel, &error)) {
		exact = copy_of(kernel.header, kernel.size);
		slot = allocate(CLOISTER_SLOT_SIZE);
		cloister_kernel_prepare(slot, exact.bytes, SLOT);
		free((void *)exact.bytes);
		kernel_close(&kernel);
	}
	free((void *)image.bytes);
	return slot;
}

static void kernel_is_relocated_for_its_slot(void **state)
{
	struct flat *slot = prepare(&sound, sizeof(sound));

	(void)state;
	assert_non_null(slot);
	assert_int_equal(slot->pointer, cloister_slot_virtual(SLOT) + sound.flat.header.entry);
	free(slot);
}

static void kernel_cut_anywhere_is_truncated(void **state)
{
	(void)state;
	for (size_t size = SELFMAG; size < sizeof(sound); size++) {
		assert_null(prepare(&sound, size));
		assert_says("truncated");
	}
}

static void damaged_kernel_stays_in_its_slot(void **state)
{
	unsigned int refused = 0;

	(void)state;
	for (unsigned int round = 0; round < ROUNDS; round++) {
		struct kernel_file file = sound;
		struct flat *slot;

		for (int changes = 1 + rand_r(&seed) % 3; changes; changes--)
			((uint8_t *)&file)[rand_r(&seed) % offsetof(struct kernel_file,
								    flat.build_id)] = rand_r(&seed);
		slot = prepare(&file, sizeof(file));
		refused += !slot;
		free(slot);
	}
	assert_in_range(refused, 1, ROUNDS - 1);
}

static void add_member(struct buffer *archive, const char *name, unsigned int mode,
		       const char *text)
{
	char header[BUFSIZ];

	snprintf(header, sizeof(header), "070701%08X%08X%032X%08zX%032X%08zX%08X%s", 0, mode, 0,
		 strlen(text), 0, strlen(name) + 1, 0, name);
	buffer_append(archive, header, strlen(header) + 1);
	buffer_append(archive, "\0\0\0", -archive->size % CPIO_ALIGN);
	buffer_append_string(archive, text);
	buffer_append(archive, "\0\0\0", -archive->size % CPIO_ALIGN);
}

static void archive_is_searched_only_if_whole(void **state)
{
	struct buffer bytes = { 0 };
	struct image archive;

	(void)state;
	add_member(&bytes, "bin", S_IFDIR, "");
	add_member(&bytes, "./bin/store", S_IFREG, "hello");
	add_member(&bytes, "TRAILER!!!", 0, "");
	archive = (struct image){ (uint8_t *)bytes.data, bytes.size };
	assert_true(cpio_check(&archive, &error));
	assert_true(cpio_holds(&archive, "bin/store") && cpio_holds(&archive, "/bin/store"));
	assert_false(cpio_holds(&archive, "bin") || cpio_holds(&archive, "store"));
	for (size_t size = 1; size < bytes.size; size++) {
		archive = copy_of(bytes.data, size);
		assert_false(cpio_check(&archive, &error));
		free((void *)archive.bytes);
	}
	buffer_free(&bytes);
}

static bool read_cell(const char *body, struct config *config)
{
	char path[] = "/tmp/core-XXXXXX.dts";
	int file = mkstemps(path, strlen(".dts"));
	bool done;

	dprintf(file, "/dts-v1/; / { memory = \"32M\"; cpu-count = <3>; %s };", body);
	close(file);
	done = config_read(path, config, &error);
	unlink(path);
	return done;
}

static void nodes_override_the_cell_and_survive_the_driver(void **state)
{
	static struct config from_file, kept;
	struct buffer tree = { 0 };

	(void)state;
	assert_true(read_cell(
		"kind = \"core\"; image = \"/a\"; arguments = \"x\"; node { kernel = \"./k\"; }; node2 { image = \"/b\"; arguments = \"\"; };",
		&from_file));
	config_to_tree(&from_file, &tree);
	assert_true(config_from_tree(&tree, &kept, &error));
	assert_string_equal(node_setting(&kept, 0, NODE_KERNEL), "/tmp/./k");
	assert_string_equal(basename(node_setting(&kept, 1, NODE_KERNEL)), DEFAULT_KERNEL);
	assert_string_equal(node_setting(&kept, 0, NODE_IMAGE), "/a");
	assert_string_equal(node_setting(&kept, 2, NODE_IMAGE), "/b");
	assert_string_equal(node_setting(&kept, 1, NODE_ARGUMENTS), "x");
	assert_string_equal(node_setting(&kept, 2, NODE_ARGUMENTS), "");
	buffer_free(&tree);
}

static void wrong_nodes_are_named(void **state)
{
	static const char *const cases[][2] = {
		{ "kernel = \"vmlinuz\";", "kernel: only a core cell" },
		{ "node1 { };", "node1: only a core cell" },
		{ "kind = \"core\"; node3 { };", "its last node is node2" },
		{ "kind = \"core\"; node128 { };", "127" },
		{ "kind = \"core\"; node { }; node0 { };", "described twice" },
		{ "kind = \"core\"; node1 { kernal = \"k\"; };",
		  "node1: kernal: unknown property; did you mean \"kernel\"" },
		{ "kind = \"core\"; node1 { image = \"\"; };", "node1: image: this is empty" },
		{ "kind = \"core\"; node1 { node2 { }; };", "no nodes inside" },
	};
	static struct config config;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_false(read_cell(cases[i][0], &config));
		assert_says(cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(kernel_is_relocated_for_its_slot),
		cmocka_unit_test(kernel_cut_anywhere_is_truncated),
		cmocka_unit_test(damaged_kernel_stays_in_its_slot),
		cmocka_unit_test(archive_is_searched_only_if_whole),
		cmocka_unit_test(nodes_override_the_cell_and_survive_the_driver),
		cmocka_unit_test(wrong_nodes_are_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
