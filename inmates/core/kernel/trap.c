// SPDX-License-Identifier: GPL-2.0-only
/* Sorts entries to the kernel into calls, faults and interrupts, and leaves it again. */
#include <cloister/console-user.h>
#include <cloister/inmate/apic.h>
#include <cloister/inmate/exceptions.h>
#include <cloister/vitals.h>
#include "entry.h"
#include "kernel.h"

void kernel_leave(void)
{
	if (kernel.replan || !kernel.current) {
		if (CORE_DEBUG)
			kcb_check(kernel.kcb);
		scheduler_choose();
		kernel.replan = false;
	}
	cpu_run(kernel.current);
}

void kernel_syscall(void)
{
	struct thread *thread = kernel.current;
	uint64_t call = thread->registers.rax - CORE_CALL_BASE;

	kernel.node->view->entries++;
	if (call < CORE_CALL_COUNT) {
		call_dispatch(call);
	} else if (thread->reflector) {
		thread->registers.rip = thread->reflector;
		thread->registers.vector = VECTOR_NONE; /* SYSRET would not keep RCX */
	} else {
		thread->registers.rax = CORE_ERROR_NO_CALL;
	}
	kernel_leave();
}

static void handle_interrupt(uint64_t vector)
{
	if (kernel.rehearsing) /* the scheduler has let in what is meant for the real nodes */
		handover_pass_trial();
	if (vector == APIC_SPURIOUS_VECTOR)
		return;
	apic_eoi();
	if (vector == CORE_TIMER_VECTOR) {
		cpu_timer_fired();
		kernel.replan = true;
	} else if (vector == CORE_DOORBELL_VECTOR) {
		interrupt_deliver_doorbells();
	} else if (vector == CLOISTER_REQUEST_VECTOR) {
		handover_serve();
	} else if (vector - CORE_FIRST_LINE_VECTOR < CORE_INTERRUPTS) {
		interrupt_deliver_line(vector - CORE_FIRST_LINE_VECTOR);
	}
}

/* In place of any program's, since those did not end the cell. */
static struct cloister_crash *tell_root(enum cloister_mishap mishap, uint64_t place)
{
	struct cloister_crash *crash = &cloister_vitals_of(direct(CLOISTER_CONSOLE_ADDRESS))->crash;

	if (crash->part != CLOISTER_PART_KERNEL) {
		crash->part = CLOISTER_PART_KERNEL;
		crash->mishap = mishap;
		crash->place = place;
		crash->space = 0;
	}
	return crash;
}

static _Noreturn void fail_of(uint64_t vector, uint64_t rip, uint64_t address)
{
	struct cloister_crash *crash = tell_root(CLOISTER_MISHAP_EXCEPTION, rip);

	crash->number = vector;
	crash->address = address;
	kernel_panic("exception %lu at %#lx, address %#lx", vector, rip, address);
}

static void handle_exception(uint64_t vector, uint64_t cs, uint64_t rip)
{
	uint64_t address = vector == EXCEPTION_PF ? read_register(cr2) : 0;

	if (cs != USER_CODE || vector == EXCEPTION_DF || vector == EXCEPTION_MC)
		fail_of(vector, rip, address);
	kernel.current->fault_address = address;
	message_fault();
}

void kernel_trap(uint64_t vector, uint64_t cs, uint64_t rip)
{
	if (vector < EXCEPTION_COUNT)
		handle_exception(vector, cs, rip);
	else
		handle_interrupt(vector);
	kernel.node->view->entries++;
	kernel_leave();
}

static void put(void *console, char byte)
{
	cloister_console_put(console, byte);
}

static PRINTF_LIKE(1, 2) void print(const char *pattern, ...)
{
	va_list arguments;

	va_start(arguments, pattern);
	vformat(put, direct(CLOISTER_CONSOLE_ADDRESS), pattern, arguments);
	va_end(arguments);
}

void kernel_panic(const char *pattern, ...)
{
	const struct table_register no_gates = { 0 };
	va_list arguments;

	tell_root(CLOISTER_MISHAP_PANIC, (uintptr_t)__builtin_return_address(0) - 1);
	print("%s on node %u: ", kernel_identity.name, cloister_slot_node(kernel.slot));
	va_start(arguments, pattern);
	vformat(put, direct(CLOISTER_CONSOLE_ADDRESS), pattern, arguments);
	va_end(arguments);
	print("\n");
	__asm__ volatile("lidt %0" : : "m"(no_gates) : "memory");
	__builtin_trap(); /* a triple fault, which leads to the recovery point if there is one */
}
