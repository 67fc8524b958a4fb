// SPDX-License-Identifier: BSD-2-Clause
/*
 * Sending on a connection. The program writes into the very packets that the NIC will read, and
 * at the end of the round those join lwIP's queue as finished segments.
 *
 * A connection takes no more than the peer's window and one segment. That last one lies on the
 * heap, so a peer that never reads ties up no packet.
 */
#include "connection.h"

/* For each connection, while packets are short. */
#define HEAP_SEGMENTS 4

static uint32_t length_of_last(const struct outgoing *outgoing)
{
	return outgoing->last ? outgoing->cursor - (uint8_t *)outgoing->last->p->payload : 0;
}

static uint32_t bytes_queued(const struct connection *connection)
{
	return connection->pcb.snd_lbb - connection->pcb.lastack + connection->outgoing.bytes +
	       length_of_last(&connection->outgoing);
}

static bool takes_bytes(const struct connection *connection)
{
	return connection->open && connection->alive && !connection->ending;
}

bool outgoing_has_room(const struct connection *connection)
{
	unsigned int segments = connection->pcb.snd_queuelen + connection->outgoing.segments;

	if (!takes_bytes(connection))
		return false;
	return !segments ||
	       (segments < (packets_are_short() ? HEAP_SEGMENTS : TCP_SND_QUEUELEN) &&
		bytes_queued(connection) < LWIP_MIN(connection->pcb.snd_wnd, TCP_SND_BUF));
}

static struct pbuf *allocate_payload(const struct connection *connection)
{
	const struct tcp_pcb *pcb = &connection->pcb;
	struct packet *packet = NULL;

	if (likely(bytes_queued(connection) + pcb->mss <= pcb->snd_wnd && !packets_are_short()))
		packet = device_allocate();
	if (likely(packet))
		return packet_to_pbuf(packet, packet_data(packet), pcb->mss, PBUF_RAM);
	return pbuf_alloc(PBUF_TRANSPORT, pcb->mss, PBUF_RAM);
}

static bool append_segment(struct connection *connection)
{
	struct outgoing *outgoing = &connection->outgoing;
	struct tcp_seg *segment = memp_malloc(MEMP_TCP_SEG);

	if (!segment)
		return false;
	*segment = (struct tcp_seg){ .p = allocate_payload(connection) };
	if (!segment->p) {
		memp_free(MEMP_TCP_SEG, segment);
		return false;
	}
	if (outgoing->last) {
		outgoing->last->len = length_of_last(outgoing);
		outgoing->bytes += outgoing->last->len;
		outgoing->last->next = segment;
	} else {
		outgoing->first = segment;
		connection_needs_flush(connection);
	}
	outgoing->last = segment;
	outgoing->segments++;
	outgoing->cursor = segment->p->payload;
	outgoing->room = connection->pcb.mss;
	return true;
}

static APART void await_room(struct connection *connection)
{
	if (takes_bytes(connection)) {
		connection->news |= NEWS_ROOM;
		connection_watch_timers(connection);
	}
}

static HOT APART bool start_segment(struct connection *connection)
{
	if (likely(outgoing_has_room(connection) && append_segment(connection)))
		return true;
	await_room(connection);
	return false;
}

bool net_has_room(struct net_connection *connection)
{
	if (likely(outgoing_has_room(connection_of(connection))))
		return true;
	await_room(connection_of(connection));
	return false;
}

size_t net_unacknowledged(const struct net_connection *connection)
{
	return bytes_queued(connection_of(connection));
}

void *net_reserve(struct net_connection *public_connection, size_t length)
{
	struct connection *connection = connection_of(public_connection);

	if (connection->outgoing.room >= (length ?: 1))
		return connection->outgoing.cursor;
	if (length > NET_RESERVE_MAX || !start_segment(connection))
		return NULL;
	return connection->outgoing.cursor;
}

void net_commit(struct net_connection *public_connection, size_t length)
{
	struct outgoing *outgoing = &connection_of(public_connection)->outgoing;

	outgoing->cursor += length;
	outgoing->room -= length;
}

