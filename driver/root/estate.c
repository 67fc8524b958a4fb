// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds the estate that an earlier driver has left, or makes one. It is the data of a platform
 * device, which Linux keeps when the module goes, and forgets when it is replaced itself.
 */
#include "driver.h"
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/slab.h>

MODULE_INFO(sources, SOURCE_DIGEST);

struct estate *estate;
static struct platform_device *keeper;

static int make_estate(void)
{
	size_t size = struct_size(estate, cpus, nr_cpu_ids);
	void *zeroes = kzalloc(size, GFP_KERNEL);

	if (!zeroes)
		return -ENOMEM;
	keeper = platform_device_register_data(NULL, CLOISTER_ESTATE, PLATFORM_DEVID_NONE, zeroes,
					       size);
	kfree(zeroes);
	if (IS_ERR(keeper))
		return (int)PTR_ERR(keeper);

	estate = dev_get_platdata(&keeper->dev);
	strscpy(estate->build, SOURCE_DIGEST, sizeof(estate->build));
	estate->cell_count = 1;
	INIT_LIST_HEAD(&estate->cells);
	INIT_LIST_HEAD(&estate->claims);
	INIT_LIST_HEAD(&estate->lingering);
	INIT_LIST_HEAD(&estate->held_functions);
	INIT_LIST_HEAD(&estate->parents);
	INIT_LIST_HEAD(&estate->sysfs_locks);
	return 0;
}

int estate_start(void)
{
	struct device *left = bus_find_device_by_name(&platform_bus_type, NULL, CLOISTER_ESTATE);

	if (!left)
		return make_estate();
	keeper = to_platform_device(left);
	estate = dev_get_platdata(left);
	put_device(left);
	if (!strcmp(estate->build, SOURCE_DIGEST))
		return 0;
	pr_err("cells of another build of this driver (sources %s, not %s) still exist; load that one and destroy them, or reboot\n",
	       estate->build, SOURCE_DIGEST);
	return -EPROTO;
}

void estate_stop(void)
{
	if (list_empty(&estate->cells))
		platform_device_unregister(keeper);
}
