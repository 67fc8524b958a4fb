// SPDX-License-Identifier: BSD-2-Clause
/* The small devices: null, zero, random and mem. */
#include "devices/devices.h"
#include "memory/regions.h"
#include "program/program.h"

static long read_nothing(struct file *file, struct buffers *buffers, uint64_t offset)
{
	(void)file, (void)buffers, (void)offset;
	return 0;
}

static long read_zeroes(struct file *file, struct buffers *buffers, uint64_t offset)
{
	struct iovec piece = buffers_next(buffers, buffers->left);

	(void)file, (void)offset;
	memset(piece.iov_base, 0, piece.iov_len);
	return piece.iov_len;
}

static long read_random(struct file *file, struct buffers *buffers, uint64_t offset)
{
	struct iovec piece = buffers_next(buffers, buffers->left);

	(void)file, (void)offset;
	random_fill(piece.iov_base, piece.iov_len);
	return piece.iov_len;
}

static long discard(struct file *file, struct buffers *buffers, uint64_t offset)
{
	(void)file, (void)offset;
	return buffers_next(buffers, buffers->left).iov_len;
}

/* /dev/mem shows only what root has granted for the cell's devices. */
static long map_grants(struct file *file, struct region *region, uint64_t size)
{
	struct span grants = node_grants();

	(void)file;
	if (region->offset < grants.start || region->offset + size > grants.end)
		return -EPERM;
	region->backing = BACKING_DEVICE;
	return 0;
}

static const struct {
	const char *name;
	struct file_type type;
} devices[] = {
	{ "null", { S_IFCHR, true, .read = read_nothing, .write = discard } },
	{ "zero", { S_IFCHR, true, .read = read_zeroes, .write = discard } },
	{ "random", { S_IFCHR, true, .read = read_random, .write = discard } },
	{ "urandom", { S_IFCHR, true, .read = read_random, .write = discard } },
	{ "mem", { S_IFCHR, .map = map_grants } },
};

static long open_plain(struct inode *inode, int flags)
{
	return descriptor_add(file_create(&devices[inode->unit].type, sizeof(struct file), flags),
			      flags);
}

void devices_init(void)
{
	for (unsigned int unit = 0; unit < COUNT_OF(devices); unit++) {
		struct inode *inode = tree_add(DEVICE_MODE, "/dev/%s", devices[unit].name);

		inode->open = open_plain;
		inode->unit = unit;
	}
	console_init();
	pci_sysfs_init();
	watchdog_init();
}
