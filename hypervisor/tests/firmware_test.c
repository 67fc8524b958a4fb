// SPDX-License-Identifier: GPL-2.0-only
/* The loader's parsers: ACPI tables that are made at random and then damaged, and its command line.
 */
#include "tests/support.h"
#include "uefi/command.h"
#include "uefi/iommu_tables.h"

#define ROUNDS	  2000
#define IOAPIC_ID 7
#define BUSES	  4

static struct machine found;
static uint32_t ecam[BUSES * 256][1024];
static struct {
	uint8_t bytes[1024];
	size_t size;
} table;

static void put(size_t size, uint64_t value)
{
	memcpy(&table.bytes[table.size], &value, size);
	table.size += size;
}

static void patch_length(size_t start)
{
	memcpy(&table.bytes[start + 2], &(uint16_t){ table.size - start }, 2);
}

/* From a copy of just its size, so that reading past the end is caught. */
static bool parse(bool (*survey)(struct acpi_cursor, struct machine *))
{
	uint8_t *copy = memcpy(malloc(table.size), table.bytes, table.size);
	bool accepted;

	found.iommu_count = found.id_range_count = 0;
	found.address_bits = 48;
	found.ioapic_count = found.ecam_count = 1;
	found.ioapics[0] = (struct machine_ioapic){ 0, IOAPIC_ID, NO_ID };
	found.ecams[0] = (struct machine_ecam){ (hpa_t)ecam, 0, BUSES * 256 - 1 };
	accepted = survey((struct acpi_cursor){ copy, table.size }, &found);
	free(copy);
	return accepted;
}

static bool lists(uint32_t id, unsigned int kind)
{
	machine = found;
	return machine_lists_id(id, kind);
}

static void damage_and_parse(bool (*survey)(struct acpi_cursor, struct machine *))
{
	for (uint64_t changes = random_below(4); changes; changes--)
		table.bytes[random_below(table.size)] = random_below(random_below(2) ? 256 : 8);
	table.size -= random_below(2) * random_below(table.size);
	if (!parse(survey))
		return;
	for (unsigned int i = 0; i < found.id_range_count; i++) {
		assert_true(found.id_ranges[i].first <= found.id_ranges[i].last);
		assert_true(found.id_ranges[i].memory.start <= found.id_ranges[i].memory.end);
	}
	for (unsigned int i = 0; i < found.iommu_count; i++)
		assert_true(range_holds((struct range){ FRAME_SIZE, BIT(48) },
					found.iommus[i].registers.start, FRAME_SIZE));
}

/* Device 1 of each bus is a bridge to the next. Returns the id at the end of the path. */
static uint32_t put_scope(uint8_t type, unsigned int bridges, uint8_t device)
{
	put(1, type);
	put(1, 6 + 2 * (bridges + 1));
	put(2, 0);
	put(1, IOAPIC_ID);
	put(1, 0);
	for (unsigned int i = 0; i < bridges; i++)
		put(2, 1);
	put(2, device | 2 << 8);
	return bridges << 8 | device << 3 | 2;
}

TEST(dmar_scopes_are_followed_through_bridges)
{
	for (unsigned int bus = 0; bus < BUSES - 1; bus++)
		ecam[bus << 8 | 1 << 3][0x18 / 4] = (BUSES - 1) << 16 | (bus + 1) << 8 | bus;
	ecam[2 << 3 | 2][0x18 / 4] = 0x454000;

	for (unsigned int round = 0; round < ROUNDS; round++) {
		uint32_t endpoint, ioapic, firmwares;
		bool all = random_below(2);
		size_t start;

		table.size = 0;
		put(2, 0x100 | 47);
		put(8, 0);
		put(2, 0);
		start = table.size;
		put(4, 0); /* DRHD */
		put(4, all | 1 << 8);
		put(8, 0xfed90000);
		endpoint = put_scope(1, random_below(BUSES), 3 + random_below(8));
		ioapic = put_scope(3, random_below(BUSES), 31);
		put_scope(2, 0, 2);
		patch_length(start);
		put(8, 8 << 16 | 2); /* ATSR, of no interest */
		start = table.size;
		put(8, 1); /* RMRR */
		put(8, 0x7000);
		put(8, 0x8fff);
		firmwares = put_scope(1, random_below(BUSES), 20);
		patch_length(start);

		assert_true(parse(dmar_survey) && found.may_remap_interrupts);
		assert_int_equal(found.iommus[0].registers.end, 0xfed92000);
		assert_int_equal(found.ioapics[0].source, ioapic);
		assert_true(lists(endpoint, IDS_COVERED) && lists(0x45ff, IDS_COVERED));
		assert_int_equal(lists(0x4600, IDS_COVERED), all);
		assert_true(lists(firmwares, IDS_RESERVED) && !lists(endpoint, IDS_RESERVED));
		assert_int_equal(found.id_ranges[found.id_range_count - 1].memory.end, 0x9000);
		damage_and_parse(dmar_survey);
	}
}

