// SPDX-License-Identifier: GPL-2.0-only
/* Loading and unloading. Cells run on in between, and the next load finds them in the estate. */
#include "cell.h"
#include <linux/module.h>

static int start_events(void)
{
	return events_start(run_attend_to_cells);
}

static int adopt_cells(void)
{
	registry_visit(run_prepare);
	return 0;
}

static void leave_cells(void)
{
	registry_visit(run_postpone);
}

/* Now, since a cell's reboot uses the parts that stop next. */
static void stop_events(void)
{
	events_stop();
	leave_cells();
}

static const struct {
	int (*start)(void);
	void (*stop)(void);
} parts[] = {
	{ estate_start, estate_stop }, { adopt_cells, leave_cells },  { links_start, links_stop },
	{ memory_start, memory_stop }, { cpus_start, cpus_stop },     { pool_start, pool_stop },
	{ stub_start, stub_stop },     { start_events, stop_events }, { models_start, models_stop },
	{ power_start, power_stop },   { device_start, device_stop },
};

static size_t parts_started;

static void stop_parts(void)
{
	while (parts_started)
		parts[--parts_started].stop();
}

static int __init cloister_init(void)
{
	int error = hypervisor_detect();

	while (!error && parts_started < ARRAY_SIZE(parts)) {
		error = parts[parts_started].start();
		if (!error)
			parts_started++;
	}
	if (error)
		stop_parts();
	return error;
}

static void __exit cloister_exit(void)
{
	stop_parts();
}

module_init(cloister_init);
module_exit(cloister_exit);

MODULE_DESCRIPTION("Control of the Cloister hypervisor from the root cell");
MODULE_LICENSE("GPL");
MODULE_VERSION(__stringify(CLOISTER_ABI));
