// SPDX-License-Identifier: GPL-2.0-only
/*
 * A cell feeds its watchdog with one store, and root takes the meal at its next look. A meal counts
 * from when it is seen, so a root that is late never makes a cell fail.
 */
#include "cell.h"
#include <linux/jiffies.h>

#define LOOKS_PER_TIMEOUT 8
#define LONGEST_GAP_MS	  1000U

void watchdog_reset(struct cell *cell)
{
	struct cloister_vitals *vitals = cloister_vitals_of(cell->console);

	memset(vitals, 0, sizeof(*vitals));
	vitals->watchdog_ms = cell->care.watchdog_ms;
	vitals->wants_registers = !cell->sealed;
	cell->was_fed = false;
	cell->meal_due = jiffies + msecs_to_jiffies(cell->care.first_meal_ms);
}

/* Root itself may be keeping the cell's programs from running, or trying a kernel that hangs. */
static bool is_excused(struct cell *cell)
{
	return cell->hold || mutex_is_locked(&cell->node_request_lock);
}

static u32 allowance_ms(const struct cell *cell)
{
	return cell->was_fed ? cell->care.watchdog_ms : cell->care.first_meal_ms;
}

void watchdog_check(struct cell *cell)
{
	u32 gap_ms = min(cell->care.watchdog_ms / LOOKS_PER_TIMEOUT, LONGEST_GAP_MS);
	unsigned long now = jiffies; /* before the look, in case this thread is held up after it */
	u8 meal;

	if (!cell->care.watchdog_ms || cell->state != CLOISTER_STATE_RUNNING || cell->rebooting)
		return;
	meal = cmpxchg(&cloister_vitals_of(cell->console)->meal, CLOISTER_MEAL_FED,
		       CLOISTER_MEAL_NONE);
	cell->was_fed |= meal != CLOISTER_MEAL_NONE;
	if (meal != CLOISTER_MEAL_NONE || is_excused(cell)) {
		cell->meal_due = jiffies + msecs_to_jiffies(allowance_ms(cell));
	} else if (time_after(now, cell->meal_due)) {
		run_fail(cell, cell->was_fed ? CLOISTER_STOP_STARVED : CLOISTER_STOP_NEVER_FED,
			 allowance_ms(cell));
		return;
	}
	queue_delayed_work(system_unbound_wq, &cell->attend, max(msecs_to_jiffies(gap_ms), 1UL));
}
