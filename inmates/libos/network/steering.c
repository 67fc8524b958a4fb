// SPDX-License-Identifier: BSD-2-Clause
/*
 * Which core a frame is for. TCP and UDP go to their port's core. That one keeps a flow for each of
 * its connections that has moved away, and sends their frames after them. What tells of neighbours
 * and routers is copied to every core, and all else stays on the first.
 */
#include <net/ethernet.h>
#include <netinet/icmp6.h>
#include <netinet/if_ether.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>

#include "network/internal.h"
#include "program/program.h"

#define MAX_RULES      64
#define FLOW_BITS      12
#define FLOW_BUCKETS   (1U << FLOW_BITS)
#define MOST_DETOURS   8
#define FRAGMENT_PATHS 64
#define DECIMAL	       10

struct flow {
	struct flow *next;
	struct net_address peer;
	uint16_t port;
	/* The core that has the connection writes these two. */
	struct core *core;
	bool ended;
};

/* What a frame's headers say. */
struct heading {
	uint8_t protocol;
	const uint8_t *payload;
	struct net_address peer;
	bool is_fragment, is_later_fragment;
	uint32_t fragment_id;
};

typedef struct iphdr unaligned_ipv4 __attribute__((aligned(2)));
typedef struct ip6_hdr unaligned_ipv6 __attribute__((aligned(2)));
typedef struct ip6_frag unaligned_fragment __attribute__((aligned(2)));

struct ports {
	uint16_t source, destination;
} __attribute__((packed));

static SHARED struct {
	uint16_t port, core;
} rules[MAX_RULES];
static SHARED unsigned int rule_count;
static SHARED uint64_t hash_key;

static struct flow *flows[FLOW_BUCKETS];

/* The tool has checked them: PORT:CORE, with commas between. */
void steering_init(const char *text)
{
	for (char *end; text && *text && rule_count < MAX_RULES; text = end + (*end != 0)) {
		rules[rule_count].port = strtoul(text, &end, DECIMAL);
		rules[rule_count++].core = strtoul(end + 1, &end, DECIMAL);
	}
	random_fill(&hash_key, sizeof(hash_key));
	hash_key |= 1;
}

/* Each core has its share of the ephemeral ports, so that answers find it with no flow. */
struct core *port_core(uint16_t port)
{
	for (unsigned int index = 0; index < rule_count; index++)
		if (rules[index].port == port)
			return &cores[rules[index].core % core_count];
	return &cores[port >= FIRST_EPHEMERAL_PORT ? port % core_count : 0];
}

/* Flows */

static struct flow **bucket_of(uint16_t port, const struct net_address *peer)
{
	uint64_t name = (uint64_t)peer->ip.s6_addr32[3] << 32 | (uint32_t)peer->port << 16 | port;

	return &flows[name * hash_key >> (64 - FLOW_BITS)];
}

/* Gives the flow at that place, once those that have ended are out of the way. */
static struct flow *living_at(struct flow **place)
{
	struct flow *flow;

	while ((flow = *place) && __atomic_load_n(&flow->ended, __ATOMIC_ACQUIRE)) {
		*place = flow->next;
		heap_give(flow);
	}
	return flow;
}

static struct flow *find_flow(uint16_t port, const struct net_address *peer)
{
	struct flow *flow = living_at(bucket_of(port, peer));

	while (flow && (flow->port != port || !address_is_same(&flow->peer, peer)))
		flow = living_at(&flow->next);
	return flow;
}

static struct flow *add_flow(const struct net_connection *connection)
{
	struct flow *flow = heap_take(sizeof(*flow)), **end;
	struct net_address local;

	if (!flow)
		return NULL;
	net_local(connection, &local);
	net_peer(connection, &flow->peer);
	flow->port = local.port;
	for (end = bucket_of(flow->port, &flow->peer); living_at(end);)
		end = &(*end)->next;
	*end = flow;
	return flow;
}

bool connection_exists(uint16_t port, const struct net_address *peer)
{
	return net_connection_exists(port, peer) || find_flow(port, peer);
}

bool connection_move(struct net_connection *connection, struct flow **flow, struct core *to)
{
	struct frame *carrier = frame_take();

	if (!carrier)
		return false;
	*flow = *flow ?: add_flow(connection);
	if (!*flow) {
		frame_give(carrier);
		return false;
	}
	net_leave(connection, &(*flow)->ended);
	__atomic_store_n(&(*flow)->core, to, __ATOMIC_RELEASE);
	*(struct net_connection **)carrier->bytes = connection;
	mailbox_post(to, carrier, ERRAND_CONNECTION);
	return true;
}

/* Frames. Each has room for any headers, and one that is too short is dropped wherever it goes. */

