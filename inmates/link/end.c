// SPDX-License-Identifier: BSD-2-Clause
/* Finding links, waiting on them, and groups of them, wherever the program runs. */
#include <string.h>

#include "platform.h"

static bool is_wanted(const char *text, const char *wanted)
{
	return !wanted || !strcmp(text, wanted);
}

bool link_matches(const struct cloister_link *about, struct link_query query)
{
	return (query.name ? about->protocol : about->protocol == CLOISTER_PROTOCOL_USER) &&
	       about->peer_state != CLOISTER_PEER_GONE && is_wanted(about->name, query.name) &&
	       is_wanted(about->peer, query.peer) && is_wanted(about->group, query.group);
}

int link_restart(struct link_end *end)
{
	cloister_ring_open(&end->ring);
	link_ring(end);
	return LINK_RESTARTED;
}

static uint64_t time_left(uint64_t start, uint64_t timeout, uint64_t most)
{
	uint64_t passed = timeout == LINK_FOREVER ? 0 : link_clock() - start;

	if (passed >= timeout)
		return 0;
	return timeout - passed < most ? timeout - passed : most;
}

bool link_open(struct link_end *end, struct link_query query, uint64_t timeout)
{
	for (uint64_t start = link_clock(), nap; !link_take(end, query);) {
		nap = time_left(start, timeout, LINK_SEARCH_NS);
		if (!nap)
			return false;
		link_sleep(end, 0, link_arm(end, 0), nap);
	}
	return true;
}

static int look(struct link_end *end, unsigned int events, uint64_t data_wanted)
{
	int64_t room_wanted = end->ring.size / 2;
	int64_t data = events & LINK_DATA ? cloister_ring_data(&end->ring, data_wanted) : 0;
	int64_t room = events & LINK_ROOM ? cloister_ring_room(&end->ring, room_wanted) : 0;

	if (data < 0 || room < 0)
		return link_restart(end);
	return (data >= (int64_t)data_wanted ? LINK_DATA : 0) |
	       (room >= room_wanted ? LINK_ROOM : 0);
}

/* Asks the peer for a ring when one of `events` holds, and then says which do already. */
static int link_expect(struct link_end *end, unsigned int events, uint64_t data)
{
	if (events & LINK_DATA)
		cloister_ring_await_data(&end->ring);
	if (events & LINK_ROOM)
		cloister_ring_await_room(&end->ring);
	return look(end, events, data);
}

int link_wait(struct link_end *end, unsigned int events, uint64_t timeout)
{
	uint64_t start = link_clock();
	int result = look(end, events, 1);

	while (!result) {
		uint64_t nap = time_left(start, timeout, LINK_FOREVER);
		uint32_t armed = link_arm(end, 1);
		bool gone = link_is_gone(end); /* first, so that its last words are still read */

		result = link_expect(end, events, 1);
		if (result || gone || !nap)
			return result ?: gone ? LINK_GONE : 0;
		link_sleep(end, 1, armed, nap);
		result = look(end, events, 1);
	}
	return result;
}

/* One that is gone stays until its messages have been read. */
static bool drop_gone(struct link_group *group)
{
	unsigned int count = group->count;

	for (unsigned int index = count; index--;) {
		struct link_end *end = &group->ends[index];

		if (link_is_gone(end) && look(end, LINK_DATA, CLOISTER_MESSAGE_SIZE) <= 0) {
			link_close(end);
			*end = group->ends[--group->count];
		}
	}
	return count != group->count;
}

static bool update(struct link_group *group)
{
	uint64_t changes = link_changes();
	bool changed;

	if (changes == group->changes)
		return false;
	group->changes = changes;
	changed = drop_gone(group);
	for (; group->count < CLOISTER_MAX_LINKS &&
	       link_take(&group->ends[group->count], group->query);
	     group->count++)
		changed = true;
	return changed;
}

unsigned int link_group_send(struct link_group *group, const struct cloister_message *message)
{
	unsigned int reached = 0;

	update(group);
	for (struct link_end *end = group->ends; end < group->ends + group->count; end++) {
		int result = link_send(end, message);

		reached += (result < 0 ? link_send(end, message) : result) > 0;
	}
	return reached;
}

struct link_end *link_group_receive(struct link_group *group, struct cloister_message *message)
{
	update(group);
	for (unsigned int tried = 0; tried < group->count; tried++) {
		group->turn = group->turn + 1 < group->count ? group->turn + 1 : 0;
		if (link_receive(&group->ends[group->turn], message) > 0)
			return &group->ends[group->turn];
	}
	return NULL;
}

static bool has_message(struct link_group *group)
{
	for (struct link_end *end = group->ends; end < group->ends + group->count; end++)
		if (link_expect(end, LINK_DATA, CLOISTER_MESSAGE_SIZE))
			return true;
	return false;
}

bool link_group_wait(struct link_group *group, uint64_t timeout)
{
	for (uint64_t start = link_clock();;) {
		uint64_t nap = time_left(start, timeout, LINK_SEARCH_NS);
		uint32_t armed = link_arm(group->ends, group->count);

		if (update(group) || has_message(group) || drop_gone(group))
			return true;
		if (!nap)
			return false;
		link_sleep(group->ends, group->count, armed, nap);
	}
}

void link_group_close(struct link_group *group)
{
	while (group->count)
		link_close(&group->ends[--group->count]);
	group->changes = 0;
}
