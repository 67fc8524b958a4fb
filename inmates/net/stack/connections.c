// SPDX-License-Identifier: BSD-2-Clause
/* All connections: finding the one for a segment, their timers, and their limits. */
#include <stdlib.h>

#include "connection.h"

#define MIN_BUCKET_BITS	   12
#define MAX_CONNECTIONS	   (1U << 24)
#define KEEPALIVE_SWEEP_MS 60000
#define TIME_WAIT_MS	   60000
#define RECYCLE_AFTER_MS   1000
#define DEBTS		   (TF_ACK_DELAY | TF_ACK_NOW | TF_CLOSEPEND)
#define INITIAL_RTO_MS	   1000 /* RFC 6298, 2.1 */

struct stage half_open = { .members = EMPTY_LIST(half_open.members),
			   .limit = 4096,
			   .lifetime_ms = TCP_SYN_RCVD_TIMEOUT };
struct stage lingering = { .members = EMPTY_LIST(lingering.members),
			   .limit = 8192,
			   .lifetime_ms = LINGER_MS };
static struct stage time_wait = { .members = EMPTY_LIST(time_wait.members),
				  .limit = 8192,
				  .lifetime_ms = TIME_WAIT_MS };

static struct connection **buckets;
static unsigned int bucket_shift;
/* Multiply-shift hashing with secret keys, so that a peer cannot aim at one bucket. */
static uint64_t port_key, address_keys[4];

static unsigned int connections_left, registered;
static struct link known = EMPTY_LIST(known), timed = EMPTY_LIST(timed);

static uint64_t random_key(void)
{
	return (uint64_t)stack_random() << 32 | stack_random();
}

int connections_init(unsigned int limit)
{
	unsigned int bits = MIN_BUCKET_BITS;

	if (limit > MAX_CONNECTIONS)
		return net_complain(EINVAL, "%u connections are more than the %u that are possible",
				    limit, MAX_CONNECTIONS);
	while (1U << bits < 2 * limit)
		bits++;
	bucket_shift = 64 - bits;
	buckets = calloc(1U << bits, sizeof(struct connection *));
	if (!buckets)
		return net_complain(ENOMEM, "there is no memory for %u connections", limit);
	port_key = random_key();
	for (size_t i = 0; i < ARRAY_SIZE(address_keys); i++)
		address_keys[i] = random_key();
	connections_left = limit;
	return 0;
}

static struct connection **bucket_of(const ip_addr_t *remote, uint16_t remote_port,
				     uint16_t local_port)
{
	const uint32_t *words = remote->u_addr.ip6.addr;
	uint64_t sum = ((uint32_t)remote_port << 16 | local_port) * port_key;

	sum += words[0] * address_keys[0];
	if (unlikely(IP_IS_V6_VAL(*remote)))
		for (size_t i = 1; i < ARRAY_SIZE(address_keys); i++)
			sum += words[i] * address_keys[i];
	return &buckets[sum >> bucket_shift];
}

static inline struct connection *find(const ip_addr_t *local, uint16_t local_port,
				      const ip_addr_t *remote, uint16_t remote_port)
{
	struct connection *connection = *bucket_of(remote, remote_port, local_port);

	for (; connection; connection = connection->next_in_bucket) {
		const struct tcp_pcb *pcb = &connection->pcb;

		if (pcb->remote_port == remote_port && pcb->local_port == local_port &&
		    ip_addr_cmp(&pcb->remote_ip, remote) &&
		    (!local || ip_addr_cmp(&pcb->local_ip, local)))
			break;
	}
	return connection;
}

struct connection *connection_find(const ip_addr_t *remote, uint16_t remote_port,
				   uint16_t local_port)
{
	return find(NULL, local_port, remote, remote_port);
}

struct tcp_pcb *connection_allocate(void)
{
	struct connection *connection = calloc(1, sizeof(*connection));

	if (!connection)
		return NULL;
	link_init(&connection->known);
	link_init(&connection->unflushed);
	link_init(&connection->timed);
	link_init(&connection->newsworthy);
	link_init(&connection->staged);
	connection->alive = true;
	return &connection->pcb;
}

