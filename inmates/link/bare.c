// SPDX-License-Identifier: BSD-2-Clause
/* Links in a bare inmate. Each CPU that sleeps gets a pin of its own. */
#include <cloister/inmate.h>

#include "directory.h"

#define LINK_VECTOR (APIC_SPURIOUS_VECTOR - 1)

#define IOAPIC_SELECT	  0 /* in 32-bit words */
#define IOAPIC_WINDOW	  4
#define IOAPIC_ROUTE(pin) (0x10 + 2 * (pin))
/* In a route's upper word. Bits 8 and up of the id go as in KVM's extended destination id. */
#define DESTINATION_SHIFT 24
#define EXTENDED_SHIFT	  17

static struct listener {
	const struct cpu *cpu;
	volatile uint32_t interrupts;
} listeners[CLOISTER_LINK_PINS];
static bool all_taken;

/* Start-up has mapped the first 4 GiB. */
uint8_t *link_host_window(void)
{
	return physical(CLOISTER_LINKS_START);
}

void link_host_ring(uint32_t bell)
{
	hypercall(CLOISTER_CALL_RING, bell);
}

uint64_t link_clock(void)
{
	return cycles_to_ns(read_tsc());
}

static struct listener *own_listener(void)
{
	for (unsigned int index = 0; index < CLOISTER_LINK_PINS; index++)
		if (listeners[index].cpu == this_cpu())
			return &listeners[index];
	return NULL;
}

static void count_interrupt(unsigned int vector)
{
	struct listener *listener = own_listener();

	(void)vector;
	if (listener)
		listener->interrupts++;
}

static void route_here(uint32_t pin)
{
	static struct spinlock lock;
	volatile uint32_t *ioapic = physical(CLOISTER_IOAPIC_ADDRESS);

	spin_lock(&lock);
	ioapic[IOAPIC_SELECT] = IOAPIC_ROUTE(pin) + 1;
	ioapic[IOAPIC_WINDOW] = apic_id() << DESTINATION_SHIFT | apic_id() >> 8 << EXTENDED_SHIFT;
	ioapic[IOAPIC_SELECT] = IOAPIC_ROUTE(pin);
	ioapic[IOAPIC_WINDOW] = LINK_VECTOR;
	spin_unlock(&lock);
}

uint32_t link_host_pin(void)
{
	struct listener *listener = own_listener();
	uint32_t pin;

	if (listener || all_taken)
		return listener ? CLOISTER_FIRST_LINK_PIN + (listener - listeners) : 0;
	interrupt_set_handler(LINK_VECTOR, count_interrupt);
	pin = link_claim_pin();
	if (!pin) {
		all_taken = true;
		return 0;
	}
	listeners[pin - CLOISTER_FIRST_LINK_PIN].cpu = this_cpu();
	route_here(pin);
	return pin;
}

uint32_t link_host_interrupts(void)
{
	return own_listener() ? own_listener()->interrupts : 0;
}

/* A timer that the inmate has set up keeps its vector. */
void link_host_sleep(uint32_t seen, uint64_t timeout)
{
	bool enabled = interrupts_save();

	if (link_host_interrupts() == seen) {
		if (timeout != LINK_FOREVER && read_msr(APIC_LVT_TIMER) & APIC_LVT_MASKED)
			timer_init(LINK_VECTOR);
		if (timeout != LINK_FOREVER)
			timer_arm(read_tsc() + ns_to_cycles(timeout));
		wait_for_interrupt();
		if (timeout != LINK_FOREVER)
			timer_cancel();
	}
	interrupts_restore(enabled);
}
