// SPDX-License-Identifier: GPL-2.0-only
/* What a cell has been given over its life, and what a Linux cell says that it has used. */
#include "resize.h"
#include <linux/timekeeping.h>

static void report_own_counts(const struct cell *cell, struct cloister_usage_request *usage)
{
	usage->resizes = cell->resizes;
	usage->owned_cpu_ns = holdings_cpu_time(cell, ktime_get_ns());
	usage->boot_memory = cell->boot_pages * CLOISTER_PAGE_SIZE;
	usage->image_memory = cell->image_pages * CLOISTER_PAGE_SIZE;
	for (u32 node = 0; cell->nodes && node < cell->nodes->count; node++)
		usage->unparked[node] = cell->nodes->node[node].unparked_by_resize;
}

static void report_figures(struct control_link *control, struct cloister_usage_request *usage)
{
	mutex_lock(&control->lock);
	if (control->has_figures) {
		usage->has_figures = true;
		usage->busy_cpu_ns = control->figures.busy_ns;
		usage->used_memory = control->figures.used_memory;
		usage->block_size = control->figures.block_size;
	}
	mutex_unlock(&control->lock);
}

int usage_report(struct cell *cell, struct cloister_usage_request *usage)
{
	u32 timeout_ms = usage->timeout_ms;
	bool running;
	int error;

	if (timeout_ms > CLOISTER_MAX_RESIZE_TIMEOUT_MS)
		return -EINVAL;
	*usage = (struct cloister_usage_request){ usage->request, timeout_ms };
	error = cell_lock(cell, &cell->state_lock, &usage->request);
	if (error)
		return error;
	report_own_counts(cell, usage);
	running = cell->state == CLOISTER_STATE_RUNNING;
	mutex_unlock(&cell->state_lock);
	if (!running)
		return 0;

	error = linux_ask_usage(cell, &usage->request, timeout_ms);
	report_figures(&cell->control, usage);
	return error;
}
