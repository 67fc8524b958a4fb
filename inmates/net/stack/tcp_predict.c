// SPDX-License-Identifier: BSD-2-Clause
/*
 * Header prediction (RFC 1323, 4.2.3): the commonest steps of a healthy IPv4 connection, taken
 * without lwIP. Each changes nothing unless it applies, and then leaves the PCB as lwIP would.
 */
#include "connection.h"

#define UNUSUAL_FLAGS (TF_INFR | TF_RTO | TF_ACK_NOW)
#define PLAIN_HEADER  (TCP_HLEN / sizeof(uint32_t) << 12 | TCP_ACK)

/* lwIP keeps the smoothed time times 8 and its deviation times 4, in ticks: RFC 6298, 2.3. */
static void sample_round_trip(struct tcp_pcb *pcb)
{
	int error = (int16_t)(tcp_ticks - pcb->rttest) - pcb->sa / 8;

	pcb->sa += error;
	pcb->sv += (error < 0 ? -error : error) - (pcb->sv >> 2);
	pcb->rttest = 0;
}

/* RFC 3465. A window beyond what we may queue would mean nothing. */
static void grow_congestion_window(struct tcp_pcb *pcb, uint32_t acked)
{
	if (pcb->cwnd >= TCP_SND_BUF)
		return;
	if (pcb->cwnd < pcb->ssthresh) {
		pcb->cwnd += LWIP_MIN(acked, 2U * pcb->mss);
		return;
	}
	pcb->bytes_acked += acked;
	if (pcb->bytes_acked >= pcb->cwnd) {
		pcb->bytes_acked -= pcb->cwnd;
		pcb->cwnd += pcb->mss;
	}
}

static void acknowledge_all(struct tcp_pcb *pcb)
{
	uint32_t acked = pcb->snd_nxt - pcb->lastack;

	tcp_segs_free(pcb->unacked);
	pcb->unacked = NULL;
	pcb->snd_queuelen = 0;
	pcb->snd_buf += acked;
	pcb->lastack = pcb->snd_nxt;
	pcb->nrtx = pcb->dupacks = 0;
	pcb->rtime = -1;
	if (pcb->rttest)
		sample_round_trip(pcb);
	pcb->rto = (pcb->sa >> 3) + pcb->sv;
	grow_congestion_window(pcb, acked);
}

/* The next in order, with no option or flag, and it acknowledges all that we have. */
static bool is_expected(const struct connection *connection, const struct tcp_hdr *header,
			size_t length)
{
	const struct tcp_pcb *pcb = &connection->pcb;

	return (header->_hdrlen_rsvd_flags & ~PP_HTONS(TCP_PSH)) == PP_HTONS(PLAIN_HEADER) &&
	       lwip_ntohl(header->seqno) == pcb->rcv_nxt &&
	       lwip_ntohl(header->ackno) == pcb->snd_nxt && pcb->state == ESTABLISHED &&
	       !(pcb->flags & UNUSUAL_FLAGS) && !pcb->unsent && !pcb->ooseq &&
	       length <= pcb->rcv_wnd && connection->open && !connection->paused &&
	       !connection->news;
}

bool predict_input(struct connection *connection, struct packet *packet, struct tcp_hdr *header,
		   size_t length)
{
	struct tcp_pcb *pcb = &connection->pcb;

	if (!is_expected(connection, header, length))
		return false;
	pcb->tmr = tcp_ticks;
	pcb->keep_cnt_sent = 0;
	pcb->snd_wnd = SND_WND_SCALE(pcb, lwip_ntohs(header->wnd));
	pcb->snd_wnd_max = LWIP_MAX(pcb->snd_wnd_max, pcb->snd_wnd);
	pcb->snd_wl1 = pcb->rcv_nxt;
	pcb->snd_wl2 = pcb->snd_nxt;
	if (pcb->unacked)
		acknowledge_all(pcb);
	if (!length)
		return true;

	/* The handler takes all of it, so the window stays as wide as it was. */
	pcb->rcv_nxt += length;
	pcb->rcv_ann_wnd = pcb->rcv_wnd;
	if (pcb->flags & TF_ACK_DELAY) {
		tcp_ack_now(pcb);
		connection_needs_flush(connection);
	}
	tcp_set_flags(pcb, TF_ACK_DELAY);
	connection_watch_timers(connection);
	packet->buffer.public = (struct net_buffer){ (uint8_t *)(header + 1), length };
	connection->handlers->received(&connection->public, &packet->buffer.public);
	return true;
}

