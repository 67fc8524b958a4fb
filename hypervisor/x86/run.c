// SPDX-License-Identifier: GPL-2.0-only
/*
 * A CPU's side of the requests in core/cpu.h: it parks, starts a guest, flushes or takes an NMI.
 * Every start wipes the CPU, so no guest finds anything of the one before.
 */
#include "x86/cpuid.h"

#define BOOT_CODE	0x10
#define BOOT_DATA	0x18
#define BOOT_GDT_LIMIT	31
#define REAL_MODE_LIMIT 0xffff
#define PVH_TSS_LIMIT	0x67
#define XCR0_X87	BIT(0)
#define PRED_CMD_IBPB	BIT(0)
#define FLUSH_CMD_L1D	BIT(0)
#define FCW_INIT	0x37f
#define MXCSR_INIT	0x1f80

/* With a header of zeroes, XRSTOR gives each component its initial state (APM 11.5). */
static const struct {
	uint16_t fcw;
	uint8_t x87[22];
	uint32_t mxcsr;
	uint8_t rest[3 * FRAME_SIZE - 28]; /* it may touch all that it could have read */
} initial_vector_state ALIGNED(64) = { .fcw = FCW_INIT, .mxcsr = MXCSR_INIT };

void cpu_kick(struct cpu *cpu)
{
	if (!EXCHANGE(cpu->kicked, true))
		apic_send(cpu->apic_id, DELIVERY_NMI, 0);
}

bool cpu_flush_if_self(struct cpu *cpu)
{
	if (cpu == this_cpu.self)
		backend->flush();
	return cpu == this_cpu.self;
}

/* Of the NMIs that the hypervisor has taken, one may be a kick. Returns whether others came. */
static bool account_for_nmis(void)
{
	uint32_t count = EXCHANGE(this_cpu.arch.nmi_count, 0);

	return count && count > EXCHANGE(this_cpu.kicked, false);
}

void exit_nmi(void)
{
	bool guests;

	backend->admit_events();
	guests = account_for_nmis();
	count_exit(guests || LOAD(this_cpu.nmi_wanted) ? CLOISTER_EXIT_NMI
						       : CLOISTER_EXIT_MANAGEMENT);
	if (guests)
		STORE(this_cpu.nmi_wanted, true);
}

static void wipe_cpu(void)
{
	struct cpuid xsave = cpuid(CPUID_XSAVE, 0);

	apic_reset();
	msr_wipe(); /* before XRSTOR, which XFD would trap */
	try_xsetbv(0, join(xsave.edx, xsave.eax));
	xrstor_all(&initial_vector_state);
	try_xsetbv(0, XCR0_X87);
	write_breakpoints((uint64_t[4]){ 0 });
	try_wrmsr(MSR_PRED_CMD, PRED_CMD_IBPB);
	try_wrmsr(MSR_FLUSH_CMD, FLUSH_CMD_L1D);
	overwrite_predictions();
	memset(guest_regs, 0, sizeof(guest_regs));
	STORE(this_cpu.nmi_wanted, false);
}

void guest_load(struct guest_state *state)
{
	state->fs = state->gs = state->ds;
	state->ldt = (struct segment){ 0, SEGMENT_LDT, REAL_MODE_LIMIT, 0 };
	state->tr = (struct segment){ 0, SEGMENT_TSS,
				      state->cr0 & CR0_PE ? PVH_TSS_LIMIT : REAL_MODE_LIMIT, 0 };
	cpuid_prepare();
	backend->load(state);
}

static void begin(const struct cpu_start *start)
{
	struct guest_state state = { .rflags = RFLAGS_FIXED, .cr0 = CR0_ET, .pat = PAT_RESET };

	fence(); /* cpus_flush() must see that this CPU is no longer parked */
	wipe_cpu();
	tuning_apply();
	if (start->kind == START_SIPI) { /* APM 14.1.3, but with the caches on */
		state.cs = (struct segment){ start->vector << 8, SEGMENT_CODE, REAL_MODE_LIMIT,
					     start->vector * FRAME_SIZE };
		state.ds = (struct segment){ 0, SEGMENT_DATA, REAL_MODE_LIMIT, 0 };
		state.gdt.limit = state.idt.limit = REAL_MODE_LIMIT;
		guest_regs[RDX] = cpuid(CPUID_FEATURES, 0).eax;
	} else {
		state.cr0 |= CR0_PE;
		state.rip = start->entry.eip;
		state.cs = flat_segment(BOOT_CODE, SEGMENT_CODE | SEGMENT_DB);
		state.ds = flat_segment(BOOT_DATA, SEGMENT_DATA | SEGMENT_DB);
		state.gdt = (struct segment){ .base = start->entry.gdt, .limit = BOOT_GDT_LIMIT };
		guest_regs[RBX] = start->entry.ebx;
		guest_regs[RSI] = start->entry.esi;
	}
	state.es = state.ss = state.ds;
	guest_load(&state);
}

static void park(void)
{
	exit_stepped();
	debug_show_registers();
	apic_quiesce();
	STORE(this_cpu.parked, true);
	if (EXCHANGE(this_cpu.arch.machine_check_due, false))
		machine_check_end(&(uint64_t){ 0 }, NULL);
}

void cpu_serve_requests(void)
{
	windows_close();
	for (;;) {
		struct cpu_start start = { START_NONE };
		bool wanted;

		if (LOAD(this_cpu.flush_wanted)) {
			backend->flush();
			shares_apply(&this_cpu.arch.shares_seen);
			if (LOAD(this_cpu.debug.pace) == CLOISTER_PACE_HELD)
				debug_exchange_registers();
			STORE(this_cpu.flush_wanted, false);
		}

		lock(&this_cpu.lock);
		wanted = this_cpu.wanted;
		if (wanted && this_cpu.start.kind != START_NONE) {
			start = this_cpu.start;
			this_cpu.start.kind = START_NONE;
			STORE(this_cpu.recovery, 0);
			STORE(this_cpu.parked, false);
		}
		unlock(&this_cpu.lock);

		if (start.kind != START_NONE)
			begin(&start);
		else if (wanted && LOAD(this_cpu.debug.pace) != CLOISTER_PACE_HELD)
			break;
		else if (!wanted && !this_cpu.parked)
			park();
		else
			backend->await_nmi();
		account_for_nmis();
	}
	if (EXCHANGE(this_cpu.arch.machine_check_due, false))
		backend->raise_exception(EXCEPTION_MC);
	if (LOAD(this_cpu.nmi_wanted) && EXCHANGE(this_cpu.nmi_wanted, false))
		backend->raise_nmi();
}
