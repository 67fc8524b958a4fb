/* SPDX-License-Identifier: GPL-2.0-only */
/* Where in the machine a cell goes, and what it reserves: `numa-node`, `cache`, `memory-bandwidth`.
 */
#ifndef TOOLS_PLACEMENT_H
#define TOOLS_PLACEMENT_H

#include <cloister/control.h>

#include "buffer.h"
#include "property.h"

#define PERCENT 100

struct placement {
	bool has_node;
	uint32_t node;
	uint32_t cache, bandwidth;		 /* in per cent; 0 for none */
	struct cloister_reservation reservation; /* those two on this machine, for a new cell */
};

struct config;
struct topology;

/* placement_config.c; these are rows of config.c's table. */

bool read_numa_node(struct config *config, struct value value, struct error *error);
void write_numa_node(const struct config *config, struct buffer *value);
bool read_cache(struct config *config, struct value value, struct error *error);
void write_cache(const struct config *config, struct buffer *value);
bool read_bandwidth(struct config *config, struct value value, struct error *error);
void write_bandwidth(const struct config *config, struct buffer *value);

/* placement.c */

/* Tells the topology which NUMA nodes suit the cell. */
bool placement_aim(const struct config *config, struct topology *topology, struct error *error);
/* Fills in `reservation`. `amd_whole` is asked only on AMD's CPUs, and gives 0 if it cannot tell.
 */
bool placement_reserve(struct placement *placement, const struct cloister_machine_info *machine,
		       uint64_t (*amd_whole)(uint32_t cpus), struct error *error);

/* bandwidth.c */

/* What one last-level cache can draw from this machine's memory, in eighths of a GB/s. */
uint64_t bandwidth_of_one_cache(uint32_t cpus);
/* The peak of the module that an SMBIOS structure of type 17 describes, in MB/s. */
uint64_t bandwidth_of_module(const struct buffer *structure);

#endif
