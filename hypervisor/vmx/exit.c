// SPDX-License-Identifier: GPL-2.0-only
/* Turns VMX's exits into the calls of x86/exit.h, and delivers events (SDM 27.6, 28.2). */
#include "vmx/vmcs.h"
#include "x86/cpuid.h"

/* SDM appendix C. */
enum reason {
	REASON_EXCEPTION_OR_NMI = 0,
	REASON_TRIPLE_FAULT = 2,
	REASON_INIT = 3,
	REASON_NMI_WINDOW = 8,
	REASON_TASK_SWITCH = 9,
	REASON_CPUID = 10,
	REASON_INVD = 13,
	REASON_VMCALL = 18,
	REASON_CONTROL_REGISTER = 28,
	REASON_IO = 30,
	REASON_RDMSR = 31,
	REASON_WRMSR = 32,
	REASON_MONITOR_TRAP = 37,
	REASON_MACHINE_CHECK = 41, /* during an entry */
	REASON_EPT_VIOLATION = 48,
	REASON_EPT_MISCONFIGURATION = 49,
	REASON_WBINVD = 54,
	REASON_XSETBV = 55,
};

#define IN_ENCLAVE   BIT(27) /* these two are in the reason */
#define ENTRY_FAILED BIT(31)

#define BLOCKING_STI	 BIT(0)
#define BLOCKING_SHADOWS (BLOCKING_STI | BIT(1)) /* and that of MOV SS */
#define BLOCKING_NMI	 BIT(3)
#define DR6_BREAKPOINTS	 MASK(3, 0)
#define DR7_GD		 BIT(13)

/* Exit qualifications (SDM 28.2.1), and the instruction information of INS and OUTS. */
#define CR_NUMBER	  MASK(3, 0)
#define CR_SOURCE	  MASK(11, 8)
#define IO_SIZE		  MASK(2, 0) /* less one */
#define IO_IN		  BIT(3)
#define IO_STRING	  BIT(4)
#define IO_REP		  BIT(5)
#define IO_PORT		  MASK(31, 16)
#define IO_ADDRESS_SIZE	  MASK(9, 7)
#define EPT_UNBLOCKED_NMI BIT(12)

static void change_bits(enum vmcs_field field, uint64_t clear, uint64_t set)
{
	vmwrite(field, (vmread(field) & ~clear) | set);
}

static void inject(uint32_t event, uint32_t error_code)
{
	bool nmi = FIELD(event, EVENT_TYPE) == EVENT_NMI; /* which may be half delivered */

	vmwrite(ENTRY_EVENT, event & (EVENT_VALID | EVENT_DESCRIPTION));
	vmwrite(ENTRY_ERROR_CODE, error_code);
	vmwrite(ENTRY_LENGTH, vmread(EXIT_LENGTH));
	change_bits(GUEST_BLOCKING, BLOCKING_SHADOWS | (nmi ? BLOCKING_NMI : 0), 0);
}

static void reflect(enum vmcs_field event)
{
	inject(vmread(event), vmread(event + FIELD_STEP));
}

void vmx_raise_exception(enum exception vector)
{
	inject(exception_event(vector, vmread(GUEST_CR0)), 0);
}

void vmx_raise_nmi(void)
{
	change_bits(PRIMARY_CONTROLS, 0, NMI_WINDOW_EXITING);
}

/* Without STI's shadow, an interrupt could come first, and the step would end in its handler. */
void vmx_step(void)
{
	if ((vmread(GUEST_RFLAGS) & (RFLAGS_IF | RFLAGS_TF)) == RFLAGS_IF &&
	    !vmread(GUEST_ACTIVITY) && !(vmread(ENTRY_EVENT) & EVENT_VALID))
		change_bits(GUEST_BLOCKING, BLOCKING_SHADOWS, BLOCKING_STI);
	change_bits(PRIMARY_CONTROLS, 0, MONITOR_TRAP_FLAG);
}

void vmx_advance(unsigned int length)
{
	vmwrite(GUEST_RIP, vmread(GUEST_RIP) + length);
	change_bits(GUEST_BLOCKING, BLOCKING_SHADOWS, 0);
	if (vmread(GUEST_RFLAGS) & RFLAGS_TF)
		change_bits(GUEST_PENDING_DEBUG, 0, DR6_BS);
	debug_holds(CLOISTER_PACE_STEP, 0);
}

/*
 * The exits that a working cell makes. R8 to R11 are still the guest's, so it must call nothing.
 * Returns false, having changed nothing, to leave the exit to the slow path.
 */
FROM_ASSEMBLY __attribute__((flatten)) bool vmx_fast_exit(void)
{
	uint32_t reason = vmread(EXIT_REASON), eax = guest_regs[RAX];

	if (unlikely(vmread(GUEST_RFLAGS) & RFLAGS_TF || vmread(GUEST_BLOCKING) & BLOCKING_SHADOWS))
		return false;
	if (likely(reason == REASON_CPUID && eax < FIRST_FILTERED_LEAF)) {
		guest_regs[RAX] = cpuid_emulate(eax, eax == CPUID_FEATURES ? vmread(GUEST_CR4) : 0);
		count_exit(CLOISTER_EXIT_CPUID);
	} else if (reason == REASON_VMCALL && guest_regs[RAX] == CLOISTER_CALL_NULL && !vmx_cpl()) {
		guest_regs[RAX] = CLOISTER_OK;
		guest_regs[RDX] = 0;
		count_exit(CLOISTER_EXIT_HYPERCALL);
	} else if (reason == REASON_WRMSR && (uint32_t)guest_regs[RCX] == APIC_ICR &&
		   ipi_send_simple(guest_regs[RDX], eax)) {
		count_exit(CLOISTER_EXIT_IPI);
	} else {
		return false;
	}
	vmwrite(GUEST_RIP, vmread(GUEST_RIP) + vmread(EXIT_LENGTH));
	return true;
}

