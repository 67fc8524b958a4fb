// SPDX-License-Identifier: GPL-2.0-only
/*
 * Root sees the processor less its virtualisation. A cell also loses each feature whose MSRs it
 * cannot have. Both see KVM's signature: without it, Linux leaves x2APIC mode unless it can remap
 * interrupts itself. Linux's Documentation/virt/kvm/x86/cpuid.rst has those leaves.
 */
#include "iommu/iommu.h"
#include "x86/cpuid.h"

#define KVM_SIGNATURE_LEAF     0x40000000
#define KVM_FEATURES_LEAF      0x40000001
#define LAST_HYPERVISOR_LEAF   0x4fffffff
#define KVM_SIGNATURE	       0x4b4d564b, 0x564b4d56, 0x4d /* "KVMKVMKVM" */
#define KVM_NOP_IO_DELAY       BIT(1)
#define KVM_CLOCKSOURCE2       BIT(3)
#define KVM_PV_UNHALT	       BIT(7)
#define KVM_MSI_EXT_DEST_ID    BIT(15)
#define KVM_CLOCKSOURCE_STABLE BIT(24)
#define KVM_HINTS_REALTIME     BIT(0)

#define VMX_SMX		(BIT(5) | BIT(6))
#define DEBUG_STORE_ECX (BIT(2) | BIT(4) | BIT(11) | BIT(15)) /* DTES64, DS-CPL, SDBG, PDCM */
#define CHIPSET_ECX	(BIT(7) | BIT(8) | BIT(14) | BIT(18)) /* EIST, TM2, xTPR, DCA */
#define MACHINE_CHECKS	(BIT(7) | BIT(14))
#define DEBUG_STORE_EDX BIT(21)
#define THERMAL_EDX	(BIT(22) | BIT(29) | BIT(31)) /* ACPI, TM, PBE */

#define ALL	    UINT32_MAX
#define ANY_SUBLEAF ALL

struct hidden_bits {
	uint32_t leaf, subleaf;
	struct cpuid bits;
};

static const struct hidden_bits from_everyone[] = {
	{ CPUID_EXTENDED_FEATURES, ANY_SUBLEAF, { .ecx = CPUID_81_ECX_SVM | CPUID_81_ECX_SKINIT } },
	{ CPUID_MORE_FEATURES, 0, { .ebx = BIT(12) | BIT(15) } }, /* RDT-M, RDT-A */
	/* FRED, MSRLIST; MSR_IMM */
	{ CPUID_MORE_FEATURES, 1, { .eax = BIT(17) | BIT(27), .ecx = BIT(5) } },
	{ CPUID_ADDRESS_SIZES, ANY_SUBLEAF, { .ebx = BIT(3) | BIT(6) } }, /* INVLPGB, MBE */
	{ 0x80000020, ANY_SUBLEAF, { ALL, ALL, ALL, ALL } },		  /* quality of service */
	{ 0x8000000a, ANY_SUBLEAF, { ALL, ALL, ALL, ALL } },		  /* SVM */
	{ 0x8000001f, ANY_SUBLEAF, { ALL, ALL, ALL, ALL } },		  /* memory encryption */
};

static const struct hidden_bits from_cells[] = {
	{ 5, ANY_SUBLEAF, { .edx = MASK(31, 8) } }, /* MWAIT's states below C1, slow to leave */
	{ 6, ANY_SUBLEAF, { ALL & ~BIT(2), ALL, ALL, ALL } }, /* power management, but for ARAT */
	{ CPUID_MORE_FEATURES,
	  0,
	  { /* TSC_ADJUST, SGX, MPX, PT */
	    .ebx = BIT(1) | BIT(2) | BIT(14) | BIT(25),
	    /* WAITPKG, CET_SS, TME, KL, BUS_LOCK_DETECT, ENQCMD, SGX_LC, PKS */
	    .ecx = BIT(5) | BIT(7) | BIT(13) | BIT(23) | BIT(24) | BIT(29) | BIT(30) | BIT(31),
	    /* UINTR, PCONFIG, ARCH_LBR, CET_IBT, CORE_CAPABILITIES */
	    .edx = BIT(5) | BIT(18) | BIT(19) | BIT(20) | BIT(30) } },
	/* ArchPerfmonExt, HRESET; USER_MSR */
	{ CPUID_MORE_FEATURES, 1, { .eax = BIT(8) | BIT(22), .edx = BIT(15) } },
	{ CPUID_XSAVE, 1, { .ecx = ALL, .edx = ALL } }, /* supervisor state */
	{ CPUID_EXTENDED_FEATURES,
	  ANY_SUBLEAF,
	  { /* ExtApicSpace, OSVW, IBS, WDT, LWP, NodeId, then shared counters and breakpoint masks
	     */
	    .ecx = BIT(3) | BIT(9) | BIT(10) | BIT(13) | BIT(15) | BIT(19) | BIT(24) | BIT(26) |
		   BIT(27) | BIT(28) | BIT(30),
	    .edx = MACHINE_CHECKS } },
	{ 0x80000007, ANY_SUBLEAF, { ALL, ALL, ALL, ALL & ~BIT(8) } }, /* but for TscInvariant */
	/* InstRetCntMsr, PPIN, VirtSsbd, CPPC, BranchSample */
	{ CPUID_ADDRESS_SIZES,
	  ANY_SUBLEAF,
	  { .ebx = BIT(1) | BIT(23) | BIT(25) | BIT(27) | BIT(31) } },
	{ 0x80000022,
	  ANY_SUBLEAF,
	  { ALL & ~BIT(0), ALL & ~MASK(3, 0), ALL, ALL } }, /* but for the core's counters */
};