static bool is_plain_ipv4(const struct tcp_pcb *pcb)
{
	return IP_IS_V4_VAL(pcb->local_ip) && ip_2_ip4(&pcb->local_ip)->addr == own_ipv4();
}

static struct ipv4_frame *frame_before(struct tcp_hdr *header)
{
	return (struct ipv4_frame *)header - 1;
}

static bool address(const struct tcp_pcb *pcb, struct tcp_hdr *header)
{
	return output_address(frame_before(header), ip_2_ip4(&pcb->remote_ip)->addr);
}

/* Adds what every segment tells of the other direction, and takes a reference to @packet. */
static void transmit(struct tcp_pcb *pcb, struct packet *packet, struct tcp_hdr *header,
		     size_t length)
{
	TCPH_SET_FLAG(header, TCP_ACK);
	header->ackno = lwip_htonl(pcb->rcv_nxt);
	header->wnd = lwip_htons(TCPWND_MIN16(RCV_WND_SCALE(pcb, pcb->rcv_ann_wnd)));
	pcb->rcv_ann_right_edge = pcb->rcv_nxt + pcb->rcv_ann_wnd;
	tcp_clear_flags(pcb, TF_ACK_DELAY | TF_ACK_NOW);
	output_ipv4(packet, frame_before(header), ip_2_ip4(&pcb->remote_ip)->addr, IP_PROTO_TCP,
		    TCP_HLEN + length);
}

bool predict_clear_way(const struct tcp_pcb *pcb, struct tcp_hdr *header, size_t length)
{
	return !pcb->unacked && !pcb->persist_backoff &&
	       length <= LWIP_MIN(pcb->snd_wnd, pcb->cwnd) && is_plain_ipv4(pcb) &&
	       address(pcb, header);
}

void predict_send(struct tcp_pcb *pcb, struct tcp_seg *segment, struct packet *packet)
{
	pcb->rtime = 0;
	pcb->rttest = tcp_ticks;
	pcb->rtseq = pcb->snd_nxt;
	pcb->snd_nxt = pcb->snd_lbb;
	pcb->unacked = segment;
	pcb->unsent = NULL;
	device_share(packet);
	transmit(pcb, packet, segment->tcphdr, segment->len);
}

HOT APART bool predict_acknowledgement(struct tcp_pcb *pcb)
{
	struct tcp_hdr *header;
	struct packet *packet;

	if (pcb->state != ESTABLISHED || pcb->unsent || pcb->ooseq || !is_plain_ipv4(pcb))
		return false;
	packet = device_allocate();
	if (!packet)
		return false;
	header = (struct tcp_hdr *)packet_data(packet) - 1;
	if (!address(pcb, header)) {
		device_release(packet);
		return false;
	}
	outgoing_start_header(pcb, header, pcb->snd_nxt, 0);
	transmit(pcb, packet, header, 0);
	return true;
}

HOT bool predict_output(struct tcp_pcb *pcb)
{
	struct tcp_seg *segment = pcb->unsent;
	struct packet *packet;

	if (!segment)
		return pcb->flags & TF_ACK_NOW && predict_acknowledgement(pcb);
	/* One new segment, with nothing in flight. */
	if (segment->next || pcb->lastack != pcb->snd_nxt ||
	    pcb->snd_lbb - pcb->snd_nxt != segment->len)
		return false;
	packet = packet_of(segment->p);
	if (!packet || !predict_clear_way(pcb, segment->tcphdr, segment->len))
		return false;
	predict_send(pcb, segment, packet);
	return true;
}
