// SPDX-License-Identifier: BSD-2-Clause
/*
 * Writes the cell's console ring, which all its programs share. Their lock is in the ring too. Its
 * holder may be off its CPU or dead, so the others sleep, and after a while write regardless.
 */
#include <cloister/console-user.h>
#include <cloister/core/program.h>

#define RETRY_NS    (100 * NS_PER_US)
#define PATIENCE_NS NS_PER_SECOND

static struct cloister_console *const ring = (struct cloister_console *)CORE_CONSOLE_ADDRESS;

static bool have_console(void)
{
	static bool found;

	if (!found)
		found = core_identify(CAP_CONSOLE).type == CORE_FRAME;
	return found;
}

struct cloister_vitals *cell_vitals(void)
{
	return have_console() ? cloister_vitals_of(ring) : NULL;
}

void console_write(const char *text, size_t size)
{
	uint8_t *lock = &cloister_vitals_of(ring)->console_lock;
	uint64_t give_up = clock_now() + PATIENCE_NS;

	if (!have_console())
		return;
	while (__atomic_test_and_set(lock, __ATOMIC_ACQUIRE) && clock_now() < give_up)
		sleep_until(clock_now() + RETRY_NS);
	for (size_t i = 0; i < size; i++)
		cloister_console_put(ring, text[i]);
	__atomic_clear(lock, __ATOMIC_RELEASE);
}
