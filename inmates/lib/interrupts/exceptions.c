// SPDX-License-Identifier: BSD-2-Clause
/* An exception goes to its handler, else back to exception_try(), else into a report. */
#include <cloister/inmate/console.h>
#include <cloister/inmate/start.h>
#include <cloister/inmate/watchdog.h>
#include "stubs.h"

/* An error code that names a descriptor. */
enum {
	ERROR_CODE_IDT = 2,
	ERROR_CODE_INDEX_SHIFT = 3
};

/* The gates must be there whenever this file is. */
__asm__(".globl interrupt_set_gate");

static exception_handler *handlers[EXCEPTION_COUNT];

void exception_set_handler(unsigned int vector, exception_handler *handler)
{
	if (vector >= EXCEPTION_COUNT)
		panic("vector %u is no exception", vector);
	handlers[vector] = handler;
}

static const char *exception_name(uint64_t vector)
{
	static const char names[][4] = { "#DE", "#DB", "NMI", "#BP", "#OF", "#BR", "#UD", "#NM",
					 "#DF", "?",   "#TS", "#NP", "#SS", "#GP", "#PF", "?",
					 "#MF", "#AC", "#MC", "#XM", "#VE", "#CP" };

	return vector < ARRAY_SIZE(names) ? names[vector] : "?";
}

static void tell_root(const struct exception_frame *frame)
{
	struct cloister_crash *crash =
		cloister_claim_crash(cell_vitals(), CLOISTER_MISHAP_EXCEPTION);

	_Static_assert(sizeof(*frame) == sizeof(crash->frame), "the same layout");
	if (!crash)
		return;
	crash->number = frame->vector;
	crash->place = frame->rip;
	crash->address = read_register(cr2);
	cloister_note_registers(cell_vitals(), frame, read_register(cr3));
}

static _Noreturn void report(const struct exception_frame *frame)
{
	tell_root(frame);
	printf("rax %016lx rbx %016lx rcx %016lx rdx %016lx\n"
	       "rsi %016lx rdi %016lx rbp %016lx rsp %016lx\n",
	       frame->rax, frame->rbx, frame->rcx, frame->rdx, frame->rsi, frame->rdi, frame->rbp,
	       frame->rsp);
	printf("r8  %016lx r9  %016lx r10 %016lx r11 %016lx\n"
	       "r12 %016lx r13 %016lx r14 %016lx r15 %016lx\n",
	       frame->r8, frame->r9, frame->r10, frame->r11, frame->r12, frame->r13, frame->r14,
	       frame->r15);
	if (frame->vector == EXCEPTION_PF)
		printf("nothing is mapped for this access at %#lx\n", read_register(cr2));
	if (frame->vector == EXCEPTION_GP && frame->error_code & ERROR_CODE_IDT)
		printf("vector %lu has no handler\n", frame->error_code >> ERROR_CODE_INDEX_SHIFT);
	panic("exception %lu (%s) on CPU %u at %#lx, error code %#lx", frame->vector,
	      exception_name(frame->vector), cpu_index(), frame->rip, frame->error_code);
}

static void abandon_call(struct exception_frame *frame)
{
	frame->rax = frame->vector;
	frame->rip = (uintptr_t)exception_landing;
	frame->cs = SELECTOR_CODE64;
	frame->rflags = RFLAGS_FIXED;
	frame->rsp = this_cpu()->recovery;
	frame->ss = SELECTOR_DATA;
}

void exception_dispatch(struct exception_frame *frame)
{
	if (handlers[frame->vector])
		handlers[frame->vector](frame);
	else if (this_cpu()->recovery && frame->vector != EXCEPTION_NMI)
		abandon_call(frame);
	else
		report(frame);
}
