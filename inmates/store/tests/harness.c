// SPDX-License-Identifier: GPL-2.0-only
/* Stands in for the network library and for the system's random numbers. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <zlib.h>

#include "base/memory.h"
#include "log/compaction.h"
#include "log/journal.h"
#include "server/client.h"
#include "server/store.h"
#include "tests/harness.h"

struct caladan_simulator *disk;
uint64_t now_us = 1;
static struct caladan_area *area;
static bool is_open;

uint64_t pick(uint64_t limit)
{
	return (uint64_t)lrand48() % limit;
}

ssize_t getrandom(void *buffer, size_t length, UNUSED unsigned int flags)
{
	for (size_t i = 0; i < length; i++)
		((uint8_t *)buffer)[i] = lrand48();
	return length;
}

uint64_t net_now_us(void)
{
	return now_us;
}

size_t net_send(struct net_connection *connection, const void *data, size_t length)
{
	struct peer *peer = (struct peer *)connection;

	length = MIN(length, sizeof(peer->received) - 1 - peer->length);
	memcpy(peer->received + peer->length, data, length);
	peer->length += length;
	peer->received[peer->length] = '\0';
	return length;
}

static void ignore(UNUSED struct net_connection *connection)
{
}

void net_pause(struct net_connection *connection) __attribute__((alias("ignore")));
void net_resume(struct net_connection *connection) __attribute__((alias("ignore")));
void net_shutdown(struct net_connection *connection) __attribute__((alias("ignore")));
void net_close(struct net_connection *connection) __attribute__((alias("ignore")));
void net_abort(struct net_connection *connection) __attribute__((alias("ignore")));

void disk_create(size_t size, uint64_t seed)
{
	if (disk)
		caladan_simulator_destroy(disk);
	disk = caladan_simulator_create(size, seed);
	srand48(seed);
	settings.max_clients = 8;
	memory_divide(32 * MIB);
}

bool power_on(void)
{
	assert_int_equal(caladan_open_device(caladan_simulator_device(disk), CALADAN_CREATE, &area),
			 0);
	is_open = store_open(area);
	return is_open;
}

void power_off(void)
{
	if (!caladan_simulator_is_cut(disk))
		caladan_simulator_cut_after(disk, 0);
	if (is_open)
		store_close();
	caladan_close(area);
	assert_int_equal(memory.data, 0);
}

void settle(void)
{
	while (store_poll() || caladan_busy(area) ||
	       (compaction.running && store_health == STORE_WELL))
		;
}

void peer_forget(struct peer *peer)
{
	peer->length = 0;
	peer->received[0] = '\0';
}

void peer_connect(struct peer *peer)
{
	peer_forget(peer);
	client_handlers.opened(&peer->connection);
}

void peer_send_bytes(struct peer *peer, struct bytes bytes)
{
	client_handlers.received(&peer->connection,
				 &(struct net_buffer){ (uint8_t *)bytes.data, bytes.length });
}

void peer_send(struct peer *peer, const char *format, ...)
{
	char line[16 * KIB];
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	line[length] = '\n';
	peer_send_bytes(peer, bytes_at(line, length + 1));
}

void peer_expect(struct peer *peer, const char *start)
{
	if (*start && strlen(start) < peer->length)
		peer->received[strlen(start)] = '\0';
	assert_string_equal(peer->received, start);
	peer_forget(peer);
}

static uint64_t mix(uint64_t digest, struct bytes bytes)
{
	digest = (digest + crc32_z(0, (const Bytef *)bytes.data, bytes.length) + bytes.length + 1) *
		 0x9e3779b97f4a7c15;
	return digest ^ digest >> 29;
}

static uint64_t digest_of_collection(const struct collection *collection)
{
	uint64_t digest = 0;

	if (collection->type == TYPE_LIST) {
		for (int64_t index = collection->list.first; index < collection->list.end; index++)
			digest = mix(digest, list_at(&collection->list, index));
		return digest;
	}
	for_each_item(member, &collection->members)
		digest += mix(mix(0, item_name(member)),
			      collection->type == TYPE_ZSET
				      ? bytes_at(&ranked_of(member)->score, sizeof(double))
				      : item_value(member));
	return digest;
}

uint64_t digest_of_data(void)
{
	uint64_t digest = 0;

	for (unsigned int number = 0; number < DATABASES; number++) {
		unsigned int database = database_in_bank(keyspace.bank, number);

		for_each_item(item, &keyspace.databases[database].keys) {
			struct key key = key_of_item(database, item);
			uint64_t value = key_collection(&key)
						 ? digest_of_collection(key_collection(&key))
						 : mix(0, key_string(&key));

			digest += mix(mix(value + key_expiry(&key), key.name),
				      bytes_at(&number, sizeof(number)));
		}
	}
	return digest;
}
