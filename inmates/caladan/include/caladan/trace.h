/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Records what a program does with an area, for `caladan replay`. A trace has the logs' names and
 * sizes, and the time and size of each call. It never has an entry's bytes.
 *
 * A program need not call these: caladan_open() does if CALADAN_TRACE names a file.
 */
#pragma once

#include <caladan.h>

#define CALADAN_TRACE_LIMIT (1ULL << 30) /* a usual one: 44 million calls */

/*
 * Syncs and reads every log, to note the starting state, so it is not for a callback. The trace
 * ends by itself at about `limit` bytes. -EEXIST: the file does; -EBUSY: the area has a trace.
 */
int caladan_trace_start(struct caladan_area *area, const char *path, uint64_t limit);
/* Fails if the trace could not be written, which no other call does. Closing the area stops it too.
 */
int caladan_trace_stop(struct caladan_area *area);
