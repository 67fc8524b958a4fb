// SPDX-License-Identifier: BSD-2-Clause
/* libos-nic: any device of the stack's, for the stack in the library OS. */
#include <stdlib.h>
#include <string.h>

#include <lwip/def.h>
#include <lwip/prot/ethernet.h>

#include "../stack/device.h"
#include "driver.h"

/* As the library OS and Linux copy packets: with no call, and no choice among sizes. */
static void *copy(void *to, const void *from, size_t size)
{
	void *next = to;

	__asm__ volatile("rep movsb" : "+D"(next), "+S"(from), "+c"(size) : : "memory");
	return to;
}

static unsigned int receive(struct frame *const *frames)
{
	unsigned int count = device_receive();

	for (unsigned int i = 0; i < count; i++) {
		struct packet *packet = device_received(i);
		const struct net_buffer *arrived = &packet->buffer.public;
		const struct eth_hdr *ethernet = (void *)arrived->data;

		frames[i]->length = LWIP_MIN(arrived->length, FRAME_ROOM);
		frames[i]->detours = 0;
		frames[i]->verified =
			device_verified(packet, ethernet->type != PP_HTONS(ETHTYPE_IPV6));
		copy(frames[i]->bytes, arrived->data, frames[i]->length);
		device_release(packet);
	}
	return count;
}

static void send_frames(const struct departure *departures, unsigned int count)
{
	for (const struct departure *next = departures; next < departures + count; next++) {
		struct packet *packet = device_allocate();

		if (packet)
			device_send(packet, copy(packet_data(packet), next->bytes, next->length),
				    next->length, next->offload.checksums, next->offload.ipv4);
	}
	device_flush();
}

static void do_chores(const struct nic_driver *driver)
{
	static struct multicast_groups joined;

	if (device_recover() || memcmp(&joined, &driver->groups, sizeof(joined)) != 0) {
		joined = driver->groups;
		device_set_multicast(joined.macs, joined.count);
	}
}

int main(void)
{
	struct nic_driver driver = {
		.receive = receive, .send = send_frames, .arm = device_arm, .disarm = device_disarm
	};
	struct device device = {};

	driver.doorbell = net_epoll = epoll_create1(EPOLL_CLOEXEC);
	if (addressing_parse(&driver.wanted) || device_open(&device))
		return EXIT_FAILURE;
	memcpy(driver.traits.mac, device.mac, NET_MAC_SIZE);
	driver.traits.checksums = device.checksums;
	while (!ioctl(DRIVER_DESCRIPTOR, DRIVER_PARK, &driver))
		do_chores(&driver);
	net_complain(0, "this program is a part of the library OS, and must be of its version");
	return EXIT_FAILURE;
}
