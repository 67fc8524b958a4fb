// SPDX-License-Identifier: GPL-2.0-only
/*
 * The VMX back end (SDM chapters 24 to 29). Physical interrupts cause no exit, so they go straight
 * to the guest. INIT and SIPI are emulated, and a guest runs in real mode as an unrestricted one.
 */
#include "vmx/vmcs.h"

#define CPUID_1_ECX_VMX	    BIT(5)
#define MSR_FEATURE_CONTROL 0x3a
#define FEATURES_LOCKED	    BIT(0)
#define FEATURE_VMX	    BIT(2)

/* What the processor can do (SDM appendix A). For controls, the upper half has those that may be 1.
 */
#define MSR_BASIC	  0x480
#define MSR_SECONDARY	  0x48b
#define MSR_EPT		  0x48c
#define MSR_TRUE_PIN	  0x48d
#define MSR_TRUE_PRIMARY  0x48e
#define MSR_TRUE_EXIT	  0x48f
#define MSR_TRUE_ENTRY	  0x490
#define ALLOWED(controls) ((uint64_t)(controls) << 32)
#define BASIC_REVISION	  MASK(30, 0)
#define BASIC_NEEDED	  (BIT(54) | BIT(55)) /* information on INS and OUTS; the true controls */
/* Four levels, write-back tables, 2 MiB and 1 GiB pages, and INVEPT of all contexts. */
#define EPT_NEEDED (BIT(6) | BIT(14) | BIT(16) | BIT(17) | BIT(20) | BIT(26))

#define PIN_NEEDED	 (BIT(3) | BIT(5))	       /* NMI exiting, virtual NMIs */
#define PRIMARY_NEEDED	 (BIT(25) | BIT(28) | BIT(31)) /* both bitmaps, secondary controls */
#define SECONDARY_NEEDED (BIT(1) | BIT(5) | BIT(7))    /* EPT, VPID, unrestricted guests */
#define WBINVD_EXITING	 BIT(6)
/* RDTSCP, INVPCID, XSAVES, and UMWAIT and its kin, which would raise #UD otherwise. */
#define ENABLE_INSTRUCTIONS (BIT(3) | BIT(12) | BIT(20) | BIT(26))
/* Save DR7 and DEBUGCTL, a 64-bit host, load PAT, save and load EFER. */
#define EXIT_NEEDED  (BIT(2) | BIT(9) | BIT(19) | BIT(20) | BIT(21))
#define ENTRY_NEEDED (BIT(2) | BIT(14) | BIT(15)) /* load DR7 and DEBUGCTL, PAT, EFER */
#define IA32E	     BIT(9)

#define EPT_FOUR_LEVELS	    (3 << 3)
#define INVEPT_ALL_CONTEXTS 2UL
#define GUEST_VPID	    1 /* a CPU runs one guest at a time */
#define HIGH_MSRS	    0xc0000000
#define HOST_SEGMENTS	    7
#define FIELDS_OF_A_KIND    32 /* those that our controls use have lower indexes */
#define FLAGS_APART	    4 /* access rights have so many bits after the first byte of attributes */
#define CR0_CACHING	    (BIT(29) | BIT(30))	 /* NW and CD, which an exit leaves as they are */
#define CR4_FORCED	    (CR4_VMXE | CR4_MCE) /* without MCE, a machine check is a shutdown */

/* In run.S. */
void vmx_run(void);
void vmx_exit(void);

static const char *missing_feature(void)
{
	/* In an order in which each MSR exists if the lines before it hold. */
	static const struct {
		uint32_t msr;
		uint64_t bits;
		const char *lack;
	} needs[] = {
		{ MSR_BASIC, BASIC_NEEDED, "the CPU lacks VMX's true controls" },
		{ MSR_TRUE_PIN, ALLOWED(PIN_NEEDED), "the CPU lacks virtual NMIs" },
		{ MSR_TRUE_PRIMARY, ALLOWED(PRIMARY_NEEDED | MONITOR_TRAP_FLAG),
		  "the CPU lacks VMX's bitmaps, secondary controls or monitor trap flag" },
		{ MSR_SECONDARY, ALLOWED(SECONDARY_NEEDED),
		  "the CPU lacks nested paging (EPT), VPIDs or unrestricted guests" },
		{ MSR_EPT, EPT_NEEDED, "the CPU's EPT lacks large pages or INVEPT" },
		{ MSR_TRUE_EXIT, ALLOWED(EXIT_NEEDED), "the CPU's VMX cannot switch EFER and PAT" },
	};

	if (!(cpuid(CPUID_FEATURES, 0).ecx & CPUID_1_ECX_VMX))
		return "the CPU lacks VMX (VT-x)";
	if ((rdmsr(MSR_FEATURE_CONTROL) & (FEATURES_LOCKED | FEATURE_VMX)) == FEATURES_LOCKED)
		return "the firmware has turned VMX (VT-x) off";
	for (size_t i = 0; i < COUNT(needs); i++)
		if (~rdmsr(needs[i].msr) & needs[i].bits)
			return needs[i].lack;
	return NULL;
}

