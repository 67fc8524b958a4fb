// SPDX-License-Identifier: GPL-2.0-only
/* Breakpoints lie in the debug registers (APM 13.1.1), so the cell's code is never changed. */
#include <poll.h>
#include <string.h>

#include "debuggee.h"
#include "page_tables.h"

#define DR7_RESET	 0x400
#define DR7_GLOBAL(n)	 (2ULL << 2 * (n))
#define DR7_RW(n, rw)	 ((uint64_t)(rw) << (16 + 4 * (n)))
#define DR7_LEN(n, code) ((uint64_t)(code) << (18 + 4 * (n)))
#define LONGEST_WATCH	 8

bool debuggee_insert(struct debuggee *debuggee, struct breakpoint breakpoint)
{
	if (!breakpoint.length || breakpoint.length > LONGEST_WATCH ||
	    !powerof2(breakpoint.length) || breakpoint.address % breakpoint.length)
		return false;
	for (size_t i = 0; i < BREAKPOINTS; i++) {
		if (!debuggee->breakpoints[i].length) {
			debuggee->breakpoints[i] = breakpoint;
			return true;
		}
	}
	return false;
}

void debuggee_remove(struct debuggee *debuggee, struct breakpoint breakpoint)
{
	for (struct breakpoint *each = debuggee->breakpoints;
	     each < debuggee->breakpoints + BREAKPOINTS; each++)
		if (each->address == breakpoint.address && each->label == breakpoint.label)
			each->length = 0;
}

struct cloister_registers *debuggee_registers(struct debuggee *debuggee, size_t cpu)
{
	struct held_cell *cell = &debuggee->cell;

	return cell->has_crash_registers && cpu == cell->culprit ? &cell->at_crash
								 : &cell->cpus[cpu].registers;
}

static bool read_table(void *cell, gpa_t address, void *bytes, size_t size)
{
	struct error ignored;

	return held_copy(cell, CLOISTER_DEBUG_READ, address, bytes, size, &ignored);
}

size_t debuggee_copy(struct debuggee *debuggee, unsigned long code, size_t cpu, uint64_t address,
		     uint8_t *bytes, size_t size)
{
	struct held_cell *cell = &debuggee->cell;
	const struct cell_memory memory = { cell->status.memory, read_table, cell };
	struct error ignored;
	size_t done = 0;

	while (done < size) {
		size_t part = MIN(size - done,
				  CLOISTER_FRAME_SIZE - (address + done) % CLOISTER_FRAME_SIZE);
		gpa_t physical;

		if (!page_translate(&memory, debuggee_registers(debuggee, cpu), address + done,
				    &physical) ||
		    !held_copy(cell, code, physical, bytes + done, part, &ignored))
			break;
		done += part;
	}
	return done;
}

/* A step would otherwise end before it began, at the breakpoint from which it starts. */
static void arm(const struct debuggee *debuggee, struct cloister_held_cpu *cpu)
{
	static const uint8_t length_codes[] = { [1] = 0, [2] = 1, [4] = 3, [8] = 2 };

	cpu->registers.dr7 = DR7_RESET;
	for (size_t i = 0; i < BREAKPOINTS && cpu->pace != CLOISTER_PACE_STEP; i++) {
		const struct breakpoint *each = &debuggee->breakpoints[i];

		cpu->registers.breakpoints[i] = each->address;
		if (each->length)
			cpu->registers.dr7 |= DR7_GLOBAL(i) | DR7_RW(i, each->trigger) |
					      DR7_LEN(i, length_codes[each->length]);
	}
}

static const struct breakpoint *first_hit(const struct debuggee *debuggee, uint64_t hits)
{
	for (size_t i = 0; i < BREAKPOINTS; i++)
		if (hits & BIT(i) && debuggee->breakpoints[i].length)
			return &debuggee->breakpoints[i];
	return NULL;
}

