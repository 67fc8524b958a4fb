// SPDX-License-Identifier: GPL-2.0-only
/*
 * Interrupts reach a program as a word that counts up. None is ever lost, because one too many is
 * allowed: a node that lands on a CPU aims its sources there and then raises them all, and nodes
 * that share a CPU share its vectors.
 */
#include "kernel.h"

#define for_each_line(line, kcb)                          \
	for (uint64_t left_ = (kcb)->bound_lines, (line); \
	     left_ && ((line) = LOWEST_BIT(left_), true); left_ &= left_ - 1)

static bool from_device(const struct interrupt *interrupt)
{
	return interrupt->slots[INTERRUPT_SOURCE].type != CORE_KCB;
}

static void raise_interrupt(kcb_t *kcb, const struct interrupt *interrupt)
{
	__atomic_fetch_add(interrupt->word, 1, __ATOMIC_SEQ_CST);
	wait_wake(kcb, interrupt->word, UINT64_MAX);
}

static enum core_error check_source(const struct capability *source, uint64_t index)
{
	if (source->type == CORE_KCB && !(source->rights & CORE_READ))
		return CORE_ERROR_RIGHTS;
	if (source->type == CORE_KCB)
		return index <= CORE_CHANGES ? CORE_OK : CORE_ERROR_ARGUMENT;
	if (source->type != CORE_PIN && !(source->flags & CAPABILITY_DEVICE))
		return CORE_ERROR_CAPABILITY;
	if (!(source->rights & CORE_WRITE))
		return CORE_ERROR_RIGHTS;
	if (source->type == CORE_PIN)
		return index ? CORE_ERROR_ARGUMENT : CORE_OK;
	/* An MSI-X table is aligned to 8 bytes. */
	return index % sizeof(uint64_t) || !range_within(index, MSIX_ENTRY_SIZE, source->size)
		       ? CORE_ERROR_ARGUMENT
		       : CORE_OK;
}

/* The interrupt holds copies, so that revoking the source or unmapping the word unbinds it. */
static void hold(struct capability *holder, unsigned int slot, struct capability *held)
{
	struct interrupt *interrupt = holder->object;
	struct capability copy = capability_clone(held);

	copy.flags |= CAPABILITY_BINDING;
	copy.data = interrupt;
	capability_insert((struct place){ &interrupt->slots[slot], holder }, held, copy);
}

enum core_error interrupt_bind(struct capability *holder, struct capability *source, uint64_t index,
			       uint64_t address)
{
	uint32_t *word = space_pointer(address, sizeof(*word), CORE_WRITE);
	struct capability *mapping = space_find(address, CORE_WRITE);
	struct interrupt *interrupt = holder->object;
	enum core_error error = check_source(source, index);
	kcb_t *kcb = kernel.kcb;

	if (error)
		return error;
	if (!word)
		return CORE_ERROR_ADDRESS;
	if ((!interrupt->word && kcb->bound_lines == UINT64_MAX) ||
	    holder->depth == CORE_MAX_DEPTH || source->depth == CORE_MAX_DEPTH ||
	    mapping->depth == CORE_MAX_DEPTH)
		return CORE_ERROR_LIMIT;

	for (unsigned int slot = 0; slot < INTERRUPT_SLOTS; slot++)
		capability_remove(&interrupt->slots[slot]);
	hold(holder, INTERRUPT_SOURCE, source);
	hold(holder, INTERRUPT_WORD, mapping);
	interrupt->word = word;
	interrupt->index = index;
	interrupt->line = LOWEST_BIT(~kcb->bound_lines);
	kcb->lines[interrupt->line] = interrupt;
	kcb->bound_lines |= BIT(interrupt->line);
	if (from_device(interrupt))
		device_route(interrupt, true);
	return CORE_OK;
}

void interrupt_unbind(struct interrupt *interrupt)
{
	if (!interrupt->word)
		return;
	if (from_device(interrupt))
		device_route(interrupt, false);
	kernel.kcb->lines[interrupt->line] = NULL;
	kernel.kcb->bound_lines &= ~BIT(interrupt->line);
	interrupt->word = NULL;
}

void interrupt_deliver_line(unsigned int line)
{
	for_each_node(node, kernel.home) {
		kcb_t *kcb = node->kcb;

		if (kcb->lines[line] && from_device(kcb->lines[line]))
			raise_interrupt(kcb, kcb->lines[line]);
	}
}

static void ring_doorbells(kcb_t *kcb, uint64_t doorbells)
{
	for_each_line(line, kcb) {
		const struct interrupt *interrupt = kcb->lines[line];

		if (!from_device(interrupt) && interrupt->index < CORE_DOORBELLS &&
		    doorbells & BIT(interrupt->index))
			raise_interrupt(kcb, interrupt);
	}
}

void interrupt_deliver_doorbells(void)
{
	for_each_node(node, kernel.home)
		ring_doorbells(node->kcb,
			       __atomic_exchange_n(&node->doorbells, 0, __ATOMIC_SEQ_CST));
}

void interrupt_announce(struct core_node *node, bool moved)
{
	kcb_t *kcb = node->kcb;

	for_each_line(line, kcb) {
		const struct interrupt *interrupt = kcb->lines[line];

		if (moved && from_device(interrupt))
			device_route(interrupt, true);
		if (moved || (!from_device(interrupt) && interrupt->index == CORE_CHANGES))
			raise_interrupt(kcb, interrupt);
	}
}
