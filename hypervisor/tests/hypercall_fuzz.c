// SPDX-License-Identifier: GPL-2.0-only
/* Any series of hypercalls keeps the invariants and cells' secrets, and a refusal changes nothing.
 */
#include "tests/fuzzed.h"

#define MOST_CALLS 32
/* The bytes that stand for these as arguments */
#define CONSOLE_ADDRESS 0xfc
#define CONSOLE_SIZE	0xfd

const struct fuzz_limits fuzz_limits = { 128, 500 };

void fuzz_set_up(void)
{
	machine_set_up(NULL);
}

static void seed_life(void)
{
	SEED_CALL(PAGES_DONATE, 2, 5, 6, 0);
	SEED_CALL(PAGE_SCRUB, 5);
	SEED_CALL(PAGE_SCRUB, 6);
	SEED_CALL(CELL_CREATE, 5, 0);
	SEED_CALL(CELL_ADD_TABLES, 3, 6);
	SEED_CALL(CELL_RESERVE, 3, 2, 20, 100);
	SEED_CALL(CELL_GRANT, 3, 7, 0, 0, 3, CLOISTER_GRANT_WRITE, 0, 0);
	SEED_CALL(CELL_GRANT, 3, 7, 0, CONSOLE_ADDRESS, CONSOLE_SIZE, CLOISTER_GRANT_WRITE, 0, 0);
	SEED_CALL(CELL_REVOKE, 3, 0);
	SEED_CALL(CELL_DESTROY, 3);
	SEED_CALL(PAGE_SCRUB, 5);
	SEED_CALL(PAGES_RECLAIM, 1, 5, 0);
	SEED_CALL(INFO, 0);
}

static void seed_restart(void)
{
	SEED_CALL(CELL_WRITE, SEALED_CELL, 0, 0, 3);
	SEED_CALL(CELL_START, SEALED_CELL, 2, 0);
	SEED_CALL(CELL_HOLD_CPU, SEALED_CELL, 2, 0);
	SEED_CALL(OFFER_READ, SEALED_CELL, 0, 0, 1);
	SEED_CALL(CELL_STOP, SEALED_CELL);
	SEED_CALL(CELL_WIPE, SEALED_CELL);
	SEED_CALL(CELL_START, SEALED_CELL, 2, 0);
	SEED_CALL(RELEASE_MEMORY, 2, 0);
	SEED_CALL(CELL_REMOVE_MEMORY, SEALED_CELL, 1);
	SEED_CALL(PAGE_SCRUB, 4);
	SEED_CALL(CELL_ADD_MEMORY, OPEN_CELL, 1, 4, 0);
	SEED_CALL(CELL_REMOVE_CPU, SEALED_CELL, 2);
	SEED_CALL(CPU_RECLAIM, 2);
	SEED_CALL(LOG_READ, 0, 0, 2);
}

static void seed_handover(void)
{
	SEED_CALL(SET_NOTIFY, 0x40, 8);
	SEED_CALL(CPU_DONATE, 3);
	SEED_CALL(CELL_ADD_CPU, OPEN_CELL, 3);
	SEED_CALL(CELL_START, OPEN_CELL, 1, 0);
	SEED_CALL(START_CPU, 1, 3, 1, 1);
	SEED_CALL(OFFER, 1, 0, 1, 2);
	SEED_CALL(OFFER_WRITE, OPEN_CELL, 1, 0, 1);
	SEED_CALL(SET_RECOVERY, 1, 1, 1);
	SEED_CALL(CELL_SIGNAL, OPEN_CELL, 1, 0x40);
	SEED_CALL(ANSWER, 1);
	SEED_CALL(CELL_RECOVER, OPEN_CELL, 1);
	SEED_CALL(CELL_HOLD_CPU, OPEN_CELL, 1, 0);
	SEED_CALL(CELL_RESUME_CPU, OPEN_CELL, 1, 0, 0);
	SEED_CALL(SET_BELL, 1, OPEN_CELL, SEALED_CELL, 9);
	SEED_CALL(RING, 1, 1, 0);
	SEED_CALL(EXIT, 1);
}

static void seed_function(void)
{
	SEED_CALL(FUNCTION_DONATE, 1);
	SEED_CALL(CELL_ADD_FUNCTION, OPEN_CELL, 1, 1, 0, 1, 1, 0);
	SEED_CALL(CELL_GRANT, OPEN_CELL, 7, 1, 5, 2, 0, 1, 0);
	SEED_CALL(CELL_START, OPEN_CELL, 1, 0);
	SEED_CALL(DMA_WINDOW, 1, 1, 1, 6, 0);
	SEED_CALL(RELEASE_MEMORY, 1, 1);
	SEED_CALL(CELL_REMOVE_MEMORY, OPEN_CELL, 1);
	SEED_CALL(CELL_STOP, OPEN_CELL);
	SEED_CALL(CELL_WIPE, OPEN_CELL);
	SEED_CALL(CELL_REMOVE_FUNCTION, OPEN_CELL, 1);
	SEED_CALL(FUNCTION_RECLAIM, 1);
	SEED_CALL(CELL_INFO, OPEN_CELL, 0);
}

void fuzz_make_seeds(void)
{
	static void (*const stories[])(void) = { seed_life, seed_restart, seed_handover,
						 seed_function };

	for (size_t i = 0; i < 2 * COUNT(stories); i++) {
		SEED(i % 2 ? 1 | SHAPE_CRAMPED | PLACE(20, SHAPE_FRAMES) : 0);
		stories[i / 2]();
		seed_end();
	}
}

void fuzz_one(void)
{
	machine_reset();
	for (int left = MOST_CALLS; left && fuzz_input.left; left--)
		call_from_input();
}
