// SPDX-License-Identifier: BSD-2-Clause
/* What a handler finds on its stack, laid out as on Linux, since unwinders and runtimes read it. */
#include <sys/ucontext.h>

#include "threads/thread.h"

#define RED_ZONE	128
#define STACK_ALIGNMENT 16
#define SMALLEST_STACK	2048
#define RFLAGS_TF	0x100
#define RFLAGS_DF	0x400
#define RFLAGS_PROGRAMS 0x40dd5 /* the arithmetic flags, TF, DF and AC */

struct signal_context {
	uint64_t flags;
	void *link;
	stack_t stack;
	mcontext_t machine;
	signal_set mask;
};

struct signal_frame {
	uintptr_t return_address;
	struct signal_context context;
	siginfo_t info;
};

_Static_assert(offsetof(struct signal_context, mask) == offsetof(ucontext_t, uc_sigmask),
	       "the start of a ucontext_t");

#define PLACE(name) offsetof(struct core_registers, name)

static const uint8_t places[] = {
	[REG_R8] = PLACE(r8),	[REG_R9] = PLACE(r9),	[REG_R10] = PLACE(r10),
	[REG_R11] = PLACE(r11), [REG_R12] = PLACE(r12), [REG_R13] = PLACE(r13),
	[REG_R14] = PLACE(r14), [REG_R15] = PLACE(r15), [REG_RDI] = PLACE(rdi),
	[REG_RSI] = PLACE(rsi), [REG_RBP] = PLACE(rbp), [REG_RBX] = PLACE(rbx),
	[REG_RDX] = PLACE(rdx), [REG_RAX] = PLACE(rax), [REG_RCX] = PLACE(rcx),
	[REG_RSP] = PLACE(rsp), [REG_RIP] = PLACE(rip), [REG_EFL] = PLACE(rflags),
};

static uint64_t *register_at(size_t index)
{
	return (uint64_t *)((char *)&current->registers + places[index]);
}

static stack_t alternate_stack(void)
{
	stack_t stack = current->signals.alternate_stack;

	if (!stack.ss_size)
		stack.ss_flags = SS_DISABLE;
	else if (current->registers.rsp - (uintptr_t)stack.ss_sp - 1 < stack.ss_size)
		stack.ss_flags = SS_ONSTACK;
	return stack;
}

void signal_frame_push(const struct signal_action *action, const siginfo_t *info, signal_set mask)
{
	struct core_registers *registers = &current->registers;
	stack_t stack = alternate_stack();
	uintptr_t top = action->flags & SA_ONSTACK && !stack.ss_flags
				? (uintptr_t)stack.ss_sp + stack.ss_size
				: registers->rsp - RED_ZONE;
	struct vector_state *vectors =
		(void *)align_down(top - sizeof(*vectors), _Alignof(struct vector_state));
	struct signal_frame *frame =
		(void *)(align_down((uintptr_t)vectors - sizeof(*frame), STACK_ALIGNMENT) -
			 sizeof(frame->return_address));

	memset(vectors, 0, sizeof(*vectors)); /* XSAVE leaves most of its header as it was */
	vector_state_save(vectors);
	*frame = (struct signal_frame){
		.return_address = action->restorer,
		.context = { .stack = stack, .machine.fpregs = (void *)vectors, .mask = mask },
		.info = *info,
	};
	for (size_t index = 0; index < COUNT_OF(places); index++)
		frame->context.machine.gregs[index] = *register_at(index);

	vector_state_load(&initial_vector_state);
	registers->rdi = info->si_signo;
	registers->rsi = (uintptr_t)&frame->info;
	registers->rdx = (uintptr_t)&frame->context;
	registers->rax = 0;
	registers->rsp = (uintptr_t)frame;
	registers->rip = action->handler;
	registers->rflags &= ~(RFLAGS_TF | RFLAGS_DF);
}

long sys_rt_sigreturn(void)
{
	struct core_registers *registers = &current->registers;
	struct signal_context context = *(struct signal_context *)registers->rsp;
	uint64_t flags = registers->rflags;

	vector_state_load((void *)context.machine.fpregs ?: &initial_vector_state);
	for (size_t index = 0; index < COUNT_OF(places); index++)
		*register_at(index) = context.machine.gregs[index];
	registers->rflags = (flags & ~RFLAGS_PROGRAMS) | (registers->rflags & RFLAGS_PROGRAMS);
	registers->vector = 0; /* whatever RAX holds, it is no call's result */
	node_attention = true;
	signals_block(context.mask);
	return registers->rax;
}

long sys_sigaltstack(const stack_t *wanted, stack_t *old)
{
	stack_t before = alternate_stack(), stack = wanted ? *wanted : before;

	if (wanted && before.ss_flags == SS_ONSTACK)
		return -EPERM;
	if (wanted && stack.ss_flags & ~SS_DISABLE)
		return -EINVAL;
	if (wanted && !stack.ss_flags && stack.ss_size < SMALLEST_STACK)
		return -ENOMEM;
	if (wanted)
		current->signals.alternate_stack = stack.ss_flags ? (stack_t){ 0 } : stack;
	if (old)
		*old = before;
	return 0;
}
