// SPDX-License-Identifier: GPL-2.0-only
/*
 * Turns bytes into hypercalls. An argument is mostly one that is plausible for its kind, so that
 * calls succeed and build on each other, but it can be any number.
 */
#include <cloister/console.h>

#include "tests/fuzzed.h"

#define ANY_NUMBER   0xff /* which follows */
#define FIRST_EDGE   0xf0
#define LONGEST_LIST 4
#define OUTSIDE	     CLOISTER_PCI_WINDOW_START

/* In place of a call's number */
enum {
	ANY_CALL = 0x1000,
	DMA_FAULT,
	STRAY_WRITE, /* of root's, which begins or ends */
};

/*
 * The kinds: b buffer, c cell, f function, g guest address in memory, o one outside, n number,
 * p page, r root's frame, s size, u CPU, w word; and buffers with a struct: F function, G grant,
 * L list of pages. A cell's calls start with the CPU that makes them.
 */
#define KINDS(name, kinds)                  \
	{                                   \
		CLOISTER_CALL_##name, kinds \
	}
static const struct call {
	uint64_t number;
	const char *kinds;
} calls[] = {
	KINDS(EXIT, "u"),
	KINDS(DMA_WINDOW, "ungsn"),
	KINDS(RING, "unn"),
	KINDS(START_CPU, "uunn"),
	KINDS(SET_RECOVERY, "unn"),
	KINDS(OFFER, "ungs"),
	KINDS(ANSWER, "u"),
	KINDS(RELEASE_MEMORY, "un"),
	KINDS(INFO, "b"),
	KINDS(LOG_READ, "nbs"),
	KINDS(SET_NOTIFY, "nw"),
	KINDS(SET_TIME, "n"),
	KINDS(CPU_DONATE, "u"),
	KINDS(CPU_RECLAIM, "u"),
	KINDS(PAGES_DONATE, "nL"),
	KINDS(PAGE_SCRUB, "p"),
	KINDS(PAGES_RECLAIM, "nL"),
	KINDS(CELL_CREATE, "pn"),
	KINDS(CELL_DESTROY, "c"),
	KINDS(CELL_ADD_TABLES, "cp"),
	KINDS(CELL_ADD_CPU, "cu"),
	KINDS(CELL_REMOVE_CPU, "cu"),
	KINDS(CELL_ADD_MEMORY, "cnL"),
	KINDS(CELL_REMOVE_MEMORY, "cn"),
	KINDS(CELL_GRANT, "cG"),
	KINDS(CELL_REVOKE, "co"),
	KINDS(CELL_WIPE, "c"),
	KINDS(CELL_WRITE, "cgbs"),
	KINDS(CELL_START, "cub"),
	KINDS(CELL_STOP, "c"),
	KINDS(CELL_INFO, "cb"),
	KINDS(CELL_INPUT, "cbs"),
	KINDS(FUNCTION_DONATE, "f"),
	KINDS(FUNCTION_RECLAIM, "f"),
	KINDS(CELL_ADD_FUNCTION, "cF"),
	KINDS(CELL_REMOVE_FUNCTION, "cn"),
	KINDS(CELL_ADD_PORTS, "cnn"),
	KINDS(SET_BELL, "nccw"),
	KINDS(CELL_RESERVE, "cnnn"),
	KINDS(OFFER_READ, "cgbs"),
	KINDS(OFFER_WRITE, "cgbs"),
	KINDS(CELL_SIGNAL, "cun"),
	KINDS(CELL_RECOVER, "cu"),
	KINDS(CELL_HALT_CPU, "cu"),
	KINDS(CELL_HOLD_CPU, "cub"),
	KINDS(CELL_RESUME_CPU, "cubn"),
	KINDS(NULL, "uunnn"), /* stands for any other call of a cell's */
	{ ANY_CALL, "cnnn" }, /* and of root's */
	{ DMA_FAULT, "fp" },
	{ STRAY_WRITE, "pn" },
};

uint8_t call_index(enum cloister_call call)
{
	uint8_t index = 0;

	while (calls[index].number != call)
		index++;
	return index;
}

static uint64_t take_value(char kind)
{
	static const uint64_t edges[ANY_NUMBER - FIRST_EDGE] = {
		0,
		UINT64_MAX,
		-FRAME_SIZE,
		-PAGE_SIZE,
		BIT(32),
		BIT(32) + 1,
		BIT(40) - FRAME_SIZE,
		BIT(63),
		FAKE_RAM,
		FAKE_IOMMU,
		FAKE_BARS,
		FAKE_FIRST_PAGE - 8,
		CLOISTER_CONSOLE_ADDRESS,
		CLOISTER_CONSOLE_SIZE,
		CLOISTER_IOAPIC_ADDRESS,
	};
	static const uint64_t sizes[] = { 0,
					  8,
					  FRAME_SIZE,
					  3 * FRAME_SIZE,
					  FRAME_SIZE + 1,
					  CLOISTER_MAX_COPY,
					  PAGE_SIZE,
					  2 * PAGE_SIZE };
	uint64_t choice = take_number(1),
		 page = FAKE_FIRST_PAGE + choice % (FAKE_PAGES + 1) * PAGE_SIZE;

	if (choice >= FIRST_EDGE)
		return choice == ANY_NUMBER ? take_number(sizeof(uint64_t))
					    : edges[choice - FIRST_EDGE];
	switch (kind) {
	case 'b':
		return choice & BIT(7) ? page + PAGE_SIZE - sizeof(uint64_t) : FAKE_BUFFER;
	case 'c':
		return choice % 5;
	case 'f':
		return fuzzed_functions[choice % COUNT(fuzzed_functions)];
	case 'g':
		return choice % 8 * PAGE_SIZE - choice / 8 % 4 * FRAME_SIZE / 2;
	case 'o':
		return OUTSIDE + choice % 8 * FAKE_BAR_SIZE / 2 + choice / 8 % 4 * GIB;
	case 'p':
		return page;
	case 'r':
		return page + choice / 128 * (PAGE_SIZE - FRAME_SIZE);
	case 's':
		return sizes[choice % COUNT(sizes)];
	case 'u':
		return choice % (FAKE_CPUS + 1) * 2;
	case 'w':
		return page + choice / 64;
	default:
		return choice;
	}
}

