// SPDX-License-Identifier: GPL-2.0-only
/* Linux's own memory hotplug, with nothing around it: a benchmark's peer. Write "START SIZE". */
#include <linux/memory_hotplug.h>
#include <linux/module.h>

static int hotplug(const char *text, const struct kernel_param *parameter)
{
	unsigned long long start, size;

	if (sscanf(text, "%llu %llu", &start, &size) != 2)
		return -EINVAL;
	if (!parameter->arg)
		return offline_and_remove_memory(start, size);
	return add_memory_driver_managed(0, start, size, "System RAM (probe)", MHP_NONE);
}

static const struct kernel_param_ops operations = { .set = hotplug };
static bool adds;

module_param_cb(add, &operations, &adds, 0200);
module_param_cb(remove, &operations, NULL, 0200);
MODULE_DESCRIPTION("Adds and removes memory, for a benchmark");
MODULE_LICENSE("GPL");
