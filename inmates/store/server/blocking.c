// SPDX-License-Identifier: GPL-2.0-only
/* The blocked clients. One with a deadline is on the list, even while its request is run again. */
#include "base/clock.h"
#include "server/blocking.h"
#include "server/reply.h"

static struct client_list blocked = TAILQ_HEAD_INITIALIZER(blocked);
static struct client *next_to_wake;
static size_t blocked_count;

bool blocking_begin(struct client *client, const struct bytes *keys, size_t count,
		    int64_t timeout_ms)
{
	if (reply.nested || (client->deadline_ms && client->deadline_ms < clock_ms()))
		return false;
	if (!client->deadline_ms) {
		if (!timeout_ms ||
		    __builtin_add_overflow(clock_ms(), timeout_ms, &client->deadline_ms))
			client->deadline_ms = INT64_MAX;
		TAILQ_INSERT_TAIL(&blocked, client, blocked_link);
		blocked_count++;
	}
	watches_clear(&client->awaited);
	for (size_t i = 0; i < count; i++) {
		struct key key;

		key_find(&key, database_in_bank(keyspace.bank, client->database), keys[i]);
		if (!watches_add(&client->awaited, &key))
			return false;
	}
	client->blocked = true;
	return true;
}

void blocking_end(struct client *client)
{
	if (!client->deadline_ms)
		return;
	if (next_to_wake == client)
		next_to_wake = TAILQ_NEXT(client, blocked_link);
	TAILQ_REMOVE(&blocked, client, blocked_link);
	blocked_count--;
	watches_clear(&client->awaited);
	client->deadline_ms = 0;
	client->blocked = false;
}

void blocking_wake(void)
{
	watch_fired = false;
	for (struct client *client = TAILQ_FIRST(&blocked); client; client = next_to_wake) {
		next_to_wake = TAILQ_NEXT(client, blocked_link);
		if (client->deadline_ms < clock_ms() || watches_changed(&client->awaited)) {
			client->blocked = false;
			client_resume(client);
		}
	}
}

size_t blocking_count(void)
{
	return blocked_count;
}
