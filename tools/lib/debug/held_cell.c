// SPDX-License-Identifier: GPL-2.0-only
/* The driver's requests for dumping and debugging. */
#include <stdlib.h>

#include "crash.h"
#include "held_cell.h"

#define PRIVILEGE_LEVEL 3 /* in a selector */

static struct cloister_registers at_crash(const struct cloister_crash *note,
					  const struct cloister_registers *now)
{
	const struct cloister_frame *frame = &note->frame;

	return (struct cloister_registers){
		.general = { frame->rax, frame->rcx, frame->rdx, frame->rbx, frame->rsp, frame->rbp,
			     frame->rsi, frame->rdi, frame->r8, frame->r9, frame->r10, frame->r11,
			     frame->r12, frame->r13, frame->r14, frame->r15 },
		.rip = frame->rip,
		.rflags = frame->rflags,
		.cr0 = now->cr0,
		.cr3 = note->space,
		.cr4 = now->cr4,
		.efer = now->efer,
		.cpl = frame->cs & PRIVILEGE_LEVEL,
	};
}

static void find_culprit(struct held_cell *cell)
{
	struct cloister_failure *failures;
	struct error ignored;
	size_t count;

	for (size_t i = 0; i < cell->count; i++)
		if (cell->cpus[i].cpu == cell->status.info.stop.cpu)
			cell->culprit = i;
	if (control_failures(cell->control, cell->name, &failures, &count, &ignored) && count) {
		const struct cloister_failure *last = &failures[count - 1];

		cell->has_crash_registers = failure_has_account(last) && last->crash.space;
		cell->at_crash = at_crash(&last->crash, &cell->cpus[cell->culprit].registers);
	}
	free(failures);
}

bool held_hold(struct held_cell *cell, struct error *error)
{
	struct cloister_list_request request = { .items.count = CLOISTER_MAX_APIC_ID };

	if (!cell->cpus)
		cell->cpus = allocate(CLOISTER_MAX_APIC_ID * sizeof(*cell->cpus));
	request.items.address = (uintptr_t)cell->cpus;
	if (!control_call(cell->control, CLOISTER_DEBUG_HOLD, cell->name, &request.request,
			  error) ||
	    !control_status(cell->control, cell->name, &cell->status, error))
		return false;
	cell->count = request.items.count;
	if (cell->status.state == CLOISTER_STATE_FAILED)
		find_culprit(cell);
	return true;
}

bool held_resume(struct held_cell *cell, struct error *error)
{
	struct cloister_list_request request = { .items = { (uintptr_t)cell->cpus, cell->count } };

	return control_call(cell->control, CLOISTER_DEBUG_RESUME, cell->name, &request.request,
			    error);
}

bool held_copy(struct held_cell *cell, unsigned long code, gpa_t address, void *bytes, size_t size,
	       struct error *error)
{
	struct cloister_memory_request request = { .address = address,
						   .bytes = { (uintptr_t)bytes, size } };

	return control_call(cell->control, code, cell->name, &request.request, error);
}

void held_free(struct held_cell *cell)
{
	free(cell->cpus);
}
