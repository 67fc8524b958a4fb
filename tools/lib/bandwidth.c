// SPDX-License-Identifier: GPL-2.0-only
/*
 * AMD's CPUs limit memory bandwidth to a rate for each last-level cache, so a share needs the whole
 * to be known. That is taken as the modules' peak, shared out evenly.
 */
#include <cpuid.h>
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <unistd.h>

#include "placement.h"

#define MODULES		  "/sys/firmware/dmi/entries/17-*/raw"
#define MAX_STRUCTURE	  (4 * KIB)
#define UNKNOWN		  0xffff
#define MB_PER_EIGHTH	  125
#define CPUID_AMD_CACHES  0x8000001d
#define LAST_LEVEL	  3
#define SHARING_SHIFT	  14 /* in EAX: the CPUs that share the cache, less one */
#define SHARING_MASK	  0xfff
#define MOST_OF_ONE_CACHE 2048 /* what the limit's register holds */

struct PACKED memory_device { /* SMBIOS 3.4, 7.18 */
	uint8_t type, length, before_width[8];
	uint16_t data_width, size; /* the first is in bits; an empty slot has no size */
	uint8_t before_speed[0x20 - 0x0e];
	uint16_t configured_speed; /* in MT/s */
};

uint64_t bandwidth_of_module(const struct buffer *structure)
{
	struct memory_device module;

	if (structure->size < sizeof(module))
		return 0;
	memcpy(&module, structure->data, sizeof(module));
	if (module.length < sizeof(module) || !module.size || module.data_width == UNKNOWN ||
	    module.configured_speed == UNKNOWN)
		return 0;
	return (uint64_t)module.configured_speed * module.data_width / NBBY;
}

static uint64_t bandwidth_of_machine(void)
{
	uint64_t total = 0;
	glob_t modules = { 0 };

	glob(MODULES, 0, NULL, &modules);
	for (size_t i = 0; i < modules.gl_pathc; i++) {
		int file = open(modules.gl_pathv[i], O_RDONLY | O_CLOEXEC);
		struct buffer structure = { 0 };

		if (file < 0)
			continue;
		buffer_read_all(&structure, file, MAX_STRUCTURE);
		total += bandwidth_of_module(&structure);
		buffer_free(&structure);
		close(file);
	}
	globfree(&modules);
	return total;
}

uint64_t bandwidth_of_one_cache(uint32_t cpus)
{
	unsigned int cache = 0, unused, caches;

	__get_cpuid_count(CPUID_AMD_CACHES, LAST_LEVEL, &cache, &unused, &unused, &unused);
	caches = howmany(cpus, (cache >> SHARING_SHIFT & SHARING_MASK) + 1);
	return MIN(bandwidth_of_machine() / MB_PER_EIGHTH / MAX(caches, 1), MOST_OF_ONE_CACHE);
}