static void exception_or_nmi(uint64_t causes)
{
	uint32_t event = vmread(EXIT_EVENT);

	if (FIELD(event, EVENT_TYPE) == EVENT_NMI) {
		/* The handler counts it, and its IRET lets the next one in. */
		call_handler(EXCEPTION_NMI);
		return exit_nmi();
	}
	if ((uint8_t)event == EXCEPTION_MC)
		return exit_machine_check();
	count_exit(CLOISTER_EXIT_EXCEPTION);
	if ((uint8_t)event == EXCEPTION_DB && debug_holds(CLOISTER_PACE_WATCHED, causes))
		return;
	if ((uint8_t)event == EXCEPTION_DB) { /* the exit has left both registers as they were */
		WRITE_REGISTER(dr6, ((READ_REGISTER(dr6) & ~DR6_BREAKPOINTS) | DR6_RESET | causes) &
					    ~(causes & DR6_RESET));
		change_bits(GUEST_DR7, DR7_GD, 0);
	}
	reflect(EXIT_EVENT);
}

/* Once the shadow agrees with it, the instruction runs again with no exit and keeps our bits. */
static void control_register_write(uint64_t qualification)
{
	uint64_t value = guest_regs[FIELD(qualification, CR_SOURCE)];
	bool cr4 = FIELD(qualification, CR_NUMBER);

	count_exit(CLOISTER_EXIT_INSTRUCTION);
	if (cr4 && value & (CR4_VMXE | CR4_SMXE))
		vmx_raise_exception(EXCEPTION_GP);
	else
		vmwrite(cr4 ? CR4_SHADOW : CR0_SHADOW, value);
}

static void port_exit(uint64_t info, uint32_t instruction, unsigned int length)
{
	exit_port(&(struct port_exit){
		.access = { FIELD(info, IO_PORT), FIELD(info, IO_SIZE) + 1, !(info & IO_IN), 0 },
		.string = info & IO_STRING,
		.repeat = info & IO_REP,
		.address_size = sizeof(uint16_t) << FIELD(instruction, IO_ADDRESS_SIZE),
		.length = length,
	});
}

static void dispatch(uint32_t reason, uint64_t info, unsigned int length)
{
	/* An event whose delivery the exit cut short is delivered again, and an IRET runs again. */
	if (vmread(INTERRUPTED_EVENT) & EVENT_VALID)
		reflect(INTERRUPTED_EVENT);
	else if (reason == REASON_EPT_VIOLATION && info & EPT_UNBLOCKED_NMI)
		change_bits(GUEST_BLOCKING, 0, BLOCKING_NMI);

	switch (reason) {
	case REASON_EXCEPTION_OR_NMI:
		return exception_or_nmi(info);
	case REASON_NMI_WINDOW:
		count_exit(CLOISTER_EXIT_NMI);
		change_bits(PRIMARY_CONTROLS, NMI_WINDOW_EXITING, 0);
		return inject(NMI_EVENT, 0);
	case REASON_MONITOR_TRAP:
		count_exit(CLOISTER_EXIT_EXCEPTION);
		change_bits(PRIMARY_CONTROLS, MONITOR_TRAP_FLAG, 0);
		return exit_stepped();
	case REASON_CPUID:
		return exit_cpuid(vmread(GUEST_CR4), length);
	case REASON_RDMSR:
	case REASON_WRMSR:
		return exit_msr(reason == REASON_WRMSR, length);
	case REASON_VMCALL:
		return exit_hypercall(length);
	case REASON_CONTROL_REGISTER:
		return control_register_write(info);
	case REASON_IO:
		return port_exit(info, vmread(EXIT_INSTRUCTION), length);
	case REASON_EPT_VIOLATION: /* the qualification's first three bits are an enum rights */
		return exit_memory(vmread(GUEST_PHYSICAL_ADDRESS),
				   info & RIGHT_EXECUTE ?: info & RIGHT_WRITE ?: RIGHT_READ);
	case REASON_XSETBV:
		return exit_xsetbv(length);
	case REASON_INVD:
	case REASON_WBINVD:
		return exit_cache_flush(length);
	case REASON_TRIPLE_FAULT:
		return exit_failure(CLOISTER_STOP_TRIPLE_FAULT, 0);
	case REASON_INIT:
	case REASON_TASK_SWITCH:
	case REASON_EPT_MISCONFIGURATION:
	case ENTRY_FAILED ... UINT32_MAX:
		return exit_failure(CLOISTER_STOP_BAD_STATE, reason);
	default: /* the instructions of VMX, SMX and whatever Intel adds */
		return exit_undefined();
	}
}

FROM_ASSEMBLY void vmx_slow_exit(int outcome)
{
	uint32_t reason = vmread(EXIT_REASON) & ~IN_ENCLAVE;

	guest_regs[RSP] = vmread(GUEST_RSP);
	if (!outcome && reason == (ENTRY_FAILED | REASON_MACHINE_CHECK))
		call_handler(EXCEPTION_MC);
	else if (!outcome)
		dispatch(reason, vmread(EXIT_QUALIFICATION), vmread(EXIT_LENGTH));
	else if (outcome == NMI_IN_HOST)
		exit_nmi();
	else
		exit_failure(CLOISTER_STOP_BAD_STATE, vmread(INSTRUCTION_ERROR));
	cpu_serve_requests();
	vmwrite(GUEST_RSP, guest_regs[RSP]);
}
