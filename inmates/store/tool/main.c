// SPDX-License-Identifier: GPL-2.0-only
/* The command line of cloister-store. */
#include <err.h>
#include <getopt.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "pace.h"
#include "tool/tool.h"

#define EXIT_USAGE	 2
#define OPERANDS	 3
#define DEFAULT_MAX_SIZE (1024 * MIB)
#define LARGEST_VALUE	 (512 * MIB)

static const char usage[] =
	"usage: cloister-store backup STORE FILE    save the data as it is at one moment\n"
	"       cloister-store restore STORE FILE   put a backup in the place of all data, at one moment\n"
	"       cloister-store import STORE REDIS   copy in the keys of a running Redis\n"
	"       cloister-store record STORE FILE    save the data and then the requests, values included\n"
	"       cloister-store replay SERVER FILE   play such a trace to a store or a Redis, and time it\n"
	"STORE, REDIS and SERVER are HOST or HOST:PORT. The store keeps serving.\n"
	"\n"
	"  --password-file FILE        the store's or the server's password\n"
	"  --redis-password-file FILE  import: Redis's\n"
	"  --replace                   go on even though it has keys; restore and replay delete them\n"
	"  --seconds N                 record: for so long; default: until Ctrl-C\n"
	"  --max-size SIZE             record: so much of requests; default 1G\n"
	"  --speed FACTOR | max        replay: so many times as fast; default 1\n"
	"  --clients N                 replay: on N connections; default: as recorded\n"
	"  --copies N                  replay: N times at once, each with keys of its own\n"
	"  --unordered                 replay: let requests on one key overtake each other\n"
	"  --json                      replay: report in JSON\n";

static const struct option known[] = {
	{ "password-file", required_argument, NULL, 'p' },
	{ "redis-password-file", required_argument, NULL, 'P' },
	{ "replace", no_argument, NULL, 'r' },
	{ "seconds", required_argument, NULL, 't' },
	{ "max-size", required_argument, NULL, 'm' },
	{ "speed", required_argument, NULL, 's' },
	{ "clients", required_argument, NULL, 'c' },
	{ "copies", required_argument, NULL, 'n' },
	{ "unordered", no_argument, NULL, 'u' },
	{ "json", no_argument, NULL, 'j' },
	{ "help", no_argument, NULL, 'h' },
	{},
};

static void read_option(int option, struct options *options)
{
	options->replace |= option == 'r';
	options->unordered |= option == 'u';
	options->json |= option == 'j';
	if (option == 'h')
		exit(fputs(usage, stdout) < 0);
	else if (option == '?')
		exit(EXIT_USAGE);
	else if (option == 'p')
		options->password_file = optarg;
	else if (option == 'P')
		options->redis_password_file = optarg;
	else if (option == 's')
		options->speed = pace_read_speed(optarg);
	else if (option == 'c')
		options->clients = pace_read_count("--clients", optarg, MOST_CONNECTIONS);
	else if (option == 'n')
		options->copies = pace_read_count("--copies", optarg, MOST_CONNECTIONS);
	else if (option == 'm' && !parse_size(optarg, &options->max_size))
		errx(EXIT_USAGE, "--max-size takes a size such as 256M");
	else if (option == 't' &&
		 (!parse_score(bytes_of(optarg), &options->seconds) || options->seconds <= 0))
		errx(EXIT_USAGE, "--seconds takes a number above 0");
}

static struct server connect_to_store(const char *address, const struct options *options)
{
	struct server store = server_connect(address, options->password_file);

	if (!server_is_store(&store))
		errx(EXIT_FAILURE, "%s is not a Cloister store; the store's address comes first",
		     store.address);
	return store;
}

static struct server connect_to_write(const char *address, const struct options *options)
{
	struct server store = connect_to_store(address, options);
	int number;

	if (!options->replace && server_list_databases(&store, &number, 1))
		errx(EXIT_FAILURE, "%s has keys; give --replace to write over them", store.address);
	return store;
}

/* They last until the end. */
static struct server store, source;

static int backup(const char *address, const char *path, const struct options *options)
{
	store = connect_to_store(address, options);
	return take_backup(&store, path);
}

static int restore(const char *address, const char *path, const struct options *options)
{
	store = connect_to_write(address, options);
	return restore_backup(&store, path);
}

static int import(const char *address, const char *redis, const struct options *options)
{
	store = connect_to_write(address, options);
	source = server_connect(redis, options->redis_password_file);
	/* It may be the same one, and would then lose each large collection that it is reading. */
	if (server_is_store(&source))
		errx(EXIT_FAILURE, "%s is a Cloister store, not a Redis; use backup and restore",
		     source.address);
	return import_keys(&store, &source);
}

static int record(const char *address, const char *path, const struct options *options)
{
	store = connect_to_store(address, options);
	return record_trace(&store, path, options);
}

static const struct verb {
	const char *name, *options;
	int (*run)(const char *address, const char *other, const struct options *options);
} verbs[] = {
	{ "backup", "p", backup },
	{ "restore", "pr", restore },
	{ "import", "pPr", import },
	{ "record", "ptm", record },
	{ "replay", "prscnuj", replay_trace },
};

int main(int argc, char **argv)
{
	struct options options = {
		.seconds = INFINITY, .max_size = DEFAULT_MAX_SIZE, .speed = 1, .copies = 1
	};
	const struct verb *verb = NULL;
	bool given[ARRAY_SIZE(known)] = {};

	for (int option, index = 0; (option = getopt_long(argc, argv, "", known, &index)) != -1;) {
		read_option(option, &options);
		given[index] = true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(verbs) && argc - optind == OPERANDS; i++)
		if (!strcmp(argv[optind], verbs[i].name))
			verb = &verbs[i];
	if (!verb) {
		fputs(usage, stderr);
		return EXIT_USAGE;
	}
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (given[i] && !strchr(verb->options, known[i].val))
			errx(EXIT_USAGE, "%s takes no --%s", verb->name, known[i].name);
	signal(SIGPIPE, SIG_IGN);
	/* The store's buffers and its parser are held only to the format's limits here. */
	memory = (struct memory){ .buffer_limit = SIZE_MAX / 4, .max_value = LARGEST_VALUE };
	return verb->run(argv[optind + 1], argv[optind + 2], &options);
}
