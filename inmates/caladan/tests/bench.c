// SPDX-License-Identifier: GPL-2.0-only
/*
 * caladan-bench FOLDER SIZE GROUP: makes entries of SIZE bytes durable, GROUP at a time, in three
 * ways, taking turns. Each line has one turn's seconds: Caladan; write() and fdatasync() on a file
 * that grows; and the same on a file that was written out beforehand.
 */
#include <caladan.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define TURNS	    41
#define COMMITS	    25
#define NANOSECONDS 1e9

static size_t size, group;
static char *source, *gathered;

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / NANOSECONDS;
}

static void check(int result)
{
	if (result)
		errx(EXIT_FAILURE, "%s", caladan_error());
}

static double time_caladan(struct caladan_log *log)
{
	double start = now();

	for (int commit = 0; commit < COMMITS; commit++) {
		for (size_t i = 0; i < group; i++)
			check(caladan_append_copy(log, source, size, 0, NULL, NULL));
		check(caladan_sync(log));
	}
	return now() - start;
}

/* The peer has group commit too: one write and one flush for each group. */
static void write_groups(int file, int count, bool flush)
{
	for (; count; count--) {
		for (size_t i = 0; i < group; i++)
			memcpy(gathered + i * size, source, size);
		if (write(file, gathered, group * size) != (ssize_t)(group * size) ||
		    (flush && fdatasync(file)))
			err(EXIT_FAILURE, "write");
	}
}

static double time_file(int file)
{
	double start = now();

	write_groups(file, COMMITS, true);
	return now() - start;
}

static int create(const char *name, int groups)
{
	int file = open(name, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);

	if (file < 0)
		err(EXIT_FAILURE, "%s", name);
	write_groups(file, groups, false);
	if (fsync(file) || lseek(file, 0, SEEK_SET))
		err(EXIT_FAILURE, "%s", name);
	return file;
}

int main(int count, char **words)
{
	struct caladan_options options = { .flags = CALADAN_CREATE };
	struct caladan_area *area;
	struct caladan_log *log;
	int growing, written;

	if (count != 4 || chdir(words[1]))
		errx(EXIT_FAILURE, "usage: caladan-bench FOLDER SIZE GROUP");
	size = strtoul(words[2], NULL, 0);
	group = strtoul(words[3], NULL, 0);
	source = malloc(size);
	gathered = calloc(group, size);
	if (!source || !gathered)
		err(EXIT_FAILURE, NULL);
	memset(source, 'x', size);

	options.buffer_size = group * CALADAN_ENTRY_SPACE(size) + CALADAN_COMMIT_OVERHEAD;
	check(caladan_open("area", CALADAN_CREATE, (TURNS + 1) * COMMITS * options.buffer_size,
			   &area));
	check(caladan_log_open(area, "log", &options, &log));
	growing = create("growing", 0);
	written = create("written", TURNS * COMMITS);
	for (int turn = 0; turn < TURNS; turn++) {
		printf("%f ", time_caladan(log));
		printf("%f ", time_file(growing));
		printf("%f\n", time_file(written));
	}
	check(caladan_close(area));
	return EXIT_SUCCESS;
}
