// SPDX-License-Identifier: BSD-2-Clause
/* A VFIO device: config space to read and write, BARs to map, and MSI-X vectors for eventfds. */
#include <linux/pci_regs.h>
#include <linux/vfio.h>

#include "devices/devices.h"
#include "memory/space.h"

#define REGION_SHIFT	 40 /* a region's offset in the file is its index, shifted */
#define MAX_CAPABILITIES 48
#define MAX_VECTORS	 CORE_INTERRUPTS

struct vector {
	struct node_interrupt *interrupt; /* kept for good, since its memory never comes back */
	struct file *eventfd;
};

struct function {
	unsigned int slot, users;
	unsigned int msix; /* its capability's offset, or 0 */
	struct vector vectors[MAX_VECTORS];
};

struct device {
	struct file file;
	struct function *function;
	struct file *group;
};

static struct function *functions[CLOISTER_PCI_SLOTS];

static struct function *function_of(struct file *file)
{
	return OWNER_OF(file, struct device, file)->function;
}

static unsigned int find_msix(unsigned int slot)
{
	unsigned int offset = node_config_read(slot, PCI_CAPABILITY_LIST, 1);

	for (int count = 0; offset && count < MAX_CAPABILITIES; count++) {
		if (node_config_read(slot, offset + PCI_CAP_LIST_ID, 1) == PCI_CAP_ID_MSIX)
			return offset;
		offset = node_config_read(slot, offset + PCI_CAP_LIST_NEXT, 1);
	}
	return 0;
}

static uint16_t read_word(const struct function *function, unsigned int offset)
{
	return node_config_read(function->slot, offset, sizeof(uint16_t));
}

static void change_word(const struct function *function, unsigned int offset, uint16_t clear,
			uint16_t set)
{
	node_config_write(function->slot, offset, sizeof(uint16_t),
			  (read_word(function, offset) & ~clear) | set);
}

static unsigned int vector_count(const struct function *function)
{
	if (!function->msix)
		return 0;
	return MIN((read_word(function, function->msix + PCI_MSIX_FLAGS) & PCI_MSIX_FLAGS_QSIZE) +
			   1,
		   MAX_VECTORS);
}

static uint32_t table_place(const struct function *function)
{
	return node_config_read(function->slot, function->msix + PCI_MSIX_TABLE, sizeof(uint32_t));
}

static void deliver(void *context)
{
	const struct vector *vector = context;

	if (vector->eventfd)
		eventfd_signal(vector->eventfd);
}

static void set_eventfd(struct vector *vector, struct file *eventfd)
{
	if (eventfd)
		file_hold(eventfd);
	file_release(vector->eventfd);
	vector->eventfd = eventfd;
}

static long attach(struct function *function, unsigned int number, int descriptor)
{
	struct vector *vector = &function->vectors[number];
	uint32_t table = table_place(function);

	if (descriptor >= 0 && !eventfd_of(descriptor))
		return -EBADF;
	set_eventfd(vector, eventfd_of(descriptor));
	if (!vector->eventfd)
		return 0;
	vector->interrupt = vector->interrupt ?: node_interrupt_create(deliver, vector);
	if (!vector->interrupt ||
	    !node_bind_msix(vector->interrupt, function->slot, table & PCI_MSIX_TABLE_BIR,
			    (table & PCI_MSIX_TABLE_OFFSET) + number * PCI_MSIX_ENTRY_SIZE))
		return -ENOSPC;
	return 0;
}

static void disable_msix(struct function *function)
{
	if (function->msix)
		change_word(function, function->msix + PCI_MSIX_FLAGS, PCI_MSIX_FLAGS_ENABLE, 0);
	for (unsigned int number = 0; number < MAX_VECTORS; number++)
		set_eventfd(&function->vectors[number], NULL);
}

static long set_interrupts(struct function *function, const struct vfio_irq_set *set)
{
	unsigned int count = vector_count(function);
	long result = 0;

	if (set->index == VFIO_PCI_REQ_IRQ_INDEX)
		return 0; /* nobody asks for a running cell's function back */
	if (set->index != VFIO_PCI_MSIX_IRQ_INDEX || set->start >= count ||
	    set->count > count - set->start)
		return -EINVAL;
	if (set->flags == (VFIO_IRQ_SET_ACTION_TRIGGER | VFIO_IRQ_SET_DATA_NONE) && !set->count) {
		disable_msix(function);
		return 0;
	}
	if (set->flags != (VFIO_IRQ_SET_ACTION_TRIGGER | VFIO_IRQ_SET_DATA_EVENTFD))
		return -EINVAL;
	change_word(function, function->msix + PCI_MSIX_FLAGS, PCI_MSIX_FLAGS_MASKALL,
		    PCI_MSIX_FLAGS_ENABLE);
	for (unsigned int index = 0; !result && index < set->count; index++)
		result = attach(function, set->start + index, ((const int *)set->data)[index]);
	return result;
}

static long describe_interrupts(const struct function *function, struct vfio_irq_info *info)
{
	if (info->index >= VFIO_PCI_NUM_IRQS)
		return -EINVAL;
	info->count = info->index == VFIO_PCI_MSIX_IRQ_INDEX
			      ? vector_count(function)
			      : info->index == VFIO_PCI_REQ_IRQ_INDEX;
	info->flags = info->count ? VFIO_IRQ_INFO_EVENTFD : 0;
	return 0;
}

