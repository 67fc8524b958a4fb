// SPDX-License-Identifier: BSD-2-Clause
/*
 * Keeps data for the soak, in its own memory and now and then in a page that it borrows. It says so
 * each time that it has found all of it unchanged, and otherwise fails the cell.
 */
#include <cloister/core/program.h>

#define OWN_WORDS   0x2000
#define STRIDE	    61 /* words, so that every frame is looked at, each in other places */
#define REST_NS	    (40 * NS_PER_MS)
#define LOAN_PERIOD 16 /* rounds, for half of which it has the page */
#define SCRAMBLE    0x9e3779b97f4a7c15

static uint64_t own[OWN_WORDS];

/* A factor of 0 stands for zeroes. */
static void rewrite(uint64_t *words, uint64_t count, uint64_t stride, uint64_t old, uint64_t new)
{
	for (uint64_t i = 0; i < count; i += stride) {
		if (words[i] != (i + 1) * old) {
			printf("FAILED: the word at %p holds %#lx\n", (void *)&words[i], words[i]);
			stop_cell(EXIT_FAILURE);
		}
		words[i] = (i + 1) * new;
	}
}

/* Always at the same address. Returns CORE_ERROR_NO_MEMORY if the cell has none to spare. */
static enum core_error borrow(cap_t loan, cap_t frame, uint64_t address)
{
	enum core_error error =
		core_retype(CAP_KCB, CORE_UNTYPED, CLOISTER_PAGE_SIZE, CAP_TABLE, loan);

	if (error)
		return error;
	must(core_retype(loan, CORE_FRAME, CLOISTER_PAGE_SIZE, CAP_TABLE, frame), "no frame");
	must(map_at(frame, 0, address, CLOISTER_PAGE_SIZE, CORE_READ | CORE_WRITE | CORE_LARGE),
	     "cannot map the frame");
	return CORE_OK;
}

int main(int count, char **arguments)
{
	uint64_t *page = (uint64_t *)address_allocate(CLOISTER_PAGE_SIZE);
	uint64_t last = 0, in_page = 0;
	bool has_page = false;
	cap_t loan, frame;

	(void)count, (void)arguments;
	must(slot_allocate(&loan) ?: slot_allocate(&frame), "no slot");
	for (uint64_t round = 0;; round++) {
		uint64_t next = (round * CLOISTER_MAX_NODES + core_view->node + 1) * SCRAMBLE;

		rewrite(own, OWN_WORDS, 1, last, next);
		last = next;
		if (round % LOAN_PERIOD == 1) {
			has_page = !borrow(loan, frame, (uintptr_t)page);
			in_page = 0;
		}
		if (has_page)
			rewrite(page, CLOISTER_PAGE_SIZE / sizeof(*page), STRIDE, in_page, next);
		in_page = next;
		if (has_page && round % LOAN_PERIOD == LOAN_PERIOD / 2) {
			core_delete(loan);
			has_page = false;
		}
		printf("node %u is whole\n", core_view->node);
		sleep_until(clock_now() + REST_NS);
	}
}
