// SPDX-License-Identifier: GPL-2.0-only
/* All that a replay changes in a request is here. */
#include <sys/time.h>

#include "base/clock.h"
#include "base/number.h"
#include "tool/sender.h"
#include "tool/shapes.h"

#define PREFIX_SIZE sizeof("copy4294967295:")

int64_t sender_date_shift_ms(const struct trace_file *trace)
{
	struct timeval now;

	gettimeofday(&now, NULL);
	return now.tv_sec * MS_PER_SECOND + now.tv_usec / US_PER_MS - trace->began_ms;
}

static void rename_keys(struct bytes *arguments, struct shape shape, unsigned int copy)
{
	static struct buffer names;
	char prefix[PREFIX_SIZE], *next;
	size_t length = snprintf(prefix, sizeof(prefix), "copy%u:", copy + 1), size = 0;

	for_each_key(i, shape)
		size += length + arguments[i].length;
	next = need_room(&names, size);
	for_each_key(i, shape) {
		struct bytes name = bytes_at(next, length + arguments[i].length);

		next = mempcpy(mempcpy(next, prefix, length), arguments[i].data,
			       arguments[i].length);
		arguments[i] = name;
	}
}

/* One that is out of range stays so, and one in range too. */
static struct bytes shift_date(char *text, struct bytes old, int unit_ms, int64_t shift_ms)
{
	int64_t date, last = INT64_MAX / unit_ms;

	if (!parse_integer(old, &date) || date <= 0 || date > last ||
	    __builtin_add_overflow(date, shift_ms / unit_ms, &date) || date <= 0 || date > last)
		return old;
	return format_integer(text, date);
}

static void queue_command(struct sender *sender, struct traced_command traced, struct shape shape,
			  unsigned int copy, int64_t shift_ms)
{
	static struct buffer text;
	char date[INTEGER_TEXT_SIZE];
	size_t size;

	if (copy)
		rename_keys(traced.arguments, shape, copy);
	if (shape.date)
		traced.arguments[shape.date] = shift_date(date, traced.arguments[shape.date],
							  shape.date_unit_ms, shift_ms);
	size = request_size(traced.arguments, traced.count);
	request_write(need_room(&text, size), traced.arguments, traced.count);
	if (redisAppendFormattedCommand(sender->server.context, text.data, size) != REDIS_OK)
		server_fail(&sender->server, sender->server.context->errstr);
}

size_t sender_queue(struct sender *sender, struct bytes events, unsigned int copy, int64_t shift_ms)
{
	struct trace_event event;
	struct bytes text;
	size_t replies = 0;
	bool nested = false;

	for (; trace_take(&events, &event, &text); replies++) {
		struct traced_command traced = trace_parse(text);
		struct shape shape = shape_of(&traced);

		if (event.database != sender->database) {
			sender->database = event.database;
			server_send(&sender->server, "SELECT %u", sender->database);
			replies++;
		}
		/* It was recorded when its wait was over, and in an EXEC it does not wait again. */
		if (!nested && (event.flags & TRACE_NESTED || shape.blocks)) {
			server_send(&sender->server, "MULTI");
			nested = true;
			replies += 2;
		}
		queue_command(sender, traced, shape, copy, shift_ms);
	}
	if (nested)
		server_send(&sender->server, "EXEC");
	return replies;
}