/* A bit for each MSR of two ranges, for reading and then for writing; others exit (SDM 25.6.9). */
static void allow_msr(struct cell *cell, uint32_t msr, enum msr_access access)
{
	uint32_t bit = msr < HIGH_MSRS ? msr : msr - HIGH_MSRS + MSRS_PER_RANGE;

	if (msr >= MSRS_PER_RANGE && msr - HIGH_MSRS >= MSRS_PER_RANGE)
		return;
	set_msr_exit(cell, bit, !(access & MSR_READ));
	set_msr_exit(cell, bit + 2 * MSRS_PER_RANGE, !(access & MSR_WRITE));
}

static void set_controls(enum vmcs_field field, uint32_t msr, uint32_t wanted)
{
	uint64_t possible = rdmsr(msr);

	vmwrite(field, (wanted | (uint32_t)possible) & possible >> 32);
}

static void enable(void)
{
	hpa_t region = own_address(this_cpu.self->arch.host_save);
	hpa_t vmcs = this_cpu.arch.control_address;
	uint32_t revision = rdmsr(MSR_BASIC) & BASIC_REVISION;

	/* Firmware may have left the choice open. If it has not, this write is refused. */
	try_wrmsr(MSR_FEATURE_CONTROL, rdmsr(MSR_FEATURE_CONTROL) | FEATURES_LOCKED | FEATURE_VMX);
	WRITE_REGISTER(cr4, READ_REGISTER(cr4) | CR4_VMXE);
	*(uint32_t *)own_memory(region) = *(uint32_t *)own_memory(vmcs) = revision;
	__asm__ volatile("vmxon %0; vmclear %1; vmptrld %1" : : "m"(region), "m"(vmcs) : "memory");
}

/* With EPT, every translation that a guest can use is tagged with its tables, whatever the VPID. */
static void flush(void)
{
	static const uint64_t no_context[2];

	__asm__ volatile("invept %0, %1" : : "m"(no_context), "r"(INVEPT_ALL_CONTEXTS) : "memory");
}

static void set_efer(uint64_t efer)
{
	vmwrite(GUEST_EFER, efer);
	flush();
}

static void set_pat(uint64_t pat)
{
	vmwrite(GUEST_PAT, pat);
}

/* A field's number is a width in bits 14:13, a type in 11:10 and an index in 9:1 (SDM 25.11.2). */
static void clear_fields(void)
{
	for (uint64_t kind = 0; kind < BIT(15); kind += BIT(10))
		for (uint64_t index = 0; index < FIELDS_OF_A_KIND; index++)
			vmwrite(kind + index * FIELD_STEP, 0);
}

static void load_host(void)
{
	/* TR must not be null, and is never used. */
	for (unsigned int i = 0; i < HOST_SEGMENTS; i++)
		vmwrite(HOST_SELECTORS + i * FIELD_STEP,
			i == SEGMENT_INDEX(cs) ? HOST_CODE : HOST_DATA);
	vmwrite(HOST_CR0, READ_REGISTER(cr0));
	vmwrite(HOST_CR3, READ_REGISTER(cr3));
	vmwrite(HOST_CR4, READ_REGISTER(cr4));
	vmwrite(HOST_PAT, PAT_RESET);
	vmwrite(HOST_EFER, rdmsr(MSR_EFER));
	vmwrite(HOST_GDTR_BASE, TABLE_REGISTER(sgdt).base);
	vmwrite(HOST_IDTR_BASE, TABLE_REGISTER(sidt).base);
	vmwrite(HOST_RSP, STACK_TOP);
	vmwrite(HOST_RIP, (uintptr_t)vmx_exit);
}

