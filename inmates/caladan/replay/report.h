/* SPDX-License-Identifier: GPL-2.0-only */
/* What a replayer has measured. The text and the JSON have the same names and figures. */
#ifndef REPLAY_REPORT_H
#define REPLAY_REPORT_H

#include <json-c/json_object.h>

#include "pace.h"

/* Each power of two has this many buckets, so a percentile is at most 1.6% too high. */
#define HISTOGRAM_STEP_BITS 6
#define HISTOGRAM_BUCKETS   (64 << HISTOGRAM_STEP_BITS)

struct histogram {
	uint64_t count, most, buckets[HISTOGRAM_BUCKETS];
};

void histogram_add(struct histogram *histogram, uint64_t ns);

/* Starts with how many operations were done, which it calls `name`, and at what rate. */
json_object *report_start(const struct pace *pace, const char *name, uint64_t count,
			  uint64_t recorded_ns);
void report_count(json_object *report, const char *name, uint64_t count);
void report_times(json_object *report, const char *name, const struct histogram *histogram);
/* Frees it. False, after a message, if it could not be written. */
bool report_print(json_object *report, bool as_json);

#endif
