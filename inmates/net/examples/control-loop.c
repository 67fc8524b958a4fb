// SPDX-License-Identifier: BSD-2-Clause
/*
 * A cyclic controller on raw Ethernet, for the real-time kernel. In each cycle it sends its output
 * to a plant, which answers with its new position. It polls throughout, and prints a histogram of
 * how late its frames left. With --plant it is that plant: a motor that moves at the speed it is
 * told.
 */
#include <inttypes.h>
#include <net/ethernet.h>
#include <stdio.h>
#include <string.h>

#include <cloister/net-raw.h>

#include "options.h"

#define USAGE		     "usage: control-loop [--period MICROSECONDS] [--cycles N] [--reports N] | --plant"
#define ETHERTYPE_EXPERIMENT 0x88b5 /* IEEE 802's first local experimental type */
#define TARGET_POSITION	     1000000
#define GAIN_DIVISOR	     8
#define BINS		     16
#define BAR		     "########################################"

enum kind {
	COMMAND = 1,
	POSITION
};

struct message {
	struct ether_header ethernet;
	uint16_t kind;
	uint32_t cycle, value; /* all in network order */
	uint8_t padding[ETH_ZLEN - ETH_HLEN - sizeof(uint16_t) - 2 * sizeof(uint32_t)];
} __attribute__((packed));

struct report {
	unsigned long bins[BINS]; /* bin n: under 2^n microseconds late; the last takes the rest */
	unsigned long sent, answered, skipped;
	uint64_t worst_us;
};

static long period_us = 1000, cycles = 1000, reports;
static struct report report;
static struct message command;
static int32_t position;

static struct message *message_in(struct net_buffer *frame, enum kind kind)
{
	struct message *message = (struct message *)frame->data;

	if (frame->length < sizeof(*message) ||
	    message->ethernet.ether_type != htons(ETHERTYPE_EXPERIMENT) ||
	    message->kind != htons(kind))
		return NULL;
	return message;
}

static bool obey(struct net_buffer *frame)
{
	struct message *message = message_in(frame, COMMAND);

	if (!message)
		return false;
	position = (uint32_t)position + ntohl(message->value);
	message->kind = htons(POSITION);
	message->value = htonl(position);
	memcpy(message->ethernet.ether_dhost, message->ethernet.ether_shost, ETH_ALEN);
	memcpy(message->ethernet.ether_shost, net_raw_mac(), ETH_ALEN);
	net_raw_forward(frame);
	return true;
}

static bool observe(struct net_buffer *frame)
{
	struct message *message = message_in(frame, POSITION);

	if (message && message->cycle == command.cycle) {
		position = ntohl(message->value);
		command.value = htonl(((int64_t)TARGET_POSITION - position) / GAIN_DIVISOR);
		memcpy(command.ethernet.ether_dhost, message->ethernet.ether_shost, ETH_ALEN);
		report.answered++;
	}
	return message;
}

static void record(uint64_t late_us)
{
	unsigned int bin = 0;

	while (bin < BINS - 1 && late_us >> bin)
		bin++;
	report.bins[bin]++;
	report.sent++;
	if (late_us > report.worst_us)
		report.worst_us = late_us;
}

static void poll_until(uint64_t due_us)
{
	do
		net_step();
	while (net_now_us() < due_us);
}

static void run_cycles(void)
{
	uint64_t due_us;

	poll_until(0);
	for (due_us = net_now_us() + period_us; report.sent < (unsigned long)cycles;
	     due_us += period_us) {
		uint64_t late_us;

		poll_until(due_us);
		command.cycle = htonl(ntohl(command.cycle) + 1);
		net_raw_send(&command, sizeof(command));
		command.value = 0; /* with no fresh position, hold still */
		net_step();	   /* which sends it */
		late_us = net_now_us() - due_us;
		record(late_us);
		report.skipped += late_us / period_us;
		due_us += late_us / period_us * period_us;
	}
	poll_until(due_us);
}

static void print_report(void)
{
	printf("jitter of %lu cycles of %ld us: worst %" PRIu64
	       " us, %lu skipped, %lu answered, position %" PRId32 "\n",
	       report.sent, period_us, report.worst_us, report.skipped, report.answered, position);
	for (unsigned int bin = 0; bin < BINS; bin++)
		if (report.bins[bin])
			printf("  %s %5u us %8lu %.*s\n", bin < BINS - 1 ? "under" : " from",
			       1U << (bin < BINS - 1 ? bin : bin - 1), report.bins[bin],
			       (int)(report.bins[bin] * strlen(BAR) / report.sent), BAR);
	fflush(stdout);
}

static void control(void)
{
	/* To everyone, until a plant has answered. */
	memset(command.ethernet.ether_dhost, UINT8_MAX, ETH_ALEN);
	memcpy(command.ethernet.ether_shost, net_raw_mac(), ETH_ALEN);
	command.ethernet.ether_type = htons(ETHERTYPE_EXPERIMENT);
	command.kind = htons(COMMAND);
	net_raw_intercept(observe);
	for (long done = 0; !reports || done < reports; done++) {
		report = (struct report){};
		run_cycles();
		print_report();
	}
}

static void be_plant(void)
{
	net_raw_intercept(obey);
	puts("the plant is ready");
	fflush(stdout);
	net_run();
}

int main(int count, char **arguments)
{
	static const struct option known[] = {
		{ "period", required_argument, NULL, 'p' },
		{ "cycles", required_argument, NULL, 'c' },
		{ "reports", required_argument, NULL, 'r' },
		{ "plant", no_argument, NULL, 'P' },
		{},
	};
	void (*role)(void) = control;

	for (int option; (option = getopt_long(count, arguments, "", known, NULL)) != -1;) {
		if (option == 'p')
			period_us = number_option("--period", 1, INT32_MAX);
		else if (option == 'c')
			cycles = number_option("--cycles", 1, INT32_MAX);
		else if (option == 'r')
			reports = number_option("--reports", 0, INT32_MAX);
		else if (option == 'P')
			role = be_plant;
		else
			errx(EXIT_USAGE, USAGE);
	}
	if (optind != count)
		errx(EXIT_USAGE, USAGE);

	if (net_open(&(struct net_options){ .never_sleep = true }))
		return EXIT_FAILURE;
	role();
	return EXIT_SUCCESS;
}
