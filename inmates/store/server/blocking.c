// SPDX-License-Identifier: GPL-2.0-only
/*
 * The blocked clients stand in their keys' lines, and on a wheel by their deadlines. One with a
 * deadline is on the wheel even while its request is run again.
 */
#include "base/clock.h"
#include "server/blocking.h"
#include "server/reply.h"

#define SPOKES 4096

static LIST_HEAD(spoke, client) wheel[SPOKES];
static int64_t checked_tick;
static size_t blocked_count;

static struct spoke *spoke_of(int64_t tick)
{
	return &wheel[(uint64_t)tick % SPOKES];
}

static void put_on_wheel(struct client *client)
{
	LIST_INSERT_HEAD(spoke_of(client->deadline_ms / BLOCKING_TICK_MS), client, blocked_link);
}

bool blocking_begin(struct client *client, const struct bytes *keys, size_t count,
		    int64_t timeout_ms)
{
	if (reply.nested || (client->deadline_ms && client->deadline_ms < clock_ms()))
		return false;
	if (!client->deadline_ms) {
		if (!timeout_ms ||
		    __builtin_add_overflow(clock_ms(), timeout_ms, &client->deadline_ms))
			client->deadline_ms = INT64_MAX;
		put_on_wheel(client);
		blocked_count++;
	}
	watches_clear(&client->awaited);
	for (size_t i = 0; i < count; i++) {
		struct key key;

		key_find(&key, database_in_bank(keyspace.bank, client->database), keys[i]);
		if (!watches_add(&client->awaited, &key))
			return false;
	}
	watches_line_up(&client->awaited, client);
	client->blocked = true;
	return true;
}

void blocking_end(struct client *client)
{
	if (!client->deadline_ms)
		return;
	LIST_REMOVE(client, blocked_link);
	blocked_count--;
	watches_clear(&client->awaited);
	client->deadline_ms = 0;
	client->blocked = false;
}

static void wake(void *owner)
{
	struct client *client = owner;

	watches_clear(&client->awaited);
	client->blocked = false;
	client_resume(client);
}

void blocking_serve(void)
{
	watch_serve_lines(wake);
}

static void gather_due(struct spoke *spoke, struct spoke *due)
{
	for (struct client *client = LIST_FIRST(spoke), *next; client; client = next) {
		next = LIST_NEXT(client, blocked_link);
		if (client->deadline_ms < clock_ms()) {
			LIST_REMOVE(client, blocked_link);
			LIST_INSERT_HEAD(due, client, blocked_link);
		}
	}
}

void blocking_time_out(void)
{
	static struct spoke due; /* waking one may drop another */
	int64_t now = clock_ms() / BLOCKING_TICK_MS;

	/* If the clock has been set back, any spoke may have got a deadline since. */
	if (checked_tick > now || checked_tick < now - SPOKES)
		checked_tick = now - SPOKES;
	for (int64_t tick = checked_tick; tick <= now; tick++)
		gather_due(spoke_of(tick), &due);
	checked_tick = now;
	for (struct client *client; (client = LIST_FIRST(&due));) {
		LIST_REMOVE(client, blocked_link);
		put_on_wheel(client);
		wake(client);
	}
}

size_t blocking_count(void)
{
	return blocked_count;
}
