// SPDX-License-Identifier: GPL-2.0-only
/*
 * /dev/cloister. A request is copied in once, handed to the file that does the work, and copied
 * back whether or not it was refused. The copy is contiguous, so the hypervisor can fill it.
 */
#include "resize.h"
#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <cloister/links.h>
#include <cloister/nodes.h>
#include <cloister/stopped-storage.h>
#include <cloister/vf-rate.h>

#define OWNER_ONLY 0600

union any_request {
	struct cloister_request request;
	struct cloister_info_request info;
	struct cloister_list_request list;
	struct cloister_text_request text;
	struct cloister_pool_request pool;
	struct cloister_create_request create;
	struct cloister_load_request load;
	struct cloister_status_request status;
	struct cloister_swap_request swap;
	struct cloister_link_request link;
	struct cloister_resize_request resize;
	struct cloister_usage_request usage;
	struct cloister_storage_request storage;
	struct cloister_vf_rate_request vf_rate;
	struct cloister_memory_request memory;
};

int refuse(struct cloister_request *request, enum cloister_refusal refusal, u64 detail)
{
	request->refusal = refusal;
	request->detail = detail;
	switch (refusal) {
	case CLOISTER_REFUSAL_NO_CELL:
		return -ENOENT;
	case CLOISTER_REFUSAL_NAME_TAKEN:
		return -EEXIST;
	case CLOISTER_REFUSAL_STATE:
	case CLOISTER_REFUSAL_CPU_BUSY:
		return -EBUSY;
	case CLOISTER_REFUSAL_NO_MEMORY:
		return -ENOMEM;
	case CLOISTER_REFUSAL_TOO_MANY_CELLS:
		return -ENOSPC;
	case CLOISTER_REFUSAL_HYPERVISOR:
		return -EIO;
	default:
		return -EINVAL;
	}
}

static int operate(struct cell *cell, struct cloister_request *request,
		   int (*operation)(struct cell *cell, struct cloister_request *request))
{
	int error = cell_lock(cell, &cell->operation_lock, request);

	if (error)
		return error;
	error = operation(cell, request);
	mutex_unlock(&cell->operation_lock);
	return error;
}

static int serve_under_state_lock(struct cell *cell, unsigned int command, union any_request *any)
{
	int error = cell_lock(cell, &cell->state_lock, &any->request);

	if (error)
		return error;
	if (command == CLOISTER_CELL_STATUS)
		error = run_status(cell, &any->status);
	else if (command == CLOISTER_CELL_CONFIG)
		error = cell_read_config(cell, &any->list);
	else
		error = console_type(cell->id, &any->text);
	mutex_unlock(&cell->state_lock);
	return error;
}

static int serve_cell(struct client *client, struct cell *cell, unsigned int command,
		      union any_request *any)
{
	switch (command) {
	case CLOISTER_CELL_KEEP:
		registry_keep(cell);
		return 0;
	case CLOISTER_CELL_LOAD:
		return cell_load(cell, &any->load);
	case CLOISTER_CELL_START:
		return operate(cell, &any->request, run_start);
	case CLOISTER_CELL_STOP:
		return operate(cell, &any->request, run_stop);
	case CLOISTER_CELL_RESTART:
		return operate(cell, &any->request, run_restart);
	case CLOISTER_CELL_DESTROY:
		return cell_destroy(cell, &any->request);
	case CLOISTER_LINK_ADD:
	case CLOISTER_LINK_REMOVE:
		return links_change(cell, command, &any->link);
	case CLOISTER_LINKS:
		return links_list(cell, &any->list);
	case CLOISTER_STORAGE_OPEN:
		return stopped_storage_open(cell, &any->storage);
	case CLOISTER_VF_RATE_GET:
	case CLOISTER_VF_RATE_SET:
		return nic_serve_rate(cell, &any->vf_rate, command == CLOISTER_VF_RATE_SET);
	case CLOISTER_CELL_USAGE:
		return usage_report(cell, &any->usage);
	case CLOISTER_CELL_POWER_OFF:
		return linux_power_off(cell, &any->request);
	case CLOISTER_CELL_FAILURES:
		return failures_list(cell, &any->list);
	case CLOISTER_DEBUG_HOLD:
	case CLOISTER_DEBUG_RESUME:
	case CLOISTER_DEBUG_READ:
	case CLOISTER_DEBUG_WRITE:
		return debug_serve(client, cell, command, any);
	case CLOISTER_CONSOLE_READ:
		return console_ring_read(cell->console, &any->text);
	case CLOISTER_CELL_STATUS:
	case CLOISTER_CELL_CONFIG:
	case CLOISTER_CONSOLE_WRITE:
		return serve_under_state_lock(cell, command, any);
	default:
		return nodes_serve(cell, command, any);
	}
}

static int serve_root(unsigned int command, union any_request *any)
{
	switch (command) {
	case CLOISTER_CELL_STATUS:
		return run_root_status(&any->status);
	case CLOISTER_LINKS:
		return links_list(NULL, &any->list);
	case CLOISTER_CELL_CONFIG:
		any->list.items.count = 0;
		return 0;
	default:
		return refuse(&any->request, CLOISTER_REFUSAL_IS_ROOT, 0);
	}
}

