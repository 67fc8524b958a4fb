/* SPDX-License-Identifier: BSD-2-Clause */
/* The cell's watchdog, for inmates and for core programs that are not confined. */
#ifndef CLOISTER_INMATE_WATCHDOG_H
#define CLOISTER_INMATE_WATCHDOG_H

#include <cloister/vitals.h>

/* NULL for a program that has no console. */
struct cloister_vitals *cell_vitals(void);

/* One store, with no exit and no kernel entry. */
static inline void watchdog_feed(void)
{
	struct cloister_vitals *vitals = cell_vitals();

	if (vitals)
		cloister_serve_meal(vitals, CLOISTER_MEAL_FED);
}

/* What the cell file says, or 0 if there is no watchdog. */
static inline uint32_t watchdog_timeout_ms(void)
{
	const struct cloister_vitals *vitals = cell_vitals();

	return vitals ? vitals->watchdog_ms : 0;
}

#endif
