/* SPDX-License-Identifier: BSD-2-Clause */
/* What the examples' command lines share. */
#ifndef NET_EXAMPLES_OPTIONS_H
#define NET_EXAMPLES_OPTIONS_H

#include <err.h>
#include <getopt.h>
#include <stdlib.h>

#define EXIT_USAGE 2
#define DECIMAL	   10

/* The value of the option that getopt_long() has just returned. */
static inline long number_option(const char *name, long least, long most)
{
	char *end;
	long value = strtol(optarg, &end, DECIMAL);

	if (end == optarg || *end || value < least || value > most)
		errx(EXIT_USAGE, "%s: \"%s\" is not a number from %ld to %ld", name, optarg, least,
		     most);
	return value;
}

#endif
