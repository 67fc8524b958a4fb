// SPDX-License-Identifier: BSD-2-Clause
/* Drives a NIC: asks the gateway for its address, and sleeps until the answer interrupts. */
#include "arp.h"

#define NIC_VECTOR   32
#define TIMER_VECTOR 33
#define RETRY_NS     NS_PER_SECOND /* the link may still be coming up */

static struct igbvf nic;
static struct arp request;
static char (*buffers)[BUFFER_SIZE];
static volatile bool arrived, timed_out;

static void on_interrupt(unsigned int vector)
{
	*(vector == NIC_VECTOR ? &arrived : &timed_out) = true;
}

static void offer_buffer(void)
{
	igbvf_receive(&nic, (uintptr_t)buffers[nic.next_received]);
}

/* Goes through what has arrived, which includes the NIC's own broadcasts. */
static bool find_answer(struct arp *answer)
{
	static unsigned int next;
	bool found = false;

	for (; nic.received[next].low & DESCRIPTOR_DONE; next = (next + 1) % RING_SIZE) {
		if (arp_answers((struct arp *)buffers[next], &request)) {
			memcpy(answer, buffers[next], sizeof(*answer));
			found = true;
		}
		nic.received[next].low = 0;
		offer_buffer();
	}
	return found;
}

static void ask(struct arp *answer)
{
	timed_out = true;
	do {
		if (timed_out) {
			timed_out = false;
			timer_arm(read_tsc() + ns_to_cycles(RETRY_NS));
			igbvf_send(&nic, (uintptr_t)&request, sizeof(request));
		}
		arrived = false;
		wait_for_interrupt();
	} while (!arrived || !find_answer(answer));
}

int main(void)
{
	igbvf_open(&nic);
	interrupt_set_handler(NIC_VECTOR, on_interrupt);
	interrupt_set_handler(TIMER_VECTOR, on_interrupt);
	msix_route(nic.slot, 0, apic_id(), NIC_VECTOR);
	timer_init(TIMER_VECTOR);
	buffers = pages_alloc(RING_SIZE * BUFFER_SIZE / PAGE_SIZE);
	for (unsigned int i = 1; i < RING_SIZE; i++)
		offer_buffer();
	request = arp_request(&nic);

	for (uint64_t count = argument_number("count", 3); count; count--) {
		uint64_t start = read_tsc();
		struct arp answer;
		const uint8_t *mac = answer.sender_mac;

		ask(&answer);
		printf("the gateway is at %02x:%02x:%02x:%02x:%02x:%02x, in %lu us\n", mac[0],
		       mac[1], mac[2], mac[3], mac[4], mac[5],
		       cycles_to_ns(read_tsc() - start) / NS_PER_US);
	}
	return 0;
}