static void put_ivhd(uint8_t type, uint32_t first, uint32_t last)
{
	size_t start = table.size;

	put(4, type | 0x0b << 8);
	put(4, 0x0002 | 0x40 << 16);
	put(8, 0xfeb80000);
	put(8, 0);
	for (unsigned int i = 0; type != 0x10 && i < 2; i++)
		put(8, 0);
	put(4, 3 | first << 8);
	put(4, 4 | last << 8);
	put(4, 0);				    /* padding */
	put(8, 0x43 | 0xf000 << 8 | 0xa4ULL << 40); /* a range with an alias */
	put(4, 4 | 0xf0ff << 8);
	put(8, 0x48 | 0xd7ULL << 24 | (uint64_t)IOAPIC_ID << 32 | 0xa0ULL << 40 | 1ULL << 56);
	if (type == 0x40) { /* an ACPI device with a name of three bytes */
		put(4, 0xf0 | 0xa5 << 8);
		put(8, 0);
		put(8, 0);
		put(5, 2 | 3 << 8);
	}
	patch_length(start);
}

TEST(ivrs_is_read_in_its_newest_format)
{
	static const uint8_t types[] = { 0x10, 0x11, 0x40 };

	for (unsigned int round = 0; round < ROUNDS; round++) {
		uint32_t first = 0x200 + random_below(0x1000), last = first + random_below(0x1000);
		unsigned int formats = 1 + random_below(COUNT(types));

		table.size = 0;
		put(4, 0);
		put(8, 0);
		for (unsigned int i = 0; i < formats; i++)
			put_ivhd(types[i], i + 1 == formats ? first : 0x100, last);
		put(8, 0x22 | 32 << 16 | (uint64_t)first << 32 | (first + 1ULL) << 48); /* IVMD */
		put(8, 0);
		put(8, 0x7000);
		put(8, 0x2000);

		assert_true(parse(ivrs_survey));
		assert_int_equal(found.iommu_count, 1);
		assert_int_equal(found.iommus[0].function, 2);
		assert_int_equal(found.iommus[0].flags, 0x0b);
		assert_int_equal(found.ioapics[0].source, 0xa0);
		assert_true(lists(first, IDS_COVERED) && lists(last, IDS_COVERED) &&
			    lists(0xf080, IDS_COVERED));
		assert_false(lists(first - 1, IDS_COVERED) || lists(last + 1, IDS_COVERED));
		assert_int_equal(lists(0xa5, IDS_COVERED), formats == COUNT(types));
		assert_true(lists(first + 1, IDS_RESERVED) && !lists(first + 2, IDS_RESERVED));
		damage_and_parse(ivrs_survey);
	}
}

static const char *survey_madt(void)
{
	static struct PACKED {
		struct acpi_header header;
		uint8_t body[sizeof(table.bytes)];
	} madt = { .header.signature = "APIC" },
	  fadt = { { .signature = "FACP", .length = 116 }, { [40] = 8 } };
	struct PACKED {
		struct acpi_header header;
		const void *tables[2];
	} xsdt = { { .length = sizeof(xsdt) }, { &fadt, &madt } };
	const uint64_t rsdp[] = { 0, 2ULL << 56, 0, (uintptr_t)&xsdt };

	memcpy(madt.body, table.bytes, table.size);
	madt.header.length = sizeof(madt.header) + table.size;
	memset(&found, 0, sizeof(found));
	return acpi_survey(rsdp, &found);
}

TEST(cpus_are_counted_once_and_only_if_enabled)
{
	table.size = 0;
	put(8, 0);
	put(8, 8 << 8 | 1ULL << 32); /* id 0 */
	put(8, 8 << 8 | 5 << 24);    /* id 5, disabled */
	for (uint64_t id = 0; id <= 300; id += 300) {
		put(8, 9 | 16 << 8 | id << 32);
		put(8, 1);
	}
	assert_null(survey_madt());
	assert_int_equal(found.cpu_count, 2);
	assert_int_equal(found.apic_ids[1], 300);
	assert_int_equal(found.timer_port, 8);

	put(2, 0); /* an entry of no length */
	assert_non_null(strstr(survey_madt(), "damaged"));
}

static void assert_command(const char *text, const uint16_t *path, const uint16_t *options)
{
	static struct command command;

	assert_null(command_parse(text, strlen(text), 1, &command));
	for (size_t i = 0; !i || path[i - 1]; i++)
		assert_int_equal(command.path[i], path[i]);
	for (size_t i = 0; !i || options[i - 1]; i++)
		assert_int_equal(command.options[i], options[i]);
}

TEST(the_next_loader_is_found_however_the_file_was_saved)
{
	static char too_long[MAX_COMMAND + 1];
	static struct command command;

	assert_command("\\a\\b.efi x=/1 y", u"\\a\\b.efi", u"x=/1 y");
	assert_command("\xef\xbb\xbf# why\r\n\r\n  /a/b.efi \tx=/1 y \r\nmore", u"\\a\\b.efi",
		       u"x=/1 y");
	assert_command("\"\\a b.efi\"\n", u"\\a b.efi", u"");
	assert_null(command_parse(u"\\a.efi", 6, 2, &command));
	assert_non_null(command_parse("\xff\xfe\\\0", 4, 1, &command));
	assert_non_null(command_parse("# only this", 11, 1, &command));
	assert_non_null(command_parse(memset(too_long, '/', sizeof(too_long)), sizeof(too_long), 1,
				      &command));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(dmar_scopes_are_followed_through_bridges),
		cmocka_unit_test(ivrs_is_read_in_its_newest_format),
		cmocka_unit_test(cpus_are_counted_once_and_only_if_enabled),
		cmocka_unit_test(the_next_loader_is_found_however_the_file_was_saved),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
