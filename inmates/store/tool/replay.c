// SPDX-License-Identifier: GPL-2.0-only
/* A replay from start to end. The server is changed only when all that can be checked has been. */
#include <err.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "tool/player.h"
#include "tool/seats.h"
#include "tool/shapes.h"

#define MAX_UNREAD	   4096
#define MAX_UNREAD_SIZE	   MIB
#define PLENTY_CONNECTIONS 1000

static unsigned int count_seats(const struct trace_file *trace, const struct options *options)
{
	uint64_t seats = options->clients ?: seats_assign(trace->requests, PLENTY_CONNECTIONS / options->copies) ?: 1;

	if (seats * options->copies > MOST_CONNECTIONS)
		errx(EXIT_FAILURE,
		     "%u copies of %" PRIu64
		     " clients are over %d connections; give fewer --clients",
		     options->copies, seats, MOST_CONNECTIONS);
	return seats;
}

/* Each copy's flush would take with it what the others' EXECs have written since theirs. */
static void check_copyable(struct bytes requests)
{
	struct trace_event event;

	for (struct bytes text; trace_take(&requests, &event, &text);) {
		struct traced_command traced = trace_parse(text);

		if (event.flags & TRACE_NESTED && shape_of(&traced).sweeps)
			errx(EXIT_FAILURE,
			     "the trace flushes inside an EXEC, so it cannot have --copies");
	}
}

static bool has_keys(const char *address, const struct options *options)
{
	struct server server = server_connect(address, options->password_file);
	int number;
	bool found = server_list_databases(&server, &number, 1);

	redisFree(server.context);
	return found;
}

static void build_state(struct sender *sender, const struct trace_file *trace, unsigned int copies)
{
	size_t unread = 0, size = 0;

	for (struct bytes rest = trace->state; rest.length;) {
		struct trace_event event;
		struct bytes events = trace_take_request(&rest, &event);
		int64_t shift_ms = sender_date_shift_ms(trace);

		for (unsigned int copy = 0; copy < copies; copy++) {
			unread += sender_queue(sender, events, copy, shift_ms);
			size += events.length;
			if (rest.length && unread < MAX_UNREAD && size < MAX_UNREAD_SIZE)
				continue;
			for (size = 0; unread; unread--)
				freeReplyObject(server_receive(&sender->server));
		}
	}
}

static bool print_results(const struct trace_file *trace, const struct options *options,
			  unsigned int seats, const struct results *results)
{
	json_object *report = report_start(&results->pace, "requests",
					   results->reads.count + results->writes.count,
					   trace->length_us * PACE_NS_PER_US);

	report_count(report, "connections", seats * options->copies);
	report_count(report, "errors", results->errors);
	report_count(report, "held_for_order", results->held);
	report_times(report, "read_us", &results->reads);
	report_times(report, "write_us", &results->writes);
	if (!isinf(options->speed))
		report_times(report, "lag_us", &results->lag);
	return report_print(report, options->json);
}

int replay_trace(const char *address, const char *path, const struct options *options)
{
	static struct results results;
	struct trace_file trace = trace_open(path);
	unsigned int seats = count_seats(&trace, options);
	struct sender *first;

	if (options->copies > 1)
		check_copyable(trace.requests);
	if (!options->replace && has_keys(address, options))
		errx(EXIT_FAILURE, "%s has keys; give --replace to delete them all", address);
	first = player_connect(address, seats, options);
	if (options->replace)
		freeReplyObject(server_call(&first->server, "FLUSHALL"));
	build_state(first, &trace, options->copies);
	player_play(&trace, options, &results);
	if (!print_results(&trace, options, seats, &results))
		return EXIT_FAILURE;
	if (results.first_error)
		warnx("%" PRIu64
		      " requests got an error that they did not get when recorded; first: %s",
		      results.errors, printable(results.first_error));
	return results.errors ? EXIT_FAILURE : EXIT_SUCCESS;
}
