// SPDX-License-Identifier: GPL-2.0-only
/* Reads and writes the `balance` node, by which a cell agrees to gain and lose CPUs. */
#include <inttypes.h>
#include <libfdt.h>
#include <stdio.h>

#include "config.h"
#include "text.h"
#include "units.h"

#define DEFAULT_PERIOD_NS  (1000 * NS_PER_MS)
#define SHORTEST_PERIOD_MS 100

enum property {
	MIN_CPU_COUNT,
	MAX_CPU_COUNT,
	BATCH,
	LOWER_LATENCY,
	UPPER_LATENCY,
	PERIOD,
	PROPERTIES
};

static const char *const names[PROPERTIES] = {
	[MIN_CPU_COUNT] = "min-cpu-count", [MAX_CPU_COUNT] = "max-cpu-count", [BATCH] = "batch",
	[LOWER_LATENCY] = "lower-latency", [UPPER_LATENCY] = "upper-latency", [PERIOD] = "period",
};

static bool read_count(struct value value, uint32_t *count, struct error *error)
{
	return value_to_count(value, MAX_CPUS, count, error) &&
	       (*count || fail(error, "a cell needs at least one CPU"));
}

static bool read_time(struct value value, uint64_t *nanoseconds, struct error *error)
{
	const char *text;

	return value_to_text(value, "20ms", &text, error) && time_parse(text, nanoseconds, error);
}

static bool read_property(struct balance_config *balance, const char *name, struct value value,
			  struct error *error)
{
	struct suggestion suggestion = { .word = name };
	enum property property = 0;
	const char *text;

	for (; property < PROPERTIES && strcmp(name, names[property]) != 0; property++)
		suggestion_offer(&suggestion, names[property]);
	switch (property) {
	case MIN_CPU_COUNT:
		return read_count(value, &balance->min_cpu_count, error);
	case MAX_CPU_COUNT:
		return read_count(value, &balance->max_cpu_count, error);
	case BATCH:
		return value_to_text(value, "batch", &text, error) &&
		       config_set_text(balance->batch, sizeof(balance->batch), text, error);
	case LOWER_LATENCY:
		return read_time(value, &balance->lower_latency_ns, error);
	case UPPER_LATENCY:
		return read_time(value, &balance->upper_latency_ns, error);
	case PERIOD:
		return read_time(value, &balance->period_ns, error);
	default:
		if (suggestion.best)
			return fail(error, "unknown property; did you mean \"%s\"?",
				    suggestion.best);
		return fail(error, "unknown property; \"cloister cell check --help\" lists them");
	}
}

static bool check_reporter(struct balance_config *balance, struct error *error)
{
	if (!*balance->batch || !strcmp(balance->batch, ROOT_NAME))
		return fail(error,
			    "this needs a line that names another cell, such as batch = \"jobs\";");
	if (!balance->lower_latency_ns || !balance->upper_latency_ns)
		return fail(
			error,
			"this needs two thresholds, such as lower-latency = \"5ms\"; upper-latency = \"20ms\";");
	if (balance->lower_latency_ns >= balance->upper_latency_ns)
		return fail(error, "lower-latency: this has to be below upper-latency");
	balance->period_ns = balance->period_ns ?: DEFAULT_PERIOD_NS;
	return balance->period_ns >= SHORTEST_PERIOD_MS * NS_PER_MS ||
	       fail(error, "period: this has to be %d ms or more", SHORTEST_PERIOD_MS);
}

static bool finish(struct balance_config *balance, struct error *error)
{
	bool reports = *balance->batch || balance->lower_latency_ns || balance->upper_latency_ns ||
		       balance->period_ns;

	balance->min_cpu_count = balance->min_cpu_count ?: 1;
	balance->max_cpu_count = balance->max_cpu_count ?: MAX_CPUS;
	if (balance->min_cpu_count > balance->max_cpu_count)
		return fail(error, "min-cpu-count: this is above max-cpu-count");
	return !reports || check_reporter(balance, error);
}

bool balance_read(struct config *config, const void *fdt, int node, struct error *error)
{
	struct balance_config *balance = &config->elastic.balance;
	int offset = fdt_first_subnode(fdt, node);

	if (config->kind == KIND_BARE)
		return fail(error, "a bare cell cannot be resized while it runs");
	if (offset >= 0)
		return fail(error, "%s: this node has no nodes inside it",
			    fdt_get_name(fdt, offset, NULL));
	fdt_for_each_property_offset(offset, fdt, node) {
		const char *name;
		int size;
		const char *bytes = fdt_getprop_by_offset(fdt, offset, &name, &size);

		if (!bytes || size < 0)
			return fail(error, "the compiled device tree is damaged; compile it again");
		if (!read_property(balance, name, (struct value){ bytes, size }, error))
			return fail_in(error, name);
	}
	return finish(balance, error);
}

static void write_time(void *fdt, enum property property, uint64_t nanoseconds)
{
	char text[sizeof("18446744073709551615ns")];

	snprintf(text, sizeof(text), "%" PRIu64 "ns", nanoseconds);
	fdt_property_string(fdt, names[property], text);
}

void balance_write(const struct balance_config *balance, void *fdt)
{
	if (!balance->min_cpu_count)
		return;
	fdt_begin_node(fdt, BALANCE_NODE);
	fdt_property_u32(fdt, names[MIN_CPU_COUNT], balance->min_cpu_count);
	fdt_property_u32(fdt, names[MAX_CPU_COUNT], balance->max_cpu_count);
	if (*balance->batch) {
		fdt_property_string(fdt, names[BATCH], balance->batch);
		write_time(fdt, LOWER_LATENCY, balance->lower_latency_ns);
		write_time(fdt, UPPER_LATENCY, balance->upper_latency_ns);
		write_time(fdt, PERIOD, balance->period_ns);
	}
	fdt_end_node(fdt);
}
