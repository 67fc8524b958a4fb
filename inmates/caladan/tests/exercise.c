// SPDX-License-Identifier: GPL-2.0-only
/*
 * caladan-exercise COUNT [AREA]: reads the log "numbers" back, and appends COUNT more entries, on
 * Linux or in a cell. Entry N starts with "N;", and its size and other bytes follow from N.
 */
#include <caladan.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define AREA_SIZE  (16 << 20)
#define LOG_SIZE   (8 << 20)
#define LARGE_SIZE 300000 /* several commands, with PRP lists */
#define GROUP	   8

static unsigned long acknowledged;

static void check(int result)
{
	if (result >= 0)
		return;
	printf("error after %lu entries: %s\n", acknowledged, caladan_error());
	exit(EXIT_FAILURE);
}

static size_t make_entry(char *entry, unsigned long number)
{
	size_t size = number % 100 == 99 ? LARGE_SIZE : 32 + number * 37 % 2000;

	for (size_t at = snprintf(entry, size, "%lu;", number); at < size; at++)
		entry[at] = 'a' + (at / 7 + number) % 26;
	return size;
}

static void read_back(struct caladan_log *log)
{
	static char expected[LARGE_SIZE];
	struct caladan_reader *reader;
	struct caladan_entry entry;
	unsigned long count = 0;
	int result;

	check(caladan_reader_open(log, 0, &reader));
	for (; (result = caladan_read(reader, 0, &entry)) > 0; count++, acknowledged++) {
		if (!count)
			acknowledged = strtoul(entry.data, NULL, 0);
		if (entry.size != make_entry(expected, acknowledged) ||
		    memcmp(entry.data, expected, entry.size) != 0) {
			printf("entry %lu is wrong\n", acknowledged);
			exit(EXIT_FAILURE);
		}
	}
	check(result);
	caladan_reader_close(reader);
	printf("found %lu entries\n", acknowledged);
}

static void on_durable(void *context, int error)
{
	(void)context;
	acknowledged += !error;
}

static void append_group(struct caladan_log *log, unsigned long end)
{
	struct caladan_status status;

	caladan_log_status(log, &status);
	for (unsigned long number = acknowledged, i = 0; number < end && i < GROUP; number++, i++) {
		void *entry;

		check(caladan_entry_create(log, LARGE_SIZE, 0, &entry));
		caladan_append(log, make_entry(entry, number), on_durable, NULL);
	}
	if (status.free < status.capacity / 4)
		check(caladan_trim(log, status.tail, NULL, NULL));
	check(caladan_sync(log));
	printf("durable: %lu\n", acknowledged);
}

int main(int count, char **words)
{
	const struct caladan_options options = { .flags = CALADAN_CREATE, .size = LOG_SIZE };
	struct caladan_area *area;
	struct caladan_log *log;

	if (count < 2)
		return EXIT_FAILURE;
	setlinebuf(stdout);
	check(caladan_open(words[2], CALADAN_CREATE, AREA_SIZE, &area));
	check(caladan_log_open(area, "numbers", &options, &log));
	read_back(log);
	for (unsigned long end = acknowledged + strtoul(words[1], NULL, 0); acknowledged < end;)
		append_group(log, end);
	check(caladan_close(area));
	return EXIT_SUCCESS;
}
