/* SPDX-License-Identifier: GPL-2.0-only */
/* Feeds a dataplane cell's watchdog from the event loop. Anywhere else these do nothing. */
#ifndef STORE_WATCHDOG_H
#define STORE_WATCHDOG_H

void watchdog_start(void);
/* For work outside the loop, which takes as long as the data is large. */
void watchdog_rest(void);

#endif
