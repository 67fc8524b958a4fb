// SPDX-License-Identifier: GPL-2.0-only
/*
 * Root has every MSR but the few emulated here. A cell has only what the table lists, and gets #GP
 * for the rest, as it would for an MSR that the processor lacks.
 */
#include "x86/x86.h"

#define MSR_TSC_DEADLINE	     0x6e0
#define MTRR_ENABLED_WRITE_BACK	     0x806
#define FEATURE_CONTROL_LOCKED	     1
#define PAT_INVALID_BITS	     0xf8f8f8f8f8f8f8f8ULL
#define PAT_LOW_BITS		     0x0101010101010101ULL
#define CPUID_EXTENDED_FEATURES_2    0x80000021
#define CPUID_821_EAX_AUTOMATIC_IBRS BIT(8)

enum policy {
	OWN,	   /* it affects only the guest's CPU: no exit, and wiped between guests */
	COMMAND,   /* it holds nothing, or is wiped with the APIC: no exit */
	OVERFLOWS, /* read only, and wiped by writing its bits to the next MSR but one */
	READ_ONLY, /* root's setting shows, and writes are dropped */
	CONSTANT,  /* writes are dropped */
	HIDDEN,	   /* but wiped, since what root left there could act on a cell */
};

static const struct rule {
	uint32_t first, count;
	enum policy policy;
	uint32_t value;
} rules[] = {
	{ 0x48, 1, OWN, 0 },	   /* SPEC_CTRL */
	{ 0x174, 3, OWN, 0 },	   /* SYSENTER_CS, SYSENTER_ESP, SYSENTER_EIP */
	{ 0x1c4, 2, OWN, 0 },	   /* XFD, XFD_ERR */
	{ 0xc0000081, 4, OWN, 0 }, /* STAR, LSTAR, CSTAR, SFMASK */
	{ 0xc0000100, 4, OWN, 0 }, /* FS_BASE, GS_BASE, KERNEL_GS_BASE, TSC_AUX */
	{ MSR_PRED_CMD, 1, COMMAND, 0 },
	{ MSR_FLUSH_CMD, 1, COMMAND, 0 },
	/* The core's own performance counters: the controls first, so that a wipe stops them. */
	{ 0x186, 8, OWN, 0 },	    /* PERFEVTSEL */
	{ 0x38d, 1, OWN, 0 },	    /* FIXED_CTR_CTRL */
	{ 0x38f, 2, OWN, 0 },	    /* PERF_GLOBAL_CTRL, PERF_GLOBAL_OVF_CTRL */
	{ 0xc1, 8, OWN, 0 },	    /* PMC */
	{ 0x309, 4, OWN, 0 },	    /* FIXED_CTR */
	{ 0x38e, 1, OVERFLOWS, 0 }, /* PERF_GLOBAL_STATUS */
	{ MSR_AMD_COUNTERS, 2 * AMD_COUNTERS, OWN, 0 },
	{ 0xc0000301, 2, OWN, 0 },	 /* PerfCntrGlobalCtl, PerfCntrGlobalStatusClr */
	{ 0xc0000300, 1, OVERFLOWS, 0 }, /* PerfCntrGlobalStatus */
	{ 0x34, 1, READ_ONLY, 0 },	 /* SMI_COUNT */
	{ 0xe2, 1, READ_ONLY, 0 },	 /* PKG_CST_CONFIG_CONTROL */
	{ 0x122, 2, READ_ONLY, 0 },	 /* TSX_CTRL, MCU_OPT_CTRL */
	{ 0x1fc, 1, READ_ONLY, 0 },	 /* POWER_CTL */
	{ MSR_TSC_DEADLINE, 1, COMMAND, 0 },
	{ APIC_ID, APIC_ESR - APIC_ID, COMMAND, 0 },
	{ APIC_TIMER_INITIAL, APIC_SELF_IPI - APIC_TIMER_INITIAL + 1, COMMAND, 0 },
	{ APIC_LVT_CMCI, 1, READ_ONLY, 0 }, /* LVT writes are emulated */
	{ APIC_LVT_TIMER, APIC_LVT_ERROR - APIC_LVT_TIMER + 1, READ_ONLY, 0 },
	{ 0x10, 1, READ_ONLY, 0 }, /* TSC */
	{ 0x17, 1, READ_ONLY, 0 }, /* PLATFORM_ID */
	{ MSR_MICROCODE, 1, READ_ONLY, 0 },
	{ 0xce, 1, READ_ONLY, 0 },	 /* PLATFORM_INFO */
	{ 0x10a, 1, READ_ONLY, 0 },	 /* ARCH_CAPABILITIES */
	{ 0x1a0, 1, READ_ONLY, 0 },	 /* MISC_ENABLE */
	{ 0xc0010015, 1, READ_ONLY, 0 }, /* HWCR */
	{ 0xc0011029, 1, READ_ONLY, 0 }, /* DE_CFG */
	{ APIC_ICR, 1, CONSTANT, 0 },	 /* or it would show the hypervisor's IPIs */
	{ 0x3a, 1, CONSTANT, FEATURE_CONTROL_LOCKED },
	{ 0xfe, 1, CONSTANT, 0 },			 /* MTRRcap: no ranges */
	{ 0x2ff, 1, CONSTANT, MTRR_ENABLED_WRITE_BACK }, /* MTRRdefType */
	{ 0x1d9, 1, CONSTANT, 0 },			 /* DEBUGCTL */
	{ 0xda0, 1, CONSTANT, 0 },			 /* XSS */
	{ 0xc0010010, 1, CONSTANT, 0 },			 /* SYSCFG */
	{ 0xc001001f, 1, CONSTANT, 0 },			 /* NB_CFG */
	{ 0xc0010055, 1, CONSTANT, 0 },			 /* INT_PENDING */
	{ 0xc0010058, 1, CONSTANT, 0 },			 /* MMIO_CONF_BASE */
	{ 0xc0010112, 1, CONSTANT, 0 },			 /* the SMM range's base */
	{ 0x1d9, 1, HIDDEN, 0 },			 /* the real DEBUGCTL */
	{ 0xda0, 1, HIDDEN, 0 },			 /* the real XSS */
	{ 0x3f1, 1, HIDDEN, 0 },			 /* PEBS_ENABLE */

	{ 0x6a0, 9, HIDDEN, 0 }, /* CET, from U_CET to the shadow-stack table */
};

