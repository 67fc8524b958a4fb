// SPDX-License-Identifier: GPL-2.0-only
/* `cloister top`: the accounts as rates for people, and as totals for programs. */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "command.h"
#include "explain.h"
#include "figures.h"
#include "output.h"
#include "units.h"

#define CLEAR_SCREEN "\033[H\033[J"
#define PERCENT	     100
#define SHORT_NUMBER 1000
#define COLUMN_WIDTH 7

struct column {
	const char *title;
	uint32_t figures; /* a bit for each that it adds up */
	bool is_rate;
};

static const struct column columns[] = {
	{ "CPUS", BIT(FIGURE_CPUS), false },
	{ "BUSY", BIT(FIGURE_BUSY_CPU), true },
	{ "MEMORY", BIT(FIGURE_MEMORY), false },
	{ "USED", BIT(FIGURE_USED_MEMORY), false },
	{ "SERVICE", BIT(FIGURE_SERVICE_CPU), true },
	{ "READ/s", BIT(FIGURE_DISK_READ) | BIT(FIGURE_SHARE_READ), true },
	{ "WRITE/s", BIT(FIGURE_DISK_WRITTEN) | BIT(FIGURE_SHARE_WRITTEN), true },
	{ "NET/s", BIT(FIGURE_NET_RECEIVED) | BIT(FIGURE_NET_SENT), true },
	{ "EXITS/s", BIT(FIGURE_EXITS), true },
	{ "RESIZES", BIT(FIGURE_RESIZES), false },
};

static void print_json(const struct accounts *accounts)
{
	json_object *array = json_object_new_array();
	char key[NAME_MAX];

	for (const struct account *cell = accounts->cells; cell < accounts->cells + accounts->count;
	     cell++) {
		struct report report = report_begin(true);

		report_text(&report, "name", cell->name.text);
		report_text(&report, "state", state_name(cell->state));
		for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
			snprintf(key, sizeof(key), "%s%s", figure_rows[figure].name,
				 figure_rows[figure].unit == UNIT_NANOSECONDS ? "_ns" : "");
			if (cell->known & BIT(figure))
				report_number(&report, key, cell->figures[figure]);
		}
		json_object_array_add(array, report.json);
	}
	output_json(array);
}

/* A cell's name has nothing that a label would have to escape. */
static void print_metric(const struct accounts *accounts, enum figure figure)
{
	static const char *const units[] = {
		[UNIT_NONE] = "", [UNIT_BYTES] = "_bytes", [UNIT_NANOSECONDS] = "_seconds"
	};
	const struct figure_row *row = &figure_rows[figure];
	char name[NAME_MAX];

	snprintf(name, sizeof(name), "cloister_cell_%s%s%s", row->name, units[row->unit],
		 row->is_total ? "_total" : "");
	printf("# HELP %s %s\n# TYPE %s %s\n", name, row->help, name,
	       row->is_total ? "counter" : "gauge");
	for (const struct account *cell = accounts->cells; cell < accounts->cells + accounts->count;
	     cell++) {
		unsigned long long value = cell->figures[figure];

		if (!(cell->known & BIT(figure)))
			continue;
		printf("%s{cell=\"%s\"} ", name, cell->name.text);
		if (row->unit == UNIT_NANOSECONDS)
			printf("%llu.%09llu\n", value / NS_PER_SECOND, value % NS_PER_SECOND);
		else
			printf("%llu\n", value);
	}
}

static void print_prometheus(const struct accounts *accounts)
{
	puts("# HELP cloister_cell_state 1 for the state that the cell is in.\n"
	     "# TYPE cloister_cell_state gauge");
	for (size_t i = 0; i < accounts->count; i++)
		for (uint32_t state = 0; state <= CLOISTER_STATE_FAILED; state++)
			printf("cloister_cell_state{cell=\"%s\",state=\"%s\"} %d\n",
			       accounts->cells[i].name.text, state_name(state),
			       accounts->cells[i].state == state);
	for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
		print_metric(accounts, figure);
}

