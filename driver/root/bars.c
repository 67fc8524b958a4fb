// SPDX-License-Identifier: GPL-2.0-only
/*
 * Chooses where a cell's BARs appear. Those that have only 32 bits go first, and within each kind
 * the largest, so that alignment wastes little and only large ones end up above 4 GiB.
 */
#include "function.h"

/* What is left of each. */
struct windows {
	struct cloister_window low, high;
};

bool bar_is_memory(struct pci_dev *device, unsigned int bar)
{
	return pci_resource_flags(device, bar) & IORESOURCE_MEM && pci_resource_len(device, bar);
}

static bool take(struct cloister_window *window, u64 size, gpa_t *address)
{
	gpa_t start = ALIGN(window->start, size);

	if (!start || start > window->end || size > window->end - start)
		return false;
	*address = start;
	window->start = start + size;
	return true;
}

/* Places the function's BARs of one size and width. */
static int place(struct function *function, u64 size, bool wide, struct windows *windows,
		 struct cloister_request *request)
{
	struct pci_dev *device = function->device;

	for (unsigned int bar = 0; bar < CLOISTER_BARS; bar++) {
		gpa_t *address = &function->placement.bars[bar];

		if (!bar_is_memory(device, bar) || pci_resource_len(device, bar) != size ||
		    wide != !!(pci_resource_flags(device, bar) & IORESOURCE_MEM_64))
			continue;
		if (!take(&windows->low, size, address) &&
		    !(wide && take(&windows->high, size, address)))
			return refuse_function(request, CLOISTER_REFUSAL_NO_BAR_ROOM,
					       function->placement.id, bar);
	}
	return 0;
}

static int place_by_size(struct list_head *functions, bool wide, struct windows *windows,
			 struct cloister_request *request)
{
	struct function *function;

	for (u64 size = BIT_ULL(BITS_PER_TYPE(size) - 1); size; size /= 2) {
		list_for_each_entry(function, functions, link) {
			int error = place(function, size, wide, windows, request);

			if (error)
				return error;
		}
	}
	return 0;
}

int bars_place(struct list_head *functions, struct cloister_create_request *create)
{
	struct windows windows = { { CLOISTER_PCI_WINDOW_START, CLOISTER_PCI_WINDOW_END },
				   create->high_window };

	return place_by_size(functions, false, &windows, &create->request)
		       ?: place_by_size(functions, true, &windows, &create->request);
}
