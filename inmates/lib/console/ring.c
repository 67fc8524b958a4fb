// SPDX-License-Identifier: BSD-2-Clause
/*
 * Writes the console ring under a lock. An NMI can arrive on the CPU that holds the lock, and can
 * neither wait nor write; it leaves its text for the holder to write next.
 */
#include <cloister/console-user.h>
#include <cloister/inmate/console.h>
#include <cloister/inmate/spinlock.h>
#include <cloister/inmate/watchdog.h>

static struct spinlock lock;
static volatile char deferred[4 * CONSOLE_WHOLE_BYTES];
static volatile size_t deferred_in, deferred_out;

struct cloister_vitals *cell_vitals(void)
{
	return cloister_vitals_of(physical(CLOISTER_CONSOLE_ADDRESS));
}

static void defer(const char *text, size_t size)
{
	for (size_t i = 0; i < size && deferred_in - deferred_out < sizeof(deferred); i++)
		deferred[deferred_in++ % sizeof(deferred)] = text[i];
}

void console_write(const char *text, size_t size)
{
	struct cloister_console *ring = physical(CLOISTER_CONSOLE_ADDRESS);

	if (spin_is_mine(&lock)) {
		defer(text, size);
		return;
	}
	do {
		spin_lock(&lock);
		for (; size; size--)
			cloister_console_put(ring, *text++);
		for (; deferred_out != deferred_in; deferred_out++)
			cloister_console_put(ring, deferred[deferred_out % sizeof(deferred)]);
		spin_unlock(&lock);
	} while (deferred_out != deferred_in);
}