size_t net_send(struct net_connection *public_connection, const void *data, size_t length)
{
	struct connection *connection = connection_of(public_connection);
	size_t taken = 0;

	while (taken < length && (connection->outgoing.room || start_segment(connection))) {
		size_t part = LWIP_MIN(length - taken, connection->outgoing.room);

		memcpy(connection->outgoing.cursor, (const uint8_t *)data + taken, part);
		net_commit(public_connection, part);
		taken += part;
	}
	return taken;
}

void outgoing_start_header(const struct tcp_pcb *pcb, struct tcp_hdr *header, uint32_t sequence,
			   uint8_t flags)
{
	header->src = lwip_htons(pcb->local_port);
	header->dest = lwip_htons(pcb->remote_port);
	header->seqno = lwip_htonl(sequence);
	TCPH_HDRLEN_FLAGS_SET(header, TCP_HLEN / sizeof(uint32_t), flags);
	header->urgp = 0;
}

/* Leaves @segment and @pcb as tcp_write() would. */
static void finish_segment(struct tcp_pcb *pcb, struct tcp_seg *segment)
{
	struct tcp_hdr *header = (struct tcp_hdr *)segment->p->payload - 1;

	outgoing_start_header(pcb, header, pcb->snd_lbb, segment->next ? 0 : TCP_PSH);
	segment->tcphdr = segment->p->payload = header;
	segment->p->len = segment->p->tot_len = TCP_HLEN + segment->len;
	pcb->snd_lbb += segment->len;
	pcb->snd_buf -= segment->len;
	pcb->snd_queuelen++;
}

/* These two stay from one call to the next, so a caller that never commits loses nothing. */
static struct packet *lone_packet;
static struct tcp_seg *lone_segment;

HOT void *net_reserve_lone(struct net_connection *public_connection, size_t length)
{
	struct connection *connection = connection_of(public_connection);
	const struct tcp_pcb *pcb = &connection->pcb;
	uint8_t *data;

	if (!takes_bytes(connection) || connection->outgoing.last || pcb->unsent ||
	    length > pcb->mss || length >= pcb->snd_wnd || packets_are_short())
		return NULL;
	if (!lone_packet && !(lone_packet = device_allocate()))
		return NULL;
	if (!lone_segment && !(lone_segment = memp_malloc(MEMP_TCP_SEG)))
		return NULL;
	data = packet_data(lone_packet);
	return predict_clear_way(pcb, (struct tcp_hdr *)data - 1, length) ? data : NULL;
}

HOT void net_commit_lone(struct net_connection *public_connection, size_t length)
{
	struct connection *connection = connection_of(public_connection);
	struct tcp_seg *segment = lone_segment;
	struct packet *packet = lone_packet;

	lone_segment = NULL;
	lone_packet = NULL;
	*segment = (struct tcp_seg){
		.p = packet_to_pbuf(packet, packet_data(packet), length, PBUF_RAM), .len = length
	};
	finish_segment(&connection->pcb, segment);
	connections_read_clock();
	predict_send(&connection->pcb, segment, packet);
	connection_watch_timers(connection);
}

/* Only the last segment can be empty, after a reservation that was not used. */
static APART void drop_last_segment(struct outgoing *outgoing)
{
	struct tcp_seg **place = &outgoing->first;

	while (*place != outgoing->last)
		place = &(*place)->next;
	*place = NULL;
	tcp_seg_free(outgoing->last);
}

void outgoing_hand_over(struct connection *connection)
{
	struct outgoing *outgoing = &connection->outgoing;
	struct tcp_seg **end = &connection->pcb.unsent;

	if (!outgoing->last)
		return;
	outgoing->last->len = length_of_last(outgoing);
	if (unlikely(!outgoing->last->len))
		drop_last_segment(outgoing);
	for (struct tcp_seg *segment = outgoing->first; segment; segment = segment->next)
		finish_segment(&connection->pcb, segment);
	while (*end)
		end = &(*end)->next;
	*end = outgoing->first;
	*outgoing = (struct outgoing){};
}

void outgoing_discard(struct connection *connection)
{
	tcp_segs_free(connection->outgoing.first);
	connection->outgoing = (struct outgoing){};
}
