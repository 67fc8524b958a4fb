// SPDX-License-Identifier: BSD-2-Clause
/* Links without Linux's driver: the cell's directory and its page of bells, used directly. */
#include <cloister/hypercall.h>

#include "directory.h"

#define NAP_NS 1000000 /* between looks, for one who has no pin */

static const struct cloister_directory *directory(void)
{
	return (const struct cloister_directory *)link_host_window();
}

static struct cloister_bells *bells(void)
{
	return (struct cloister_bells *)(link_host_window() + CLOISTER_DIRECTORY_SIZE);
}

uint32_t link_claim_pin(void)
{
	uint32_t taken = __atomic_fetch_add(&bells()->pins_taken, 1, __ATOMIC_RELAXED);

	return taken < CLOISTER_LINK_PINS ? CLOISTER_FIRST_LINK_PIN + taken : 0;
}

bool link_describe(unsigned int entry, struct cloister_link *about)
{
	if (!directory())
		return false;
	cloister_link_read(&directory()->links[entry], about);
	return about->protocol != CLOISTER_PROTOCOL_NONE;
}

bool link_is_gone(const struct link_end *end)
{
	struct cloister_link now;

	return !link_describe(end->handle, &now) || now.serial != end->about.serial ||
	       now.peer_state == CLOISTER_PEER_GONE;
}

bool link_is_armed(const struct link_end *end)
{
	return __atomic_load_n(&bells()->links[end->handle], __ATOMIC_ACQUIRE);
}

void link_disarm(struct link_end *end)
{
	__atomic_store_n(&bells()->links[end->handle], 0, __ATOMIC_RELAXED);
}

void link_close(struct link_end *end)
{
	link_disarm(end);
	__atomic_store_n(&bells()->held[end->handle], 0, __ATOMIC_RELEASE);
}

/* The word that keeps root from taking the frames also keeps out the cell's other programs. */
static bool hold(struct link_end *end)
{
	uint64_t nobody = 0;

	if (!__atomic_compare_exchange_n(&bells()->held[end->handle], &nobody, end->about.serial,
					 false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
		return false;
	if (!link_is_gone(end))
		return true;
	link_close(end);
	return false;
}

bool link_take(struct link_end *end, struct link_query query)
{
	for (end->handle = 0; end->handle < CLOISTER_MAX_LINKS; end->handle++) {
		if (!link_describe(end->handle, &end->about) || !link_matches(&end->about, query) ||
		    !hold(end))
			continue;
		end->memory = link_host_window() + (end->about.address - CLOISTER_LINKS_START);
		cloister_ring_attach(&end->ring, end->memory, end->about.ring_size,
				     end->about.side);
		link_restart(end);
		return true;
	}
	return false;
}

void link_ring(struct link_end *end)
{
	link_host_ring(end->about.bell);
}

uint64_t link_changes(void)
{
	return 1 + (directory() ? __atomic_load_n(&directory()->changes, __ATOMIC_ACQUIRE) : 0);
}

uint32_t link_arm(struct link_end *ends, unsigned int count)
{
	uint32_t pin = directory() ? link_host_pin() : 0;
	uint32_t interrupts = link_host_interrupts();

	if (pin && !count)
		__atomic_store_n(&bells()->directory, CLOISTER_BELL_ARMED | pin, __ATOMIC_SEQ_CST);
	for (unsigned int index = 0; pin && index < count; index++)
		__atomic_store_n(&bells()->links[ends[index].handle], CLOISTER_BELL_ARMED | pin,
				 __ATOMIC_SEQ_CST);
	return interrupts;
}

void link_sleep(struct link_end *ends, unsigned int count, uint32_t armed, uint64_t timeout)
{
	bool can_be_woken = directory() && link_host_pin();

	(void)ends, (void)count;
	link_host_sleep(armed, can_be_woken || timeout < NAP_NS ? timeout : NAP_NS);
}
