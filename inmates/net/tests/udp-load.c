// SPDX-License-Identifier: BSD-2-Clause
/*
 * udp-load SERVER COUNT IN_FLIGHT SIZE
 *
 * Gets COUNT echoes from SERVER, and checks each. It replaces lost datagrams after a silence, and
 * says how many silences there were.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cloister/net.h>

#define ECHO_PORT	      7
#define SILENCE_US	      1000000
#define MAX_SILENCES_IN_A_ROW 60

enum {
	SERVER = 1,
	COUNT,
	IN_FLIGHT,
	SIZE,
	ARGUMENTS
};

static struct net_address server = { .port = ECHO_PORT };
static struct net_udp *client;
static unsigned long count, in_flight, size, echoes, waiting, silences;
static uint8_t payload[UINT16_MAX];

static void fill_the_pipe(void)
{
	for (; waiting < in_flight && echoes + waiting < count; waiting++)
		net_udp_send(client, &server, payload, size);
}

static void received(__attribute__((unused)) struct net_udp *udp, struct net_buffer *datagram,
		     __attribute__((unused)) const struct net_address *sender,
		     __attribute__((unused)) void *context)
{
	if (datagram->length != size || memcmp(datagram->data, payload, size) != 0)
		errx(EXIT_FAILURE, "echo %lu differs", echoes);
	waiting -= waiting > 0;
	if (++echoes == count)
		net_stop();
	fill_the_pipe();
}

static void look_for_silence(struct net_timer *timer)
{
	static unsigned long echoes_before, in_a_row;

	in_a_row = echoes == echoes_before ? in_a_row + 1 : 0;
	echoes_before = echoes;
	if (in_a_row > MAX_SILENCES_IN_A_ROW)
		errx(EXIT_FAILURE, "the server fell silent after %lu echoes", echoes);
	if (in_a_row) {
		silences++;
		waiting = 0;
		fill_the_pipe();
	}
	net_timer_start(timer, SILENCE_US);
}

int main(int argument_count, char **arguments)
{
	static struct net_timer watch = { .expired = look_for_silence };
	uint64_t start_us;

	if (argument_count != ARGUMENTS || net_address_parse(&server, arguments[SERVER]))
		errx(EXIT_FAILURE, "usage: udp-load SERVER COUNT IN_FLIGHT SIZE");
	count = strtoul(arguments[COUNT], NULL, 0);
	in_flight = strtoul(arguments[IN_FLIGHT], NULL, 0);
	size = (uint16_t)strtoul(arguments[SIZE], NULL, 0);
	for (size_t i = 0; i < size; i++)
		payload[i] = i / 3;

	if (net_open(NULL))
		return EXIT_FAILURE;
	client = net_udp_open(&(struct net_address){}, received, NULL);
	if (!client)
		err(EXIT_FAILURE, "cannot open a port");
	start_us = net_now_us();
	fill_the_pipe();
	net_timer_start(&watch, SILENCE_US);
	net_run();
	printf("%lu echoes in %lu us, with %lu silences\n", count, net_now_us() - start_us,
	       silences);
	return EXIT_SUCCESS;
}
