// SPDX-License-Identifier: GPL-2.0-only
/* Turns what a cell file says of its place into what this machine has. */
#include <stdlib.h>

#include "config.h"
#include "pci.h"
#include "topology.h"

#define INTEL_BANDWIDTH_STEP 10 /* per cent */

/* Linux shows -1 for a function whose node the firmware does not give. */
static bool find_node(uint32_t function, uint32_t *node)
{
	struct sysfs_text text = pci_text(function, "numa_node");

	*node = strtoul(text.text, NULL, 10);
	return *text.text && *text.text != '-';
}

/* The first device decides, in the order of the cell's bus. */
static bool find_devices_node(const struct device_config *devices, uint32_t *node)
{
	uint32_t id;

	for (const struct nic_config *nic = devices->nics; nic < devices->nics + devices->nic_count;
	     nic++)
		if (*nic->parent &&
		    (pci_parse(nic->parent, &id) || pci_of_interface(nic->parent, &id)) &&
		    find_node(id, node))
			return true;
	for (size_t i = 0; i < devices->storage_count; i++) {
		const char *parent = devices->storages[i].parent;

		if (*parent &&
		    (pci_parse(parent, &id) || pci_of_class_device("nvme", parent, &id)) &&
		    find_node(id, node))
			return true;
	}
	for (size_t i = 0; i < devices->function_count; i++)
		if (find_node(devices->functions[i], node))
			return true;
	return false;
}

static bool check_node(const struct config *config, const struct topology *topology,
		       struct error *error)
{
	uint32_t node = config->placement.node;
	bool exists = false;

	for (const struct cloister_cpu *cpu = topology->cpus;
	     cpu < topology->cpus + topology->count; cpu++) {
		exists |= cpu->numa_node == node;
		if (cpu->numa_node != node && cpu_set_has(&config->cpu_list, cpu->number))
			return fail(error,
				    "CPU %u of cpu-list is on node %u, not %u; keep one of the two",
				    cpu->number, cpu->numa_node, node);
	}
	return exists ||
	       fail(error, "this machine has no CPU on node %u; \"cloister info\" shows its nodes",
		    node);
}

bool placement_aim(const struct config *config, struct topology *topology, struct error *error)
{
	struct aim *aim = &topology->aim;

	*aim = (struct aim){ .memory = config->memory };
	if (!config->placement.has_node) {
		aim->strength =
			find_devices_node(&config->devices, &aim->node) ? NODE_PREFERRED : NODE_ANY;
		return true;
	}
	aim->node = config->placement.node;
	aim->strength = NODE_REQUIRED;
	return check_node(config, topology, error) || fail_in(error, "numa-node");
}

/* Rounded up, so that the cell gets no less than it asks for. */
static uint64_t share_of(uint64_t whole, uint32_t percent)
{
	return howmany(whole * percent, PERCENT);
}

bool placement_reserve(struct placement *placement, const struct cloister_machine_info *machine,
		       uint64_t (*amd_whole)(uint32_t cpus), struct error *error)
{
	struct cloister_reservation *reservation = &placement->reservation;

	*reservation =
		(struct cloister_reservation){ share_of(machine->cache_ways, placement->cache), 0,
					       0 };
	if (placement->cache && !machine->cache_ways)
		return fail(
			error,
			"cache: this CPU cannot reserve part of its cache (that takes Intel's RDT or AMD's PQoS); leave the property out");
	if (!placement->bandwidth)
		return true;
	switch (machine->bandwidth_control) {
	case CLOISTER_BANDWIDTH_PERCENT:
		reservation->whole = PERCENT;
		reservation->bandwidth = roundup(placement->bandwidth, INTEL_BANDWIDTH_STEP);
		return true;
	case CLOISTER_BANDWIDTH_ABSOLUTE:
		reservation->whole = amd_whole(machine->cpus);
		reservation->bandwidth = share_of(reservation->whole, placement->bandwidth);
		return reservation->whole ||
		       fail(error,
			    "memory-bandwidth: the firmware does not say how fast this machine's memory is (SMBIOS type 17); leave the property out");
	default:
		return fail(
			error,
			"memory-bandwidth: this CPU cannot reserve memory bandwidth (that takes Intel's RDT or AMD's PQoS); leave the property out");
	}
}
