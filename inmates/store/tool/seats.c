// SPDX-License-Identifier: GPL-2.0-only
/* One pass finds each client's last request, and a second hands out and takes back the seats. */
#include "data/hash.h"
#include "tool/seats.h"
#include "tool/tool.h"
#include "tool/trace_file.h"

#define NO_SEAT UINT32_MAX
/* A trace does not say when a client had its last reply, so it keeps its seat for this long. */
#define LINGER_US 50000

struct vacancy {
	uint64_t since_us, seat;
};

/* The value of an item, and so unaligned. */
struct __attribute__((packed)) visitor {
	const char *last_request;
	uint32_t seat;
};

static struct table visitors;

static struct visitor *visitor_of(uint32_t client)
{
	struct bytes name = bytes_at(&client, sizeof(client));
	uint32_t hash = hash_of(name);
	struct item *item = table_find(&visitors, name, hash);

	if (!item) {
		item = item_create(name, hash, sizeof(struct visitor));
		table_add(&visitors, item);
	}
	return (struct visitor *)item_value_data(item);
}

unsigned int seat_of(uint32_t client)
{
	return visitor_of(client)->seat;
}

static uint32_t take_seat(struct buffer *vacant, uint64_t now_us, uint32_t *count, uint32_t plenty)
{
	struct vacancy oldest;

	if (!buffer_length(vacant))
		return (*count)++;
	memcpy(&oldest, buffer_bytes(vacant).data, sizeof(oldest));
	if (now_us - oldest.since_us < LINGER_US && *count < plenty)
		return (*count)++;
	buffer_consume(vacant, sizeof(oldest));
	return oldest.seat;
}

unsigned int seats_assign(struct bytes requests, unsigned int plenty)
{
	struct buffer vacant = {};
	struct trace_event event;
	uint32_t count = 0;

	for (struct bytes rest = requests; rest.length;) {
		const char *request = trace_take_request(&rest, &event).data;

		*visitor_of(event.client) = (struct visitor){ request, NO_SEAT };
	}
	while (requests.length) {
		const char *request = trace_take_request(&requests, &event).data;
		struct visitor *visitor = visitor_of(event.client);

		if (visitor->seat == NO_SEAT)
			visitor->seat = take_seat(&vacant, event.time_us, &count, plenty);
		if (visitor->last_request == request) {
			const struct vacancy vacancy = { event.time_us, visitor->seat };

			need_append(&vacant, bytes_at(&vacancy, sizeof(vacancy)));
		}
	}
	buffer_free(&vacant);
	return count;
}
