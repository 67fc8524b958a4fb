// SPDX-License-Identifier: GPL-2.0-only
/* AMD's IVRS table (IOMMU specification 48882, 5.2). */
#include "uefi/iommu_tables.h"

#define REGISTERS_SIZE 0x4000
#define SPECIAL_IOAPIC 1

enum block_type {
	IVHD_FIXED = 0x10,
	IVHD_EXTENDED = 0x11,
	IVMD_ALL = 0x20,
	IVMD_RANGE = 0x22,
	IVHD_MIXED = 0x40,
};

enum entry_type {
	ENTRY_ALL = 1,
	ENTRY_SELECT = 2,
	ENTRY_RANGE_END = 4,
	FIRST_LONG_ENTRY = 0x40,
	ENTRY_ALIAS = 0x42,
	ENTRY_EXTENDED = 0x46,
	ENTRY_SPECIAL = 0x48,
	FIRST_VARIABLE_ENTRY = 0x80,
	ENTRY_ACPI_DEVICE = 0xf0,
};

struct PACKED ivrs {
	uint32_t info;
	uint64_t reserved;
};

struct PACKED block {
	uint8_t type, flags;
	uint16_t length, device;
};

struct PACKED ivhd {
	uint16_t capability;
	uint64_t base;
	uint16_t segment, info;
	uint32_t attributes;
};

struct PACKED ivhd_extension {
	uint64_t features[2];
};

struct PACKED ivmd {
	uint16_t last_device, segment;
	uint8_t reserved[6];
	uint64_t start, length;
};

struct PACKED entry {
	uint8_t type;
	uint16_t device;
	uint8_t settings;
};

struct PACKED entry_tail {
	uint8_t handle;
	uint16_t source;
	uint8_t variety;
};

struct PACKED acpi_device {
	uint8_t hardware_id[8], compatible_id[8], uid_format, uid_length;
};

static const struct block *next_block(struct acpi_cursor *table, struct acpi_cursor *body)
{
	const struct block *block = ACPI_TAKE(table, struct block);

	size_t size = block ? block->length - sizeof(*block) : 0;

	body->at = acpi_take(table, size);
	body->left = body->at ? size : 0;
	return block;
}

static bool skip_variable_entry(const struct entry *entry, struct acpi_cursor *entries)
{
	const struct acpi_device *device = ACPI_TAKE(entries, struct acpi_device);

	return entry->type == ENTRY_ACPI_DEVICE && device && acpi_take(entries, device->uid_length);
}

/* `ids` holds the start of a range until its end comes. */
static bool read_entry(struct machine *found, uint32_t segment, const struct entry *entry,
		       const struct entry_tail *tail, struct id_range *ids)
{
	uint32_t id = segment | (entry->type == ENTRY_SPECIAL ? tail->source : entry->device);

	if (entry->type == ENTRY_RANGE_END) {
		ids->last = id;
		return add_ids(found, *ids);
	}
	*ids = (struct id_range){ id, id, IDS_COVERED, entry->settings, { 0 } };
	switch (entry->type) {
	case ENTRY_ALL:
		ids->first = segment;
		ids->last = segment | ID_REQUESTER;
		return add_ids(found, *ids);
	case ENTRY_SPECIAL:
		if (tail->variety == SPECIAL_IOAPIC)
			set_ioapic_source(found, tail->handle, id);
		return add_ids(found, *ids);
	case ENTRY_SELECT:
	case ENTRY_ALIAS:
	case ENTRY_EXTENDED:
	case ENTRY_ACPI_DEVICE:
		return add_ids(found, *ids);
	default:
		return true;
	}
}

static bool read_ivhd(struct machine *found, const struct block *block, struct acpi_cursor body)
{
	const struct ivhd *ivhd = ACPI_TAKE(&body, struct ivhd);
	struct id_range ids = { .first = NO_ID };
	const struct entry *entry;
	uint32_t segment;

	if (!ivhd || (block->type != IVHD_FIXED && !ACPI_TAKE(&body, struct ivhd_extension)))
		return false;
	segment = PLACE(ivhd->segment, ID_SEGMENT);
	if (!add_iommu(found, (struct machine_iommu){ { ivhd->base, ivhd->base + REGISTERS_SIZE },
						      ivhd->segment,
						      segment | block->device,
						      block->flags }))
		return false;

	while ((entry = ACPI_TAKE(&body, struct entry))) {
		const struct entry_tail *tail = &(struct entry_tail){ 0 };

		if (entry->type >= FIRST_VARIABLE_ENTRY
			    ? !skip_variable_entry(entry, &body)
			    : entry->type >= FIRST_LONG_ENTRY &&
				      !(tail = ACPI_TAKE(&body, struct entry_tail)))
			return false;
		if (!read_entry(found, segment, entry, tail, &ids))
			return false;
	}
	return true;
}

static bool read_ivmd(struct machine *found, const struct block *block, struct acpi_cursor body)
{
	const struct ivmd *ivmd = ACPI_TAKE(&body, struct ivmd);
	uint32_t first = block->type == IVMD_ALL ? 0 : block->device, last, segment;

	if (!ivmd)
		return false;
	segment = PLACE(ivmd->segment, ID_SEGMENT);
	last = block->type == IVMD_ALL	   ? ID_REQUESTER
	       : block->type == IVMD_RANGE ? ivmd->last_device
					   : first;
	return add_ids(found,
		       (struct id_range){ segment | first, segment | last, IDS_RESERVED,
					  .memory = { ivmd->start, ivmd->start + ivmd->length } });
}

/* Each IOMMU is described once in every format that the firmware knows. */
static uint8_t newest_ivhd(struct acpi_cursor table)
{
	uint8_t newest = IVHD_FIXED;
	const struct block *block;
	struct acpi_cursor body;

	while ((block = next_block(&table, &body)))
		if (block->type == IVHD_EXTENDED || block->type == IVHD_MIXED)
			newest = MAX(newest, block->type);
	return newest;
}

bool ivrs_survey(struct acpi_cursor table, struct machine *found)
{
	const struct block *block;
	struct acpi_cursor body;
	uint8_t ivhd_type;

	if (!ACPI_TAKE(&table, struct ivrs))
		return false;
	found->iommu_kind = IOMMU_AMDVI;
	found->may_remap_interrupts = true;
	ivhd_type = newest_ivhd(table);
	while ((block = next_block(&table, &body)))
		if (!body.at || (block->type == ivhd_type && !read_ivhd(found, block, body)) ||
		    (block->type >= IVMD_ALL && block->type <= IVMD_RANGE &&
		     !read_ivmd(found, block, body)))
			return false;
	return true;
}
