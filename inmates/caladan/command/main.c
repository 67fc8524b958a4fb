// SPDX-License-Identifier: GPL-2.0-only
/* Reads the command line, and runs a verb on each log that it names. */
#include <ctype.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../replay/pace.h"
#include "command.h"

#define EXIT_USAGE    2
#define RESTORE_WORDS 4
#define REPLAY_WORDS  3

static const char usage[] =
	"Usage: caladan list AREA [LOG] [--json]         the logs and queues, and how full they are\n"
	"       caladan check AREA [LOG] [--json]        read every entry, and report damage\n"
	"       caladan dump AREA LOG [--json | --raw]   print the entries, one a line\n"
	"       caladan restore AREA LOG COPY            make a log from a copy of an exported one\n"
	"       caladan replay AREA TRACE [OPTIONS]      play a recorded trace, and time it\n"
	"AREA is a file or a block device that no program has open. Only restore and replay change it.\n"
	"\n"
	"A program records a trace if CALADAN_TRACE names a file. The options of replay:\n"
	"  --speed FACTOR | max   so many times as fast; default 1\n"
	"  --copies N             as N clients at once, each with logs of its own\n"
	"  --unordered            do not wait for the commits that the program had seen\n"
	"  --partial              take a trace that is cut short\n"
	"  --replace              remove the area's logs, if it has any\n"
	"  --json                 report in JSON\n";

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

/* Returns whether it is one that only `replay` takes. */
static bool read_option(struct job *job, int option)
{
	if (option == 'h' || option == '?') {
		fputs(usage, option == 'h' ? stdout : stderr);
		exit(option == 'h' ? EXIT_SUCCESS : EXIT_USAGE);
	}
	job->json |= option == 'j';
	job->raw |= option == 'r';
	job->replace |= option == 'R';
	job->partial |= option == 'p';
	job->unordered |= option == 'u';
	if (option == 's')
		job->speed = pace_read_speed(optarg);
	if (option == 'n')
		job->copies = pace_read_count("--copies", optarg, CALADAN_MAX_LOGS);
	return option != 'j' && option != 'r';
}

static int run_words(struct job *job, char **words, int count, bool replay_options)
{
	const struct verb *verb = replay_options ? NULL : find_verb(job, words, count);

	job->path = count > 1 ? words[1] : NULL;
	if (verb)
		return run(job, verb, words[2]) ? EXIT_SUCCESS : EXIT_FAILURE;
	if (count == REPLAY_WORDS && !strcmp(words[0], "replay") && !job->raw)
		return replay_trace(job, words[2]) ? EXIT_SUCCESS : EXIT_FAILURE;
	if (count == RESTORE_WORDS && !strcmp(words[0], "restore") && !job->json && !job->raw &&
	    !replay_options)
		return restore_log(job, words[2], words[3]) ? EXIT_SUCCESS : EXIT_FAILURE;
	fputs(usage, stderr);
	return EXIT_USAGE;
}

int main(int count, char **words)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "raw", no_argument, NULL, 'r' },
		{ "speed", required_argument, NULL, 's' },
		{ "copies", required_argument, NULL, 'n' },
		{ "unordered", no_argument, NULL, 'u' },
		{ "partial", no_argument, NULL, 'p' },
		{ "replace", no_argument, NULL, 'R' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct job job = { .speed = 1, .copies = 1 };
	bool replay_options = false;
	int option, status;

	while ((option = getopt_long(count, words, "h", options, NULL)) != -1)
		replay_options |= read_option(&job, option);
	status = run_words(&job, words + optind, count - optind, replay_options);
	if (fflush(stdout) || ferror(stdout)) {
		perror("caladan: cannot write the output");
		return EXIT_FAILURE;
	}
	return status;
}
