// SPDX-License-Identifier: GPL-2.0-only
/*
 * The physical functions whose VFs cells have. A PF's driver resets it whenever the number of VFs
 * changes, so they are enabled all at once for the first cell, and disabled after the last. VFs
 * that root had enabled itself stay.
 */
#include "function.h"
#include <linux/module.h>
#include <linux/slab.h>

struct parent {
	struct list_head link;
	struct pci_dev *device;
	struct pci_driver *driver;
	unsigned int users;
	bool enabled_here;
	struct notifier_block new_vfs;
};

/* Runs before any driver is offered a new VF, and so keeps root's from it. */
static int reserve_new_vf(struct notifier_block *block, unsigned long action, void *data)
{
	struct parent *parent = container_of(block, struct parent, new_vfs);
	struct pci_dev *device = to_pci_dev(data);

	if (action == BUS_NOTIFY_ADD_DEVICE && device->is_virtfn &&
	    device->physfn == parent->device)
		stub_set_override(device, STUB_NAME);
	return NOTIFY_DONE;
}

/* The caller holds the device's lock. */
static int enable_vfs(struct parent *parent)
{
	int count = min(pci_sriov_get_totalvfs(parent->device), CLOISTER_MAX_NEW_VFS);
	int result;

	if (!count || !parent->driver->sriov_configure)
		return -EOPNOTSUPP;
	parent->new_vfs.notifier_call = reserve_new_vf;
	result = bus_register_notifier(&pci_bus_type, &parent->new_vfs);
	if (result)
		return result;
	result = parent->driver->sriov_configure(parent->device, count);
	bus_unregister_notifier(&pci_bus_type, &parent->new_vfs);
	parent->enabled_here = result >= 0;
	return min(result, 0);
}

static int hold(struct parent *parent)
{
	struct pci_dev *device = parent->device;
	int error = -ENODEV;

	device_lock(&device->dev);
	if (device->dev.driver && try_module_get(device->dev.driver->owner)) {
		parent->driver = to_pci_driver(device->dev.driver);
		error = pci_num_vf(device) ? 0 : enable_vfs(parent);
	}
	device_unlock(&device->dev);
	return error;
}

static struct parent *find_or_add_parent(struct pci_dev *device)
{
	struct parent *parent;

	list_for_each_entry(parent, &estate->parents, link) {
		if (parent->device == device)
			return parent;
	}
	parent = kzalloc(sizeof(*parent), GFP_KERNEL);
	if (parent) {
		parent->device = device;
		list_add(&parent->link, &estate->parents);
	}
	return parent;
}

/* Goes on from `after`, like pci_get_device(). */
static struct pci_dev *next_vf(struct pci_dev *physical, struct pci_dev *after)
{
	for_each_pci_dev(after)
	{
		if (after->is_virtfn && after->physfn == physical)
			break;
	}
	return after;
}

int sriov_get_vf(struct function *function, struct cloister_request *request)
{
	struct parent *parent = find_or_add_parent(function->named);
	struct pci_dev *vf = NULL;
	int error = 0;

	if (!parent)
		return -ENOMEM;
	function->parent = parent;
	if (!parent->users++)
		error = hold(parent);
	while (!error && (vf = next_vf(parent->device, vf))) {
		if (pci_iov_vf_id(vf) == function->claim.vf) {
			function->device = vf;
			return 0;
		}
	}
	return refuse_function(request, CLOISTER_REFUSAL_NO_VFS, function->claim.id,
			       error ? -error : ENOSPC);
}

static bool has_vf_with_driver(struct pci_dev *physical)
{
	struct pci_dev *vf = NULL;

	while ((vf = next_vf(physical, vf))) {
		if (vf->dev.driver) {
			pci_dev_put(vf);
			return true;
		}
	}
	return false;
}

/* If root uses one by now, they all stay, and are root's. */
static void disable_vfs(struct parent *parent)
{
	struct pci_dev *device = parent->device, *vf = NULL;

	device_lock(&device->dev);
	if (device->dev.driver == &parent->driver->driver && pci_num_vf(device) &&
	    !has_vf_with_driver(device) && parent->driver->sriov_configure(device, 0) < 0)
		pci_warn(device, "its driver has not disabled its VFs\n");
	device_unlock(&device->dev);
	while ((vf = next_vf(device, vf)))
		stub_drop_reservation(vf);
}

void sriov_put_vf(struct function *function)
{
	struct parent *parent = function->parent;

	if (!parent || --parent->users)
		return;
	if (parent->enabled_here)
		disable_vfs(parent);
	if (parent->driver)
		module_put(parent->driver->driver.owner);
	list_del(&parent->link);
	kfree(parent);
}
