// SPDX-License-Identifier: BSD-2-Clause
/* /dev/watchdog, as on Linux, if the cell file gives the cell one. The time-out is root's to set.
 */
#include <linux/watchdog.h>

#include <cloister/inmate/watchdog.h>

#include "devices/devices.h"

#define MAGIC_CLOSE   'V'
#define MS_PER_SECOND 1000

struct watchdog {
	struct file file;
	bool may_rest;
};

static long feed(struct file *file, struct buffers *buffers, uint64_t offset)
{
	struct iovec piece = buffers_next(buffers, buffers->left);

	(void)offset;
	OWNER_OF(file, struct watchdog, file)->may_rest =
		memchr(piece.iov_base, MAGIC_CLOSE, piece.iov_len);
	watchdog_feed();
	return piece.iov_len;
}

static long control(struct file *file, unsigned int request, void *argument)
{
	(void)file;
	if (request == WDIOC_GETSUPPORT)
		*(struct watchdog_info *)argument =
			(struct watchdog_info){ .options = WDIOF_KEEPALIVEPING | WDIOF_MAGICCLOSE,
						.identity = "Cloister" };
	else if (request == WDIOC_GETTIMEOUT || request == WDIOC_SETTIMEOUT)
		*(unsigned int *)argument = MAX(watchdog_timeout_ms() / MS_PER_SECOND, 1);
	else if (request == WDIOC_KEEPALIVE)
		watchdog_feed();
	else
		return -ENOTTY;
	return 0;
}

static void close_watchdog(struct file *file)
{
	if (OWNER_OF(file, struct watchdog, file)->may_rest)
		cloister_serve_meal(cell_vitals(), CLOISTER_MEAL_RESTING);
}

static long open_watchdog(struct inode *inode, int flags)
{
	static const struct file_type type = {
		.mode = S_IFCHR, .write = feed, .control = control, .close = close_watchdog
	};

	(void)inode;
	watchdog_feed();
	return descriptor_add(file_create(&type, sizeof(struct watchdog), flags), flags);
}

void watchdog_init(void)
{
	if (watchdog_timeout_ms())
		tree_add(DEVICE_MODE, "/dev/watchdog")->open = open_watchdog;
}
