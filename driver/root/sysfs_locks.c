// SPDX-License-Identifier: GPL-2.0-only
/*
 * Keeps root from pulling a function from under a cell by accident. Linux lets no driver refuse a
 * removal or an unbind, only hang it. But sysfs opens a read-only file for writing to nobody, not
 * even the superuser, so the files that ask for those are read-only while a cell depends on them.
 */
#include "function.h"
#include <linux/kernfs.h>
#include <linux/slab.h>
#include <linux/sysfs.h>

#define WRITE_BITS 0222

/* One function's hold on one file. All holds on a file know the mode that it had at first. */
struct sysfs_lock {
	struct list_head of_all, of_function;
	struct kobject *folder;
	struct kernfs_node *node;
	struct attribute file;
};

static const char *const device_files[] = { "remove", "reset", "reset_subordinate",
					    "sriov_numvfs" };

static struct sysfs_lock *find_lock(const struct kernfs_node *node)
{
	struct sysfs_lock *lock;

	list_for_each_entry(lock, &estate->sysfs_locks, of_all) {
		if (lock->node == node)
			return lock;
	}
	return NULL;
}

static int lock_file(struct function *function, struct kobject *folder, const char *name)
{
	struct kernfs_node *node = folder->sd ? sysfs_get_dirent(folder->sd, name) : NULL;
	struct sysfs_lock *lock, *earlier;

	if (!node)
		return 0;
	lock = kzalloc(sizeof(*lock), GFP_KERNEL);
	if (!lock) {
		sysfs_put(node);
		return -ENOMEM;
	}
	earlier = find_lock(node);
	lock->folder = kobject_get(folder);
	lock->node = node;
	lock->file.name = node->name;
	lock->file.mode = earlier ? earlier->file.mode : node->mode;
	list_add(&lock->of_all, &estate->sysfs_locks);
	list_add(&lock->of_function, &function->locks);
	return sysfs_chmod_file(folder, &lock->file, lock->file.mode & ~WRITE_BITS);
}

static int lock_device(struct function *function, struct pci_dev *device)
{
	int error = 0;

	for (size_t i = 0; !error && i < ARRAY_SIZE(device_files); i++)
		error = lock_file(function, &device->dev.kobj, device_files[i]);
	return error;
}

/* A driver's kobject is private to Linux, but the device's link leads to it. */
static int lock_driver_of(struct function *function, struct pci_dev *device)
{
	struct kernfs_node *link = NULL;
	int error = 0;

	device_lock(&device->dev);
	if (device->dev.driver)
		link = sysfs_get_dirent(device->dev.kobj.sd, "driver");
	if (link)
		error = lock_file(function, link->symlink.target_kn->priv, "unbind");
	sysfs_put(link);
	device_unlock(&device->dev);
	return error;
}

int sysfs_locks_take(struct function *function)
{
	struct pci_dev *device = function->device;
	int error = 0;

	if (device->is_virtfn)
		error = lock_device(function, device->physfn)
				?: lock_driver_of(function, device->physfn);
	for (; device && !error; device = pci_upstream_bridge(device))
		error = lock_device(function, device);
	return error;
}

void sysfs_locks_drop(struct function *function)
{
	struct sysfs_lock *lock, *next;

	list_for_each_entry_safe(lock, next, &function->locks, of_function) {
		list_del(&lock->of_all);
		list_del(&lock->of_function);
		if (!find_lock(lock->node) && lock->folder->state_in_sysfs &&
		    sysfs_chmod_file(lock->folder, &lock->file, lock->file.mode))
			pr_warn("cannot make %s of %s writable again\n", lock->file.name,
				kobject_name(lock->folder));
		sysfs_put(lock->node);
		kobject_put(lock->folder);
		kfree(lock);
	}
}
