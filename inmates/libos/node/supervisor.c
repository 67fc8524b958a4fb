// SPDX-License-Identifier: BSD-2-Clause
/*
 * The supervisor is the kernel thread that can take the runner out of the program: when it faults,
 * and when an event needs the library OS. It has the higher priority, so the runner stands still
 * while it works.
 *
 * The library OS follows the program's pointers as they are. A fault there is served like the
 * program's own, and if the address is bad the call is abandoned with EFAULT.
 */
#include <cloister/inmate/exceptions.h>

#include "memory/space.h"
#include "node/internal.h"
#include "threads/signals.h"

#define HELPER_STACK_SIZE (8 * KIB)
#define HELPER_PRIORITY	  (CORE_DEFAULT_PRIORITY + 1)
#define PAGE_FAULT_WRITE  0x02
#define PAGE_FAULT_FETCH  0x10

struct core_registers *node_registers;
volatile bool node_attention;

static cap_t endpoint;
static struct core_context runner;

static bool in_library(uintptr_t address)
{
	return address >= CORE_IMAGE_ADDRESS && address < CORE_IMAGE_END;
}

/* There the program's registers are as they were saved. */
static bool is_resuming(uintptr_t rip)
{
	return rip >= (uintptr_t)resume_start && rip < (uintptr_t)resume_end;
}

static void send_runner_to(void (*entry)(void))
{
	runner.registers.rip = (uintptr_t)entry;
	runner.registers.rflags = 0;
	must(core_write_context(CAP_THREAD, &runner), "redirecting the program");
}

static void interrupt_runner(void)
{
	uintptr_t rip;

	must(core_read_context(CAP_THREAD, &runner), "reading the program's registers");
	rip = runner.registers.rip;
	if (!in_library(rip))
		*node_registers = runner.registers;
	else if (!is_resuming(rip))
		return;
	core_stop(CAP_THREAD);
	send_runner_to(node_resume_program);
	core_start(CAP_THREAD);
}

static int access_of(uint64_t error_code)
{
	if (error_code & PAGE_FAULT_FETCH)
		return PROT_EXEC;
	return error_code & PAGE_FAULT_WRITE ? PROT_WRITE : PROT_READ;
}

static void serve_fault(const uint64_t *fault)
{
	uint64_t vector = fault[CORE_FAULT_VECTOR], address = fault[CORE_FAULT_ADDRESS];
	uintptr_t rip = fault[CORE_FAULT_RIP];
	enum fault_result result = FAULT_UNMAPPED;

	if (vector == EXCEPTION_PF && mapped)
		result = space_fault(address, access_of(fault[CORE_FAULT_ERROR_CODE]));
	if (result == FAULT_RESOLVED)
		return;
	must(core_read_context(CAP_THREAD, &runner), "reading the program's registers");
	if (!in_library(rip)) {
		*node_registers = runner.registers;
	} else if (!node_registers || (vector != EXCEPTION_PF && vector != EXCEPTION_GP)) {
		crash_note_own(vector, rip, address);
		give_up("exception %lu at %#lx, in the library OS itself", vector, rip);
	}
	runner.registers.rdi = vector;
	runner.registers.rsi = address;
	runner.registers.rdx = result;
	runner.registers.rcx = in_library(rip) && !is_resuming(rip);
	send_runner_to(fault_entry);
}

static void supervise(void *unused)
{
	struct core_message message = { 0 };

	(void)unused;
	for (;;) {
		must(core_receive(endpoint, &message), "waiting for faults");
		if (message.kind == CORE_MESSAGE_FAULT)
			serve_fault(message.words);
		else
			interrupt_runner();
	}
}

void supervisor_interrupt_runner(void)
{
	core_call(endpoint, &(struct core_message){ 0 });
}

void supervisor_move_runner(cap_t space)
{
	must(core_configure(CAP_THREAD, CAP_TABLE, space, endpoint), "taking faults");
}

bool helper_start(void (*entry)(void *), void *argument)
{
	static struct core_context context;
	gpa_t stack = frames_take(HELPER_STACK_SIZE / FRAME_SIZE);
	cap_t thread;

	context.registers = (struct core_registers){
		.rip = (uintptr_t)entry,
		.rdi = (uintptr_t)argument,
		.rsp = (uintptr_t)frames_pointer(stack + HELPER_STACK_SIZE) - sizeof(uintptr_t),
	};
	return stack && !object_create(CORE_THREAD, 0, &thread) &&
	       !core_configure(thread, CAP_TABLE, CAP_SPACE, CAP_PARENT) &&
	       !core_set_priority(thread, HELPER_PRIORITY, 0) &&
	       !core_write_context(thread, &context) && !core_start(thread);
}

void node_start_supervisor(void)
{
	must(object_create(CORE_ENDPOINT, 0, &endpoint), "making an endpoint");
	if (!helper_start(supervise, NULL) || !events_start())
		give_up("cannot start the supervisor");
	supervisor_move_runner(CAP_SPACE);
	must(core_reflect(CAP_THREAD, system_call_entry), "taking system calls");
}