/* Nobody has these, not even root: they would undo what cells have reserved. */
static const struct range classes_of_service[] = {
	{ MSR_L3_QOS_CFG, MSR_MBA_DELAYS + 0x40 },
	{ MSR_AMD_BANDWIDTHS, MSR_AMD_BANDWIDTHS + 0x100 },
};

void msr_map_init(struct cell *cell)
{
	static const uint32_t emulated[] = { MSR_APIC_BASE, MSR_PAT, MSR_EFER, APIC_ESR };

	if (cell == &root_cell) {
		for (size_t i = 0; i < COUNT(emulated); i++)
			backend->allow_msr(cell, emulated[i], MSR_EXITS);
		for (size_t i = 0; i < COUNT(classes_of_service); i++)
			for (uint32_t msr = classes_of_service[i].start;
			     msr < classes_of_service[i].end; msr++)
				backend->allow_msr(cell, msr, MSR_EXITS);
		backend->allow_msr(cell, APIC_ICR, MSR_READ);
		return;
	}
	for (const struct rule *rule = rules; rule < rules + COUNT(rules); rule++)
		for (uint32_t i = 0; rule->policy <= READ_ONLY && i < rule->count; i++)
			backend->allow_msr(cell, rule->first + i,
					   rule->policy <= COMMAND ? MSR_DIRECT : MSR_READ);
}

void msr_wipe(void)
{
	uint64_t overflows;

	for (const struct rule *rule = rules; rule < rules + COUNT(rules); rule++) {
		for (uint32_t i = 0;
		     (rule->policy == OWN || rule->policy == HIDDEN) && i < rule->count; i++)
			try_wrmsr(rule->first + i, 0);
		if (rule->policy == OVERFLOWS && try_rdmsr(rule->first, &overflows))
			try_wrmsr(rule->first + 2, overflows);
	}
}

