// SPDX-License-Identifier: GPL-2.0-only
/*
 * The SVM back end (APM chapter 15). Physical interrupts are neither intercepted nor masked, so
 * they go straight to the guest. The global interrupt flag holds back everything else while the
 * hypervisor runs.
 */
#include "svm/events.h"

#define CPUID_SVM	 0x8000000a
#define CPUID_SVM_EDX_NP BIT(0)
#define VM_CR_SVMDIS	 BIT(4)
#define GUEST_ASID	 1	    /* a CPU runs one guest at a time */
#define VENDOR_AMD	 0x68747541 /* "Auth" */
#define VENDOR_HYGON	 0x6f677948 /* "Hygo" */

#define INTERCEPTS                                                                         \
	(INTERCEPT(VMEXIT_NMI) | INTERCEPT(VMEXIT_CPUID) | INTERCEPT(VMEXIT_RSM) |         \
	 INTERCEPT(VMEXIT_INVD) | INTERCEPT(VMEXIT_INVLPGA) | INTERCEPT(VMEXIT_IOIO) |     \
	 INTERCEPT(VMEXIT_MSR) | INTERCEPT(VMEXIT_SHUTDOWN) | INTERCEPT(VMEXIT_VMRUN) |    \
	 INTERCEPT(VMEXIT_VMMCALL) | INTERCEPT(VMEXIT_VMLOAD) | INTERCEPT(VMEXIT_VMSAVE) | \
	 INTERCEPT(VMEXIT_STGI) | INTERCEPT(VMEXIT_CLGI) | INTERCEPT(VMEXIT_SKINIT) |      \
	 INTERCEPT(VMEXIT_XSETBV) | INTERCEPT(VMEXIT_SMI))
/* RDPMC also reaches counters that all cores share. */
#define CELL_INTERCEPTS (INTERCEPT(VMEXIT_WBINVD) | INTERCEPT(VMEXIT_RDPMC))

/* In run.S. */
void svm_run(void);
void svm_await_nmi(void);
void svm_admit_events(void);
void svm_block_events(void);
void svm_load_hidden(void);

/* Every nested access counts as a user's (APM 15.25.5). */
static const struct paging_format nested_format = { LONG_MODE_BITS(PTE_US),
						    .largest_leaf = LEVEL_GIB };

const struct backend *backend_choose(void)
{
	uint32_t vendor = cpuid(0, 0).ebx;

	return vendor == VENDOR_AMD || vendor == VENDOR_HYGON ? &svm_backend : &vmx_backend;
}

static const char *missing_feature(void)
{
	if (!(cpuid(CPUID_EXTENDED_FEATURES, 0).ecx & CPUID_81_ECX_SVM))
		return "the CPU lacks SVM (AMD-V)";
	if (rdmsr(MSR_VM_CR) & VM_CR_SVMDIS)
		return "the firmware has turned SVM (AMD-V) off";
	if (!(cpuid(CPUID_SVM, 0).edx & CPUID_SVM_EDX_NP))
		return "the CPU lacks nested paging (NPT)";
	return NULL;
}

/* Two bits for each MSR of three ranges; any other MSR always exits (APM 15.11). */
static void allow_msr(struct cell *cell, uint32_t msr, enum msr_access access)
{
	static const uint32_t ranges[] = { 0, 0xc0000000, 0xc0010000 };

	for (unsigned int i = 0; i < COUNT(ranges); i++) {
		uint32_t bit = 2 * (i * MSRS_PER_RANGE + msr - ranges[i]);

		if (msr - ranges[i] < MSRS_PER_RANGE) {
			set_msr_exit(cell, bit, !(access & MSR_READ));
			set_msr_exit(cell, bit + 1, !(access & MSR_WRITE));
		}
	}
}

static bool owns_msr(uint32_t msr)
{
	return (msr >= MSR_VM_CR && msr <= MSR_SVM_KEY) || msr == MSR_TSC_RATIO;
}

