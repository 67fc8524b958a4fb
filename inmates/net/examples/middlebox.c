// SPDX-License-Identifier: BSD-2-Clause
/*
 * A load balancer below TCP, as in section 4.6 of the Arrakis paper. It gives each new connection
 * to the next server in turn, and from then on only rewrites addresses and ports, in place. Towards
 * the servers a connection has a port of its own here, which is also its place in the table.
 */
#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/random.h>

#include <cloister/net-raw.h>

#include "options.h"

#define USAGE	     "usage: middlebox [--port PORT] SERVER[:PORT]..."
#define DEFAULT_PORT 80
#define MAX_SERVERS  64

#define FLOW_BITS	15
#define FLOWS		(1U << FLOW_BITS)
#define FIRST_FLOW_PORT (UINT16_MAX + 1 - FLOWS)
#define US_PER_S	1000000ULL
/* How long a silent connection keeps its place if another needs one. RFC 5382, section 5. */
#define ESTABLISHED_US (7440 * US_PER_S)
/* Shorter than it asks for the others, which would allow only 136 connections a second. */
#define TRANSITORY_US (10 * US_PER_S)
#define SEARCH_LIMIT  256

/* In network order. */
struct end {
	in_addr_t ip;
	uint16_t port;
};

enum seen {
	SEEN_CLIENT_ACK = 1,
	SEEN_CLIENT_FIN = 2,
	SEEN_SERVER_FIN = 4,
	SEEN_BOTH_FINS = 6
};

struct flow {
	struct end client;
	const struct end *server; /* NULL if the place was never used */
	struct flow *next_in_bucket;
	uint64_t expires_us;
	unsigned int seen;
};

struct headers {
	struct ether_header ethernet;
	struct iphdr ip;
	struct tcphdr tcp;
} __attribute__((packed));

static struct end servers[MAX_SERVERS];
static unsigned int server_count;
static uint16_t service_port = DEFAULT_PORT;
static struct flow flows[FLOWS], *buckets[FLOWS];
static uint64_t hash_key;

static bool same(struct end a, struct end b)
{
	return a.ip == b.ip && a.port == b.port;
}

/* Gives the pointer to @client's flow, or the null pointer at the end of its bucket. */
static struct flow **place_of(struct end client)
{
	uint64_t hash = ((uint64_t)client.ip << 16 | client.port) * hash_key;
	struct flow **place = &buckets[hash >> (64 - FLOW_BITS)];

	while (*place && !same((*place)->client, client))
		place = &(*place)->next_in_bucket;
	return place;
}

static struct flow *start_flow(struct end client)
{
	static unsigned int next_flow, next_server;

	for (unsigned int tries = 0; tries < SEARCH_LIMIT; tries++) {
		struct flow *flow = &flows[next_flow++ % FLOWS];

		if (flow->server && flow->expires_us > net_now_us())
			continue;
		if (flow->server)
			*place_of(flow->client) = flow->next_in_bucket;
		*flow = (struct flow){ .client = client,
				       .server = &servers[next_server++ % server_count] };
		*place_of(client) = flow;
		return flow;
	}
	return NULL;
}

static void track(struct flow *flow, uint8_t flags, enum seen fin)
{
	bool established;

	flow->seen |= (flags & TH_FIN ? fin : 0) | (flags & TH_RST ? SEEN_BOTH_FINS : 0);
	established =
		flow->seen & SEEN_CLIENT_ACK && (flow->seen & SEEN_BOTH_FINS) != SEEN_BOTH_FINS;
	flow->expires_us = net_now_us() + (established ? ESTABLISHED_US : TRANSITORY_US);
}

/* @change sums the new words and the complements of the old: RFC 1624, equation 3. */
static uint16_t adjusted(uint16_t checksum, uint64_t change)
{
	uint64_t sum = (uint16_t)~checksum + change;

	while (sum > UINT16_MAX)
		sum = (uint16_t)sum + (sum >> 16);
	return ~sum;
}

