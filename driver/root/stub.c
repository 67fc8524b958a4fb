// SPDX-License-Identifier: GPL-2.0-only
/*
 * The PCI driver that holds a cell's functions in root. It keeps each awake, with its BARs claimed,
 * and out of any other driver's hands. It binds only to what stub_bind() asks for.
 */
#include "function.h"
#include <linux/delay.h>
#include <linux/slab.h>

/* How long a reset waits for someone else to let go of the device's lock. */
#define LOCK_TRIES   500
#define LOCK_WAIT_MS 20

static DEFINE_MUTEX(held_lock);
static bool is_leaving;

static struct function *find_held(struct pci_dev *device)
{
	struct function *function;

	list_for_each_entry(function, &estate->held_functions, held) {
		if (function->device == device)
			return function;
	}
	return NULL;
}

u32 stub_owner(struct pci_dev *device, u32 *slot)
{
	struct function *function;
	u32 owner = CLOISTER_ROOT_ID;

	mutex_lock(&held_lock);
	function = find_held(device);
	if (function) {
		owner = function->cell->id;
		*slot = function->claim.slot;
	}
	mutex_unlock(&held_lock);
	return owner;
}

/* Linux holds off runtime power management for a driver that does not ask for it. */
static int stub_probe(struct pci_dev *device, const struct pci_device_id *id)
{
	struct function *function;
	int error;

	mutex_lock(&held_lock);
	function = find_held(device);
	mutex_unlock(&held_lock);
	if (!function || function->lost)
		return -ENODEV;

	error = pci_enable_device_mem(device);
	if (error)
		return error;
	error = pci_request_regions_exclusive(device, STUB_NAME);
	if (error) {
		pci_disable_device(device);
		return error;
	}
	if (!function->clean_state) { /* or else its cell has outlived an earlier driver */
		pci_clear_master(device);
		pci_save_state(device);
		function->clean_state = pci_store_saved_state(device);
	}
	pci_set_dev_assigned(device);
	pci_set_drvdata(device, function);
	return 0;
}

static void stub_remove(struct pci_dev *device)
{
	if (!READ_ONCE(is_leaving))
		function_lose(pci_get_drvdata(device));
	pci_clear_dev_assigned(device);
	pci_release_regions(device);
	pci_disable_device(device);
}

static struct pci_driver stub_driver = {
	.name = STUB_NAME,
	.probe = stub_probe,
	.remove = stub_remove,
	.driver.suppress_bind_attrs = true,
};

#ifdef OVERRIDE_IN_DEVICE
int stub_set_override(struct pci_dev *device, const char *name)
{
	return device_set_driver_override(&device->dev, name);
}

static char *copy_override(struct pci_dev *device)
{
	guard(spinlock)(&device->dev.driver_override.lock);
	return kstrdup(device->dev.driver_override.name ?: "", GFP_ATOMIC);
}
#else
int stub_set_override(struct pci_dev *device, const char *name)
{
	return driver_set_override(&device->dev, &device->driver_override, name, strlen(name));
}

/* The caller holds the device's lock. */
static char *copy_override(struct pci_dev *device)
{
	return kstrdup(device->driver_override ?: "", GFP_KERNEL);
}
#endif

void stub_drop_reservation(struct pci_dev *device)
{
	char *override;

	device_lock(&device->dev);
	override = copy_override(device);
	device_unlock(&device->dev);
	if (override && !strcmp(override, STUB_NAME))
		stub_set_override(device, "");
	kfree(override);
}

int stub_bind(struct function *function)
{
	struct pci_dev *device = function->device;
	int error;

	device_lock(&device->dev);
	function->had_driver = device->dev.driver;
	function->old_override = copy_override(device);
	device_unlock(&device->dev);
	if (!function->old_override)
		return -ENOMEM;

	mutex_lock(&held_lock);
	list_add(&function->held, &estate->held_functions);
	mutex_unlock(&held_lock);
	error = stub_set_override(device, STUB_NAME);
	if (error)
		return error;
	device_release_driver(&device->dev);
	error = device_driver_attach(&stub_driver.driver, &device->dev);
	return error ?: function->clean_state ? 0 : -ENOMEM;
}

/* Once a driver let it master the bus, it would go on with the cell's DMA in root's memory. */
static bool keeps_cells_state(const struct function *function)
{
	return function->needs_reset && function->cell->starts;
}

static void give_to_old_driver(struct function *function)
{
	struct pci_dev *device = function->device;

	if (keeps_cells_state(function))
		pci_warn(device, "left without a driver, since it could not be reset\n");
	else if (device_attach(&device->dev) <= 0)
		pci_warn(device, "its driver has not taken it back\n");
}

void stub_unbind(struct function *function)
{
	struct pci_dev *device = function->device;
	bool bound;

	if (!function->old_override)
		return;
	device_lock(&device->dev); /* also waits for a removal that is under way */
	bound = device->dev.driver == &stub_driver.driver;
	device_unlock(&device->dev);
	if (bound)
		device_release_driver(&device->dev);

	mutex_lock(&held_lock);
	list_del(&function->held);
	mutex_unlock(&held_lock);
	stub_set_override(device, function->old_override);
	if (function->had_driver && device_is_registered(&device->dev))
		give_to_old_driver(function);
	kfree(function->old_override);
	kfree(function->clean_state);
}

/* Leaves the config space as it was before the cell, whatever the cell has set. */
int stub_reset(struct function *function)
{
	struct pci_dev *device = function->device;
	int error = -EAGAIN;

	for (unsigned int tries = 0; error == -EAGAIN && tries < LOCK_TRIES; tries++) {
		if (READ_ONCE(function->lost))
			return -ENODEV;
		if (tries)
			msleep(LOCK_WAIT_MS);
		error = pci_try_reset_function(device);
	}
	if (!error)
		error = pci_load_saved_state(device, function->clean_state);
	if (!error)
		pci_restore_state(device);
	return error;
}

/* Functions that an earlier driver has left still name this one, and so are probed now. */
int stub_start(void)
{
	int error = pci_register_driver(&stub_driver);
	struct function *function;

	list_for_each_entry(function, &estate->held_functions, held) {
		if (!error && function->device->dev.driver != &stub_driver.driver)
			function_lose(function);
	}
	return error;
}

void stub_stop(void)
{
	WRITE_ONCE(is_leaving, true);
	pci_unregister_driver(&stub_driver);
}
