// SPDX-License-Identifier: GPL-2.0-only
/* The command line of cloister-store. */
#include <err.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "tool/tool.h"

#define EXIT_USAGE 2
#define OPERANDS   3

static const char usage[] =
	"usage: cloister-store backup STORE FILE    save the data as it is at one moment\n"
	"       cloister-store restore STORE FILE   put a backup in the place of all data, at one moment\n"
	"       cloister-store import STORE REDIS   copy in the keys of a running Redis\n"
	"STORE and REDIS are HOST or HOST:PORT. The store keeps serving.\n"
	"\n"
	"  --password-file FILE        the store's password\n"
	"  --redis-password-file FILE  Redis's\n"
	"  --replace                   restore or import even though the store has keys\n";

struct options {
	const char *password_file, *redis_password_file;
	bool replace;
};

static struct options read_options(int argc, char **argv)
{
	static const struct option known[] = {
		{ "password-file", required_argument, NULL, 'p' },
		{ "redis-password-file", required_argument, NULL, 's' },
		{ "replace", no_argument, NULL, 'r' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	struct options options = {};

	for (int option; (option = getopt_long(argc, argv, "", known, NULL)) != -1;) {
		if (option == 'h')
			exit(fputs(usage, stdout) < 0);
		else if (option == 'p')
			options.password_file = optarg;
		else if (option == 's')
			options.redis_password_file = optarg;
		else if (option == 'r')
			options.replace = true;
		else
			exit(EXIT_USAGE);
	}
	return options;
}

int main(int argc, char **argv)
{
	static struct server store, source;
	struct options options = read_options(argc, argv);
	const char *verb = argc - optind == OPERANDS ? argv[optind] : "", *other = argv[argc - 1];
	bool backup = !strcmp(verb, "backup"), restore = !strcmp(verb, "restore");
	int number;

	if (!backup && !restore && strcmp(verb, "import") != 0) {
		fputs(usage, stderr);
		return EXIT_USAGE;
	}
	signal(SIGPIPE, SIG_IGN);
	store = server_connect(argv[optind + 1], options.password_file);
	if (backup)
		return take_backup(&store, other);
	server_check_is_store(&store);
	if (!options.replace && server_list_databases(&store, &number, 1))
		errx(EXIT_FAILURE, "%s has keys; give --replace to write over them", store.address);
	if (restore)
		return restore_backup(&store, other);
	source = server_connect(other, options.redis_password_file);
	return import_keys(&store, &source);
}
