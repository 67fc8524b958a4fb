/* SPDX-License-Identifier: GPL-2.0-only */
/* What a cell has in place of firmware: one reserved block with its ACPI tables and boot data, and
 * a reset vector. The block is where a PC has its BIOS, unless the image loads there. */
#ifndef TOOLS_FIRMWARE_H
#define TOOLS_FIRMWARE_H

#include "buffer.h"
#include "config.h"
#include "layout.h"

struct firmware {
	gpa_t start;
	struct buffer bytes;
	struct range madt;
};

bool firmware_begin(struct firmware *firmware, struct layout *layout, struct error *error);
/* Copies the bytes into the block, and returns their address in the cell. */
gpa_t firmware_add(struct firmware *firmware, const void *bytes, size_t size);
/* Adds the block and the reset vector to the layout's segments. */
bool firmware_finish(struct firmware *firmware, struct layout *layout, enum cell_kind kind,
		     struct error *error);

#endif
