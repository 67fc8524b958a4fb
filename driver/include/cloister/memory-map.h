/* SPDX-License-Identifier: BSD-2-Clause */
/* A cell's memory map. The tool makes the first, and the driver another for each start. */
#ifndef CLOISTER_MEMORY_MAP_H
#define CLOISTER_MEMORY_MAP_H

#include <cloister/console.h>
#include <cloister/control.h>
#include <cloister/platform.h>

#define CLOISTER_MAX_MAP_ENTRIES 8

/* The types of ACPI's address range descriptors, which both boot protocols use. */
enum cloister_range_type {
	CLOISTER_RANGE_RAM = 1,
	CLOISTER_RANGE_RESERVED = 2,
};

/* An entry of either protocol's table starts like this. */
struct __attribute__((packed)) cloister_map_entry {
	gpa_t start;
	uint64_t size;
	uint32_t type;
};

struct cloister_memory_map {
	struct cloister_map_entry entries[CLOISTER_MAX_MAP_ENTRIES]; /* rising */
	uint8_t count;
};

static inline void cloister_map_add(struct cloister_memory_map *map, gpa_t start, gpa_t end,
				    enum cloister_range_type type)
{
	if (start < end)
		map->entries[map->count++] =
			(struct cloister_map_entry){ start, end - start, type };
}

static inline gpa_t cloister_memory_end(uint64_t memory)
{
	return cloister_guest_address(memory - 1) + 1;
}

static inline struct cloister_memory_map cloister_memory_map(uint64_t memory,
							     struct cloister_window reserved)
{
	gpa_t end = cloister_memory_end(memory);
	gpa_t low_end = end < CLOISTER_LOW_HOLE_START ? end : CLOISTER_LOW_HOLE_START;
	gpa_t middle_end = end < CLOISTER_HIGH_HOLE_START ? end : CLOISTER_HIGH_HOLE_START;
	struct cloister_memory_map map = { .count = 0 };

	cloister_map_add(&map, 0, reserved.start, CLOISTER_RANGE_RAM);
	cloister_map_add(&map, reserved.start, reserved.end, CLOISTER_RANGE_RESERVED);
	cloister_map_add(&map, reserved.end, low_end, CLOISTER_RANGE_RAM);
	cloister_map_add(&map, CLOISTER_CONSOLE_ADDRESS,
			 CLOISTER_CONSOLE_ADDRESS + CLOISTER_CONSOLE_SIZE, CLOISTER_RANGE_RESERVED);
	cloister_map_add(&map, CLOISTER_LOW_HOLE_END, middle_end, CLOISTER_RANGE_RAM);
	cloister_map_add(&map, CLOISTER_HIGH_HOLE_END, end, CLOISTER_RANGE_RAM);
	return map;
}

#endif