static uint64_t region_size(const struct function *function, uint64_t index)
{
	if (index < CLOISTER_BARS)
		return node_function(function->slot)->bars[index].size;
	return index == VFIO_PCI_CONFIG_REGION_INDEX ? PCI_CFG_SPACE_SIZE : 0;
}

/* The hypervisor guards the MSI-X table, so its BAR may be mapped whole. */
static void add_mappable_capability(struct vfio_region_info *info)
{
	const struct vfio_info_cap_header header = { VFIO_REGION_INFO_CAP_MSIX_MAPPABLE, 1, 0 };

	info->flags |= VFIO_REGION_INFO_FLAG_CAPS;
	if (info->argsz < sizeof(*info) + sizeof(header)) {
		info->argsz = sizeof(*info) + sizeof(header);
		return;
	}
	info->cap_offset = sizeof(*info);
	memcpy(info + 1, &header, sizeof(header));
}

static long describe_region(const struct function *function, struct vfio_region_info *info)
{
	if (info->argsz < sizeof(*info) || info->index >= VFIO_PCI_NUM_REGIONS)
		return -EINVAL;
	info->offset = (uint64_t)info->index << REGION_SHIFT;
	info->size = region_size(function, info->index);
	info->flags = info->size ? VFIO_REGION_INFO_FLAG_READ | VFIO_REGION_INFO_FLAG_WRITE : 0;
	info->cap_offset = 0;
	if (!info->size || info->index >= CLOISTER_BARS)
		return 0;
	info->flags |= VFIO_REGION_INFO_FLAG_MMAP;
	if (function->msix && info->index == (table_place(function) & PCI_MSIX_TABLE_BIR))
		add_mappable_capability(info);
	return 0;
}

static long control_device(struct file *file, unsigned int request, void *argument)
{
	struct vfio_device_info *info = argument;

	switch (request) {
	case VFIO_DEVICE_GET_INFO:
		info->flags = VFIO_DEVICE_FLAGS_PCI;
		info->num_regions = VFIO_PCI_NUM_REGIONS;
		info->num_irqs = VFIO_PCI_NUM_IRQS;
		return 0;
	case VFIO_DEVICE_GET_REGION_INFO:
		return describe_region(function_of(file), argument);
	case VFIO_DEVICE_GET_IRQ_INFO:
		return describe_interrupts(function_of(file), argument);
	case VFIO_DEVICE_SET_IRQS:
		return set_interrupts(function_of(file), argument);
	case VFIO_DEVICE_RESET: /* root has reset it, and a cell cannot */
		return -EINVAL;
	default:
		return -ENOTTY;
	}
}

static long access_config(struct file *file, struct buffers *buffers, uint64_t offset, bool writes)
{
	uint64_t at = offset - ((uint64_t)VFIO_PCI_CONFIG_REGION_INDEX << REGION_SHIFT);
	unsigned int slot = function_of(file)->slot;
	long size = buffers->left;

	if (at >= PCI_CFG_SPACE_SIZE || buffers->left > PCI_CFG_SPACE_SIZE - at)
		return -EINVAL;
	for (unsigned int step; buffers->left; at += step) {
		uint32_t value = 0;

		for (step = sizeof(value); at % step || step > buffers->left;)
			step /= 2;
		if (writes) {
			buffers_get(buffers, &value, step);
			node_config_write(slot, at, step, value);
		} else {
			value = node_config_read(slot, at, step);
			buffers_put(buffers, &value, step);
		}
	}
	return size;
}

static long read_device(struct file *file, struct buffers *buffers, uint64_t offset)
{
	return access_config(file, buffers, offset, false);
}

static long write_device(struct file *file, struct buffers *buffers, uint64_t offset)
{
	return access_config(file, buffers, offset, true);
}

static long map_device(struct file *file, struct region *region, uint64_t size)
{
	const struct function *function = function_of(file);
	uint64_t bar = region->offset >> REGION_SHIFT,
		 start = region->offset - (bar << REGION_SHIFT);

	if (bar >= CLOISTER_BARS || start + size > region_size(function, bar) ||
	    region->backing != BACKING_SHARED || region->protection & PROT_EXEC)
		return -EINVAL;
	region->backing = BACKING_DEVICE;
	region->offset = node_function(function->slot)->bars[bar].address + start;
	return 0;
}

static void close_device(struct file *file)
{
	struct function *function = function_of(file);

	if (!--function->users) {
		disable_msix(function);
		change_word(function, PCI_COMMAND, PCI_COMMAND_MASTER, 0);
	}
	file_release(OWNER_OF(file, struct device, file)->group);
}

static const struct file_type device_type = { .seekable = true,
					      .read = read_device,
					      .write = write_device,
					      .control = control_device,
					      .map = map_device,
					      .close = close_device };

long vfio_open_device(unsigned int slot, struct file *group)
{
	struct function *function = functions[slot] ?: heap_take(sizeof(*function));
	struct device *device =
		function ? file_create(&device_type, sizeof(*device), O_RDWR) : NULL;

	functions[slot] = function;
	if (!device)
		return -ENOMEM;
	device->function = function;
	device->group = group;
	file_hold(group);
	function->users++;
	function->slot = slot;
	function->msix = find_msix(slot);
	change_word(function, PCI_COMMAND, 0, PCI_COMMAND_MEMORY);
	return descriptor_add(device, O_CLOEXEC);
}
