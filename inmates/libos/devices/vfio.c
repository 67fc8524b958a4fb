// SPDX-License-Identifier: BSD-2-Clause
/*
 * VFIO's containers and groups. Each function is a group. The program's functions share one address
 * space, so what any container maps is open to them all.
 */
#include <linux/vfio.h>

#include "devices/devices.h"

struct container {
	struct file file;
	struct list mappings;
	unsigned int groups;
	bool has_iommu;
};

struct group {
	struct file file;
	unsigned int slot;
	struct container *container;
};

/* As on Linux, a group is open once at most. So a program and its sockets never share a NIC. */
static bool is_open[CLOISTER_PCI_SLOTS];

static bool is_iommu_type(uintptr_t type)
{
	return type == VFIO_TYPE1_IOMMU || type == VFIO_TYPE1v2_IOMMU;
}

static long unmap(struct container *container, struct vfio_iommu_type1_dma_unmap *request)
{
	long unmapped = request->flags
				? -EINVAL
				: dma_unmap(&container->mappings, request->iova, request->size);

	if (unmapped < 0)
		return unmapped;
	request->size = unmapped;
	return 0;
}

static long control_iommu(struct container *container, unsigned int request, void *argument)
{
	const struct vfio_iommu_type1_dma_map *map = argument;
	struct vfio_iommu_type1_info *info = argument;

	switch (request) {
	case VFIO_IOMMU_GET_INFO:
		info->flags = VFIO_IOMMU_INFO_PGSIZES;
		info->iova_pgsizes = LARGE_SIZE;
		return 0;
	case VFIO_IOMMU_MAP_DMA:
		return dma_map(&container->mappings, map->vaddr, map->iova, map->size);
	case VFIO_IOMMU_UNMAP_DMA:
		return unmap(container, argument);
	default:
		return -ENOTTY;
	}
}

static long control_container(struct file *file, unsigned int request, void *argument)
{
	struct container *container = OWNER_OF(file, struct container, file);

	switch (request) {
	case VFIO_GET_API_VERSION:
		return VFIO_API_VERSION;
	case VFIO_CHECK_EXTENSION:
		return is_iommu_type((uintptr_t)argument);
	case VFIO_SET_IOMMU:
		if (container->has_iommu || !is_iommu_type((uintptr_t)argument))
			return -EINVAL;
		container->has_iommu = true;
		return 0;
	default:
		return container->has_iommu ? control_iommu(container, request, argument) : -EINVAL;
	}
}

static void close_container(struct file *file)
{
	dma_unmap(&OWNER_OF(file, struct container, file)->mappings, 0, UINT64_MAX);
}

static const struct file_type container_type = { .mode = S_IFCHR,
						 .control = control_container,
						 .close = close_container };

long vfio_open_container(struct inode *inode, int flags)
{
	struct container *container = file_create(&container_type, sizeof(*container), flags);

	(void)inode;
	if (container)
		list_init(&container->mappings);
	return descriptor_add(container, flags);
}

/* As on Linux, a container loses its IOMMU and its mappings with its last group. */
static void leave_container(struct group *group)
{
	struct container *container = group->container;

	if (!container)
		return;
	if (!--container->groups) {
		close_container(&container->file);
		container->has_iommu = false;
	}
	file_release(&container->file);
	group->container = NULL;
}

static long join_container(struct group *group, int descriptor)
{
	struct container *container = file_of_type(descriptor, &container_type);

	if (!container || group->container)
		return -EINVAL;
	file_hold(&container->file);
	container->groups++;
	group->container = container;
	return 0;
}

static long open_device(struct group *group, const char *name)
{
	char address[sizeof("0000:00:00.0")];

	if (!group->container || !group->container->has_iommu)
		return -EINVAL;
	format_string(address, sizeof(address), FUNCTION_ADDRESS, group->slot);
	return strcmp(name, address) == 0 ? vfio_open_device(group->slot, &group->file) : -ENODEV;
}

static long control_group(struct file *file, unsigned int request, void *argument)
{
	struct group *group = OWNER_OF(file, struct group, file);

	switch (request) {
	case VFIO_GROUP_GET_STATUS:
		((struct vfio_group_status *)argument)->flags =
			VFIO_GROUP_FLAGS_VIABLE |
			(group->container ? VFIO_GROUP_FLAGS_CONTAINER_SET : 0);
		return 0;
	case VFIO_GROUP_SET_CONTAINER:
		return join_container(group, *(int *)argument);
	case VFIO_GROUP_UNSET_CONTAINER:
		if (!group->container)
			return -EINVAL;
		leave_container(group);
		return 0;
	case VFIO_GROUP_GET_DEVICE_FD:
		return open_device(group, argument);
	default:
		return -ENOTTY;
	}
}

static void close_group(struct file *file)
{
	struct group *group = OWNER_OF(file, struct group, file);

	leave_container(group);
	is_open[group->slot] = false;
}

static const struct file_type group_type = { .mode = S_IFCHR,
					     .control = control_group,
					     .close = close_group };

long vfio_open_group(struct inode *inode, int flags)
{
	struct group *group;

	if (is_open[inode->unit])
		return -EBUSY;
	group = file_create(&group_type, sizeof(*group), flags);
	if (group) {
		group->slot = inode->unit;
		is_open[group->slot] = true;
	}
	return descriptor_add(group, flags);
}
