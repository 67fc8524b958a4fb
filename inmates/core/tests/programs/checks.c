// SPDX-License-Identifier: GPL-2.0-only
/* What programs rely on in a kernel, checked from user mode. It exits 0 if all of it holds. */
#include <cloister/core/cell.h>
#include <cloister/inmate/exceptions.h>
#include <cloister/call.h>
#include "family.h"

#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define SHORT_NS     (5 * NS_PER_MS)
#define RFLAGS_IOPL  0x3000
#define LINUX_CALL   39

static struct family family;

static void read_kernel(void)
{
	(void)*(volatile uint32_t *)core_mailbox;
}

static void run_kernel(void)
{
	((void (*)(void))CLOISTER_SLOTS_VIRTUAL)();
}

static void write_code(void)
{
	*(volatile char *)write_code = 0;
}

static void run_data(void)
{
	static unsigned char just_return[] = { 0xc3 };

	((void (*)(void))just_return)();
}

static void write_view(void)
{
	*(volatile char *)CORE_VIEW_ADDRESS = 0;
}

static void write_console(void)
{
	*(volatile char *)CORE_CONSOLE_ADDRESS = 0;
}

static void use_port(void)
{
	port_write8(CLOISTER_RESET_PORT, CLOISTER_RESET_VALUE);
}

static void call_hypervisor(void)
{
	cloister_hypercall(cpuid(CPUID_VENDOR, 0).ebx == CPUID_VENDOR_INTEL_EBX, CLOISTER_CALL_EXIT,
			   1, 0, 0, 0);
}

static void fake_request(void)
{
	__asm__ volatile("int %0" : : "i"(CLOISTER_REQUEST_VECTOR));
}

static void breakpoint(void)
{
	__asm__ volatile("int3");
}

static void step_into_kernel(void)
{
	__asm__ volatile("mov %%ss, %%edx; mov %0, %%eax; sub $128, %%rsp; pushfq; orq %1, (%%rsp);"
			 "popfq; mov %%edx, %%ss; syscall; nop; nop"
			 :
			 : "i"(CORE_CALL_BASE + CORE_CALL_YIELD), "i"(RFLAGS_TF)
			 : "rax", "rdx", "rcx", "r11");
}

static void call_without_stack(void)
{
	__asm__ volatile("std; xor %%esp, %%esp; mov %0, %%eax; syscall; push %%rax"
			 :
			 : "i"(CORE_CALL_BASE + CORE_CALL_YIELD));
}

#define FAULT(function, vector)             \
	{                                   \
#function, function, vector \
	}

static const struct {
	const char *name;
	void (*cause)(void);
	uint64_t vector;
} faults[] = {
	FAULT(read_kernel, EXCEPTION_PF),	 FAULT(run_kernel, EXCEPTION_PF),
	FAULT(write_code, EXCEPTION_PF),	 FAULT(run_data, EXCEPTION_PF),
	FAULT(write_view, EXCEPTION_PF),	 FAULT(write_console, EXCEPTION_PF),
	FAULT(use_port, EXCEPTION_GP),		 FAULT(interrupts_disable, EXCEPTION_GP),
	FAULT(call_hypervisor, EXCEPTION_UD),	 FAULT(fake_request, EXCEPTION_GP),
	FAULT(breakpoint, EXCEPTION_BP),	 FAULT(step_into_kernel, EXCEPTION_DB),
	FAULT(call_without_stack, EXCEPTION_PF),
};

static void check_faults(void)
{
	for (size_t i = 0; i < COUNT(faults); i++) {
		struct core_message message = { 0 };

		family_start(&family, faults[i].name);
		EXPECT_OK(core_receive(family.endpoint, &message));
		if (message.kind != CORE_MESSAGE_FAULT || message.badge != CHILD_BADGE ||
		    message.words[CORE_FAULT_VECTOR] != faults[i].vector)
			panic("FAILED: %s gave message %lu with %lu", faults[i].name, message.kind,
			      message.words[CORE_FAULT_VECTOR]);
		program_end(&family.child);
	}
}

/* A pager: the child's fault is answered with a page, and revoking the frame takes it away again.
 */
