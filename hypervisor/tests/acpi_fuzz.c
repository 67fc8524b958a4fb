// SPDX-License-Identifier: GPL-2.0-only
/*
 * The loader reads any ACPI tables and any command line. What it accepts must keep to the limits
 * that the hypervisor relies on. The input is a list of a kind, a size and that many bytes.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "fuzz.h"
#include "uefi/acpi.h"
#include "uefi/command.h"

#define ADDRESS_BITS 46
#define ECAM	     0x10000000ULL
#define ECAM_SIZE    (0x10000ULL * ECAM_FUNCTION_SIZE)
#define BUSES_OFFSET 0x18
#define MCFG_ENTRY   16

enum kind {
	MADT,
	FADT,
	MCFG,
	DMAR,
	IVRS,
	TABLES,
	COMMAND = TABLES,
	WIDE_COMMAND,
	REPEAT, /* the last so many bytes of the last table, to reach the limits */
	KINDS
};

const struct fuzz_limits fuzz_limits = { 768, 20000 };

static struct acpi_header *tables[TABLES];
static struct machine found;

/* Device 1 of each bus is a bridge to the next. */
void fuzz_set_up(void)
{
	uint8_t *ecam = mmap((void *)ECAM, ECAM_SIZE, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	assert_ptr_equal(ecam, ECAM);
	for (uint32_t bus = 0; bus < 4; bus++)
		*(uint32_t *)(ecam + (bus << 8 | 1 << 3) * ECAM_FUNCTION_SIZE + BUSES_OFFSET) =
			bus < 3 ? 3 << 16 | (bus + 1) << 8 | bus : UINT32_MAX;
}

static void seed_table(enum kind kind, const uint64_t *words, size_t size)
{
	SEED(kind, size);
	seed_bytes(words, size);
}

#define SEED_TABLE(kind, ...) \
	seed_table(kind, (uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))

static void seed_machine(void)
{
	SEED_TABLE(MADT, 0, 1ULL << 32 | 8 << 8, 300ULL << 32 | 16 << 8 | 9, 1,
		   0xfec00000ULL << 32 | 7 << 16 | 16 << 8 | 1, 0);
	SEED_TABLE(FADT, 0, 0xb2ULL << 32, 0x600ULL << 32, 0, 0, 0x608, [22] = 0);
	SEED_TABLE(MCFG, 0, ECAM, 0xffU << 24);
}

void fuzz_make_seeds(void)
{
	static const char command[] = "\xef\xbb\xbf# why\r\n \"/a b.efi\" x=1\n";

	seed_machine();
	SEED(DMAR, 12 + 34 + 32, 45, 1, [13] = 0);
	SEED(0, 0, 34, 0, 1, 0, 0, 0, 0, 0, 0xd9, 0xfe, 0, 0, 0, 0); /* DRHD */
	SEED(3, 8, 0, 0, 7, 0, 31, 0, 2, 10, 0, 0, 0, 0, 1, 0, 1, 0);
	SEED(1, 0, 32, 0, [9] = 0x70, [16] = 0xff, 0x8f, [24] = 1, 8, 0, 0, 0, 0, 20, 0); /* RMRR */
	seed_end();

	seed_machine();
	SEED(IVRS, 12 + 48 + 32, [13] = 0);
	SEED(0x10, 0, 48, 0, 2, 0, 0x40, 0, 0, 0, 0xb8, 0xfe, [23] = 0);
	SEED(3, 0, 1, 0, 4, 0xff, 1, 0, 0x48, 0, 0, 0, 7, 0xa0, 0, 1, 0x42, 0, 2, 0, 0, 0xa4, 0, 0);
	SEED(0x22, 0, 32, 0, 0, 1, 1, 1, [17] = 0x70, [25] = 0x20, [31] = 0);
	seed_end();

	SEED(COMMAND, sizeof(command) - 1);
	seed_text(command);
	seed_end();
}

/* From a block of just its size, so that reading past the end is caught. */
static void set_table(enum kind kind, size_t size)
{
	static const char signatures[TABLES][5] = { "APIC", "FACP", "MCFG", "DMAR", "IVRS" };

	tables[kind] = realloc(tables[kind], sizeof(struct acpi_header) + size);
	*tables[kind] = (struct acpi_header){ .length = sizeof(struct acpi_header) + size };
	memcpy(tables[kind]->signature, signatures[kind], sizeof(tables[kind]->signature));
	take_bytes(tables[kind] + 1, size);
}

static void repeat_end(enum kind kind, size_t size, size_t times)
{
	size_t length = tables[kind] ? tables[kind]->length : 0;

	if (length < sizeof(struct acpi_header) + size || length > 4 * FRAME_SIZE)
		return;
	tables[kind] = realloc(tables[kind], length + times * size);
	for (uint8_t *at = (uint8_t *)tables[kind] + length; times--; at += size) {
		memcpy(at, at - size, size);
		tables[kind]->length += size;
	}
}

/* The loader takes the firmware's word for where configuration space is, as it must. */
static void place_ecams(void)
{
	for (size_t at = sizeof(struct acpi_header) + sizeof(uint64_t);
	     tables[MCFG] && at + MCFG_ENTRY <= tables[MCFG]->length; at += MCFG_ENTRY)
		memcpy((uint8_t *)tables[MCFG] + at, &(uint64_t){ ECAM }, sizeof(uint64_t));
}

static void check_cpus(void)
{
	assert_in_range(found.cpu_count, 1, CLOISTER_MAX_APIC_ID);
	for (unsigned int i = 0; i < found.cpu_count; i++) {
		assert_true(found.apic_ids[i] < CLOISTER_MAX_APIC_ID);
		for (unsigned int other = 0; other < i; other++)
			assert_int_not_equal(found.apic_ids[i], found.apic_ids[other]);
	}
}

static void check_iommus(void)
{
	assert_in_range(found.iommu_count, 0, MAX_IOMMUS);
	assert_in_range(found.id_range_count, 0, MAX_ID_RANGES);
	assert_int_equal(found.iommu_kind != IOMMU_NONE, tables[DMAR] || tables[IVRS]);
	for (const struct id_range *ids = found.id_ranges;
	     ids < found.id_ranges + found.id_range_count; ids++)
		assert_true(ids->first <= ids->last && !((ids->first ^ ids->last) & ID_SEGMENT) &&
			    ids->memory.start <= ids->memory.end);
	for (unsigned int i = 0; i < found.iommu_count; i++) {
		struct range registers = found.iommus[i].registers;

		assert_true(registers.start % FRAME_SIZE == 0 &&
			    range_holds((struct range){ FRAME_SIZE, BIT(ADDRESS_BITS) },
					registers.start, registers.end - registers.start));
	}
	for (unsigned int i = 0; i < found.ioapic_count; i++)
		assert_true(!found.may_remap_interrupts || found.ioapics[i].source != NO_ID);
}

static void survey(void)
{
	struct PACKED {
		struct acpi_header header;
		void *tables[TABLES];
	} xsdt = { .header.length = sizeof(xsdt) };
	const uint64_t rsdp[] = { 0, 2ULL << 56, 0, (uintptr_t)&xsdt };

	place_ecams();
	memcpy(xsdt.tables, tables, sizeof(tables));
	memset(&found, 0, sizeof(found));
	found.address_bits = ADDRESS_BITS;
	if (acpi_survey(rsdp, &found))
		return;
	assert_true(found.timer_port && found.system_port_count <= MAX_SYSTEM_PORTS &&
		    found.ioapic_count <= MAX_IOAPICS && found.ecam_count <= MAX_SEGMENTS);
	check_cpus();
	check_iommus();
}

static void parse_command(size_t size, size_t width)
{
	static struct command command;
	void *text = take_block(&size);

	if (!command_parse(text, size / width, width, &command))
		for (size_t i = 0; command.path[i]; i++)
			assert_true(i < size && command.path[i] != '/');
	free(text);
}

void fuzz_one(void)
{
	enum kind last = MADT;

	while (fuzz_input.left) {
		enum kind kind = take_number(1) % KINDS;
		size_t size = take_number(1);

		if (kind == REPEAT)
			repeat_end(last, size, take_number(1));
		else if (kind >= COMMAND)
			parse_command(size, kind == COMMAND ? 1 : 2);
		else
			set_table(last = kind, size);
	}
	survey();
	for (enum kind kind = 0; kind < TABLES; kind++) {
		free(tables[kind]);
		tables[kind] = NULL;
	}
}