void cpuid_prepare(void)
{
	this_cpu.arch.shown_ecx = ALL & ~(VMX_SMX | CPUID_1_ECX_OSXSAVE);
	this_cpu.arch.shown_edx = ALL & ~DEBUG_STORE_EDX; /* it would go on storing in an exit */
	if (this_cpu.cell != &root_cell) {
		this_cpu.arch.shown_ecx &= ~(DEBUG_STORE_ECX | CHIPSET_ECX);
		this_cpu.arch.shown_edx &= ~(MACHINE_CHECKS | THERMAL_EDX);
	}
}

static struct cpuid kvm_features(void)
{
	struct cpuid features = { 0 };

	/* Root has the real timers to calibrate against. */
	if (this_cpu.cell != &root_cell)
		features.eax = KVM_NOP_IO_DELAY | KVM_CLOCKSOURCE2 | KVM_CLOCKSOURCE_STABLE;
	if (this_cpu.cell != &root_cell || iommu_remaps_interrupts)
		features.eax |= KVM_MSI_EXT_DEST_ID;
	/*
	 * Linux keeps its fair spinlocks only if it sees both of these, and then makes no use of
	 * the first. CPUs are not dedicated if Cloister itself runs in a virtual machine.
	 */
	if (!(cpuid(CPUID_FEATURES, 0).ecx & CPUID_1_ECX_HYPERVISOR)) {
		features.eax |= KVM_PV_UNHALT;
		features.edx = KVM_HINTS_REALTIME;
	}
	return features;
}

static struct cpuid hypervisor_leaf(uint32_t leaf)
{
	switch (leaf) {
	case KVM_SIGNATURE_LEAF:
		return (struct cpuid){ KVM_FEATURES_LEAF, KVM_SIGNATURE };
	case KVM_FEATURES_LEAF:
		return kvm_features();
	case CLOISTER_CPUID_SIGNATURE:
		return (struct cpuid){ CLOISTER_CPUID_INFO, CLOISTER_SIGNATURE_EBX,
				       CLOISTER_SIGNATURE_ECX, 0 };
	case CLOISTER_CPUID_INFO:
		return (struct cpuid){ CLOISTER_ABI, machine.tsc_khz, apic_timer_khz,
				       this_cpu.cell->id };
	default:
		return (struct cpuid){ 0 };
	}
}

static inline void hide(struct cpuid *answer, uint32_t leaf, uint32_t subleaf,
			const struct hidden_bits *list, size_t count)
{
	/* Unrolled, the table becomes a few comparisons. */
#pragma GCC unroll 16
	for (size_t i = 0; i < count; i++) {
		if (list[i].leaf != leaf ||
		    (list[i].subleaf != ANY_SUBLEAF && list[i].subleaf != subleaf))
			continue;
		answer->eax &= ~list[i].bits.eax;
		answer->ebx &= ~list[i].bits.ebx;
		answer->ecx &= ~list[i].bits.ecx;
		answer->edx &= ~list[i].bits.edx;
	}
}

NOINLINE uint32_t cpuid_emulate_rest(uint32_t leaf, uint64_t cr4)
{
	uint32_t subleaf = guest_regs[RCX];
	struct cpuid answer;

	if (leaf >= KVM_SIGNATURE_LEAF && leaf <= LAST_HYPERVISOR_LEAF)
		return cpuid_answer(hypervisor_leaf(leaf));
	answer = cpuid(leaf, subleaf);
	hide(&answer, leaf, subleaf, from_everyone, COUNT(from_everyone));
	if (this_cpu.cell != &root_cell)
		hide(&answer, leaf, subleaf, from_cells, COUNT(from_cells));
	if (leaf == CPUID_MORE_FEATURES && !subleaf && cr4 & CR4_PKE)
		answer.ecx |= CPUID_7_ECX_OSPKE;
	if (leaf == CPUID_ADDRESS_SIZES)
		answer.eax = (answer.eax & ~CPUID_88_EAX_PHYSICAL) | machine.address_bits;
	return cpuid_answer(answer);
}