/* Of a cell's MSRs, only those that it cannot write still reach here. */
static bool access_plain(uint32_t msr, bool write, uint64_t *value)
{
	if ((backend->owns_msr && backend->owns_msr(msr)) ||
	    ranges_hold(classes_of_service, COUNT(classes_of_service), msr))
		return false;
	if (this_cpu.cell == &root_cell)
		return write ? try_wrmsr(msr, *value) : try_rdmsr(msr, value);

	for (const struct rule *rule = rules; rule < rules + COUNT(rules); rule++) {
		if (msr - rule->first < rule->count) {
			*value = rule->value;
			return rule->policy != HIDDEN;
		}
	}
	return false;
}

static bool write_efer(uint64_t value, const struct guest_state *state)
{
	struct cpuid features = cpuid(CPUID_EXTENDED_FEATURES, 0);
	uint64_t valid = state->efer | EFER_SCE | EFER_LME | EFER_LMA | EFER_NXE;

	valid |= features.edx & CPUID_81_EDX_FFXSR ? EFER_FFXSR : 0;
	valid |= features.ecx & CPUID_81_ECX_TCE ? EFER_TCE : 0;
	if (cpuid(CPUID_EXTENDED, 0).eax >= CPUID_EXTENDED_FEATURES_2 &&
	    cpuid(CPUID_EXTENDED_FEATURES_2, 0).eax & CPUID_821_EAX_AUTOMATIC_IBRS)
		valid |= EFER_AIBRSE;
	if (value & ~valid || (state->cr0 & CR0_PG && (value ^ state->efer) & EFER_LME))
		return false;
	backend->set_efer((value & ~EFER_LMA) | (state->efer & EFER_LMA));
	return true;
}

static bool write_pat(uint64_t value)
{
	/* Types 2 and 3 are reserved. */
	if (value & PAT_INVALID_BITS || (value >> 1) & ~(value >> 2) & PAT_LOW_BITS)
		return false;
	backend->set_pat(value);
	return true;
}

static bool write_msr(uint32_t msr, uint64_t value, const struct guest_state *state)
{
	switch (msr) {
	case MSR_EFER:
		return write_efer(value, state);
	case MSR_PAT:
		return write_pat(value);
	case MSR_APIC_BASE: /* in any other mode, IPIs would pass unseen */
		return value & APIC_BASE_EN && value & APIC_BASE_EXTD;
	case APIC_ICR:
		ipi_send(this_cpu.cell, value);
		return true;
	case APIC_ESR:
		return try_wrmsr(msr, value);
	case APIC_LVT_CMCI:
	case APIC_LVT_TIMER ... APIC_LVT_ERROR:
		return apic_write_lvt(msr, value);
	case MSR_KVM_WALL_CLOCK:
	case MSR_KVM_SYSTEM_TIME:
		return kvmclock_write(msr, value);
	default:
		return access_plain(msr, true, &value);
	}
}

static bool read_msr(uint32_t msr, uint64_t *value, const struct guest_state *state)
{
	switch (msr) {
	case MSR_EFER:
		*value = state->efer;
		return true;
	case MSR_PAT:
		*value = state->pat;
		return true;
	case APIC_ESR:
		*value = apic_read_errors();
		return true;
	case MSR_APIC_BASE: /* Linux 6.12 uses one CPU unless its first looks like the boot CPU */
		*value = (rdmsr(MSR_APIC_BASE) & ~APIC_BASE_BSP) |
			 (this_cpu.apic_id == this_cpu.cell->boot_cpu ? APIC_BASE_BSP : 0);
		return true;
	default:
		return access_plain(msr, false, value);
	}
}

void exit_msr(bool write, unsigned int length)
{
	uint32_t msr = guest_regs[RCX];
	uint64_t value = join(guest_regs[RDX], guest_regs[RAX]);
	struct guest_state state;

	count_exit(write && msr == APIC_ICR ? CLOISTER_EXIT_IPI : CLOISTER_EXIT_MSR);
	backend->read(&state);
	if (write ? !write_msr(msr, value, &state) : !read_msr(msr, &value, &state)) {
		backend->raise_exception(EXCEPTION_GP);
		return;
	}
	if (!write) {
		guest_regs[RAX] = (uint32_t)value;
		guest_regs[RDX] = value >> 32;
	}
	backend->advance(length);
}