static int serve_named(struct client *client, unsigned int command, union any_request *any)
{
	struct cell *cell;
	int error;

	if (!strcmp(any->request.cell, ROOT_NAME))
		return serve_root(command, any);
	cell = registry_find(any->request.cell);
	if (!cell)
		return refuse(&any->request, CLOISTER_REFUSAL_NO_CELL, 0);
	error = serve_cell(client, cell, command, any);
	cell_put(cell);
	return error;
}

static int serve(struct client *client, unsigned int command, union any_request *any)
{
	if (strnlen(any->request.cell, CLOISTER_NAME_SIZE) == CLOISTER_NAME_SIZE)
		return -ENAMETOOLONG;

	switch (command) {
	case CLOISTER_INFO:
		return pool_report(&any->info);
	case CLOISTER_CPUS:
		return cpus_list(&any->list);
	case CLOISTER_CELLS:
	case CLOISTER_SHARERS:
		return registry_list(&any->list, command == CLOISTER_SHARERS);
	case CLOISTER_LOG:
		return hypervisor_read_log(&any->text);
	case CLOISTER_FUNCTIONS:
		return eligibility_list(&any->list);
	case CLOISTER_POOL_SET:
		return pool_set(&any->pool);
	case CLOISTER_CELL_CREATE:
		return cell_create(client, &any->create);
	case CLOISTER_RESIZE_BEGIN:
		return resize_begin(client, &any->resize);
	case CLOISTER_RESIZE_FINISH:
		return resize_finish(client, &any->request);
	case CLOISTER_CELL_STATUS:
		events_acknowledge(client);
		return serve_named(client, command, any);
	case CLOISTER_CELL_KEEP:
	case CLOISTER_CELL_LOAD:
	case CLOISTER_CELL_START:
	case CLOISTER_CELL_STOP:
	case CLOISTER_CELL_RESTART:
	case CLOISTER_CELL_DESTROY:
	case CLOISTER_CELL_CONFIG:
	case CLOISTER_CONSOLE_READ:
	case CLOISTER_CONSOLE_WRITE:
	case CLOISTER_LINK_ADD:
	case CLOISTER_LINK_REMOVE:
	case CLOISTER_LINKS:
	case CLOISTER_CELL_USAGE:
	case CLOISTER_CELL_POWER_OFF:
	case CLOISTER_STORAGE_OPEN:
	case CLOISTER_VF_RATE_GET:
	case CLOISTER_VF_RATE_SET:
	case CLOISTER_NODES:
	case CLOISTER_KERNEL_SWAP:
	case CLOISTER_NODE_MOVE:
	case CLOISTER_NODE_PARK:
	case CLOISTER_CELL_ADD_CPUS:
	case CLOISTER_CELL_REMOVE_CPUS:
	case CLOISTER_CELL_FAILURES:
	case CLOISTER_DEBUG_HOLD:
	case CLOISTER_DEBUG_RESUME:
	case CLOISTER_DEBUG_READ:
	case CLOISTER_DEBUG_WRITE:
		return serve_named(client, command, any);
	default:
		return -ENOTTY;
	}
}

static long device_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	void __user *callers = (void __user *)argument;
	size_t size = _IOC_SIZE(command);
	union any_request *any;
	int error;

	/* Again here, since an open file can be handed to anyone. */
	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	if (_IOC_TYPE(command) != _IOC_TYPE(CLOISTER_INFO) || size < sizeof(any->request) ||
	    size > sizeof(*any))
		return -ENOTTY;
	any = memdup_user(callers, size);
	if (IS_ERR(any))
		return PTR_ERR(any);

	any->request.refusal = CLOISTER_REFUSAL_NONE;
	any->request.hypervisor_error = CLOISTER_OK;
	any->request.detail = 0;
	error = serve(file->private_data, command, any);
	if (copy_to_user(callers, any, size))
		error = -EFAULT;
	kfree(any);
	return error;
}

static int device_open(struct inode *inode, struct file *file)
{
	struct client *client;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	client = kzalloc(sizeof(*client), GFP_KERNEL);
	if (!client)
		return -ENOMEM;
	events_acknowledge(client);
	file->private_data = client;
	return nonseekable_open(inode, file);
}

static int device_close(struct inode *inode, struct file *file)
{
	struct client *client = file->private_data;
	struct cloister_request ignored = {};
	struct cell *cell;

	debug_release(client);
	resize_finish(client, &ignored);
	while ((cell = registry_find_provisional(client))) {
		cell_destroy(cell, &ignored);
		cell_put(cell);
	}
	kfree(client);
	return 0;
}

static const struct file_operations device_operations = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_close,
	.unlocked_ioctl = device_ioctl,
	.poll = events_poll,
};

static ssize_t cells_show(struct device *device, struct device_attribute *attribute, char *text)
{
	return sysfs_emit(text, "%zu\n", READ_ONCE(estate->cell_count) - 1);
}

static DEVICE_ATTR_RO(cells);
static struct attribute *control_attrs[] = { &dev_attr_cells.attr, NULL };
ATTRIBUTE_GROUPS(control);

static struct miscdevice control_device = {
	.groups = control_groups,
	.minor = MISC_DYNAMIC_MINOR,
	.name = "cloister",
	.fops = &device_operations,
	.mode = OWNER_ONLY,
};

int device_start(void)
{
	return misc_register(&control_device);
}

void device_stop(void)
{
	misc_deregister(&control_device);
}
