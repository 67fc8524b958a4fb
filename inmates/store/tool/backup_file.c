// SPDX-License-Identifier: GPL-2.0-only
/* Backup files: the version of the store's records, and then those as one stream. */
#include <stdlib.h>

#include "tool/file.h"
#include "tool/tool.h"

#define MAGIC	  "cloister backup\n"
#define PART_SIZE (256 * KIB)

uint32_t backup_start(const struct server *store)
{
	return server_call_for_number(store, "BACKUP TAKE");
}

void backup_receive(const struct server *store, void (*take)(void *context, struct bytes part),
		    void *context)
{
	size_t length;

	do {
		redisReply *reply = server_call(store, "BACKUP READ");

		server_expect(store, reply, REDIS_REPLY_STRING);
		length = reply->len;
		take(context, bytes_at(reply->str, length));
		freeReplyObject(reply);
	} while (length);
}

static void write_part(void *output, struct bytes part)
{
	file_put(output, part.data, part.length);
}

int take_backup(const struct server *store, const char *path)
{
	struct output output = file_create(path, MAGIC);
	uint32_t version = backup_start(store);

	file_put(&output, &version, sizeof(version));
	backup_receive(store, write_part, &output);
	file_finish(&output);
	return EXIT_SUCCESS;
}

int restore_backup(const struct server *store, const char *path)
{
	uint32_t version;
	struct bytes records = file_open(path, MAGIC, sizeof(version), "backup");
	redisReply *reply;

	file_check(path, records);
	memcpy(&version, records.data, sizeof(version));
	records = bytes_after(records, sizeof(version));
	freeReplyObject(server_call(store, "BACKUP RESTORE %u", version));
	while (records.length) {
		size_t length = MIN(records.length, PART_SIZE);

		freeReplyObject(server_call(store, "BACKUP WRITE %b", records.data, length));
		records = bytes_after(records, length);
	}
	reply = server_call(store, "BACKUP COMMIT");
	printf("restored %lld keys\n", reply->integer);
	freeReplyObject(reply);
	return EXIT_SUCCESS;
}
