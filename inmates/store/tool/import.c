// SPDX-License-Identifier: GPL-2.0-only
/*
 * Copies a running Redis's keys with ordinary commands, so any version since 2.8 will do. Requests
 * to both sides are pipelined, a page of SCAN at a time.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "data/keyspace.h"
#include "tool/tool.h"

#define PAGE	   512
#define MAX_UNREAD 4096

struct kind {
	const char *name, *read, *write;
};

/* A list is read whole: pages of one that changes would not fit together. */
static const struct kind kinds[] = {
	[TYPE_STRING] = { "string", "GET %b", "SET" },
	[TYPE_LIST] = { "list", "LRANGE %b 0 -1", "RPUSH" },
	[TYPE_HASH] = { "hash", "HSCAN %b %s COUNT 512", "HSET" },
	[TYPE_SET] = { "set", "SSCAN %b %s COUNT 512", "SADD" },
	[TYPE_ZSET] = { "zset", "ZSCAN %b %s COUNT 512", "ZADD" },
};

struct import {
	const struct server *store, *source;
	size_t unread; /* replies of the store's */
	size_t copied, skipped;
};

/* A key on its way */
struct copy {
	struct bytes name;
	const struct kind *kind; /* NULL if it has gone, or has no type of the store's */
	redisReply *value;	 /* or its first page */
	long long ttl_ms;
};

static void settle(struct import *import)
{
	for (; import->unread; import->unread--)
		freeReplyObject(server_receive(import->store));
}

static void note_sent(struct import *import)
{
	if (++import->unread == MAX_UNREAD)
		settle(import);
}

static void write_parts(struct import *import, const struct copy *copy, redisReply *const *parts,
			size_t count)
{
	const char *words[2 + PAGE] = { copy->kind->write, copy->name.data };
	size_t lengths[2 + PAGE] = { strlen(copy->kind->write), copy->name.length };
	bool score_first = copy->kind == &kinds[TYPE_ZSET];

	if (score_first && count % 2)
		errx(EXIT_FAILURE, "%s gave a member without a score", import->source->address);
	for (size_t done = 0, batch; done < count; done += batch) {
		size_t size = 0;

		for (batch = 0; batch < MIN(count - done, PAGE) && (size < MIB / 4 || batch % 2);
		     batch++) {
			const redisReply *part = parts[(done + batch) ^ score_first];

			server_expect(import->source, part, REDIS_REPLY_STRING);
			words[2 + batch] = part->str;
			lengths[2 + batch] = part->len;
			size += part->len;
		}
		redisAppendCommandArgv(import->store->context, 2 + batch, words, lengths);
		note_sent(import);
	}
}

/* Returns the cursor of a reply to SCAN or its kin, or NULL after the last page. */
static const char *check_page(const struct import *import, const redisReply *page)
{
	if (page->type != REDIS_REPLY_ARRAY || page->elements != 2)
		errx(EXIT_FAILURE, "%s does not scan as Redis does", import->source->address);
	server_expect(import->source, page->element[0], REDIS_REPLY_STRING);
	server_expect(import->source, page->element[1], REDIS_REPLY_ARRAY);
	return strcmp(page->element[0]->str, "0") ? page->element[0]->str : NULL;
}

static void write_pages(struct import *import, struct copy *copy)
{
	while (copy->value->type != REDIS_REPLY_ERROR) {
		const char *cursor = check_page(import, copy->value);
		const redisReply *parts = copy->value->element[1];

		write_parts(import, copy, parts->element, parts->elements);
		if (!cursor)
			return;
		server_send(import->source, copy->kind->read, copy->name.data, copy->name.length,
			    cursor);
		freeReplyObject(copy->value);
		copy->value = server_receive_typed(import->source);
	}
}

