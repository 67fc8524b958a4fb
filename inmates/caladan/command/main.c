// SPDX-License-Identifier: GPL-2.0-only
/* Reads the command line, and runs a verb on each log that it names. */
#include <ctype.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"

#define EXIT_USAGE    2
#define RESTORE_WORDS 4

static const char usage[] =
	"Usage: caladan list AREA [LOG] [--json]         the logs and queues, and how full they are\n"
	"       caladan check AREA [LOG] [--json]        read every entry, and report damage\n"
	"       caladan dump AREA LOG [--json | --raw]   print the entries, one a line\n"
	"       caladan restore AREA LOG COPY            make a log from a copy of an exported one\n"
	"AREA is a file or a block device that no program has open. Only restore changes it.\n";

static const struct verb {
	const char *name;
	bool (*run)(struct job *job, const struct caladan_listing *listing,
		    struct caladan_log *log);
} verbs[] = { { "list", list_log }, { "check", check_log }, { "dump", dump_log } };

static void put_harmless(const char *text)
{
	for (; *text; text++)
		fputc(iscntrl((unsigned char)*text) ? '?' : *text, stderr);
}

bool complain(const struct job *job)
{
	fputs("caladan: ", stderr);
	if (!strstr(caladan_error(), job->path)) {
		put_harmless(job->path);
		fputs(": ", stderr);
	}
	put_harmless(caladan_error());
	fputc('\n', stderr);
	return false;
}

static bool run_on_log(struct job *job, const struct verb *verb, struct caladan_area *area,
		       const struct caladan_listing *listing)
{
	struct caladan_log *log;
	bool done;

	if (caladan_log_open(area, listing->name, NULL, &log))
		return complain(job);
	done = verb->run(job, listing, log);
	caladan_log_close(log);
	return done;
}

static bool run(struct job *job, const struct verb *verb, const char *name)
{
	struct caladan_listing listing;
	struct caladan_area *area;
	struct caladan_log *missing;
	bool done = true, found = !name;

	if (caladan_open(job->path, CALADAN_READ_ONLY, 0, &area))
		return complain(job);
	if (job->json && verb->run != dump_log)
		job->rows = json_object_new_array();
	for (unsigned int i = 0; caladan_list(area, i, &listing); i++) {
		if (name && strcmp(name, listing.name) != 0)
			continue;
		found = true;
		done &= run_on_log(job, verb, area, &listing);
	}
	if (!found && caladan_log_open(area, name, NULL, &missing))
		done = complain(job);
	if (job->rows)
		print_json(job->rows);
	caladan_close(area);
	return done;
}

static const struct verb *find_verb(const struct job *job, char **words, int count)
{
	for (size_t i = 0; count >= 2 && count <= 3 && i < sizeof(verbs) / sizeof(*verbs); i++) {
		bool dumps = verbs[i].run == dump_log;

		if (!strcmp(words[0], verbs[i].name) &&
		    (dumps ? count == 3 && !(job->raw && job->json) : !job->raw))
			return &verbs[i];
	}
	return NULL;
}

int main(int count, char **words)
{
	static const struct option options[] = { { "json", no_argument, NULL, 'j' },
						 { "raw", no_argument, NULL, 'r' },
						 { "help", no_argument, NULL, 'h' },
						 { 0 } };
	const struct verb *verb = NULL;
	struct job job = { 0 };
	int option;
	bool done;

	while ((option = getopt_long(count, words, "h", options, NULL)) == 'j' || option == 'r')
		*(option == 'j' ? &job.json : &job.raw) = true;
	if (option == -1 && count - optind == RESTORE_WORDS && !strcmp(words[optind], "restore") &&
	    !job.json && !job.raw) {
		job.path = words[optind + 1];
		return restore_log(&job, words[optind + 2], words[optind + 3]) ? EXIT_SUCCESS
									       : EXIT_FAILURE;
	}
	if (option == -1)
		verb = find_verb(&job, words + optind, count - optind);
	if (!verb) {
		fputs(usage, option == 'h' ? stdout : stderr);
		return option == 'h' ? EXIT_SUCCESS : EXIT_USAGE;
	}
	job.path = words[optind + 1];
	done = run(&job, verb, words[optind + 2]);
	if (fflush(stdout) || ferror(stdout)) {
		perror("caladan: cannot write the output");
		done = false;
	}
	return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