static void check_paging(void)
{
	struct core_message message = { 0 };
	struct memory page;

	EXPECT_OK(memory_allocate(PAGE_SIZE, &page));
	family_start(&family, "write_console");
	EXPECT_OK(core_receive(family.endpoint, &message));
	EXPECT(message.words[CORE_FAULT_ADDRESS] == CORE_CONSOLE_ADDRESS);
	EXPECT(core_map(family.child.space, page.frame, 0, CORE_CONSOLE_ADDRESS, PAGE_SIZE,
			CORE_ALL_RIGHTS, CAP_MEMORY) == CORE_ERROR_RIGHTS);
	EXPECT_OK(core_map(family.child.space, page.frame, 0, CORE_CONSOLE_ADDRESS, PAGE_SIZE,
			   CORE_READ | CORE_WRITE, CAP_MEMORY));
	*(char *)page.start = 1;
	EXPECT_OK(core_receive(family.endpoint, &message));
	EXPECT(message.kind == CORE_MESSAGE_CALL && message.words[0] == CORE_PARENT_EXIT);
	EXPECT(*(volatile char *)page.start == 0);
	EXPECT_OK(core_revoke(page.frame));
	EXPECT(core_wait(page.start, 1, 0) == CORE_ERROR_ADDRESS);
	program_end(&family.child);
}

static void end_child_when_it_exits(void *unused)
{
	(void)unused;
	core_receive(family.endpoint, &(struct core_message){ 0 });
	program_end(&family.child);
}

static void check_dead_server(void)
{
	struct core_message message = { 0 };
	cap_t reaper;

	family_start(&family, "die-serving");
	EXPECT_OK(thread_spawn(end_child_when_it_exits, NULL, &reaper));
	EXPECT(core_call(family.common, &message) == CORE_ERROR_CANCELLED);
	while (core_identify(family.child.parent).type != CORE_EMPTY)
		core_yield();
}

static void check_bad_programs(void)
{
	struct program_plan plan = family_plan(&family, "");

	plan.image.size = PAGE_SIZE;
	EXPECT(program_load(&plan, &family.child) == CORE_ERROR_PROGRAM);
	program_end(&family.child);
	plan.image = module_find(CLOISTER_CONFIG_MODULE, 0);
	EXPECT(program_load(&plan, &family.child) == CORE_ERROR_PROGRAM);
}

/* It is zeroed and mapped in many steps, each of which comes back as the same call. */
static void check_large_memory(void)
{
	const uint64_t size = LARGE_PAGE_SIZE;
	uint64_t address = address_allocate(size);
	cap_t untyped, frame;

	EXPECT_OK(object_create(CORE_UNTYPED, 2 * size, &untyped) ?: slot_allocate(&frame));
	for (uint64_t large = 0; large <= CORE_LARGE; large += CORE_LARGE) {
		EXPECT_OK(core_retype(untyped, CORE_FRAME, size, CAP_TABLE, frame));
		EXPECT_OK(map_at(frame, 0, address, size, CORE_READ | CORE_WRITE | large));
		for (uint64_t *word = (uint64_t *)address; word < (uint64_t *)(address + size);
		     word++)
			EXPECT((*word)-- == 0);
		EXPECT(core_unmap(CAP_SPACE, address, PAGE_SIZE) ==
		       (large ? CORE_ERROR_ADDRESS : CORE_OK));
		EXPECT_OK(core_revoke(untyped));
	}
}

static volatile uint32_t word;

static void wait_then_answer(void *unused)
{
	(void)unused;
	while (word == 0)
		core_wait(&word, 0, CORE_FOREVER);
	word = 2;
	core_wake(&word, 1);
}

static void check_waiting(void)
{
	uint64_t deadline = clock_now() + SHORT_NS;
	cap_t thread;

	EXPECT(core_wait(&word, 1, CORE_FOREVER) == CORE_ERROR_CHANGED);
	EXPECT(core_wait(&word, 0, deadline) == CORE_ERROR_TIMEOUT && clock_now() >= deadline);
	EXPECT_OK(thread_spawn(wait_then_answer, NULL, &thread));
	while (!core_wake(&word, 1))
		sleep_until(clock_now() + SHORT_NS);
	word = 1;
	core_wake(&word, 1);
	while (word != 2)
		core_wait(&word, 1, CORE_FOREVER);
}

/* Adds one to RAX, and goes back as the kernel would have. */
void reflected(void);
__asm__(".text; reflected: inc %rax; jmp *%rcx");

static uint64_t linux_call(void)
{
	uint64_t rax = LINUX_CALL;

	__asm__ volatile("syscall" : "+a"(rax) : : "rcx", "r11", "memory");
	return rax;
}

static void check_reflection(void)
{
	EXPECT(linux_call() == CORE_ERROR_NO_CALL);
	EXPECT_OK(core_reflect(CAP_THREAD, reflected));
	EXPECT(linux_call() == LINUX_CALL + 1);
	EXPECT_OK(core_reflect(CAP_THREAD, NULL));
}

