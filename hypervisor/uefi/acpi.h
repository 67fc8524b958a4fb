/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads the firmware's ACPI tables. Nothing of this stays in memory once Linux runs. */
#pragma once

#include "core/machine.h"

struct PACKED acpi_header {
	char signature[4];
	uint32_t length;
	uint8_t revision, checksum, origin[26];
};

_Static_assert(sizeof(struct acpi_header) == 36, "ACPI 6.5, 5.2.6");

/* The bytes of a table, or of an entry in one, that are still to be read. */
struct acpi_cursor {
	const uint8_t *at;
	size_t left;
};

/* Returns NULL, and leaves nothing more to read, if there are fewer than `size` bytes. */
const void *acpi_take(struct acpi_cursor *cursor, size_t size);
#define ACPI_TAKE(cursor, type) ((const type *)acpi_take(cursor, sizeof(type)))

/* Fills in all that ACPI knows. Returns a clause that says what is wrong, or NULL. */
const char *acpi_survey(const void *rsdp, struct machine *found);