static void rewrite(struct headers *headers, uint16_t own_port, struct end to)
{
	/* Our address only changes sides. */
	uint64_t ip_change = (uint64_t)~headers->ip.saddr + to.ip;
	uint64_t port_change = (uint16_t)~headers->tcp.source + (uint16_t)~headers->tcp.dest +
			       htons(own_port) + to.port;

	headers->tcp.check = adjusted(headers->tcp.check, ip_change + port_change);
	headers->tcp.source = htons(own_port);
	headers->tcp.dest = to.port;
	headers->ip.check = adjusted(headers->ip.check, ip_change + (uint16_t)~htons(1 << 8));
	headers->ip.ttl--;
	headers->ip.saddr = headers->ip.daddr;
	headers->ip.daddr = to.ip;
}

static bool from_client(struct headers *headers, struct end client)
{
	uint8_t flags = headers->tcp.th_flags;
	bool opening = (flags & (TH_SYN | TH_ACK | TH_RST)) == TH_SYN;
	struct flow *flow = *place_of(client);

	if (!flow && opening)
		flow = start_flow(client);
	if (!flow)
		return false;
	if (opening && (flow->seen & SEEN_BOTH_FINS) == SEEN_BOTH_FINS)
		flow->seen = 0;
	flow->seen |= flags & TH_ACK ? SEEN_CLIENT_ACK : 0;
	track(flow, flags, SEEN_CLIENT_FIN);
	rewrite(headers, FIRST_FLOW_PORT + (flow - flows), *flow->server);
	return true;
}

static bool from_server(struct headers *headers, struct end server, struct flow *flow)
{
	if (!flow->server || !same(*flow->server, server))
		return false;
	track(flow, headers->tcp.th_flags, SEEN_SERVER_FIN);
	rewrite(headers, service_port, flow->client);
	return true;
}

static bool is_plain_tcp_for_us(const struct headers *headers)
{
	return headers->ethernet.ether_type == htons(ETHERTYPE_IP) &&
	       headers->ip.version == IPVERSION &&
	       headers->ip.ihl == sizeof(headers->ip) / sizeof(uint32_t) &&
	       !(headers->ip.frag_off & htons(IP_MF | IP_OFFMASK)) && headers->ip.ttl > 1 &&
	       headers->ip.protocol == IPPROTO_TCP && headers->ip.daddr == net_raw_ipv4();
}

/* What this leaves goes to the stack, which answers ARP and pings, and resets stray segments. */
static bool balance(struct net_buffer *frame)
{
	struct headers *headers = (struct headers *)frame->data;
	struct end sender;
	uint16_t port;
	bool known;

	if (frame->length < sizeof(*headers) || !is_plain_tcp_for_us(headers))
		return false;
	sender = (struct end){ headers->ip.saddr, headers->tcp.source };
	port = ntohs(headers->tcp.dest);
	if (port >= FIRST_FLOW_PORT)
		known = from_server(headers, sender, &flows[port - FIRST_FLOW_PORT]);
	else
		known = port == service_port && from_client(headers, sender);
	if (known)
		net_raw_route(frame);
	return known;
}

static void add_server(const char *text)
{
	struct net_address address = { .port = service_port };

	if (net_address_parse(&address, text) || !net_is_ipv4(&address) || !address.port)
		errx(EXIT_USAGE, "\"%s\" is not an IPv4 address with or without a port", text);
	if (server_count == MAX_SERVERS)
		errx(EXIT_USAGE, "there may be at most %d servers", MAX_SERVERS);
	servers[server_count++] = (struct end){ net_ipv4(&address), htons(address.port) };
}

int main(int count, char **arguments)
{
	static const struct option known[] = { { "port", required_argument, NULL, 'p' }, {} };

	for (int option; (option = getopt_long(count, arguments, "", known, NULL)) != -1;) {
		if (option != 'p')
			errx(EXIT_USAGE, USAGE);
		service_port = number_option("--port", 1, FIRST_FLOW_PORT - 1);
	}
	if (optind == count)
		errx(EXIT_USAGE, USAGE);
	while (optind < count)
		add_server(arguments[optind++]);

	if (getrandom(&hash_key, sizeof(hash_key), 0) != sizeof(hash_key))
		err(EXIT_FAILURE, "cannot get random numbers");
	hash_key |= 1;
	if (net_open(NULL))
		return EXIT_FAILURE;
	net_raw_intercept(balance);
	printf("balancing TCP port %u over %u servers\n", service_port, server_count);
	fflush(stdout);
	net_run();
	return EXIT_SUCCESS;
}
