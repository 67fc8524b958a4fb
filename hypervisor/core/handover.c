// SPDX-License-Identifier: GPL-2.0-only
/*
 * How root reaches into a cell that is not sealed. To replace or move a kernel, the cell decides:
 * root reaches only the memory that it offers, and restarts a CPU only at a point that this CPU has
 * named. To dump or debug it, root first holds all its CPUs, which no slip would do.
 *
 * An offer and a recovery point are one word each, so the cell changes them with one store.
 */
#include "core/core.h"

#define OFFER_FIRST_FRAME MASK(63, 28)
#define OFFER_FRAMES	  MASK(27, 0)
#define RECOVERY_EBX	  MASK(63, 32)
#define RECOVERY_EIP	  MASK(31, 0)

static struct cpu_start flat_start(uint32_t eip, uint32_t ebx)
{
	return (struct cpu_start){ .kind = START_FLAT, .entry = { .eip = eip, .ebx = ebx } };
}

static result_t start_cpu(struct cell *cell, uint64_t apic_id, uint64_t eip, uint64_t ebx)
{
	struct cpu *cpu = cpu_owned_by(cell, apic_id);
	struct cpu_start start = flat_start(eip, ebx);

	if (MAX(eip, ebx) > UINT32_MAX)
		return REFUSE(ARGUMENT, MAX(eip, ebx));
	return cpu && cpu_launch(cpu, cell, &start) ? RESULT_OK : REFUSE(CPU_OWNER, apic_id);
}

static result_t set_recovery(struct cpu *self, uint64_t eip, uint64_t ebx)
{
	if (MAX(eip, ebx) > UINT32_MAX)
		return REFUSE(ARGUMENT, MAX(eip, ebx));
	return RESULT(EXCHANGE(self->recovery, eip ? eip | PLACE(ebx, RECOVERY_EBX) : 0) != 0);
}

bool cpu_recover(struct cpu *cpu)
{
	uint64_t point = 0;

	/* The point of a CPU that is to stop or start is its last guest's. */
	lock(&cpu->lock);
	if (cpu->wanted && cpu->start.kind == START_NONE)
		point = EXCHANGE(cpu->recovery, 0);
	if (point)
		cpu->start = flat_start(FIELD(point, RECOVERY_EIP), FIELD(point, RECOVERY_EBX));
	unlock(&cpu->lock);
	if (point && !cpu_flush_if_self(cpu))
		cpu_kick(cpu);
	return point;
}

static result_t offer(struct cell *cell, uint64_t index, gpa_t address, uint64_t size)
{
	if (cell->flags & CLOISTER_CELL_SEALED)
		return REFUSE(SEALED, cell->id);
	if (index >= CLOISTER_MAX_OFFERS)
		return REFUSE(LIMIT, CLOISTER_MAX_OFFERS);
	if (size % FRAME_SIZE || size / FRAME_SIZE > OFFER_FRAMES)
		return REFUSE(ARGUMENT, size);
	if (size && (address % FRAME_SIZE || !memory_holds(cell, address, size)))
		return REFUSE(ADDRESS, address);
	STORE(cell->offers[index],
	      PLACE(address / FRAME_SIZE, OFFER_FIRST_FRAME) | size / FRAME_SIZE);
	return RESULT_OK;
}

static bool is_offered(const struct cell *cell, gpa_t address, uint64_t size)
{
	for (unsigned int index = 0; index < CLOISTER_MAX_OFFERS; index++) {
		uint64_t word = LOAD(cell->offers[index]);
		gpa_t start = FIELD(word, OFFER_FIRST_FRAME) * FRAME_SIZE;
		struct range range = { start, start + FIELD(word, OFFER_FRAMES) * FRAME_SIZE };

		if (range_holds(range, address, size))
			return true;
	}
	return false;
}

static bool is_held(const struct cell *cell)
{
	for_each_cpu_of(cpu, cell)
		if (LOAD(cpu->debug.pace) != CLOISTER_PACE_HELD)
			return false;
	return cell->cpu_count;
}