static void add_to_table(struct connection *connection)
{
	const struct tcp_pcb *pcb = &connection->pcb;

	connection->bucket = bucket_of(&pcb->remote_ip, pcb->remote_port, pcb->local_port);
	connection->next_in_bucket = *connection->bucket;
	*connection->bucket = connection;
	registered++;
	link_append(&known, &connection->known);
	connection_watch_timers(connection);
}

static void remove_from_table(struct connection *connection)
{
	struct connection **place = connection->bucket;

	if (!place)
		return;
	while (*place != connection)
		place = &(*place)->next_in_bucket;
	*place = connection->next_in_bucket;
	registered--;
	link_remove(&connection->known);
	link_remove(&connection->timed);
}

void connection_register(struct connection *connection)
{
	struct tcp_pcb *pcb = &connection->pcb;

	tcp_active_pcbs = NULL;
	pcb->callback_arg = connection;
	pcb->rto = pcb->sv = INITIAL_RTO_MS / TCP_SLOW_INTERVAL;
	tcp_nagle_disable(pcb);
	ip_set_option(pcb, SOF_KEEPALIVE);
	add_to_table(connection);
}

void connection_lost_pcb(struct tcp_pcb *pcb)
{
	struct connection *connection = container_of(pcb, struct connection, pcb);

	remove_from_table(connection);
	connection->alive = false;
	if (connection->ended)
		__atomic_store_n(connection->ended, true, __ATOMIC_RELEASE);
	connection_enter_stage(connection, NULL);
	connection_needs_flush(connection);
}

bool net_connection_exists(uint16_t port, const struct net_address *peer)
{
	ip_addr_t ip;

	address_to_lwip(peer, &ip);
	return connection_find(&ip, peer->port, port);
}

/* It holds no packet, and is on no list but those that are mended below. */
bool net_can_leave(const struct net_connection *public_connection)
{
	const struct connection *connection = connection_of(public_connection);
	const struct tcp_pcb *pcb = &connection->pcb;

	return connection->alive && !connection->stage && !connection->ending &&
	       !connection->news && link_alone(&connection->unflushed) &&
	       link_alone(&connection->newsworthy) && !pcb->unacked && !pcb->unsent && !pcb->ooseq;
}

void net_leave(struct net_connection *connection, bool *ended)
{
	remove_from_table(connection_of(connection));
	connection_of(connection)->ended = ended;
	connections_left++;
}

void net_arrive(struct net_connection *connection)
{
	connections_read_clock();
	connection_of(connection)->pcb.tmr = tcp_ticks; /* the other clock may be ahead */
	add_to_table(connection_of(connection));
	connections_left -= connections_left > 0;
}

void net_shutdown_all(void)
{
	for (struct link *link = known.next; link != &known; link = link->next)
		net_shutdown(&container_of(link, struct connection, known)->public);
}

bool net_all_delivered(void)
{
	for (struct link *link = timed.next; link != &timed; link = link->next) {
		const struct tcp_pcb *pcb = &container_of(link, struct connection, timed)->pcb;

		if (pcb->state > SYN_RCVD && (pcb->unacked || pcb->unsent))
			return false;
	}
	return !connections_unflushed();
}

bool connection_give(struct connection *connection, const struct net_tcp_handlers *handlers,
		     void *context)
{
	if (!connections_left)
		return false;
	connections_left--;
	connection->handlers = handlers;
	connection->public.context = context;
	return true;
}

void connection_take_back(struct connection *connection)
{
	if (!connection->handlers)
		return;
	connections_left++;
	connection->handlers = NULL;
	connection->open = false;
	link_remove(&connection->newsworthy);
	connection_needs_flush(connection);
}

static uint32_t now_ms(void)
{
	return net_now_us() / US_PER_MS;
}

bool net_recycle(uint16_t port, const struct net_address *peer)
{
	struct connection *connection;
	ip_addr_t ip;

	address_to_lwip(peer, &ip);
	connection = connection_find(&ip, peer->port, port);
	if (!connection || connection->stage != &time_wait ||
	    now_ms() - connection->staged_at_ms < RECYCLE_AFTER_MS)
		return false;
	tcp_abort(&connection->pcb);
	return true;
}

static struct connection *oldest_in(struct stage *stage)
{
	return container_of(stage->members.next, struct connection, staged);
}

