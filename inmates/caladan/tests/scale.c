// SPDX-License-Identifier: GPL-2.0-only
/*
 * caladan-scale AREA COUNT: makes COUNT entries in a log, and then COUNT files in one folder. Each
 * line has the nanoseconds of CPU time that one call took, and what it was.
 */
#include <caladan/files.h>
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

#define ENTRY_SIZE  64
#define AREA_SHARE  400 /* bytes for each entry or file */
#define SAMPLES	    10000
#define OPENINGS    20
#define NANOSECONDS 1e9

static const char bytes[ENTRY_SIZE];
static struct caladan_area *area;
static size_t count;

static long check(long result)
{
	if (result < 0)
		errx(EXIT_FAILURE, "%s", caladan_error());
	return result;
}

/* Of the calls since the last lap. NULL leaves those out. */
static void lap(const char *what, size_t calls)
{
	static double last;
	struct timespec time;
	double now;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
	now = time.tv_sec * NANOSECONDS + time.tv_nsec;
	if (what)
		printf("%f %s\n", (now - last) / calls, what);
	last = now;
}

static void time_reading(struct caladan_log *log)
{
	uint64_t *positions = calloc(count, sizeof(*positions));
	struct caladan_reader *reader;
	struct caladan_entry entry;

	if (!positions)
		err(EXIT_FAILURE, NULL);
	check(caladan_reader_open(log, 0, &reader));
	for (size_t i = 0; check(caladan_read(reader, 0, &entry)); i++)
		positions[i] = entry.position;
	lap("read, in order", count);
	for (size_t i = 0; i < SAMPLES; i++) {
		caladan_reader_seek(reader, positions[lrand48() % count]);
		check(caladan_read(reader, 0, &entry));
	}
	lap("read, at random", SAMPLES);
	caladan_reader_close(reader);
	free(positions);
}

static void time_log(void)
{
	struct caladan_entry entry;
	struct caladan_log *log;

	check(caladan_log_open(area, "log", &(struct caladan_options){ .flags = CALADAN_CREATE },
			       &log));
	lap(NULL, 0);
	for (size_t done = 0; done < count;) {
		int error = caladan_append_copy(log, bytes, sizeof(bytes), 0, NULL, NULL);

		check(error == -EAGAIN ? caladan_sync(log) : error);
		done += !error;
	}
	check(caladan_sync(log));
	lap("append", count);
	for (int i = 0; i < OPENINGS; i++)
		check(caladan_log_close(log) ?: caladan_log_open(area, "log", NULL, &log));
	lap("close and open the log", OPENINGS);
	time_reading(log);
	while (check(caladan_pop(log, 0, &entry, NULL, NULL)))
		;
	check(caladan_log_close(log));
	lap("pop", count);
	check(caladan_log_remove(area, "log"));
}

static const char *name_of(size_t number)
{
	static char name[sizeof("file18446744073709551615")];

	snprintf(name, sizeof(name), "file%zu", number);
	return name;
}

static struct caladan_file *find(struct caladan_files *files, size_t number)
{
	struct caladan_file *file = caladan_file_find(caladan_files_top(files), name_of(number));

	if (!file)
		errx(EXIT_FAILURE, "file %zu is missing", number);
	return file;
}

static void time_files(void)
{
	struct caladan_files *files;
	struct caladan_file *file;

	check(caladan_files_open(area, CALADAN_CREATE, &files));
	lap(NULL, 0);
	for (size_t i = 0; i < count; i++)
		check(caladan_file_create(files, caladan_files_top(files), name_of(i), S_IFREG,
					  &file));
	check(caladan_files_close(files));
	lap("create a file", count);
	check(caladan_files_open(area, 0, &files));
	lap("open the files, for each", count);
	for (size_t i = 0; i < SAMPLES; i++)
		check(caladan_file_write(files, find(files, lrand48() % count), 0, bytes,
					 sizeof(bytes)));
	lap("find a file and write to it", SAMPLES);
	for (size_t i = 0; i < count; i++)
		check(caladan_file_remove(files, find(files, i)));
	check(caladan_files_close(files));
	lap("find a file and remove it", count);
}

int main(int words, char **word)
{
	if (words != 3 || !(count = strtoul(word[2], NULL, 0)))
		errx(EXIT_FAILURE, "usage: caladan-scale AREA COUNT");
	check(caladan_open(word[1], CALADAN_CREATE, count * AREA_SHARE + 2 * CALADAN_FILES_MIN_SIZE,
			   &area));
	time_log();
	time_files();
	check(caladan_close(area));
	return EXIT_SUCCESS;
}
