// SPDX-License-Identifier: GPL-2.0-only
/* Which PCI functions can go to a cell, and why the others cannot. Nothing here changes one. */
#include "function.h"
#include <linux/uaccess.h>

static bool is_bridge(struct pci_dev *device)
{
	return device->hdr_type != PCI_HEADER_TYPE_NORMAL ||
	       upper_16_bits(device->class) == PCI_BASE_CLASS_BRIDGE;
}

static bool is_among(struct pci_dev *device, const struct list_head *functions)
{
	const struct function *function;

	list_for_each_entry(function, functions, link) {
		if (function->device == device)
			return true;
	}
	return false;
}

/* Returns the device's own id if no other function outside `companions` is so related to it. */
static u32 find_neighbour(struct pci_dev *device, const struct list_head *companions,
			  bool (*related)(struct pci_dev *one, struct pci_dev *other))
{
	struct pci_dev *other = NULL;

	for_each_pci_dev(other)
	{
		if (other != device && other->hdr_type == PCI_HEADER_TYPE_NORMAL &&
		    related(device, other) && !is_among(other, companions)) {
			u32 id = function_id(other);

			pci_dev_put(other);
			return id;
		}
	}
	return function_id(device);
}

/* Linux routes a pin when a driver enables the device; until then it has firmware's number. */
static bool share_a_line(struct pci_dev *one, struct pci_dev *other)
{
	return one->pin && other->pin && one->irq && one->irq == other->irq;
}

static int check_owner(struct cloister_request *request, struct pci_dev *device)
{
	u32 id = function_id(device), slot;
	u32 owner = stub_owner(device, &slot);

	if (!hypervisor_can_remap())
		return refuse_function_for(request, CLOISTER_ERROR_NO_REMAPPING, id, 0);
	if (owner != CLOISTER_ROOT_ID)
		return refuse_function(request, CLOISTER_REFUSAL_FUNCTION_BUSY, id, owner);
	return 0;
}

static int check_bars(struct cloister_request *request, struct pci_dev *device)
{
	for (unsigned int bar = 0; bar < CLOISTER_BARS; bar++) {
		if (bar_is_memory(device, bar) &&
		    (pci_resource_len(device, bar) < CLOISTER_FRAME_SIZE ||
		     !device->resource[bar].parent))
			return refuse_function_for(request, CLOISTER_ERROR_FUNCTION_BAR,
						   function_id(device), bar);
	}
	return 0;
}

int eligibility_check(struct cloister_request *request, struct pci_dev *device,
		      const struct list_head *companions)
{
	u32 id = function_id(device), neighbour;
	int error;

	if (is_bridge(device))
		return refuse_function(request, CLOISTER_REFUSAL_BRIDGE, id, 0);
	error = check_owner(request, device);
	if (error)
		return error;
	if (pci_num_vf(device))
		return refuse_function_for(request, CLOISTER_ERROR_FUNCTION_HAS_VFS, id, 0);
	if (!device->msi_cap && !device->msix_cap)
		return refuse_function(request, CLOISTER_REFUSAL_LEGACY_IRQ, id,
				       find_neighbour(device, companions, share_a_line));
	neighbour = find_neighbour(device, companions, isolation_is_lacking);
	if (neighbour != id)
		return refuse_function(request, CLOISTER_REFUSAL_NOT_ISOLATED, id, neighbour);
	if (!device->reset_methods[0])
		return refuse_function(request, CLOISTER_REFUSAL_NO_RESET, id, 0);
	return check_bars(request, device);
}

int eligibility_check_parent(struct cloister_request *request, struct pci_dev *physical)
{
	u32 id = function_id(physical);
	int error = check_owner(request, physical);

	if (!error && !isolation_covers_vfs(physical))
		return refuse_function(request, CLOISTER_REFUSAL_NOT_ISOLATED, id, id);
	return error;
}

static struct cloister_function_status status_of(struct pci_dev *device)
{
	struct cloister_function_status status = { .id = function_id(device) };
	struct cloister_request request = {};
	LIST_HEAD(nothing);

	status.owner = stub_owner(device, &status.slot);
	eligibility_check(&request, device, &nothing);
	status.refusal = request.refusal;
	status.hypervisor_error = request.hypervisor_error;
	status.detail = request.detail;
	return status;
}

int eligibility_list(struct cloister_list_request *list)
{
	struct cloister_function_status __user *items = u64_to_user_ptr(list->items.address);
	struct pci_dev *device = NULL;
	u64 total = 0;

	for_each_pci_dev(device)
	{
		struct cloister_function_status status;

		if (pci_domain_nr(device->bus) > U16_MAX) /* made up by a driver, such as VMD's */
			continue;
		status = status_of(device);
		if (total < list->items.count &&
		    copy_to_user(items + total, &status, sizeof(status))) {
			pci_dev_put(device);
			return -EFAULT;
		}
		total++;
		cond_resched();
	}
	list->items.count = total;
	return 0;
}
