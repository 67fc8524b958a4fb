// SPDX-License-Identifier: GPL-2.0-only
/* Loading and unloading. In root the module waits for cloister.ko; in a cell, for its device. */
#include "protocols.h"
#include <linux/module.h>

static int __init link_init(void)
{
	int error = ends_start();

	if (error)
		return error;
	error = files_start();
	if (!error) {
		error = directory_start();
		if (error)
			files_stop();
	}
	if (error)
		ends_stop();
	return error;
}

static void __exit link_exit(void)
{
	directory_stop();
	files_stop();
	ends_stop();
}

module_init(link_init);
module_exit(link_exit);

MODULE_DESCRIPTION("Links between Cloister's cells: device files, Ethernet and disks");
MODULE_LICENSE("GPL");