static void load_controls(const struct cell *cell, uint64_t efer)
{
	uint32_t secondary = SECONDARY_NEEDED | (cell == &root_cell ? 0 : WBINVD_EXITING);

	set_controls(PIN_CONTROLS, MSR_TRUE_PIN, PIN_NEEDED);
	set_controls(PRIMARY_CONTROLS, MSR_TRUE_PRIMARY, PRIMARY_NEEDED);
	set_controls(SECONDARY_CONTROLS, MSR_SECONDARY, secondary | ENABLE_INSTRUCTIONS);
	set_controls(EXIT_CONTROLS, MSR_TRUE_EXIT, EXIT_NEEDED);
	set_controls(ENTRY_CONTROLS, MSR_TRUE_ENTRY, ENTRY_NEEDED | (efer & EFER_LMA ? IA32E : 0));
	vmwrite(EXCEPTION_BITMAP, EXITING_EXCEPTIONS);
	vmwrite(CR0_MASK, CR0_NE | CR0_CACHING);
	vmwrite(CR4_MASK, CR4_FORCED | CR4_SMXE);
	vmwrite(IO_BITMAP_A, own_address(cell->arch.port_map));
	vmwrite(IO_BITMAP_B, own_address(cell->arch.port_map) + FRAME_SIZE);
	vmwrite(MSR_BITMAP, own_address(cell->arch.msr_map));
	vmwrite(EPT_POINTER, own_address(cell->nested.top) | EPT_FOUR_LEVELS | WRITE_BACK);
	vmwrite(VPID, GUEST_VPID);
	vmwrite(LINK_POINTER, UINT64_MAX);
}

static void load(const struct guest_state *state)
{
	clear_fields();
	load_host();
	load_controls(this_cpu.cell, state->efer);
	for (unsigned int i = 0, at = 0; i < COUNT(state->segments); i++, at += FIELD_STEP) {
		const struct segment *segment = &state->segments[i];
		uint8_t low = segment->attributes;

		vmwrite(GUEST_BASES + at, segment->base);
		vmwrite(GUEST_LIMITS + at, segment->limit);
		if (i >= SEGMENT_INDEX(gdt))
			continue;
		vmwrite(GUEST_SELECTORS + at, segment->selector);
		vmwrite(GUEST_ACCESS_RIGHTS + at, low | (segment->attributes - low) << FLAGS_APART);
	}
	vmwrite(GUEST_RIP, state->rip);
	vmwrite(GUEST_RSP, state->rsp);
	vmwrite(GUEST_RFLAGS, state->rflags);
	vmwrite(GUEST_CR0, state->cr0 | CR0_NE);
	vmwrite(CR0_SHADOW, state->cr0);
	vmwrite(GUEST_CR3, state->cr3);
	vmwrite(GUEST_CR4, state->cr4 | CR4_FORCED);
	vmwrite(CR4_SHADOW, state->cr4);
	vmwrite(GUEST_DR7, DR7_RESET);
	WRITE_REGISTER(dr6, DR6_RESET); /* these two are not in the VMCS */
	WRITE_REGISTER(cr2, 0);
	set_pat(state->pat);
	set_efer(state->efer);
}

static void read(struct guest_state *state)
{
	*state = (struct guest_state){
		.rip = vmread(GUEST_RIP),
		.rflags = vmread(GUEST_RFLAGS),
		.cr0 = vmread(GUEST_CR0),
		.cr3 = vmread(GUEST_CR3),
		.cr4 = vmread(GUEST_CR4),
		.efer = vmread(GUEST_EFER),
		.pat = vmread(GUEST_PAT),
		.dr7 = vmread(GUEST_DR7),
		.cs.attributes = vmread(GUEST_CS_ACCESS_RIGHTS) >> FLAGS_APART & ~UINT8_MAX,
		.cpl = vmx_cpl(),
	};
	for (unsigned int i = 0; i <= SEGMENT_INDEX(ds); i++)
		state->segments[i].base = vmread(GUEST_BASES + i * FIELD_STEP);
}

static void write(const struct cloister_registers *from)
{
	vmwrite(GUEST_RIP, from->rip);
	vmwrite(GUEST_RFLAGS, from->rflags);
	vmwrite(GUEST_DR7, from->dr7);
}

const struct backend vmx_backend = {
	.name = "vmx",
	.missing_feature = missing_feature,
	.cell_init = vmx_cell_init,
	.allow_msr = allow_msr,
	.enable = enable,
	.load = load,
	.run = vmx_run,
	.read = read,
	.write = write,
	.cpl = vmx_cpl,
	.set_efer = set_efer,
	.set_pat = set_pat,
	.flush = flush,
	.advance = vmx_advance,
	.raise_exception = vmx_raise_exception,
	.raise_nmi = vmx_raise_nmi,
	.step = vmx_step,
	.admit_events = fence, /* nothing holds them back, so any instruction will do */
	.await_nmi = halt_unless_nmi,
};
