// SPDX-License-Identifier: BSD-2-Clause
/* TCP between lwIP and the program: events on their way up, and calls on their way down. */
#include <stdlib.h>

#include "connection.h"

#define INITIAL_WINDOW_SEGMENTS 10 /* RFC 6928 */
#define NARROW_WINDOW		(4 * TCP_MSS)
#define FIN_LENGTH		1
#define FIRST_EPHEMERAL_PORT	1024 /* RFC 6056, 3.2 */
#define EPHEMERAL_PORTS		(UINT16_MAX + 1 - FIRST_EPHEMERAL_PORT)

/* NOLINTNEXTLINE(misc-redundant-expression): they are defined apart */
_Static_assert(NET_WINDOW == TCP_WND, "hosts reckon with it");

static struct link listeners = EMPTY_LIST(listeners);
static struct link newsworthy = EMPTY_LIST(newsworthy);
static struct link unflushed = EMPTY_LIST(unflushed);

struct net_listener *listener_of(const struct tcp_pcb *pcb)
{
	struct link *link = listeners.next;

	while (container_of(link, struct net_listener, link)->pcb != pcb)
		link = link->next;
	return container_of(link, struct net_listener, link);
}

void net_listener_guard(struct net_listener *listener, net_gate *gate)
{
	listener->gate = gate;
}

enum admission listener_admits(uint16_t local_port, uint16_t remote_port)
{
	struct net_address local, peer;

	for (struct link *link = listeners.next; link != &listeners; link = link->next) {
		const struct net_listener *listener = container_of(link, struct net_listener, link);

		if (!listener->gate || listener->pcb->local_port != local_port)
			continue;
		address_from_lwip(ip_current_dest_addr(), local_port, &local);
		address_from_lwip(ip_current_src_addr(), remote_port, &peer);
		return listener->gate(&local, &peer, listener->context);
	}
	return ADMIT;
}

void connection_post(struct connection *connection, enum news news)
{
	connection->news |= news;
	if (connection->handlers)
		link_append(&newsworthy, &connection->newsworthy);
}

void connection_needs_flush(struct connection *connection)
{
	link_append(&unflushed, &connection->unflushed);
}

/* From lwIP */

static APART err_t note_accepted(struct connection *connection)
{
	struct net_listener *listener = connection->listener;

	if (!connection_give(connection, listener->handlers, listener->context))
		return ERR_MEM;
	connection_enter_stage(connection, NULL);
	connection->news |= NEWS_OPENED;
	return ERR_OK;
}

static void note_received(struct connection *connection, struct pbuf *data)
{
	struct pbuf **end = &connection->arrived;

	while (*end)
		end = &(*end)->next;
	*end = data;
	if (!data)
		connection->news |= NEWS_FINISHED;
}

static APART void note_error(struct connection *connection, err_t error)
{
	if (error == ERR_CLSD)
		return;
	if (error == ERR_RST)
		connection->error = connection->open ? ECONNRESET : ECONNREFUSED;
	connection->error = connection->error ?: ETIMEDOUT;
	connection_post(connection, NEWS_FAILED);
}

err_t lwip_tcp_event(void *arg, struct tcp_pcb *pcb, enum lwip_event event, struct pbuf *p,
		     UNUSED u16_t size, err_t err)
{
	struct connection *connection = arg;

	switch (event) {
	case LWIP_EVENT_ACCEPT:
		return pcb ? note_accepted(connection) : ERR_MEM;
	case LWIP_EVENT_CONNECTED:
		pcb->rttest =
			0; /* lwIP would go on timing the SYN until the next ACK, however late */
		connection->news |= NEWS_OPENED;
		break;
	case LWIP_EVENT_RECV:
		note_received(connection, p);
		break;
	case LWIP_EVENT_ERR:
		if (connection)
			note_error(connection, err);
		break;
	default:
		break;
	}
	return ERR_OK;
}

/* To the program */

static bool is_listening(const struct connection *connection)
{
	return connection->handlers && !connection->paused;
}

/* Returns how much of `room` must stay closed for the window to be narrow. */
static APART size_t withhold(struct connection *connection, size_t room)
{
	size_t part = LWIP_MIN(room, TCP_WND_MAX(&connection->pcb) - NARROW_WINDOW -
					     connection->withheld);

	connection->withheld += part;
	return part;
}

