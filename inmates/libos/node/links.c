// SPDX-License-Identifier: BSD-2-Clause
/* Where the links are, and the one pin on which a core hears their bells. */
#include <sys/mman.h>

#include "../../link/core.h"
#include "devices/links.h"
#include "node/internal.h"
#include "time/timer.h"

static struct node_interrupt *interrupt;
static uint32_t last_count;

uint8_t *link_host_window(void)
{
	static bool is_mapped;
	uint8_t *window = frames_pointer(CLOISTER_LINKS_START);

	is_mapped = is_mapped || node_map((uintptr_t)window, CLOISTER_LINKS_START, LINK_WINDOW_SIZE,
					  PROT_READ | PROT_WRITE, true);
	return is_mapped ? window : NULL;
}

static void serve_bells(void *unused)
{
	(void)unused;
	link_files_serve();
}

static void look_at_bells(struct timer *timer, uint64_t times)
{
	(void)timer, (void)times;
	link_files_serve();
}

uint32_t link_host_pin(void)
{
	static struct timer stand_in = { .expire = look_at_bells };
	static bool has_tried;
	static uint32_t pin;

	if (has_tried)
		return pin;
	has_tried = true;
	pin = link_claim_pin();
	interrupt = pin ? node_interrupt_create(serve_bells, NULL) : NULL;
	if (!interrupt || !node_bind_pin(interrupt, link_pin_capability(pin))) {
		pin = 0;
		timer_set(&stand_in, node_time(), MILLISECOND);
	}
	return pin;
}

uint32_t link_host_interrupts(void)
{
	return last_count = interrupt ? *node_interrupt_word(interrupt) : 0;
}

void link_host_sleep(uint32_t seen, uint64_t timeout)
{
	core_wait(interrupt ? node_interrupt_word(interrupt) : NULL, seen, link_deadline(timeout));
}

void links_hold_core(uint64_t timeout)
{
	link_sleep(NULL, 0, last_count, timeout);
}