static void check_contexts(void)
{
	struct core_context context;

	family_load(&family, "interrupts_disable");
	EXPECT_OK(core_read_context(family.child.thread, &context));
	context.registers.rflags = UINT64_MAX & ~(RFLAGS_TF | RFLAGS_IF);
	context.registers.cs = 0;
	EXPECT_OK(core_write_context(family.child.thread, &context));
	EXPECT_OK(core_read_context(family.child.thread, &context));
	EXPECT(context.registers.rflags & RFLAGS_IF && context.registers.cs % 4 == 3);
	EXPECT(!(context.registers.rflags & RFLAGS_IOPL));
	context.registers.rip = CORE_USER_END + PAGE_SIZE;
	EXPECT(core_write_context(family.child.thread, &context) == CORE_ERROR_ADDRESS);
	program_end(&family.child);
}

static void set_selectors(uint16_t selector)
{
	__asm__ volatile(".irp name, ds, es, fs, gs; mov %0, %%\\name; .endr" : : "r"(selector));
}

static bool selectors_are(uint16_t selector)
{
	uint16_t ds, es, fs, gs;

	__asm__ volatile("mov %%ds, %0; mov %%es, %1; mov %%fs, %2; mov %%gs, %3"
			 : "=r"(ds), "=r"(es), "=r"(fs), "=r"(gs));
	return ds == selector && es == selector && fs == selector && gs == selector;
}

/* The child faults if what it checks is not so. */
static void expect_child_to_exit(void)
{
	struct core_message message = { 0 };

	EXPECT_OK(core_receive(family.endpoint, &message));
	EXPECT(message.kind == CORE_MESSAGE_CALL && message.words[0] == CORE_PARENT_EXIT);
	program_end(&family.child);
}

static void check_selectors(void)
{
	uint16_t data;

	__asm__("mov %%ss, %0" : "=r"(data));
	set_selectors(data);
	family_start(&family, "null-selectors");
	expect_child_to_exit();
	EXPECT(selectors_are(data));
	set_selectors(0);
}

/* The child is below this thread, so yielding does not let it run. */
static void check_low_ceiling(void)
{
	struct program_plan plan = family_plan(&family, "breakpoint");
	struct core_context before = { 0 }, after = { 0 };

	plan.ceiling = 1;
	EXPECT_OK(program_load(&plan, &family.child));
	EXPECT_OK(core_read_context(family.child.thread, &before));
	EXPECT_OK(core_start(family.child.thread));
	core_yield();
	EXPECT_OK(core_read_context(family.child.thread, &after));
	EXPECT(after.registers.rip == before.registers.rip);
	program_end(&family.child);
}

static void check_rights(void)
{
	EXPECT(core_exit(CAP_KCB, 1) == CORE_ERROR_RIGHTS);
	EXPECT(core_set_priority(CAP_THREAD, CORE_PRIORITIES - 1, 0) == CORE_ERROR_RIGHTS);
	EXPECT(core_receive(CAP_PARENT, &(struct core_message){ 0 }) == CORE_ERROR_RIGHTS);
	EXPECT(map_at(CAP_VIEW, 0, address_allocate(PAGE_SIZE), PAGE_SIZE,
		      CORE_READ | CORE_WRITE) == CORE_ERROR_RIGHTS);
	EXPECT(map_at(CAP_VIEW, 0, CORE_DIRECT_MAP, PAGE_SIZE, CORE_READ) == CORE_ERROR_ADDRESS);
}

/* This would never end if a thread could keep the CPU. */
static void check_preemption(void)
{
	family_start(&family, "spin");
	sleep_until(clock_now() + SHORT_NS);
	program_end(&family.child);
}

static int be_child(const char *role)
{
	if (!strcmp(role, "spin"))
		for (;;)
			cpu_relax();
	if (!strcmp(role, "null-selectors") && !selectors_are(0))
		__builtin_trap();
	if (!strcmp(role, "die-serving")) {
		core_receive(CAP_COMMON, &(struct core_message){ 0 });
		return EXIT_FAILURE;
	}
	for (size_t i = 0; i < COUNT(faults); i++)
		if (!strcmp(role, faults[i].name))
			faults[i].cause();
	return 0;
}

int main(int count, char **arguments)
{
	/* A kernel need not go by priorities, but the real-time one does. */
	bool ordered = !strcmp((const char *)core_view->kernel, "core-kernel-rt");
	bool preemptive = count < 2;

	if (!preemptive && strcmp(arguments[1], "--no-preemption") != 0)
		return be_child(arguments[1]);
	family_found(&family);
	check_faults();
	check_paging();
	check_dead_server();
	check_bad_programs();
	check_large_memory();
	check_waiting();
	check_reflection();
	check_contexts();
	check_selectors();
	check_rights();
	if (ordered)
		check_low_ceiling();
	if (preemptive)
		check_preemption();
	printf("all checks passed under %s\n", (const char *)core_view->kernel);
	return 0;
}