static void reopen_window(struct connection *connection, size_t length)
{
	if (unlikely(connection->narrow))
		length -= withhold(connection, length);
	for (uint16_t part; length && connection->alive; length -= part) {
		part = LWIP_MIN(length, UINT16_MAX);
		tcp_recved(&connection->pcb, part);
	}
}

/* A copy, so that a paused connection ties up no packet. The window limits its size. */
static APART void add_to_backlog(struct connection *connection, const struct pbuf *data)
{
	size_t length = connection->backlog_length + data->len;

	if (connection->error)
		return;
	if (length > connection->backlog_size) {
		size_t size = LWIP_MAX(length, LWIP_MIN(2 * length, TCP_WND));
		uint8_t *larger = realloc(connection->backlog, size);

		if (!larger) {
			connection->error = ENOMEM;
			connection->ending = ENDING_ABORT;
			connection->news |= NEWS_FAILED;
			return;
		}
		connection->backlog = larger;
		connection->backlog_size = size;
	}
	memcpy(connection->backlog + connection->backlog_length, data->payload, data->len);
	connection->backlog_length = length;
	connection->news |= NEWS_BACKLOG;
}

static void tell_backlog(struct connection *connection)
{
	uint8_t *bytes = connection->backlog;
	size_t length = connection->backlog_length;
	struct buffer buffer = { .public = { bytes, length } };

	connection->backlog = NULL;
	connection->backlog_length = connection->backlog_size = 0;
	connection->handlers->received(&connection->public, &buffer.public);
	free(bytes);
	reopen_window(connection, length);
	if (connection->narrow && connection->alive) { /* lwIP tells only of a large change */
		tcp_ack_now(&connection->pcb);
		connection_needs_flush(connection);
	}
}

/* Nobody will read it, and the peer should learn that: RFC 1122, 4.2.2.13. */
static APART void turn_away_if_done(struct connection *connection, size_t length)
{
	if (length && connection->pcb.flags & TF_FIN &&
	    net_unacknowledged(&connection->public) <= FIN_LENGTH) {
		connection->ending = ENDING_ABORT;
		connection_needs_flush(connection);
	}
}

static void tell_arrived(struct connection *connection)
{
	for (struct pbuf *data = connection->arrived, *next; data; data = next) {
		next = data->next;
		data->next = NULL;
		if (likely(is_listening(connection) &&
			   !(connection->news & (NEWS_BACKLOG | NEWS_FAILED)) && data->len)) {
			struct packet *packet = container_of(data, struct packet, pbuf.pbuf);

			packet->buffer.public = (struct net_buffer){ data->payload, data->len };
			connection->handlers->received(&connection->public, &packet->buffer.public);
			reopen_window(connection, data->len);
		} else if (connection->handlers && data->len) {
			add_to_backlog(connection, data);
		} else {
			turn_away_if_done(connection, data->len);
			reopen_window(connection, data->len);
		}
		pbuf_free(data);
	}
	connection->arrived = NULL;
}

static bool take_news(struct connection *connection, enum news news)
{
	bool due = connection->handlers && connection->news & news;

	connection->news &= ~news;
	return due;
}

static APART void tell_opened(struct connection *connection)
{
	struct tcp_pcb *pcb = &connection->pcb;

	if (!take_news(connection, NEWS_OPENED))
		return;
	/* A reservation must fit in one segment. IPv4 has room for that on any path: RFC 791. */
	pcb->mss = LWIP_MAX(pcb->mss, NET_RESERVE_MAX);
	pcb->cwnd = INITIAL_WINDOW_SEGMENTS * pcb->mss;
	connection->open = true;
	connection->handlers->opened(&connection->public);
}

static APART void tell_the_rest(struct connection *connection)
{
	if (take_news(connection, NEWS_FAILED)) {
		connection->handlers->failed(&connection->public, connection->error);
		connection_take_back(connection);
		return;
	}
	if (!connection->paused && take_news(connection, NEWS_BACKLOG))
		tell_backlog(connection);
	if (!connection->paused && take_news(connection, NEWS_FINISHED))
		connection->handlers->finished(&connection->public);
	if (outgoing_has_room(connection) && take_news(connection, NEWS_ROOM) &&
	    connection->handlers->writable)
		connection->handlers->writable(&connection->public);
}

