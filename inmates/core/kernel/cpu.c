// SPDX-License-Identifier: GPL-2.0-only
/* The CPU: its tables, its timer, and the parts of a thread that stay in it between entries. */
#include <cloister/inmate/interrupts.h>
#include <cloister/inmate/timer.h>
#include <cloister/call.h>
#include "entry.h"
#include "kernel.h"

#define MSR_STAR  0xc0000081
#define MSR_LSTAR 0xc0000082
#define MSR_FMASK 0xc0000084
#define EFER_SCE  BIT(0)
#define RFLAGS_DF BIT(10)
#define RFLAGS_NT BIT(14)

#define STAR_SYSCALL_SHIFT 32
#define STAR_SYSRET_SHIFT  48
#define GATE_SIZE	   16
#define LONGEST_TIMER_NS   BIT(38) /* keeps the conversion to ticks from overflowing */

struct __attribute__((packed)) task_state {
	uint32_t reserved0;
	uint64_t rsp[3], reserved1, ist[7], reserved2;
	uint16_t reserved3, io_bitmap;
};

struct __attribute__((packed)) system_descriptor {
	uint16_t limit, base_low;
	uint8_t base_middle, type, flags, base_high;
	uint32_t base_upper, reserved;
};

#define TYPE_AVAILABLE_TSS 0x89

_Static_assert(sizeof(struct task_state) == 104, "the 64-bit TSS");
_Static_assert(offsetof(struct task_state, rsp) == TSS_RSP0, "used from assembly");
_Static_assert(sizeof(struct system_descriptor) == 16, "two GDT entries");

struct task_state task_state __attribute__((used, aligned(128)));

/* How the loaded thread's calls reach its reflector. It starts with a frame for IRETQ. */
struct reflection {
	uint64_t rip, cs, rflags, rsp, ss;
	uint64_t below; /* the numbers that go there at once */
	uint64_t *entries;
} reflection __attribute__((used)) = { .cs = USER_CODE, .ss = USER_DATA };

_Static_assert(offsetof(struct reflection, rflags) == REFLECTION_RFLAGS &&
		       offsetof(struct reflection, rsp) == REFLECTION_RSP &&
		       offsetof(struct reflection, below) == REFLECTION_BELOW &&
		       offsetof(struct reflection, entries) == REFLECTION_ENTRIES,
	       "used from assembly");

static struct {
	uint64_t segments[TASK_STATE / sizeof(uint64_t)];
	struct system_descriptor task_state;
} descriptors = { .segments = {
			  [KERNEL_CODE / sizeof(uint64_t)] = 0x00af9b000000ffff,
			  [KERNEL_DATA / sizeof(uint64_t)] = 0x00cf93000000ffff,
			  [USER_DATA / sizeof(uint64_t)] = 0x00cff3000000ffff,
			  [USER_CODE / sizeof(uint64_t)] = 0x00affb000000ffff,
		  } };

static struct {
	struct thread *thread; /* whose vector state and segment bases are in the registers */
	void *space;	       /* NULL for the kernel's own */
	uint64_t timer;
} loaded;

static void load_tables(void)
{
	const struct table_register gdt = { sizeof(descriptors) - 1, &descriptors };
	const struct table_register idt = { VECTOR_COUNT * GATE_SIZE - 1, trap_table };
	uintptr_t base = (uintptr_t)&task_state;

	task_state.ist[IST_NMI - 1] = (uintptr_t)nmi_stack_top;
	task_state.ist[IST_OTHER - 1] = (uintptr_t)emergency_stack_top;
	task_state.io_bitmap = sizeof(task_state); /* none */
	descriptors.task_state = (struct system_descriptor){
		.limit = sizeof(task_state) - 1,
		.base_low = base,
		.base_middle = base >> 16,
		.base_high = base >> 24,
		.base_upper = base >> 32,
		.type = TYPE_AVAILABLE_TSS,
	};
	__asm__ volatile("lgdt %0" : : "m"(gdt) : "memory");
	finish_tables();
	__asm__ volatile("lidt %0" : : "m"(idt));
}

/* These last across swaps, and some of them exit. */
static void start_cold(void)
{
	write_register(cr4, core_cell->cr4);
	__asm__ volatile("xsetbv" : : "c"(0), "a"(core_cell->xcr0), "d"(0));
	write_msr(MSR_EFER, read_msr(MSR_EFER) | EFER_SCE);
	write_msr(APIC_SVR, APIC_SVR_ENABLE | APIC_SPURIOUS_VECTOR);
	write_msr(APIC_DIVIDE, APIC_DIVIDE_BY_1);
	write_msr(APIC_LVT_TIMER, CORE_TIMER_VECTOR);
}

