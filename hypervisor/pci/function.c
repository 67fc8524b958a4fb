// SPDX-License-Identifier: GPL-2.0-only
/* The records of PCI functions. */
#include "pci/pci.h"

_Static_assert(sizeof(struct function) <= ENTRIES_PER_FUNCTION * BYTES_PER_ENTRY / 2,
	       "the loader reserves enough");

struct function *functions, *functions_end;
static size_t most_functions;

void functions_init(void)
{
	most_functions = interrupt_entries(&machine) / ENTRIES_PER_FUNCTION;
	functions = functions_end =
		frames_take(&root_cell.frames, most_functions * sizeof(*functions));
}

struct function *function_find(uint32_t id)
{
	for_each_function(function)
		if (function->id == id)
			return function;
	return NULL;
}

struct function *function_track(uint32_t id)
{
	struct function *function = function_find(id);

	if (!function) {
		for (function = functions; function->interrupts.owner;)
			if (++function == functions + most_functions)
				return NULL;
		functions_end = MAX(functions_end, function + 1);
		*function = (struct function){ .id = id, .interrupts.owner = &root_cell };
		function->interrupts.source = config_requester(id, &function->aliased);
	}
	/* Another device may have been plugged in at the same address. */
	function->msi = config_find(id, CAP_MSI);
	function->msix = config_find(id, CAP_MSIX);
	return function;
}

void function_forget(struct function *function)
{
	msix_release_root_table(function);
	interrupts_close(&function->interrupts);
	function->interrupts.owner = NULL;
}

struct function *function_parent(uint32_t id, unsigned int *index)
{
	for_each_function(parent) {
		uint32_t distance = id - parent->id - parent->vf_offset,
			 stride = MAX(parent->vf_stride, 1);

		*index = distance / stride;
		if (distance % stride == 0 && *index < parent->vf_count)
			return parent;
	}
	return NULL;
}

hpa_t function_bar_address(uint32_t id, unsigned int bar)
{
	unsigned int index;
	const struct function *parent = function_parent(id, &index);

	if (bar >= CLOISTER_BARS)
		return 0;
	if (!parent)
		return config_bar_address(id, PCI_BAR0 + bar * DWORD);
	return parent->bars[bar].start + index * (parent->bars[bar].end - parent->bars[bar].start);
}

bool function_is_an_iommu(uint32_t id)
{
	for (unsigned int i = 0; i < machine.iommu_count; i++)
		if (machine.iommus[i].function == id)
			return true;
	return false;
}

bool function_is_remapped(uint32_t id)
{
	unsigned int index;
	const struct function *parent = function_parent(id, &index);

	return iommu_remaps_interrupts && machine_lists_id(parent ? parent->id : id, IDS_COVERED) &&
	       machine_first_iommu(&machine, FIELD(id, ID_SEGMENT)) < machine.iommu_count;
}