void connection_tell(struct connection *connection)
{
	if (unlikely(connection->news & NEWS_OPENED))
		tell_opened(connection);
	tell_arrived(connection);
	/* After the batch, whose other ACKs may make more room. */
	if (unlikely(connection->news))
		connection_post(connection, 0);
}

bool connections_have_news(void)
{
	return !link_alone(&newsworthy);
}

void connections_tell_news(void)
{
	struct link due;

	link_move_all(&newsworthy, &due);
	for (struct link *link; (link = link_pop(&due));)
		tell_the_rest(container_of(link, struct connection, newsworthy));
}

/* At the end of the round */

static APART void flush_ending(struct connection *connection)
{
	struct tcp_pcb *pcb = &connection->pcb;

	if (connection->alive && connection->ending == ENDING_ABORT)
		tcp_abort(pcb);
	if (!connection->alive) {
		outgoing_discard(connection);
		link_remove(&connection->unflushed);
		if (!connection->handlers) {
			free(connection->backlog);
			free(connection);
		}
		return;
	}
	outgoing_hand_over(connection);
	connection_watch_timers(connection);
	if (!connection->handlers && pcb->state != TIME_WAIT) {
		reopen_window(connection, connection->backlog_length);
		connection->backlog_length = 0;
		connection_enter_stage(connection, &lingering);
	}
	tcp_shutdown(pcb, false, true);
}

bool connections_unflushed(void)
{
	return !link_alone(&unflushed);
}

APART void connections_flush(void)
{
	connections_read_clock();
	for (struct link *link; (link = link_pop(&unflushed));) {
		struct connection *connection = container_of(link, struct connection, unflushed);

		if (unlikely(connection->ending || !connection->alive)) {
			flush_ending(connection);
			continue;
		}
		outgoing_hand_over(connection);
		connection_watch_timers(connection);
		if (!predict_output(&connection->pcb))
			tcp_output(&connection->pcb);
	}
}

/* From the program */

struct net_listener *net_listen(const struct net_address *local,
				const struct net_tcp_handlers *handlers, void *context)
{
	struct net_listener *listener = calloc(1, sizeof(*listener));
	struct tcp_pcb *pcb = listener ? tcp_new_ip_type(IPADDR_TYPE_ANY) : NULL;
	ip_addr_t ip;
	int error;

	if (!pcb) {
		free(listener);
		return null_with_errno(ENOMEM);
	}
	address_to_lwip(local, &ip);
	error = address_check_local(&ip) ?: errno_from_lwip(tcp_bind(pcb, &ip, local->port));
	*listener = (struct net_listener){
		error ? NULL : tcp_listen(pcb), handlers, context, NULL, {}
	};
	if (!listener->pcb) {
		tcp_close(pcb);
		free(listener);
		return null_with_errno(error ?: ENOMEM);
	}
	link_init(&listener->link);
	link_append(&listeners, &listener->link);
	return listener;
}

void net_listener_close(struct net_listener *listener)
{
	struct link *members = &half_open.members;

	for (struct link *link = members->next, *next; link != members; link = next) {
		struct connection *connection = container_of(link, struct connection, staged);

		next = link->next;
		if (connection->listener == listener)
			tcp_abort(&connection->pcb);
	}
	tcp_close(listener->pcb);
	link_remove(&listener->link);
	free(listener);
}

/* Gives 0 if there is none. RFC 6056, 3.3.1. */
static uint16_t free_port_towards(const ip_addr_t *ip, uint16_t port)
{
	uint32_t start = stack_random() % EPHEMERAL_PORTS;

	for (uint32_t i = 0; i < EPHEMERAL_PORTS; i++) {
		uint16_t candidate = FIRST_EPHEMERAL_PORT + (start + i) % EPHEMERAL_PORTS;

		if (!connection_find(ip, port, candidate))
			return candidate;
	}
	return 0;
}

