// SPDX-License-Identifier: GPL-2.0-only
/* I/O ports for cells. Linux says which are in use, and the hypervisor which control the machine.
 */
#include "cell.h"
#include <linux/ioport.h>
#include <linux/uaccess.h>

#define BUS_WINDOW_NAME "PCI Bus"

/* Linux also grants a region inside a device's BAR or the motherboard's own ports. */
static bool lies_in_the_open(const struct resource *region)
{
	const struct resource *parent = region->parent;

	return parent == &ioport_resource ||
	       (parent->name && str_has_prefix(parent->name, BUS_WINDOW_NAME));
}

int ports_reserve(struct cell *cell, struct cloister_create_request *create)
{
	const struct cloister_port_range __user *ranges = u64_to_user_ptr(create->ports.address);

	if (create->ports.count > CLOISTER_MAX_PORT_RANGES)
		return -E2BIG;
	for (u64 i = 0; i < create->ports.count; i++) {
		struct cloister_port_range range;

		if (copy_from_user(&range, ranges + i, sizeof(range)))
			return -EFAULT;
		if (range.last < range.first)
			return -EINVAL;
		cell->ports[i] =
			request_region(range.first, range.last - range.first + 1, cell->name);
		if (!cell->ports[i] || !lies_in_the_open(cell->ports[i]))
			return refuse(&create->request, CLOISTER_REFUSAL_PORTS_BUSY,
				      (u64)range.last << 32 | range.first);
	}
	return 0;
}

int ports_give(struct cell *cell, struct cloister_request *request)
{
	int error = 0;

	for (size_t i = 0; !error && i < ARRAY_SIZE(cell->ports) && cell->ports[i]; i++)
		error = cell_extend(cell, request,
				    HYPERCALL(CELL_ADD_PORTS, cell->id, cell->ports[i]->start,
					      resource_size(cell->ports[i])));
	return error;
}

void ports_release(struct cell *cell)
{
	for (size_t i = 0; i < ARRAY_SIZE(cell->ports) && cell->ports[i]; i++)
		release_region(cell->ports[i]->start, resource_size(cell->ports[i]));
}
