// SPDX-License-Identifier: GPL-2.0-only
/* What `list`, `check` and `dump` do with a log. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "command.h"

static const char *const kinds[] = { [CALADAN_LOG] = "log", [CALADAN_QUEUE] = "queue" };

void print_json(json_object *value)
{
	puts(json_object_to_json_string_ext(value, JSON_C_TO_STRING_PLAIN));
	json_object_put(value);
}

static void add_number(json_object *row, const char *key, uint64_t number)
{
	json_object_object_add(row, key, json_object_new_uint64(number));
}

static json_object *add_row(struct job *job, const struct caladan_listing *listing)
{
	json_object *row = json_object_new_object();

	json_object_object_add(row, "name", json_object_new_string(listing->name));
	json_object_object_add(row, "kind", json_object_new_string(kinds[listing->kind]));
	json_object_array_add(job->rows, row);
	return row;
}

bool list_log(struct job *job, const struct caladan_listing *listing, struct caladan_log *log)
{
	struct caladan_status status;
	json_object *row;

	caladan_log_status(log, &status);
	if (!job->json) {
		printf("%s: %s, %" PRIu64 " of %" PRIu64 " bytes used, positions %" PRIu64
		       " to %" PRIu64 "\n",
		       listing->name, kinds[listing->kind], status.capacity - status.free,
		       status.capacity, status.head, status.tail);
		return true;
	}
	row = add_row(job, listing);
	add_number(row, "capacity", status.capacity);
	add_number(row, "free", status.free);
	add_number(row, "head", status.head);
	add_number(row, "tail", status.tail);
	return true;
}

struct tally {
	uint64_t entries, bytes, damaged;
};

/* Reports each damaged place and goes on after it. False if there was one, or reading failed. */
static bool read_all(const struct job *job, struct caladan_log *log, struct tally *tally,
		     void (*visit)(const struct job *job, const struct caladan_entry *entry))
{
	struct caladan_reader *reader;
	struct caladan_entry entry;
	int result;

	if (caladan_reader_open(log, 0, &reader))
		return complain(job);
	while ((result = caladan_read(reader, 0, &entry))) {
		if (result > 0) {
			tally->entries++;
			tally->bytes += entry.size;
			if (visit)
				visit(job, &entry);
			continue;
		}
		tally->damaged++;
		complain(job);
		if (result != -EUCLEAN)
			break;
		if (caladan_reader_skip_damage(reader) && !complain(job))
			break;
	}
	caladan_reader_close(reader);
	return !tally->damaged;
}

bool check_log(struct job *job, const struct caladan_listing *listing, struct caladan_log *log)
{
	struct caladan_status status;
	struct tally tally = { 0 };
	bool whole = read_all(job, log, &tally, NULL);
	json_object *row;

	caladan_log_status(log, &status);
	if (!job->json) {
		printf("%s: %s, %" PRIu64 " entries of %" PRIu64 " bytes in all%s%s%s\n",
		       listing->name, whole ? "whole" : "damaged", tally.entries, tally.bytes,
		       status.torn ? "; a crash cut its last commit short" : "",
		       status.lost_copy
			       ? "; one copy of its label or anchor is damaged, and opening it mends that"
			       : "",
		       status.bad_blocks ? "; some blocks near its end cannot be read" : "");
		return whole;
	}
	row = add_row(job, listing);
	add_number(row, "entries", tally.entries);
	add_number(row, "bytes", tally.bytes);
	add_number(row, "damaged", tally.damaged);
	json_object_object_add(row, "torn", json_object_new_boolean(status.torn));
	json_object_object_add(row, "lost_copy", json_object_new_boolean(status.lost_copy));
	json_object_object_add(row, "bad_blocks", json_object_new_boolean(status.bad_blocks));
	return whole;
}

static void print_entry(const struct job *job, const struct caladan_entry *entry)
{
	const uint8_t *bytes = entry->data;

	if (job->raw) {
		fwrite(bytes, 1, entry->size, stdout);
		return;
	}
	printf(job->json ? "{\"position\":%" PRIu64 ",\"size\":%zu,\"hex\":\""
			 : "%" PRIu64 "\t%zu\t",
	       entry->position, entry->size);
	for (const uint8_t *at = bytes; at < bytes + entry->size; at++)
		if (job->json || *at < ' ' || *at > '~' || *at == '\\')
			printf(job->json ? "%02x" : "\\x%02x", *at);
		else
			putchar(*at);
	puts(job->json ? "\"}" : "");
}

bool dump_log(struct job *job, const struct caladan_listing *listing, struct caladan_log *log)
{
	struct tally tally = { 0 };

	(void)listing;
	return read_all(job, log, &tally, print_entry);
}