/* A CPU exchanges its registers with `debug` whenever it flushes. */
static result_t hold(struct cell *cell, struct cpu *cpu, hpa_t buffer)
{
	enum cloister_pace pace;

	if (!pages_are_roots(buffer, sizeof(cpu->debug.registers)))
		return REFUSE(BUFFER, buffer);
	pace = EXCHANGE(cpu->debug.pace, CLOISTER_PACE_HELD);
	while (LOAD(cpu->wanted) && LOAD(cpu->parked)) /* its registers are about to be replaced */
		__builtin_ia32_pause();
	cpus_flush(cell);
	copy_to_root(buffer, &cpu->debug.registers, sizeof(cpu->debug.registers));
	return RESULT(pace);
}

static result_t resume(struct cell *cell, struct cpu *cpu, hpa_t buffer, uint64_t pace)
{
	if (pace >= CLOISTER_PACE_HELD || LOAD(cpu->debug.pace) != CLOISTER_PACE_HELD)
		return REFUSE(ARGUMENT, pace);
	TRY(copy_from_root(&cpu->debug.registers, buffer,
			   offsetof(struct cloister_registers, cr0)));
	cpu->debug.next_pace = pace;
	STORE(cpu->debug.changed, true);
	cpus_flush(cell);
	if (EXCHANGE(cpu->debug.changed, false)) { /* it was parked */
		STORE(cpu->debug.pace, pace);
		cpu_kick(cpu);
	}
	return RESULT_OK;
}

static result_t signal(struct cell *cell, const struct cpu *cpu, uint64_t vector)
{
	if (vector < FIRST_VECTOR || vector > UINT8_MAX)
		return REFUSE(ARGUMENT, vector);
	STORE(cell->may_answer, true);
	cpu_interrupt(cpu->apic_id, vector);
	return RESULT_OK;
}

result_t handover_serve(struct cpu *self, uint64_t call, const uint64_t *arguments)
{
	switch (call) {
	case CLOISTER_CALL_START_CPU:
		return start_cpu(self->cell, arguments[0], arguments[1], arguments[2]);
	case CLOISTER_CALL_SET_RECOVERY:
		return set_recovery(self, arguments[0], arguments[1]);
	case CLOISTER_CALL_OFFER:
		return offer(self->cell, arguments[0], arguments[1], arguments[2]);
	case CLOISTER_CALL_RELEASE_MEMORY:
		STORE(self->cell->needed_pages, arguments[0]);
		return RESULT_OK;
	case CLOISTER_CALL_ANSWER:
		if (EXCHANGE(self->cell->may_answer, false))
			news_tell();
		return RESULT_OK;
	default:
		return REFUSE(NO_CALL, call);
	}
}

static result_t manage_cpu(struct cell *cell, uint64_t call, const uint64_t *arguments)
{
	struct cpu *cpu = cpu_owned_by(cell, arguments[0]);

	if (!cpu)
		return REFUSE(CPU_OWNER, arguments[0]);
	if (call == CLOISTER_CALL_CELL_HOLD_CPU)
		return hold(cell, cpu, arguments[1]);
	if (call == CLOISTER_CALL_CELL_RESUME_CPU)
		return resume(cell, cpu, arguments[1], arguments[2]);
	if (call == CLOISTER_CALL_CELL_SIGNAL)
		return signal(cell, cpu, arguments[1]);
	if (call == CLOISTER_CALL_CELL_RECOVER)
		return RESULT(cpu_recover(cpu));
	cpu_await_parked(cpu);
	return RESULT_OK;
}

result_t handover_manage(struct cell *cell, uint64_t call, const uint64_t *arguments)
{
	if (call < CLOISTER_CALL_OFFER_READ || call > CLOISTER_CALL_CELL_RESUME_CPU)
		return REFUSE(NO_CALL, call);
	if (cell->flags & CLOISTER_CELL_SEALED)
		return REFUSE(SEALED, cell->id);
	if (!LOAD(cell->running) && call < CLOISTER_CALL_CELL_HOLD_CPU && !is_held(cell))
		return REFUSE(CELL_STATE, cell->id);
	if (call > CLOISTER_CALL_OFFER_WRITE)
		return manage_cpu(cell, call, arguments);
	if (!is_offered(cell, arguments[0], arguments[2]) && !is_held(cell))
		return REFUSE(ADDRESS, arguments[0]);
	return memory_copy(cell, arguments[0], arguments[1], arguments[2],
			   call == CLOISTER_CALL_OFFER_READ ? RIGHT_READ : RIGHT_WRITE);
}