void connection_enter_stage(struct connection *connection, struct stage *stage)
{
	if (connection->stage == stage)
		return;
	if (connection->stage)
		connection->stage->count--;
	link_remove(&connection->staged);
	connection->stage = stage;
	if (!stage)
		return;
	if (stage->count == stage->limit)
		tcp_abort(&oldest_in(stage)->pcb);
	stage->count++;
	connection->staged_at_ms = now_ms();
	link_append(&stage->members, &connection->staged);
}

static void expire(struct stage *stage)
{
	while (stage->count && now_ms() - oldest_in(stage)->staged_at_ms >= stage->lifetime_ms)
		tcp_abort(&oldest_in(stage)->pcb);
}

void connections_read_clock(void)
{
	/* Never 0, by which lwIP means that no round trip is being timed. */
	tcp_ticks = net_now_us() / (TCP_SLOW_INTERVAL * US_PER_MS) + 2;
}

static bool keepalive_is_due(const struct tcp_pcb *pcb)
{
	return tcp_ticks - pcb->tmr > TCP_KEEPIDLE_DEFAULT / TCP_SLOW_INTERVAL;
}

static bool awaits_timer(const struct connection *connection)
{
	const struct tcp_pcb *pcb = &connection->pcb;

	if (pcb->state == TIME_WAIT)
		return false;
	return pcb->unacked || pcb->unsent || pcb->ooseq || pcb->flags & DEBTS ||
	       connection->news & NEWS_ROOM || (pcb->state != FIN_WAIT_2 && keepalive_is_due(pcb));
}

/* If it only waits for an ACK, and not for long yet, all that lwIP would do is count. */
static bool count_patiently(struct connection *connection, bool slow_tick)
{
	struct tcp_pcb *pcb = &connection->pcb;

	if (pcb->state != ESTABLISHED || !pcb->unacked || pcb->unsent || pcb->ooseq ||
	    pcb->flags & DEBTS || connection->news || pcb->nrtx || pcb->persist_backoff ||
	    pcb->rtime < 0 || pcb->rtime + 1 >= pcb->rto)
		return false;
	pcb->rtime += slow_tick;
	return true;
}

/* Lists for lwIP the PCBs that await a timer, and forgets the others. */
static void show_timed_pcbs(bool slow_tick)
{
	for (struct link *link = timed.next, *next; link != &timed; link = next) {
		struct connection *connection = container_of(link, struct connection, timed);

		next = link->next;
		if (!slow_tick && !(connection->pcb.flags & DEBTS) && !connection->news)
			continue;
		if (connection->pcb.flags & TF_ACK_DELAY)
			predict_acknowledgement(&connection->pcb);
		if (count_patiently(connection, slow_tick))
			continue;
		if (!awaits_timer(connection)) {
			link_remove(link);
			continue;
		}
		/* No ACK will come to say so if it was memory that had run out. */
		if (connection->news & NEWS_ROOM && outgoing_has_room(connection))
			connection_post(connection, NEWS_ROOM);
		connection->pcb.next = tcp_active_pcbs;
		tcp_active_pcbs = &connection->pcb;
	}
}

static void tick(struct net_timer *timer)
{
	static bool slow_too;

	connections_read_clock();
	slow_too = !slow_too;
	show_timed_pcbs(slow_too);
	tcp_fasttmr();
	if (slow_too) {
		tcp_ticks--; /* lwIP counts them, but we do not tick while idle */
		tcp_slowtmr();
	}
	tcp_active_pcbs = NULL;
	if (!link_alone(&timed))
		net_timer_start(timer, TCP_TMR_INTERVAL * US_PER_MS);
}

static APART void start_watching(struct connection *connection)
{
	static struct net_timer ticker = { .expired = tick };

	link_append(&timed, &connection->timed);
	if (!ticker.due_us)
		net_timer_start(&ticker, TCP_TMR_INTERVAL * US_PER_MS);
}

void connection_watch_timers(struct connection *connection)
{
	if (link_alone(&connection->timed))
		start_watching(connection);
}

/* lwIP says this of each new PCB, which connection_register() sees to. */
void tcp_timer_needed(void)
{
}

/* Looks at the next few connections, for those that have long been silent. */
static void sweep_for_keepalive(void)
{
	for (unsigned int i = 0; i <= registered / (KEEPALIVE_SWEEP_MS / HOUSEKEEPING_MS); i++) {
		struct connection *connection =
			container_of(link_pop(&known), struct connection, known);

		link_append(&known, &connection->known);
		if (keepalive_is_due(&connection->pcb))
			connection_watch_timers(connection);
	}
}