void cpu_set_up(bool cold)
{
	const uint64_t sysret_base = USER_DATA - sizeof(uint64_t);

	load_tables();
	if (cold)
		start_cold();
	write_msr(MSR_STAR,
		  sysret_base << STAR_SYSRET_SHIFT | (uint64_t)KERNEL_CODE << STAR_SYSCALL_SHIFT);
	write_msr(MSR_LSTAR, (uintptr_t)syscall_entry);
	write_msr(MSR_FMASK, RFLAGS_TF | RFLAGS_IF | RFLAGS_DF | RFLAGS_NT | RFLAGS_AC);
	write_msr(APIC_TPR, ALL_BUT_EXCEPTIONS);
	write_msr(APIC_INITIAL_COUNT, 0);
	loaded.thread = NULL;
	loaded.space = NULL;
	loaded.timer = CORE_FOREVER;
}

static struct selectors read_selectors(void)
{
	struct selectors now;

	__asm__ volatile("mov %%ds, %0; mov %%es, %1; mov %%fs, %2; mov %%gs, %3"
			 : "=rm"(now.ds), "=rm"(now.es), "=rm"(now.fs), "=rm"(now.gs));
	return now;
}

/* Loading is slow, and they are nearly always null. It may change the FS and GS bases. */
static void load_selectors(const struct selectors *wanted)
{
	struct selectors now = read_selectors();

	if (now.ds != wanted->ds || now.es != wanted->es || now.fs != wanted->fs ||
	    now.gs != wanted->gs)
		__asm__ volatile("mov %0, %%ds; mov %1, %%es; mov %2, %%fs; mov %3, %%gs"
				 :
				 : "m"(wanted->ds), "m"(wanted->es), "m"(wanted->fs),
				   "m"(wanted->gs));
}

void cpu_unload(void)
{
	struct thread *thread = loaded.thread;

	if (!thread)
		return;
	__asm__ volatile("xsave64 %0" : "+m"(thread->vector_state) : "a"(~0U), "d"(~0U));
	__asm__ volatile("rdfsbase %0; rdgsbase %1" : "=r"(thread->fs_base), "=r"(thread->gs_base));
	thread->selectors = read_selectors();
	loaded.thread = NULL;
}

/* Vector state is switched eagerly, since a lazy switch leaks it to speculation. */
static void load_thread(struct thread *thread)
{
	cpu_unload();
	__asm__ volatile("xrstor64 %0" : : "m"(thread->vector_state), "a"(~0U), "d"(~0U));
	load_selectors(&thread->selectors);
	__asm__ volatile("wrfsbase %0; wrgsbase %1" : : "r"(thread->fs_base), "r"(thread->gs_base));
	task_state.rsp[0] = (uintptr_t)(&thread->registers + 1);
	reflection.below = thread->reflector ? CORE_CALL_BASE : 0;
	reflection.rip = thread->reflector;
	reflection.entries = &kernel.node->view->entries;
	loaded.thread = thread;
}

static void load_space(void *space)
{
	if (space == loaded.space)
		return;
	write_register(cr3, space ? physical_address(space) : core_cell->kernel_root);
	loaded.space = space;
}

void cpu_drop_translations(void)
{
	load_space(NULL);
}

void cpu_run(struct thread *thread)
{
	if (thread != loaded.thread)
		load_thread(thread);
	load_space(thread->slots[THREAD_SPACE].object);
	return_to_user(&thread->registers);
}

void cpu_idle(void)
{
	for (;;)
		wait_for_interrupt();
}

void cpu_enter_kernel(uint32_t slot)
{
	const struct cloister_kernel_header *header = (void *)cloister_slot_virtual(slot);

	/* Root has rewritten the slot and its page table; this drops global pages too. */
	write_register(cr4, core_cell->cr4 & ~CR4_PGE);
	write_register(cr4, core_cell->cr4);
	((core_kernel_entry *)((uintptr_t)header + header->entry))(slot, false);
	kernel_panic("the new kernel returned");
}

uint64_t cpu_time(void)
{
	return core_cycles_to_ns(read_tsc(), core_cell->clock_scale);
}

static uint32_t ticks_until(uint64_t time)
{
	uint64_t now = cpu_time(), ticks;

	if (time <= now)
		return 1;
	if (time - now > LONGEST_TIMER_NS)
		return UINT32_MAX;
	ticks = (time - now) * core_cell->apic_timer_khz / NS_PER_MS + 1;
	return ticks < UINT32_MAX ? ticks : UINT32_MAX;
}

void cpu_set_timer(uint64_t time)
{
	if (time == loaded.timer)
		return;
	write_msr(APIC_INITIAL_COUNT, time == CORE_FOREVER ? 0 : ticks_until(time));
	loaded.timer = time;
}

void cpu_timer_fired(void)
{
	loaded.timer = 0; /* unknown: the interrupt may be an earlier setting's */
}

struct cloister_result cpu_hypercall(uint64_t call, uint64_t first, uint64_t second, uint64_t third,
				     uint64_t fourth)
{
	return cloister_hypercall(core_cell->vmcall, call, first, second, third, fourth);
}
