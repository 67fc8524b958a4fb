// SPDX-License-Identifier: GPL-2.0-only
/* Percentiles in constant memory, and the report's two forms. */
#include <err.h>
#include <json-c/json.h>
#include <stdio.h>

#include "report.h"

#define STEPS	  (1U << HISTOGRAM_STEP_BITS)
#define TOP_BIT	  63
#define TEXT_SIZE 32
#define PER_MILLE 1000

void histogram_add(struct histogram *histogram, uint64_t ns)
{
	unsigned int shift = TOP_BIT - __builtin_clzll(ns | STEPS) - HISTOGRAM_STEP_BITS;

	histogram->buckets[shift * STEPS + (ns >> shift)]++;
	histogram->count++;
	if (ns > histogram->most)
		histogram->most = ns;
}

static uint64_t percentile(const struct histogram *histogram, unsigned int per_mille)
{
	uint64_t rank = (histogram->count * per_mille + PER_MILLE - 1) / PER_MILLE, top;
	unsigned int bucket = 0, shift;

	for (; rank > histogram->buckets[bucket]; bucket++)
		rank -= histogram->buckets[bucket];
	shift = bucket < STEPS ? 0 : bucket / STEPS - 1;
	top = ((uint64_t)(bucket - shift * STEPS + 1) << shift) - 1;
	return top < histogram->most ? top : histogram->most;
}

static void add_figure(json_object *object, const char *name, double value, int decimals)
{
	char text[TEXT_SIZE];

	snprintf(text, sizeof(text), "%.*f", decimals, value);
	json_object_object_add(object, name, json_object_new_double_s(value, text));
}

void report_count(json_object *report, const char *name, uint64_t count)
{
	json_object_object_add(report, name, json_object_new_uint64(count));
}

json_object *report_start(const struct pace *pace, const char *name, uint64_t count,
			  uint64_t recorded_ns)
{
	double seconds = (double)(pace_now() - pace->start + 1) / PACE_NS_PER_SECOND;
	json_object *report = json_object_new_object();

	report_count(report, name, count);
	add_figure(report, "recorded_seconds", (double)recorded_ns / PACE_NS_PER_SECOND, 3);
	add_figure(report, "seconds", seconds, 3);
	add_figure(report, "per_second", (double)count / seconds, 1);
	return report;
}

void report_times(json_object *report, const char *name, const struct histogram *histogram)
{
	static const struct {
		const char *name;
		unsigned int per_mille;
	} ranks[] = { { "p50", 500 }, { "p99", 990 }, { "p99.9", 999 }, { "max", 1000 } };
	json_object *times = json_object_new_object();

	report_count(times, "count", histogram->count);
	for (size_t i = 0; histogram->count && i < sizeof(ranks) / sizeof(*ranks); i++)
		add_figure(times, ranks[i].name,
			   (double)percentile(histogram, ranks[i].per_mille) / PACE_NS_PER_US, 1);
	json_object_object_add(report, name, times);
}

static void print_line(const char *name, json_object *value)
{
	printf("%-16s", name);
	if (!json_object_is_type(value, json_type_object)) {
		printf("  %s\n", json_object_get_string(value));
		return;
	}
	json_object_object_foreach(value, part, figure)
		printf("  %s %s", part, json_object_get_string(figure));
	putchar('\n');
}

bool report_print(json_object *report, bool as_json)
{
	if (as_json) {
		puts(json_object_to_json_string_ext(report, JSON_C_TO_STRING_PLAIN));
	} else {
		json_object_object_foreach(report, name, value) print_line(name, value);
	}
	json_object_put(report);
	if (!fflush(stdout) && !ferror(stdout))
		return true;
	warn("cannot write the report");
	return false;
}
