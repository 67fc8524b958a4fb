// SPDX-License-Identifier: BSD-2-Clause
/* The device of an embedded stack, on its host's frames, and the rounds that the host asks for. */
#include "../stack/stack.h"
#include "embedded.h"

#define MAX_SPARE_FRAMES 256

_Static_assert(sizeof(struct frame) <= FRAME_BLOCK_SIZE, "a frame is one block");
_Static_assert(FRAME_STACK_NOTES == sizeof(struct packet) + PACKET_HEADROOM &&
		       FRAME_ROOM == PACKET_ROOM,
	       "a frame holds a packet, whose data are its bytes");
_Static_assert(FRAME_BATCH == DEVICE_BATCH, "a round takes a whole batch");
_Static_assert(FRAME_MTU == DEVICE_MTU, "the host tells programs");

static struct frame *spare;
static unsigned int spare_count;
static struct frame *const *arrivals;
static struct departure departures[FRAME_BATCH];
static unsigned int arrival_count, departure_count;

static struct frame *frame_of(struct packet *packet)
{
	return container_of(packet, struct frame, notes);
}

static struct packet *packet_in(struct frame *frame)
{
	return (struct packet *)frame->notes;
}

struct frame *frame_take(void)
{
	struct frame *frame = spare;

	if (likely(frame)) {
		spare = frame->next;
		spare_count--;
	} else {
		frame = host_take_block();
	}
	if (likely(frame))
		frame->references = 1;
	return frame;
}

void frame_give(struct frame *frame)
{
	if (--frame->references)
		return;
	if (unlikely(spare_count == MAX_SPARE_FRAMES)) {
		host_give_block(frame);
		return;
	}
	frame->next = spare;
	spare = frame;
	spare_count++;
}

struct packet *device_allocate(void)
{
	struct frame *frame = frame_take();

	return frame ? packet_in(frame) : NULL;
}

void device_share(struct packet *packet)
{
	frame_of(packet)->references++;
}

void device_release(struct packet *packet)
{
	frame_give(frame_of(packet));
}

unsigned int device_receive(void)
{
	return arrival_count;
}

struct packet *device_received(unsigned int index)
{
	struct frame *frame = arrivals[index];

	packet_in(frame)->buffer.public = (struct net_buffer){ frame->bytes, frame->length };
	return packet_in(frame);
}

bool device_verified(struct packet *packet, UNUSED bool ipv4)
{
	return frame_of(packet)->verified;
}

static APART void send_departures(void)
{
	host_send(departures, departure_count);
	while (departure_count)
		frame_give(departures[--departure_count].frame);
}

void device_send(struct packet *packet, const void *frame, size_t length, unsigned int checksums,
		 bool ipv4)
{
	departures[departure_count++] =
		(struct departure){ frame_of(packet), frame, length, { checksums, ipv4 } };
	if (departure_count == FRAME_BATCH)
		send_departures();
}

void device_flush(void)
{
	if (departure_count)
		send_departures();
}

/* The driver does that by itself. */
bool device_recover(void)
{
	return false;
}

void device_set_multicast(const uint8_t (*macs)[NET_MAC_SIZE], unsigned int count)
{
	struct multicast_groups groups = { .count = LWIP_MIN(count, MAX_MULTICAST_GROUPS) };

	memcpy(groups.macs, macs, groups.count * sizeof(*macs));
	host_set_multicast(&groups);
}

int embedded_start(const struct nic_traits *traits, unsigned int max_connections, uint64_t now_us)
{
	memcpy(device.mac, traits->mac, NET_MAC_SIZE);
	device.checksums = traits->checksums;
	net_round_us = now_us;
	return stack_start(max_connections);
}

void embedded_set_clock(uint64_t now_us)
{
	net_round_us = now_us;
}

void embedded_flush(void)
{
	net_backend_flush();
}

bool embedded_round(struct frame *const *frames, unsigned int count, uint64_t now_us)
{
	bool found;

	net_round_us = now_us;
	arrivals = frames;
	arrival_count = count;
	found = net_backend_receive();
	if (unlikely(net_timers_next_us() <= now_us))
		net_timers_run();
	net_backend_flush();
	return found;
}

uint64_t embedded_due_us(void)
{
	return connections_have_news() || connections_unflushed() ? 0 : net_timers_next_us();
}