static void write_key(struct import *import, struct copy *copy)
{
	const long long gone = -2;

	if (copy->ttl_ms == gone || copy->value->type == REDIS_REPLY_NIL ||
	    copy->value->type == REDIS_REPLY_ERROR)
		return;
	if (copy->kind == &kinds[TYPE_STRING]) {
		write_parts(import, copy, &copy->value, 1);
	} else {
		server_send(import->store, "DEL %b", copy->name.data, copy->name.length);
		note_sent(import);
		if (copy->kind == &kinds[TYPE_LIST])
			write_parts(import, copy, copy->value->element, copy->value->elements);
		else
			write_pages(import, copy);
	}
	if (copy->ttl_ms >= 0) {
		server_send(import->store, "PEXPIRE %b %lld", copy->name.data, copy->name.length,
			    copy->ttl_ms);
		note_sent(import);
	}
	import->copied++;
}

static const struct kind *receive_kind(struct import *import)
{
	redisReply *reply = server_receive(import->source);
	const struct kind *kind = NULL;

	server_expect(import->source, reply, REDIS_REPLY_STATUS);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!strcmp(reply->str, kinds[i].name))
			kind = &kinds[i];
	import->skipped += !kind && strcmp(reply->str, "none") != 0;
	freeReplyObject(reply);
	return kind;
}

static void receive_value(const struct import *import, struct copy *copy)
{
	redisReply *ttl;

	copy->value = server_receive_typed(import->source);
	ttl = server_receive(import->source);
	copy->ttl_ms = ttl->integer;
	freeReplyObject(ttl);
}

static void copy_keys(struct import *import, redisReply *const *names, size_t count)
{
	struct copy copies[PAGE], *copy, *end = copies;

	for (size_t i = 0; i < count; i++)
		server_send(import->source, "TYPE %b", names[i]->str, names[i]->len);
	for (size_t i = 0; i < count; i++) {
		*end = (struct copy){ .name = bytes_at(names[i]->str, names[i]->len),
				      .kind = receive_kind(import) };
		end += end->kind != NULL;
	}
	for (copy = copies; copy < end; copy++) {
		server_send(import->source, copy->kind->read, copy->name.data, copy->name.length,
			    "0");
		server_send(import->source, "PTTL %b", copy->name.data, copy->name.length);
	}
	for (copy = copies; copy < end; copy++)
		receive_value(import, copy);
	for (copy = copies; copy < end; copy++) {
		write_key(import, copy);
		freeReplyObject(copy->value);
	}
	settle(import);
}

static void copy_database(struct import *import, int number)
{
	redisReply *page = NULL;

	freeReplyObject(server_call(import->store, "SELECT %d", number));
	freeReplyObject(server_call(import->source, "SELECT %d", number));
	for (const char *cursor = "0"; cursor;) {
		const redisReply *names;

		server_send(import->source, "SCAN %s COUNT %d", cursor, PAGE / 2);
		freeReplyObject(page);
		page = server_receive(import->source);
		cursor = check_page(import, page);
		names = page->element[1];
		for (size_t done = 0; done < names->elements; done += PAGE)
			copy_keys(import, names->element + done, MIN(names->elements - done, PAGE));
	}
	freeReplyObject(page);
}

int import_keys(const struct server *store, const struct server *source)
{
	struct import import = { .store = store, .source = source };
	int numbers[DATABASES + 1];
	size_t count = server_list_databases(source, numbers, ARRAY_SIZE(numbers));

	if (count && numbers[count - 1] >= DATABASES)
		errx(EXIT_FAILURE, "%s uses database %d, and the store's are 0 to %d",
		     source->address, numbers[count - 1], DATABASES - 1);
	for (size_t i = 0; i < count; i++)
		copy_database(&import, numbers[i]);
	printf("copied %zu keys\n", import.copied);
	if (import.skipped)
		errx(EXIT_FAILURE,
		     "left out %zu keys of types that the store lacks, such as streams",
		     import.skipped);
	return EXIT_SUCCESS;
}
