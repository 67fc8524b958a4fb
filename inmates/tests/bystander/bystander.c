// SPDX-License-Identifier: GPL-2.0-only
/*
 * The cell next door. It fills its memory with a secret, and on each tick of its timer checks it
 * and prints a count. A changed byte, an NMI or any other interrupt makes it fail.
 */
#include "../common/secret.h"
#include "../common/testing.h"

enum {
	TIMER_VECTOR = 0x7b,
	MAX_PAGES = 4096,
	TICK_NS = 100 * NS_PER_MS
};

static struct secret *pages[MAX_PAGES];

static void on_timer(unsigned int vector)
{
	(void)vector;
}

static void on_stray_interrupt(unsigned int vector)
{
	panic("stray interrupt %#x", vector);
}

static void check_page(const struct secret *page)
{
	for (size_t i = 0; i < PAGE_SIZE / sizeof(*page); i++)
		if (page[i].address != (uintptr_t)&page[i] || !is_secret(page[i]))
			panic("memory changed at %p", (const void *)&page[i]);
}

int main(void)
{
	size_t count = 0;

	for (unsigned int vector = FIRST_INTERRUPT_VECTOR; vector < APIC_SPURIOUS_VECTOR; vector++)
		interrupt_set_handler(vector,
				      vector == TIMER_VECTOR ? on_timer : on_stray_interrupt);
	timer_init(TIMER_VECTOR);
	for (; count < MAX_PAGES && (pages[count] = pages_take(1)); count++)
		fill_with_secret(pages[count]);

	for (uint64_t tick = 1;; tick++) {
		timer_arm(read_tsc() + ns_to_cycles(TICK_NS));
		wait_for_interrupt();
		for (size_t i = 0; i < count; i++)
			check_page(pages[i]);
		printf("tick %lu.\n", tick);
	}
}