/* An instruction's breakpoint would be met again, but an access has happened and must be told. */
static bool find_unreported(struct debuggee *debuggee, struct halt *halt)
{
	for (size_t cpu = 0; cpu < debuggee->cell.count; cpu++) {
		const struct breakpoint *hit = first_hit(debuggee, debuggee->unreported[cpu]);

		if (debuggee->cell.cpus[cpu].pace == CLOISTER_PACE_HELD)
			continue;
		debuggee->unreported[cpu] = 0;
		if (hit && hit->trigger != TRIGGER_EXECUTE) {
			*halt = (struct halt){ HALT_TRAPPED, cpu, hit };
			return true;
		}
	}
	return false;
}

/* `paces` are those that the CPUs were given. A step is told first, and the others in turn. */
static bool find_trap(struct debuggee *debuggee, const uint8_t *paces, struct halt *halt)
{
	bool found = false;

	for (size_t i = 1; i <= debuggee->cell.count; i++) {
		size_t cpu = (debuggee->last_told + i) % debuggee->cell.count;
		const struct cloister_held_cpu *held = &debuggee->cell.cpus[cpu];

		if (paces[cpu] == CLOISTER_PACE_HELD || held->pace != CLOISTER_PACE_HELD)
			continue;
		debuggee->unreported[cpu] = held->registers.dr6;
		if (!found || paces[cpu] == CLOISTER_PACE_STEP)
			*halt = (struct halt){ HALT_TRAPPED, cpu,
					       first_hit(debuggee, held->registers.dr6) };
		found = true;
	}
	if (!found)
		return false;
	debuggee->last_told = halt->cpu;
	debuggee->unreported[halt->cpu] = 0;
	return true;
}

static bool await_news(int device, int input, bool (*interrupts)(void *context), void *context)
{
	struct pollfd files[] = { { input, POLLIN, 0 }, { device, POLLIN, 0 } };

	while (poll(files, ARRAY_SIZE(files), -1) > 0 && !files[1].revents)
		if (interrupts(context))
			return false;
	return files[1].revents;
}

struct halt debuggee_run(struct debuggee *debuggee, int input, bool (*interrupts)(void *context),
			 void *context)
{
	struct held_cell *cell = &debuggee->cell;
	struct halt halt = { .kind = HALT_INTERRUPTED };
	uint8_t paces[CLOISTER_MAX_APIC_ID] = {};
	struct error ignored;
	bool goes_on = !find_unreported(debuggee, &halt);

	for (size_t cpu = 0; cpu < cell->count; cpu++)
		paces[cpu] = cell->cpus[cpu].pace;
	while (goes_on && cell->status.info.running) {
		for (size_t cpu = 0; cpu < cell->count; cpu++) {
			cell->cpus[cpu].pace = paces[cpu];
			arm(debuggee, &cell->cpus[cpu]);
		}
		if (!held_resume(cell, &ignored))
			return (struct halt){ .kind = HALT_ENDED };
		goes_on = await_news(cell->control->device, input, interrupts, context);
		if (!held_hold(cell, &ignored))
			return (struct halt){ .kind = HALT_ENDED };
		if (cell->status.state == CLOISTER_STATE_FAILED)
			return (struct halt){ .kind = HALT_FAILED, .cpu = cell->culprit };
		goes_on &= !find_trap(debuggee, paces, &halt);
	}
	return cell->status.info.running ? halt : (struct halt){ .kind = HALT_ENDED };
}

bool debuggee_leave(struct debuggee *debuggee)
{
	struct error ignored;

	memset(debuggee->breakpoints, 0, sizeof(debuggee->breakpoints));
	for (size_t cpu = 0; cpu < debuggee->cell.count; cpu++) {
		debuggee->cell.cpus[cpu].pace = CLOISTER_PACE_FREE;
		arm(debuggee, &debuggee->cell.cpus[cpu]);
	}
	return held_resume(&debuggee->cell, &ignored);
}
