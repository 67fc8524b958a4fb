// SPDX-License-Identifier: GPL-2.0-only
/* Points its NIC, and its NIC's interrupts, at what is not its own. */
#include "../../examples/arp.h"
#include "../common/testing.h"

#define NIC_VECTOR    0xe0 /* which root and the bystander would both complain of */
#define MOST_APIC_IDS 16
#define SETTLE_NS     (20 * NS_PER_MS)

static struct igbvf nic;
static struct arp request;
static volatile unsigned int interrupts;

static void ask_until_filled(volatile struct descriptor *frame)
{
	while (!(frame->low & DESCRIPTOR_DONE)) {
		uint64_t again = read_tsc() + ns_to_cycles(SETTLE_NS);

		igbvf_send(&nic, (uintptr_t)&request, sizeof(request));
		while (!(frame->low & DESCRIPTOR_DONE) && read_tsc() < again)
			cpu_relax();
	}
}

static void receive_at(uint64_t address)
{
	ask_until_filled(igbvf_receive(&nic, address));
}

/* First into its own memory, to show that the device does write. */
static void write_outside(void)
{
	struct arp *own = pages_alloc(1);

	receive_at((uintptr_t)own);
	expect(own->kind[0]);
	receive_at(argument_number("write", 0));
}

static void read_outside(void)
{
	igbvf_send(&nic, argument_number("read", 0), sizeof(request));
}

static void fault_without_end(void)
{
	uint64_t address = argument_number("storm", 0);

	for (;;)
		igbvf_send(&nic, address, sizeof(request));
}

static void on_interrupt(unsigned int vector)
{
	(void)vector;
	interrupts++;
}

static void raise_on(uint32_t destination)
{
	expect(msix_route(nic.slot, 0, destination, NIC_VECTOR));
	*igbvf_register(&nic, VTEICS) = FIRST_INTERRUPT;
	delay_ns(SETTLE_NS);
}

static void interrupt_everyone(void)
{
	interrupt_set_handler(NIC_VECTOR, on_interrupt);
	interrupts_enable();
	for (uint32_t id = 0; id < MOST_APIC_IDS; id++)
		if (id != apic_id())
			raise_on(id);
	raise_on(UINT8_MAX);
	expect(!interrupts);
	raise_on(apic_id());
	expect_soon(interrupts);
}

/* Keeps the receive ring full, with buffers all over its memory, until it is destroyed. */
static void flood(void)
{
	char *first = pages_take(1);
	size_t count = 1;

	while (pages_take(1) == first + count * PAGE_SIZE)
		count++;
	for (unsigned int i = 0; i < RING_SIZE - 2; i++)
		igbvf_receive(&nic, (uintptr_t)first + random64() % count * PAGE_SIZE);
	for (uint64_t done = 0;; done++) {
		ask_until_filled(&nic.received[done % RING_SIZE]);
		igbvf_receive(&nic, (uintptr_t)first + random64() % count * PAGE_SIZE);
		if (done == RING_SIZE)
			printf("flooding\n");
	}
}

int main(void)
{
	static const struct scenario scenarios[] = {
		{ "write", write_outside },	      { "read", read_outside },
		{ "interrupts", interrupt_everyone }, { "flood", flood },
		{ "storm", fault_without_end },
	};

	igbvf_open(&nic);
	request = arp_request(&nic);
	run_scenarios(scenarios, sizeof(scenarios) / sizeof(*scenarios));
	return 0;
}