static int start_connecting(struct tcp_pcb *pcb, uint16_t port, const struct net_address *peer)
{
	ip_addr_t ip;

	address_to_lwip(peer, &ip);
	if (ip_addr_isany_val(ip) || ip_addr_ismulticast(&ip) || !peer->port)
		return EINVAL;
	if (IP_IS_V4_VAL(ip) &&
	    !ip4_addr_netcmp(ip_2_ip4(&ip), netif_ip4_addr(&interface),
			     netif_ip4_netmask(&interface)) &&
	    !netif_ip4_gw(&interface)->addr)
		return ENETUNREACH;
	connections_read_clock();
	pcb->tmr = tcp_ticks;
	pcb->local_ip.type = ip.type;
	pcb->local_port = port ?: free_port_towards(&ip, peer->port);
	if (!pcb->local_port || connection_find(&ip, peer->port, pcb->local_port))
		return EADDRNOTAVAIL;
	return errno_from_lwip(tcp_connect(pcb, &ip, peer->port, NULL));
}

struct net_connection *net_connect_from(uint16_t port, const struct net_address *peer,
					const struct net_tcp_handlers *handlers, void *context)
{
	struct tcp_pcb *pcb = tcp_new();
	struct connection *connection;
	int error;

	if (!pcb)
		return null_with_errno(ENOMEM);
	connection = container_of(pcb, struct connection, pcb);
	error = connection_give(connection, handlers, context) ? start_connecting(pcb, port, peer)
							       : EMFILE;
	if (error) {
		connection_take_back(connection);
		tcp_close(pcb);
		return null_with_errno(error);
	}
	connection_register(connection);
	return &connection->public;
}

struct net_connection *net_connect(const struct net_address *peer,
				   const struct net_tcp_handlers *handlers, void *context)
{
	return net_connect_from(0, peer, handlers, context);
}

void net_local(const struct net_connection *connection, struct net_address *local)
{
	const struct tcp_pcb *pcb = &connection_of(connection)->pcb;

	address_from_lwip(&pcb->local_ip, pcb->local_port, local);
}

void net_peer(const struct net_connection *connection, struct net_address *peer)
{
	const struct tcp_pcb *pcb = &connection_of(connection)->pcb;

	address_from_lwip(&pcb->remote_ip, pcb->remote_port, peer);
}

void net_pause(struct net_connection *connection)
{
	connection_of(connection)->paused = true;
}

/* A sender must put up with a window that shrinks: RFC 9293, 3.8.6. */
void net_narrow_window(struct net_connection *public_connection, bool narrow)
{
	struct connection *connection = connection_of(public_connection);
	struct tcp_pcb *pcb = &connection->pcb;

	if (!connection->alive || narrow == connection->narrow)
		return;
	connection->narrow = narrow;
	if (!narrow) {
		reopen_window(connection, connection->withheld);
		connection->withheld = 0;
		return;
	}
	pcb->rcv_wnd -= withhold(connection, pcb->rcv_wnd);
	pcb->rcv_ann_wnd = pcb->rcv_wnd;
	pcb->rcv_ann_right_edge = pcb->rcv_nxt + pcb->rcv_wnd;
	tcp_free_ooseq(pcb);
}

void net_resume(struct net_connection *public_connection)
{
	struct connection *connection = connection_of(public_connection);

	connection->paused = false;
	if (connection->news)
		connection_post(connection, 0);
}

static void end(struct connection *connection, enum ending ending)
{
	connection->ending = LWIP_MAX(connection->ending, ending);
	connection->outgoing.room = 0;
	connection->news &= ~NEWS_ROOM;
	connection_needs_flush(connection);
}

void net_shutdown(struct net_connection *connection)
{
	if (connection_of(connection)->open)
		end(connection_of(connection), ENDING_SHUTDOWN);
}

void net_close(struct net_connection *public_connection)
{
	struct connection *connection = connection_of(public_connection);

	end(connection, connection->open || !connection->handlers ? ENDING_SHUTDOWN : ENDING_ABORT);
	connection_take_back(connection);
}

void net_abort(struct net_connection *connection)
{
	end(connection_of(connection), ENDING_ABORT);
	connection_take_back(connection_of(connection));
}
