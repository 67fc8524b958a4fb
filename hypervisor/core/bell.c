// SPDX-License-Identifier: GPL-2.0-only
/*
 * A bell interrupts its listener once for each time that the listener arms it. The word for that is
 * in root's memory, where a listener can be granted it, so arming takes no exit.
 */
#include "core/core.h"
#include "iommu/iommu.h"

static struct bell {
	lock_t lock ALIGNED(CACHE_LINE); /* held while it rings, so ending one recalls no CPU */
	struct cell *ringer, *listener;
	hpa_t word;
} bells[CLOISTER_MAX_BELLS], news;

uint8_t root_notify_vector;

static void count_uses(const struct bell *bell, int change)
{
	if (!bell->word)
		return;
	bell->ringer->bell_count += change;
	bell->listener->bell_count += change;
	pages_pin(bell->word, 1, change);
}

static result_t join(struct bell *bell, struct cell *ringer, struct cell *listener, hpa_t word)
{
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

result_t bell_set(uint64_t number, struct cell *ringer, struct cell *listener, hpa_t word)
{
	if (number >= CLOISTER_MAX_BELLS)
		return REFUSE(LIMIT, CLOISTER_MAX_BELLS);
	if (word && (!ringer || !listener))
		return REFUSE(NO_CELL, number);
	return join(&bells[number], ringer, listener, word);
}

result_t news_subscribe(uint64_t vector, hpa_t word)
{
	if (vector > UINT8_MAX || (vector && vector < FIRST_VECTOR))
		return REFUSE(ARGUMENT, vector);
	if (join(&news, &hypervisor, &root_cell, word).error)
		return REFUSE(BUFFER, word);
	STORE(root_notify_vector, vector);
	iommu_set_notify(vector);
	return RESULT_OK;
}

static uint32_t *word_of(const struct bell *bell)
{
	return window_open(WINDOW_TO, ROUND_DOWN(bell->word, sizeof(uint32_t)));
}

void news_tell(void)
{
	lock(&news.lock);
	if (news.word)
		STORE(*word_of(&news), 1);
	unlock(&news.lock);
	arch_cell_interrupt(&root_cell, machine.boot_cpu);
}

static void sound(const struct bell *bell)
{
	uint32_t *word = word_of(bell);
	uint32_t armed = LOAD(*word) ? EXCHANGE(*word, 0) : 0;

	if (armed & CLOISTER_BELL_ARMED)
		arch_cell_interrupt(bell->listener, armed & ~CLOISTER_BELL_ARMED);
}

result_t bell_ring(const struct cell *ringer, uint64_t number, bool from_user)
{
	struct bell *bell = &bells[number % CLOISTER_MAX_BELLS];
	bool any = ringer == &root_cell && !from_user, allowed;

	/* A stranger does not get as far as the lock. */
	if (number >= CLOISTER_MAX_BELLS || !(any || LOAD(bell->ringer) == ringer))
		return REFUSE(ARGUMENT, number);
	lock(&bell->lock);
	allowed = bell->word && (any || bell->ringer == ringer) &&
		  (!from_user || bell->word & CLOISTER_BELL_USER);
	if (allowed)
		sound(bell);
	unlock(&bell->lock);
	return allowed ? RESULT_OK : REFUSE(ARGUMENT, number);
}
