/* SPDX-License-Identifier: GPL-2.0-only */
/* The date, without a system call for each request. It stands still within a round of the loop. */
#ifndef STORE_BASE_CLOCK_H
#define STORE_BASE_CLOCK_H

#include <stdint.h>

#define MS_PER_SECOND 1000
#define US_PER_MS     1000
#define US_PER_SECOND 1000000

/* Follows the system's clock, which may have been set. */
void clock_adjust(void);
/* Both count from 1970. */
int64_t clock_us(void);
int64_t clock_ms(void);

#endif