static const struct paging_format *cell_init(struct cell *cell)
{
	for (uint32_t msr = MSR_VM_CR; msr <= MSR_SVM_KEY; msr++)
		allow_msr(cell, msr, MSR_EXITS);
	allow_msr(cell, MSR_TSC_RATIO, MSR_EXITS);
	return &nested_format;
}

static void enable(void)
{
	wrmsr(MSR_EFER, rdmsr(MSR_EFER) | EFER_SVME);
	wrmsr(MSR_VM_HSAVE_PA, own_address(this_cpu.self->arch.host_save));
	svm_block_events();
}

static void flush(void)
{
	vmcb.tlb_control = TLB_FLUSH_ALL;
}

/* VMRUN wants SVME in the guest's EFER, where the guest must not see it. */
static void set_efer(uint64_t efer)
{
	vmcb.efer = efer | EFER_SVME;
	flush();
}

static void set_pat(uint64_t pat)
{
	vmcb.g_pat = pat;
}

static void load(const struct guest_state *state)
{
	const struct cell *cell = this_cpu.cell;

	memset(&vmcb, 0, sizeof(vmcb));
	vmcb.intercepts = INTERCEPTS | (cell == &root_cell ? 0 : CELL_INTERCEPTS);
	vmcb.intercept_exceptions = EXITING_EXCEPTIONS;
	vmcb.iopm_base = own_address(cell->arch.port_map);
	vmcb.msrpm_base = own_address(cell->arch.msr_map);
	vmcb.asid = GUEST_ASID;
	vmcb.nested_control = NP_ENABLE;
	vmcb.nested_cr3 = own_address(cell->nested.top);

	vmcb.rip = state->rip;
	vmcb.rsp = guest_regs[RSP] = state->rsp;
	vmcb.rflags = state->rflags;
	vmcb.cr0 = state->cr0;
	vmcb.cr3 = state->cr3;
	vmcb.cr4 = state->cr4;
	vmcb.dr6 = DR6_RESET;
	vmcb.dr7 = DR7_RESET;
	memcpy(&vmcb.es, state->segments, SEGMENT_INDEX(ldt) * sizeof(struct segment));
	vmcb.gdtr = state->gdt;
	vmcb.idtr = state->idt;
	vmcb.ldtr = state->ldt;
	vmcb.tr = state->tr;
	set_pat(state->pat);
	set_efer(state->efer);
	memset(this_cpu.arch.backend_state, 0, sizeof(this_cpu.arch.backend_state));
	svm_load_hidden();
}

static void read(struct guest_state *state)
{
	*state = (struct guest_state){
		.rip = vmcb.rip,
		.rflags = vmcb.rflags,
		.cr0 = vmcb.cr0,
		.cr3 = vmcb.cr3,
		.cr4 = vmcb.cr4,
		.efer = vmcb.efer & ~EFER_SVME,
		.pat = vmcb.g_pat,
		.dr7 = vmcb.dr7,
		.cs = vmcb.cs,
		.ds = vmcb.ds,
		.es = vmcb.es,
		.cpl = vmcb.cpl,
	};
}

static void write(const struct cloister_registers *from)
{
	vmcb.rip = from->rip;
	vmcb.rflags = from->rflags;
	vmcb.dr7 = from->dr7;
}

static unsigned int cpl(void)
{
	return vmcb.cpl;
}

const struct backend svm_backend = {
	.name = "svm",
	.missing_feature = missing_feature,
	.cell_init = cell_init,
	.allow_msr = allow_msr,
	.owns_msr = owns_msr,
	.enable = enable,
	.load = load,
	.run = svm_run,
	.read = read,
	.write = write,
	.cpl = cpl,
	.set_efer = set_efer,
	.set_pat = set_pat,
	.flush = flush,
	.advance = svm_advance,
	.raise_exception = svm_raise_exception,
	.raise_nmi = svm_raise_nmi,
	.step = svm_step,
	.admit_events = svm_admit_events,
	.await_nmi = svm_await_nmi,
};
