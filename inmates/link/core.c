// SPDX-License-Identifier: BSD-2-Clause
/*
 * Links in a program on the core kernel. Its threads share one pin. That is an interrupt like any
 * other, so it follows the node through swaps and moves.
 */
#include "core.h"

static volatile uint32_t interrupts;

struct once {
	uint32_t begun, done;
	uintptr_t result;
};

static uintptr_t do_once(struct once *once, uintptr_t (*work)(void))
{
	if (__atomic_load_n(&once->done, __ATOMIC_ACQUIRE))
		return once->result;
	if (!__atomic_exchange_n(&once->begun, true, __ATOMIC_ACQUIRE)) {
		once->result = work();
		__atomic_store_n(&once->done, true, __ATOMIC_RELEASE);
		core_wake(&once->done, UINT64_MAX);
	}
	while (!__atomic_load_n(&once->done, __ATOMIC_ACQUIRE))
		core_wait(&once->done, false, CORE_FOREVER);
	return once->result;
}

static uintptr_t map_window(void)
{
	struct memory window;

	return memory_map_frame(CAP_LINKS, CORE_READ | CORE_WRITE, &window)
		       ? 0
		       : (uintptr_t)window.start;
}

uint8_t *link_host_window(void)
{
	static struct once once;

	return (uint8_t *)do_once(&once, map_window);
}

static uintptr_t attach_pin(void)
{
	uint32_t pin = link_claim_pin();

	return pin && !interrupt_attach(link_pin_capability(pin), 0, &interrupts) ? pin : 0;
}

uint32_t link_host_pin(void)
{
	static struct once once;

	return do_once(&once, attach_pin);
}

uint32_t link_host_interrupts(void)
{
	return interrupts;
}

void link_host_sleep(uint32_t seen, uint64_t timeout)
{
	core_wait(&interrupts, seen, link_deadline(timeout));
}