static void print_amount(double amount, enum figure_unit unit)
{
	const char *prefix = " KMGTPE";

	if (unit == UNIT_NANOSECONDS) {
		printf(" %*.0f%%", COLUMN_WIDTH - 1, amount * PERCENT / NS_PER_SECOND);
		return;
	}
	for (; amount >= SHORT_NUMBER && prefix[1]; prefix++)
		amount /= unit == UNIT_BYTES ? KIB : SHORT_NUMBER;
	if (*prefix == ' ')
		printf(" %*.0f", COLUMN_WIDTH, amount);
	else
		printf(" %*.1f%c", COLUMN_WIDTH - 1, amount, *prefix);
}

/* A total that has fallen, as after a Linux cell's reboot, counts for nothing. */
static void print_column(const struct column *column, const struct account *cell,
			 const struct account *before, double seconds)
{
	uint32_t known = column->figures & cell->known;
	double amount = 0;

	if (column->is_rate)
		known &= before ? before->known : 0;
	if (!known) {
		printf(" %*s", COLUMN_WIDTH, "-");
		return;
	}
	for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
		uint64_t now = cell->figures[figure];

		if (known & BIT(figure))
			amount += column->is_rate
					  ? (double)(now - MIN(now, before->figures[figure])) /
						    seconds
					  : (double)now;
	}
	print_amount(amount, figure_rows[__builtin_ctz(known)].unit);
}

static const struct account *find_account(const struct accounts *accounts, uint64_t serial)
{
	for (size_t i = 0; i < accounts->count; i++)
		if (accounts->cells[i].serial == serial)
			return &accounts->cells[i];
	return NULL;
}

static void print_table(const struct accounts *now, const struct accounts *before)
{
	double seconds = (double)(now->taken_ns - before->taken_ns) / NS_PER_SECOND;
	int width = strlen("NAME");

	for (size_t i = 0; i < now->count; i++)
		width = MAX(width, (int)strlen(now->cells[i].name.text));
	printf("%-*s %-*s", width, "NAME", COLUMN_WIDTH, "STATE");
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		printf(" %*s", COLUMN_WIDTH, columns[i].title);
	for (const struct account *cell = now->cells; cell < now->cells + now->count; cell++) {
		printf("\n%-*s %-*s", width, cell->name.text, COLUMN_WIDTH,
		       state_name(cell->state));
		for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
			print_column(&columns[i], cell, find_account(before, cell->serial),
				     seconds);
	}
	putchar('\n');
}

/* `accounts` is the first reading, and stays the latest. */
static bool watch_rates(struct invocation *call, struct accounts *accounts, int interval)
{
	bool live = !call->options[OPTION_ONCE] && isatty(STDOUT_FILENO), done;

	do {
		struct accounts before = *accounts;

		poll(NULL, 0, interval);
		done = accounts_read(&call->control, accounts, &call->error);
		if (done) {
			fputs(live ? CLEAR_SCREEN : "", stdout);
			print_table(accounts, &before);
		}
		free(before.cells);
	} while (done && live && (done = output_flush(&call->error)));
	return done;
}

enum status command_top(struct invocation *call)
{
	const char *interval = call->options[OPTION_INTERVAL];
	int64_t milliseconds = MS_PER_SECOND;
	struct accounts accounts = { 0 };
	bool done;

	if (call->options[OPTION_JSON] && call->options[OPTION_PROMETHEUS]) {
		error_set(&call->error, "--prometheus cannot go with --json");
		return STATUS_USAGE;
	}
	if (interval && !(seconds_parse(interval, &milliseconds, &call->error) &&
			  (milliseconds || fail(&call->error, "this must be more than 0"))))
		return refuse_option_value(call, OPTION_INTERVAL);
	done = call_open(call, CONTROL_LOOK) &&
	       accounts_read(&call->control, &accounts, &call->error);
	if (done && call->options[OPTION_JSON])
		print_json(&accounts);
	else if (done && call->options[OPTION_PROMETHEUS])
		print_prometheus(&accounts);
	else if (done)
		done = watch_rates(call, &accounts, (int)MIN(milliseconds, INT_MAX));
	free(accounts.cells);
	return status_of(done);
}