static hpa_t in_a_buffer(const void *bytes, size_t size)
{
	if (pages_are_roots(FAKE_BUFFER, size))
		fake_buffer(bytes, size);
	return take_value('b');
}

static hpa_t take_list(uint64_t count)
{
	hpa_t list[LONGEST_LIST] = { 0 };

	for (size_t i = 0; i < MIN(count, LONGEST_LIST); i++)
		list[i] = take_value('p');
	return in_a_buffer(list, sizeof(list));
}

static hpa_t take_grant(void)
{
	struct cloister_grant grant = { .from = take_value('r') };

	grant.to = take_value(take_number(1) % 2 ? 'g' : 'o');
	grant.size = take_value('s');
	grant.rights = take_value('n');
	grant.slot = take_value('n');
	return in_a_buffer(&grant, sizeof(grant));
}

static hpa_t take_function(void)
{
	struct cloister_function function = { .id = take_value('f') };

	function.slot = take_value('n');
	function.bars[0] = take_value('o');
	function.kept_frames = take_value('n');
	function.shared_frames = take_value('n');
	return in_a_buffer(&function, sizeof(function));
}

static void take_arguments(const char *kinds, uint64_t *argument)
{
	for (; *kinds; kinds++, argument++) {
		if (*kinds == 'L') { /* its count was read first */
			argument[0] = argument[-1];
			argument[-1] = take_list(argument[0]);
		} else {
			*argument = *kinds == 'G'   ? take_grant()
				    : *kinds == 'F' ? take_function()
						    : take_value(*kinds);
		}
	}
}

/* As x86/exit.c hands them out. */
static result_t call_from_cpu(uint64_t call, uint64_t apic_id, const uint64_t *arguments)
{
	struct cpu *cpu = apic_id < CLOISTER_MAX_APIC_ID ? cpus[apic_id].cpu : NULL;

	if (!cpu || !cpu->wanted)
		return REFUSE(NO_CALL, call);
	if (call == CLOISTER_CALL_RING)
		return bell_ring(cpu->cell, arguments[0], arguments[1] % 2);
	if (cpu->cell == &root_cell)
		return REFUSE(NO_CALL, call);
	if (call == CLOISTER_CALL_DMA_WINDOW)
		return function_set_window(cpu->cell, arguments[0], arguments[1], arguments[2],
					   arguments[3]);
	if (call != CLOISTER_CALL_EXIT)
		return handover_serve(cpu, call ?: take_number(2), arguments);
	if (!cpu_recover(cpu))
		cell_halt(cpu->cell, (struct cloister_stop_cause){ .reason = CLOISTER_STOP_EXIT });
	return RESULT_OK;
}

static void arm_bells(void)
{
	for (hpa_t page = FAKE_FIRST_PAGE; page < machine.ram[0].end; page += PAGE_SIZE)
		if (pages_are_roots(page, 1))
			*(uint32_t *)own_memory(page) = CLOISTER_BELL_ARMED;
}

static result_t manage_or_disturb(uint64_t call, const uint64_t *arguments)
{
	if (call == DMA_FAULT)
		fake_dma_fault(FIELD(arguments[0], ID_REQUESTER), arguments[1]);
	else if (call == STRAY_WRITE && arguments[1] % 2)
		root_close_sink(arguments[0] % BIT(machine.address_bits));
	else if (call == STRAY_WRITE)
		root_open_sink(arguments[0] % BIT(machine.address_bits));
	else
		return manage(call == ANY_CALL ? take_number(2) : call, arguments);
	return RESULT_OK;
}

void call_from_input(void)
{
	const struct call *call = &TAKE_FROM(calls);
	uint64_t arguments[1 + CALL_ARGUMENTS] = { 0 }, before;
	result_t result;

	take_arguments(call->kinds, arguments);
	if (call->number == CLOISTER_CALL_RING)
		arm_bells();
	before = machine_digest();
	result = call->number < CLOISTER_CALL_INFO
			 ? call_from_cpu(call->number, arguments[0], &arguments[1])
			 : manage_or_disturb(call->number, arguments);
	if (result.error && machine_digest() != before)
		fail_msg("call %#lx was refused with %lu, and changed something", call->number,
			 result.error);
	machine_check();
}
