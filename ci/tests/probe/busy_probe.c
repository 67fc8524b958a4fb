// SPDX-License-Identifier: GPL-2.0-only
/* Turns CPU hotplug off for as long as it is loaded, as a PCI driver's probe does. */
#include <linux/cpu.h>
#include <linux/module.h>

static int __init busy_init(void)
{
	cpu_hotplug_disable();
	return 0;
}

static void __exit busy_exit(void)
{
	cpu_hotplug_enable();
}

module_init(busy_init);
module_exit(busy_exit);
MODULE_DESCRIPTION("Keeps CPU hotplug busy, for tests");
MODULE_LICENSE("GPL");
