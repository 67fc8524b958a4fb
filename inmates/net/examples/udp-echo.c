// SPDX-License-Identifier: BSD-2-Clause
/* Sends each UDP datagram back, in the memory that it arrived in. */
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include <cloister/net.h>

#include "options.h"

#define USAGE	  "usage: udp-echo [--port PORT] [--poll]"
#define ECHO_PORT 7 /* RFC 862 */

static void echo(struct net_udp *udp, struct net_buffer *datagram, const struct net_address *sender,
		 void *local)
{
	/* Two of us would answer each other for ever. */
	if (sender->port != ((struct net_address *)local)->port)
		net_udp_reply(udp, datagram);
}

int main(int count, char **arguments)
{
	static const struct option known[] = {
		{ "port", required_argument, NULL, 'p' },
		{ "poll", no_argument, NULL, 'P' },
		{},
	};
	static struct net_address local = { .port = ECHO_PORT };
	struct net_options options = {};

	for (int option; (option = getopt_long(count, arguments, "", known, NULL)) != -1;) {
		if (option == 'p')
			local.port = number_option("--port", 1, UINT16_MAX);
		else if (option == 'P')
			options.never_sleep = true;
		else
			errx(EXIT_USAGE, USAGE);
	}
	if (optind != count)
		errx(EXIT_USAGE, USAGE);

	if (net_open(&options))
		return EXIT_FAILURE;
	if (!net_udp_open(&local, echo, &local))
		err(EXIT_FAILURE, "cannot open port %u", local.port);
	printf("echoing on UDP port %u\n", local.port);
	fflush(stdout);
	net_run();
	return EXIT_SUCCESS;
}
