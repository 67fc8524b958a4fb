// SPDX-License-Identifier: GPL-2.0-only
/* Takes the place of core/manage.c in the checked image, and ends the machine at a violation. */
#include "tests/checker/calls.h"
#include "tests/checker/checker.h"
#include "x86/x86.h"

#define manage manage_unchecked
#include "core/manage.c" // NOLINT(bugprone-suspicious-include)
#undef manage

#define UART_STATUS 5
#define UART_READY  BIT(5)

static uint64_t checks, calls_to_refusal, refusal;

/* The calls that give things back have no reason to fail, and root counts on that. */
static bool may_be_refused(uint64_t call, const uint64_t *arguments)
{
	switch (call) {
	case CLOISTER_CALL_CELL_SIGNAL:
	case CLOISTER_CALL_OFFER_WRITE:
		return refusal == CLOISTER_ERROR_ADDRESS;
	case CLOISTER_CALL_CELL_ADD_MEMORY:
	case CLOISTER_CALL_CELL_ADD_FUNCTION:
	case CLOISTER_CALL_CELL_GRANT:
		return refusal != CLOISTER_ERROR_ADDRESS;
	case CLOISTER_CALL_SET_BELL:
		return refusal == CLOISTER_ERROR_LIMIT && arguments[0] && arguments[3];
	case CLOISTER_CALL_CPU_DONATE:
	case CLOISTER_CALL_PAGES_DONATE:
	case CLOISTER_CALL_FUNCTION_DONATE:
	case CLOISTER_CALL_CELL_CREATE:
	case CLOISTER_CALL_CELL_ADD_TABLES:
	case CLOISTER_CALL_CELL_ADD_CPU:
	case CLOISTER_CALL_CELL_ADD_PORTS:
	case CLOISTER_CALL_CELL_RESERVE:
	case CLOISTER_CALL_CELL_WIPE:
	case CLOISTER_CALL_CELL_WRITE:
	case CLOISTER_CALL_CELL_START:
		return refusal == CLOISTER_ERROR_LIMIT;
	default:
		return false;
	}
}

static result_t read_figure(uint64_t figure)
{
	const uint64_t figures[CHECKED_FIGURES] = {
		[CHECKED_CHECKS] = checks,
		[CHECKED_TABLE_PAGES] = hypervisor.page_count,
		[CHECKED_ROOT_FRAMES] = frames_left(&root_cell.frames),
		[CHECKED_PINS] = count_pins(),
	};

	return figure < CHECKED_FIGURES ? RESULT(figures[figure]) : REFUSE(ARGUMENT, figure);
}

static result_t tamper(uint64_t call, struct cell *cell)
{
	hpa_t page;

	if (!cell || cell == &root_cell || !paging_translate(&cell->nested, 0, &page))
		return REFUSE(NO_CELL, 0);
	if (call == CHECKED_CALL_PLANT)
		paging_map(&root_cell.nested, page, page, PAGE_SIZE, RIGHT_READ);
	else
		cell->frames.next = cell->frames.end;
	return RESULT_OK;
}

static result_t serve(uint64_t call, const uint64_t *arguments)
{
	switch (call) {
	case CHECKED_CALL_READ:
		return read_figure(arguments[0]);
	case CHECKED_CALL_REFUSE:
		refusal = arguments[1];
		return RESULT(EXCHANGE(calls_to_refusal, arguments[0]));
	case CHECKED_CALL_PLANT:
	case CHECKED_CALL_CROWD:
		return tamper(call, cell_find(arguments[0]));
	default:
		if (calls_to_refusal && may_be_refused(call, arguments) && !--calls_to_refusal)
			return (result_t){ refusal, 0 };
		return manage_unchecked(call, arguments);
	}
}

static void print(const char *text)
{
	while (*text)
		if (port_read(CLOISTER_UART_PORT + UART_STATUS, 1) & UART_READY)
			port_write(CLOISTER_UART_PORT, 1, *text++);
}

result_t manage(uint64_t call, const uint64_t arguments[CALL_ARGUMENTS])
{
	result_t result = serve(call, arguments);
	struct violation violation = invariants_check();

	checks++;
	if (violation.rule) {
		log_line("after call 0x%lx, at 0x%lx, this does not hold: %s", call,
			 violation.where, violation.rule);
		print("Cloister's checker: this does not hold: ");
		print(violation.rule);
		print("\n");
		__builtin_trap();
	}
	return result;
}
