// SPDX-License-Identifier: GPL-2.0-only
/* Loads small made-up images, whole and damaged, and checks what a cell would find. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "testing.h"
#include "small_images.h"

static struct config config = { .name = "test", .cpu_count = 1, .memory = 32 * MIB };
static struct error error;

/* The file is the initrd too. Whatever is accepted must lie inside the cell. */
static struct boot *load(const void *bytes, size_t size)
{
	int file = memfd_create("image", 0);
	struct boot *boot;

	assert_int_equal(write(file, bytes, size), size);
	snprintf(config.image, PATH_MAX, "/proc/self/fd/%d", file);
	memcpy(config.initrd, config.image, PATH_MAX);
	boot = boot_prepare(&config, &cpus, &error);
	close(file);
	for (size_t i = 0; boot && i < boot->layout.segment_count; i++)
		assert_true(boot->layout.segments[i].destination +
				    boot->layout.segments[i].bytes.count <=
			    config.memory);
	return boot;
}

static void boot_data_avoids_the_image(void **state)
{
	(void)state;
	for (uint32_t address = 0; address <= 31 * MIB; address += MIB / 2) {
		struct small_elf elf = elf_at(address);
		struct boot *boot = load(&elf, sizeof(elf));

		assert_non_null(boot);
		assert_int_equal(boot->entry.eip, address);
		assert_int_equal(boot->rsdp == 0xe0000, address >= MIB);
		for (size_t i = 1; i < boot->layout.segment_count; i++) {
			const struct cloister_segment *data = &boot->layout.segments[i];

			assert_true(data->destination >= address + MIB ||
				    data->destination + data->bytes.count <= address);
		}
		boot_free(boot);
	}
}

static void a_kernel_gets_what_its_header_asks(void **state)
{
	struct boot *boot = load(&kernel, sizeof(kernel));

	(void)state;
	assert_non_null(boot);
	assert_int_equal(boot->entry.eip, 16 * MIB);
	assert_int_equal(boot->initrd_address, 16 * MIB - sizeof(kernel));
	boot_free(boot);
	assert_null(load(&kernel, sizeof(kernel) - 16));
	assert_non_null(strstr(error.text, "truncated"));
}

static void damage(const void *image, size_t size, size_t start, size_t length)
{
	for (int round = 0; round < ROUNDS; round++) {
		uint8_t bytes[sizeof(kernel)];

		memcpy(bytes, image, size);
		for (int i = 0; i < 3; i++)
			bytes[start + random_below(length)] = random_below(256);
		boot_free(load(bytes, round % 4 ? size : random_below(size)));
	}
}

static void damaged_images_stay_inside_the_cell(void **state)
{
	struct small_elf elf = elf_at(MIB);

	(void)state;
	damage(&elf, sizeof(elf), 0, sizeof(elf));
	damage(&kernel, sizeof(kernel), offsetof(struct boot_params, hdr), sizeof(kernel.hdr));
}

/* Returns the table that `pointer` leads to, having checked its signature and checksum. */
static const char *follow(const struct firmware *firmware, const char *pointer,
			  const char *signature)
{
	const char *table;
	uint32_t address, length;
	uint8_t sum = 0;

	memcpy(&address, pointer, sizeof(address));
	table = firmware->bytes.data + (address - firmware->start);
	assert_memory_equal(table, signature, 4);
	memcpy(&length, table + (strcmp(signature, "RSD ") ? 4 : 20), sizeof(length));
	while (length--)
		sum += table[length];
	assert_int_equal(sum, 0);
	return table;
}

static void acpi_tables_are_linked_and_summed(void **state)
{
	/* x2APIC 300, enabled; APIC 2, online-capable; then the IO-APIC, and never root's CPU 0. */
	static const uint8_t entries[] = { 9, 16, 0, 0, 44, 1, 0, 0, 1, 0, 0, 0, 44,
					   1, 0,  0, 0, 8,  2, 2, 2, 0, 0, 0, 1, 12 };
	struct firmware firmware = { .start = 0xe0000 };
	gpa_t rsdp = acpi_build(&firmware, &cpus, &config.devices);
	const char *xsdt = follow(&firmware, follow(&firmware, (char *)&rsdp, "RSD ") + 24, "XSDT");

	(void)state;
	follow(&firmware, follow(&firmware, xsdt + 36, "FACP") + 140, "DSDT");
	assert_memory_equal(follow(&firmware, xsdt + 44, "APIC") + 44, entries, sizeof(entries));
	buffer_free(&firmware.bytes);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(boot_data_avoids_the_image),
		cmocka_unit_test(a_kernel_gets_what_its_header_asks),
		cmocka_unit_test(damaged_images_stay_inside_the_cell),
		cmocka_unit_test(acpi_tables_are_linked_and_summed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
