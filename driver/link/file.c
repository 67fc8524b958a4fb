// SPDX-License-Identifier: GPL-2.0-only
/* A link's device file, as <cloister/link-device.h> describes it: its name, mapping and ioctls. */
#include "file.h"
#include <linux/idr.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <cloister/hypercall.h>

#define FOLDER "cloister-links"
#define MINORS (CLOISTER_MAX_BELLS / 2)

static struct class link_class = { .name = "cloister-link" };
static dev_t first_number;
static DEFINE_IDA(minors);

/* In root they are RAM. Mapped as such, a file system can move data straight to and from them. */
static int map_frames(struct vm_area_struct *area, unsigned long at, unsigned long frame, u64 size)
{
	int error = 0;

	if (!link_in_root())
		return remap_pfn_range(area, at, frame, size, area->vm_page_prot);
	for (u64 done = 0; !error && done < size; done += PAGE_SIZE)
		error = vm_insert_page(area, at + done, pfn_to_page(frame++));
	return error;
}

/* The mapping keeps the file open, and so the frames in place. They are contiguous by the page. */
static int file_mmap(struct file *file, struct vm_area_struct *area)
{
	const struct link_file *own = file->private_data;
	const struct link_end *end = own->device->end;
	u64 frames = end->link.size >> PAGE_SHIFT, offset = (u64)area->vm_pgoff << PAGE_SHIFT;
	int error = 0;

	if (!(area->vm_flags & VM_MAYSHARE) || area->vm_pgoff > frames ||
	    vma_pages(area) > frames - area->vm_pgoff)
		return -EINVAL;
	for (unsigned long at = area->vm_start; !error && at < area->vm_end;) {
		u64 size = min_t(u64, area->vm_end - at,
				 CLOISTER_PAGE_SIZE - offset % CLOISTER_PAGE_SIZE);

		error = map_frames(area, at, PHYS_PFN(slow_virt_to_phys(end->memory + offset)),
				   size);
		at += size;
		offset += size;
	}
	return error;
}

static long file_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	void __user *callers = (void __user *)argument;
	struct link_file *own = file->private_data;
	struct link_end *end = own->device->end;
	bool may_write = file->f_mode & FMODE_WRITE;

	switch (command) {
	case CLOISTER_LINK_DESCRIBE:
		return copy_to_user(callers, &end->link, sizeof(end->link)) ? -EFAULT : 0;
	case CLOISTER_LINK_TAKE_RINGS:
		return may_write ? file_take_rings(own) : -EBADF;
	case CLOISTER_LINK_ARM:
		own->wakes_when_armed = atomic_read_acquire(&own->device->wakes);
		own->armed = true;
		link_arm(end);
		return 0;
	case CLOISTER_LINK_RING:
		link_ring(end);
		return 0;
	case CLOISTER_LINK_BROADCAST:
		/* It reaches links whose files the caller may not open. */
		return capable(CAP_DAC_OVERRIDE) ? file_broadcast(callers) : -EPERM;
	default:
		return -ENOTTY;
	}
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.open = file_open,
	.release = file_close,
	.read_iter = file_read,
	.write_iter = file_write,
	.poll = file_poll,
	.mmap = file_mmap,
	.unlocked_ioctl = file_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static void free_device(struct device *generic)
{
	struct link_device *device = container_of(generic, struct link_device, device);

	ida_free(&minors, MINOR(generic->devt));
	link_put(device->end);
	kfree(device);
}

/* The slashes of a device's name come back in /dev. */
static int publish(struct link_device *device, const struct cloister_link *link)
{
	int error = link_in_root()
			    ? dev_set_name(&device->device, FOLDER "/%s/%s", link->peer, link->name)
			    : dev_set_name(&device->device, FOLDER "/%s", link->name);

	cdev_init(&device->cdev, &operations);
	device->cdev.owner = THIS_MODULE;
	return error ?: cdev_device_add(&device->cdev, &device->device);
}

static int attach(struct link_end *end)
{
	struct link_device *device = kzalloc(sizeof(*device), GFP_KERNEL);
	int minor = device ? ida_alloc_max(&minors, MINORS - 1, GFP_KERNEL) : -ENOMEM;
	int error;

	if (minor < 0) {
		kfree(device);
		return minor;
	}
	link_get(end);
	end->state = device;
	device->end = end;
	device->sessions = 1;
	mutex_init(&device->locks[IN]);
	mutex_init(&device->locks[OUT]);
	device_initialize(&device->device);
	device->device.class = &link_class;
	device->device.devt = first_number + minor;
	device->device.release = free_device;
	error = publish(device, &end->link);
	if (error)
		put_device(&device->device);
	return error;
}

static void detach(struct link_end *end)
{
	struct link_device *device = end->state;

	cdev_device_del(&device->cdev, &device->device);
	put_device(&device->device);
}

const struct link_protocol file_protocol = { attach, file_wake, detach };

int files_start(void)
{
	int error = alloc_chrdev_region(&first_number, 0, MINORS, link_class.name);

	if (error)
		return error;
	error = class_register(&link_class);
	if (error)
		unregister_chrdev_region(first_number, MINORS);
	return error;
}

void files_stop(void)
{
	class_unregister(&link_class);
	unregister_chrdev_region(first_number, MINORS);
}
