/* SPDX-License-Identifier: GPL-2.0-only */
/* Where this program's time goes. At each moment it counts towards exactly one part. */
#ifndef TOOLS_TIMING_H
#define TOOLS_TIMING_H

#include "util.h"

enum timing_part {
	TIMING_OWN,    /* all else, such as reading files and waiting for a cell */
	TIMING_QUEUED, /* behind other commands */
	TIMING_DEVICE, /* in the driver, the hypervisor and drives */
	TIMING_FLUSH,  /* until cloisterd has caught up, and the output is written */
	TIMING_PARTS
};

/* Until this, no clock is read. */
void timing_start(void);
/* Returns the part to go back to. It leaves errno alone. */
enum timing_part timing_enter(enum timing_part part);
/* In nanoseconds, up to the last timing_enter(). */
uint64_t timing_spent(enum timing_part part);

#define TIMED(part, call)                                      \
	({                                                     \
		enum timing_part before_ = timing_enter(part); \
		__auto_type result_ = (call);                  \
		timing_enter(before_);                         \
		result_;                                       \
	})

#endif