static void read_ipv4(const unaligned_ipv4 *ip, struct heading *heading)
{
	heading->protocol = ip->protocol;
	heading->payload = (const uint8_t *)ip + ip->ihl * sizeof(uint32_t);
	heading->peer.ip = net_ipv4_mapped(ip->saddr);
	heading->is_fragment = ip->frag_off & htons(IP_MF | IP_OFFMASK);
	heading->is_later_fragment = ip->frag_off & htons(IP_OFFMASK);
	heading->fragment_id = ntohs(ip->id);
}

static void read_ipv6(const unaligned_ipv6 *ip, struct heading *heading)
{
	const unaligned_fragment *fragment = (const void *)(ip + 1);

	heading->is_fragment = ip->ip6_nxt == IPPROTO_FRAGMENT;
	heading->is_later_fragment = heading->is_fragment && fragment->ip6f_offlg & IP6F_OFF_MASK;
	heading->fragment_id = ntohl(fragment->ip6f_ident);
	heading->protocol = heading->is_fragment ? fragment->ip6f_nxt : ip->ip6_nxt;
	heading->payload = (const uint8_t *)(fragment + heading->is_fragment);
	heading->peer.ip = ip->ip6_src;
}

static void copy_to_others(const struct frame *frame)
{
	const struct departure whole = { .bytes = frame->bytes, .length = frame->length };

	for (unsigned int number = 1; number < core_count; number++)
		if (mailbox_is_open(&cores[number]))
			mailbox_post_copy(&cores[number], &whole, ERRAND_RECEIVE);
}

/* As a reply it teaches the same, and only the first core answers. */
static void share_arp(struct frame *frame)
{
	struct arphdr *arp = (void *)(frame->bytes + ETHER_HDR_LEN);
	uint16_t operation = arp->ar_op;

	arp->ar_op = htons(ARPOP_REPLY);
	copy_to_others(frame);
	arp->ar_op = operation;
}

static bool is_advertisement(const struct heading *heading)
{
	return heading->protocol == IPPROTO_ICMPV6 &&
	       (*heading->payload == ND_NEIGHBOR_ADVERT || *heading->payload == ND_ROUTER_ADVERT);
}

/* NULL if the connection is still on its way here. */
static struct core *core_of_segment(uint16_t port, const struct net_address *peer)
{
	struct core *core = port_core(port);
	const struct flow *flow;

	if (core != this_core)
		return net_connection_exists(port, peer) ? this_core : core;
	flow = find_flow(port, peer);
	if (!flow)
		return core;
	core = __atomic_load_n(&flow->core, __ATOMIC_ACQUIRE);
	return core != this_core || net_connection_exists(port, peer) ? core : NULL;
}

static struct core *core_of_packet(struct heading *heading)
{
	/* Later fragments name no port, and follow the first one. */
	static struct core *fragment_paths[FRAGMENT_PATHS];
	struct core **path =
		&fragment_paths[(heading->fragment_id + net_ipv4(&heading->peer)) % FRAGMENT_PATHS];
	const struct ports *ports = (const void *)heading->payload;
	struct core *core;

	if (heading->is_later_fragment)
		return *path ?: this_core;
	heading->peer.port = ntohs(ports->source);
	if (heading->protocol == IPPROTO_TCP)
		core = core_of_segment(ntohs(ports->destination), &heading->peer);
	else
		core = port_core(ntohs(ports->destination));
	if (heading->is_fragment)
		*path = core;
	return core;
}

static struct core *core_of_frame(struct frame *frame)
{
	const struct ether_header *ethernet = (const void *)frame->bytes;
	struct heading heading = { .payload = frame->bytes };

	if (ethernet->ether_type == htons(ETHERTYPE_IP))
		read_ipv4((const void *)(ethernet + 1), &heading);
	else if (ethernet->ether_type == htons(ETHERTYPE_IPV6))
		read_ipv6((const void *)(ethernet + 1), &heading);
	else if (ethernet->ether_type == htons(ETHERTYPE_ARP) && has_the_nic())
		share_arp(frame);

	if (heading.protocol == IPPROTO_TCP || heading.protocol == IPPROTO_UDP)
		return core_of_packet(&heading);
	if (has_the_nic() && is_advertisement(&heading))
		copy_to_others(frame);
	return this_core;
}

unsigned int steer(struct frame **frames, unsigned int count)
{
	unsigned int kept = 0;

	for (unsigned int index = 0; index < count; index++) {
		struct frame *frame = frames[index];
		struct core *core = core_of_frame(frame);

		if (core == this_core)
			frames[kept++] = frame;
		else if (frame->detours++ < MOST_DETOURS)
			mailbox_post(core ?: this_core, frame, ERRAND_RECEIVE);
		else
			frame_give(frame);
	}
	return kept;
}
