// SPDX-License-Identifier: GPL-2.0-only
/*
 * A bell interrupts its listener once for each time that the listener arms it. The word for that is
 * in root's memory, where a listener can be granted it, so arming takes no exit.
 */
#include "core/arch.h"
#include "core/bell.h"
#include "core/cpu.h"
#include "core/pages.h"

static struct bell {
	lock_t lock ALIGNED(CACHE_LINE); /* held while it rings, so ending one recalls no CPU */
	struct cell *ringer, *listener;
	hpa_t word;
} bells[CLOISTER_MAX_BELLS];

static void count_uses(const struct bell *bell, int change)
{
	if (!bell->word)
		return;
	bell->ringer->bell_count += change;
	bell->listener->bell_count += change;
	pages_pin(bell->word, 1, change);
}

result_t bell_set(uint64_t number, struct cell *ringer, struct cell *listener, hpa_t word)
{
	struct bell *bell = &bells[number % CLOISTER_MAX_BELLS];

	if (number >= CLOISTER_MAX_BELLS)
		return REFUSE(LIMIT, CLOISTER_MAX_BELLS);
	if (word && (!ringer || !listener))
		return REFUSE(NO_CELL, number);
	if (word && (word % sizeof(uint32_t) > CLOISTER_BELL_USER || !pages_are_roots(word, 1)))
		return REFUSE(BUFFER, word);

	lock(&bell->lock);
	count_uses(bell, -1);
	STORE(bell->ringer, word ? ringer : NULL);
	bell->listener = listener;
	bell->word = word;
	count_uses(bell, 1);
	unlock(&bell->lock);
	return RESULT_OK;
}

static void sound(const struct bell *bell)
{
	uint32_t *word = window_open(WINDOW_TO, ROUND_DOWN(bell->word, sizeof(*word)));
	uint32_t armed = LOAD(*word) ? EXCHANGE(*word, 0) : 0;

	if (armed & CLOISTER_BELL_ARMED)
		arch_cell_interrupt(bell->listener, armed & ~CLOISTER_BELL_ARMED);
}

result_t bell_ring(const struct cell *ringer, uint64_t number, bool from_user)
{
	struct bell *bell = &bells[number % CLOISTER_MAX_BELLS];
	bool allowed;

	/* A stranger does not get as far as the lock. */
	if (number >= CLOISTER_MAX_BELLS || LOAD(bell->ringer) != ringer)
		return REFUSE(ARGUMENT, number);
	lock(&bell->lock);
	allowed = bell->ringer == ringer && (!from_user || bell->word & CLOISTER_BELL_USER);
	if (allowed)
		sound(bell);
	unlock(&bell->lock);
	return allowed ? RESULT_OK : REFUSE(ARGUMENT, number);
}
