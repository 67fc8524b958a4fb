// SPDX-License-Identifier: GPL-2.0-only
/* A cell's last failures, which outlast the restarts that wipe all else, and the rest between. */
#include "nodes.h"
#include <linux/jiffies.h>
#include <linux/timekeeping.h>
#include <linux/uaccess.h>

#define FIRST_REST_MS  100 /* doubles with each failure in a row */
#define MOST_DOUBLINGS 8
#define GOOD_RUN_MS    60000 /* ends the row */

static struct cloister_failure *place_of(struct cell *cell, u64 number)
{
	return &cell->last_failures[number % CLOISTER_KEPT_FAILURES];
}

static void blame_kernel(struct cloister_failure *failure, u32 node, const struct kernel *kernel)
{
	const struct cloister_kernel_header *header = &kernel->header;

	failure->node = node;
	for (size_t i = 0; i < sizeof(failure->kernel_build_id); i++)
		failure->kernel_build_id[i] = ((const u8 *)header)[header->build_id + i];
}

static bool is_in_slot(u64 place, u32 slot)
{
	return place - cloister_slot_virtual(slot) < CLOISTER_PAGE_SIZE;
}

static void name_kernel(const struct nodes *nodes, struct cloister_failure *failure)
{
	const struct flight *flight = &nodes->flight;

	for (u32 number = 0; number < nodes->count; number++) {
		const struct node *node = &nodes->node[number];

		if (node->cpu == failure->stop.cpu && node->host == number)
			blame_kernel(failure, number, node->kernel);
	}
	/* A new kernel may end the cell before root has read that it took over. */
	if (flight->kernel && flight->request.operation == CLOISTER_OPERATION_REPLACE &&
	    (is_in_slot(failure->stop.rip, flight->request.slot) ||
	     is_in_slot(failure->crash.place, flight->request.slot)))
		blame_kernel(failure, flight->request.node, flight->kernel);
}

unsigned long failures_add(struct cell *cell, struct cloister_stop_cause cause)
{
	struct cloister_failure *failure = place_of(cell, cell->failures + 1);

	memset(failure, 0, sizeof(*failure));
	failure->number = cell->failures + 1;
	failure->time = ktime_get_real_ns();
	failure->console_start = cell->run_console_start;
	failure->console_end = console_ring_position(cell->console);
	failure->image_stamp = cell->run_image_stamp;
	failure->stop = cause;
	failure->stop.cpu = cpus_number_of(cause.cpu);
	failure->crash = cloister_vitals_of(cell->console)->crash;
	if (cell->nodes)
		name_kernel(cell->nodes, failure);
	mutex_lock(&cell->state_lock);
	cell->failures++;
	mutex_unlock(&cell->state_lock);

	if (time_after(jiffies, cell->started + msecs_to_jiffies(GOOD_RUN_MS)))
		cell->quick_failures = 0;
	return msecs_to_jiffies(FIRST_REST_MS << min(cell->quick_failures++, (u32)MOST_DOUBLINGS));
}

void failures_forget_kernel(struct cell *cell)
{
	struct cloister_crash *crash = &cloister_vitals_of(cell->console)->crash;

	if (!cell->destroyed)
		run_notice_stop(cell);
	if (READ_ONCE(crash->part) == CLOISTER_PART_KERNEL)
		memset(crash, 0, sizeof(*crash));
}

int failures_list(struct cell *cell, struct cloister_list_request *list)
{
	struct cloister_failure __user *items = u64_to_user_ptr(list->items.address);
	int error = cell_lock(cell, &cell->operation_lock, &list->request);
	u64 count;

	if (error)
		return error;
	run_notice_stop(cell);
	count = min_t(u64, cell->failures, CLOISTER_KEPT_FAILURES);
	for (u64 i = 0; !error && i < min(count, list->items.count); i++) {
		if (copy_to_user(&items[i], place_of(cell, cell->failures - count + 1 + i),
				 sizeof(*items)))
			error = -EFAULT;
	}
	list->items.count = count;
	mutex_unlock(&cell->operation_lock);
	return error;
}
