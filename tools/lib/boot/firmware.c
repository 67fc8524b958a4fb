// SPDX-License-Identifier: GPL-2.0-only
/* The block of tables and boot data. */
#include "firmware.h"
#include "reset_vector.h"

#define LEGACY_START 0xa0000 /* video memory and ROMs, on a PC */
#define BIOS_START   0xe0000 /* where the search for the RSDP begins */
#define BIOS_END     0x100000
#define BLOCK_SIZE   (BIOS_END - BIOS_START)
#define ALIGNMENT    16

_Static_assert(RESET_CALL_EXIT == CLOISTER_CALL_EXIT, "the assembler cannot read an enum");

bool firmware_begin(struct firmware *firmware, struct layout *layout, struct error *error)
{
	firmware->start = BIOS_START;
	layout->reserved = (struct range){ LEGACY_START, BIOS_END };
	if (layout_claim_if_free(layout, layout->reserved))
		return true;
	if (!layout_place(layout, BLOCK_SIZE, CLOISTER_LOW_HOLE_START, &firmware->start, error))
		return false;
	layout->reserved = (struct range){ firmware->start, firmware->start + BLOCK_SIZE };
	return true;
}

gpa_t firmware_add(struct firmware *firmware, const void *bytes, size_t size)
{
	static const char padding[ALIGNMENT];
	gpa_t address = firmware->start + firmware->bytes.size;

	buffer_append(&firmware->bytes, bytes, size);
	buffer_append(&firmware->bytes, padding, -size % ALIGNMENT);
	return address;
}

bool firmware_finish(struct firmware *firmware, struct layout *layout, enum cell_kind kind,
		     struct error *error)
{
	if (firmware->bytes.size > BLOCK_SIZE - RESET_VECTOR_SIZE)
		return fail(
			error,
			"its config and ACPI tables exceed %llu KiB; shorten \"arguments\" or \"cpu-list\"",
			BLOCK_SIZE / KIB);
	layout_copy(layout, firmware->start, firmware->bytes.data, firmware->bytes.size);
	if (firmware->start == BIOS_START)
		layout_copy(layout, BIOS_END - RESET_VECTOR_SIZE,
			    kind == KIND_LINUX ? linux_reset_vector : plain_reset_vector,
			    RESET_VECTOR_SIZE);
	return true;
}