void connections_housekeeping(void)
{
	connections_read_clock();
	expire(&half_open);
	expire(&lingering);
	expire(&time_wait);
	if (registered)
		sweep_for_keepalive();
}

static bool opens(const struct tcp_hdr *header)
{
	return (TCPH_FLAGS(header) & (TCP_SYN | TCP_ACK | TCP_RST)) == TCP_SYN;
}

static void turn_away(struct pbuf *segment, enum admission admission)
{
	struct tcp_pcb *listening = tcp_listen_pcbs.pcbs;

	if (admission == ADMIT_LATER) {
		pbuf_free(segment);
		return;
	}
	tcp_listen_pcbs.pcbs = NULL; /* so lwIP resets it */
	tcp_input(segment, &interface);
	tcp_listen_pcbs.pcbs = listening;
}

static APART void input_for_listener(struct pbuf *segment)
{
	const struct tcp_hdr *header = segment->payload;
	struct connection *connection;
	enum admission admission =
		opens(header) ? listener_admits(lwip_ntohs(header->dest), lwip_ntohs(header->src))
			      : ADMIT;

	if (admission != ADMIT) {
		turn_away(segment, admission);
		return;
	}
	tcp_input(segment, &interface);
	if (!tcp_active_pcbs)
		return;
	connection = container_of(tcp_active_pcbs, struct connection, pcb);
	/* lwIP has moved the one that took the segment to the front. */
	connection->listener = listener_of(tcp_listen_pcbs.pcbs);
	connection_register(connection);
	connection_enter_stage(connection, &half_open);
}

static APART void input_in_time_wait(struct connection *connection, struct pbuf *segment)
{
	const struct tcp_hdr *header = segment->payload;

	/* A new connection may follow at once if it starts further on: RFC 1122, 4.2.2.13. */
	if (opens(header) && TCP_SEQ_GT(lwip_ntohl(header->seqno), connection->pcb.rcv_nxt)) {
		tcp_abort(&connection->pcb);
		input_for_listener(segment);
		return;
	}
	connection->pcb.next = NULL;
	tcp_tw_pcbs = &connection->pcb;
	tcp_input(segment, &interface);
	tcp_tw_pcbs = NULL;
}

static void input_for(struct connection *connection, struct pbuf *segment)
{
	connection->pcb.next = NULL;
	tcp_active_pcbs = &connection->pcb;
	connection_watch_timers(connection);
	tcp_input(segment, &interface);
	tcp_active_pcbs = NULL;
	if (unlikely(tcp_tw_pcbs)) {
		tcp_tw_pcbs = NULL;
		/* The next SYN for these ports must go to the instance that listens. */
		if (connection->ended)
			tcp_abort(&connection->pcb);
		else
			connection_enter_stage(connection, &time_wait);
	}
	connection_tell(connection);
}

bool connections_deliver(struct packet *packet, struct ipv4_frame *frame, size_t length)
{
	struct tcp_hdr *header = (struct tcp_hdr *)frame->payload;
	const ip_addr_t local = IPADDR4_INIT(frame->ip.dest.addr);
	const ip_addr_t remote = IPADDR4_INIT(frame->ip.src.addr);
	struct connection *connection;

	if (length < TCP_HLEN)
		return false;
	connection = find(&local, lwip_ntohs(header->dest), &remote, lwip_ntohs(header->src));
	if (!connection || !predict_input(connection, packet, header, length - TCP_HLEN))
		return false;
	device_release(packet);
	return true;
}

void connections_input(struct pbuf *segment, UNUSED struct netif *netif)
{
	const struct tcp_hdr *header = segment->payload;
	struct connection *connection;

	if (segment->len < TCP_HLEN) {
		pbuf_free(segment);
		return;
	}
	connection = find(ip_current_dest_addr(), lwip_ntohs(header->dest), ip_current_src_addr(),
			  lwip_ntohs(header->src));
	if (!connection)
		input_for_listener(segment);
	else if (connection->pcb.state == TIME_WAIT)
		input_in_time_wait(connection, segment);
	else
		input_for(connection, segment);
}
