// SPDX-License-Identifier: GPL-2.0-only
/* Turns SVM's exits into the calls of x86/exit.h. */
#include "svm/events.h"
#include "x86/cpuid.h"

/* EXITINFO1 of a port access (APM 15.10.2), and of a nested page fault (15.25.6). */
#define IOIO_IN		  BIT(0)
#define IOIO_STR	  BIT(2)
#define IOIO_REP	  BIT(3)
#define IOIO_SIZE	  MASK(6, 4)
#define IOIO_ADDRESS_SIZE MASK(9, 7)
#define IOIO_PORT	  MASK(31, 16)
#define NPF_WRITE	  BIT(1)
#define NPF_FETCH	  BIT(4)

#define TWO_BYTES   2 /* CPUID, RDMSR, WRMSR, INVD and WBINVD */
#define THREE_BYTES 3 /* VMMCALL and XSETBV */

/* A CPU that does not save the next RIP leaves it 0; prefixes on these are then not allowed for. */
static unsigned int length_or(unsigned int plain)
{
	return vmcb.next_rip ? vmcb.next_rip - vmcb.rip : plain;
}

static inline bool complete(enum cloister_exit reason, unsigned int plain_length)
{
	count_exit(reason);
	vmcb.rip = vmcb.next_rip ?: vmcb.rip + plain_length;
	vmcb.interrupt_state = 0;
	return true;
}

/*
 * The exits that a working cell makes. Only the registers that a C function may change, and RBX,
 * have been saved. Returns false, having changed nothing, to leave the exit to the slow path.
 */
FROM_ASSEMBLY bool svm_fast_exit(void)
{
	uint32_t code = vmcb.exit_code;

	if (unlikely(vmcb.rflags & RFLAGS_TF))
		return false;
	if (likely(code == VMEXIT_CPUID)) {
		vmcb.rax = cpuid_emulate(vmcb.rax, vmcb.cr4);
		return complete(CLOISTER_EXIT_CPUID, TWO_BYTES);
	}
	if (code == VMEXIT_MSR)
		return (uint32_t)guest_regs[RCX] == APIC_ICR && vmcb.exit_info_1 &&
		       ipi_send_simple(guest_regs[RDX], vmcb.rax) &&
		       complete(CLOISTER_EXIT_IPI, TWO_BYTES);
	if (code == VMEXIT_VMMCALL && vmcb.rax == CLOISTER_CALL_NULL && !vmcb.cpl) {
		vmcb.rax = CLOISTER_OK;
		guest_regs[RDX] = 0;
		return complete(CLOISTER_EXIT_HYPERCALL, THREE_BYTES);
	}
	return false;
}

static void port_exit(uint64_t info)
{
	exit_port(&(struct port_exit){
		.access = { FIELD(info, IOIO_PORT), FIELD(info, IOIO_SIZE), !(info & IOIO_IN), 0 },
		.string = info & IOIO_STR,
		.repeat = info & IOIO_REP,
		.address_size = FIELD(info, IOIO_ADDRESS_SIZE) * sizeof(uint16_t),
		.length = vmcb.exit_info_2 - vmcb.rip,
	});
}

/* The processor has checked the privilege level before the exit (APM 15.9). */
static void read_counter(uint32_t index)
{
	uint64_t count;

	count_exit(CLOISTER_EXIT_INSTRUCTION);
	if (index >= AMD_COUNTERS || !try_rdmsr(MSR_AMD_COUNTERS + 2 * index + 1, &count)) {
		svm_raise_exception(EXCEPTION_GP);
		return;
	}
	guest_regs[RAX] = (uint32_t)count;
	guest_regs[RDX] = count >> 32;
	svm_advance(length_or(TWO_BYTES));
}

static void dispatch(uint32_t code, uint64_t info)
{
	switch (code) {
	case VMEXIT_SMI: /* QEMU would run its handler as the guest, so it is taken here */
	case VMEXIT_NMI:
		return exit_nmi();
	case VMEXIT_IRET:
		count_exit(CLOISTER_EXIT_NMI);
		return svm_exit_iret();
	case VMEXIT_CPUID:
		return exit_cpuid(vmcb.cr4, length_or(TWO_BYTES));
	case VMEXIT_MSR:
		return exit_msr(info, length_or(TWO_BYTES));
	case VMEXIT_VMMCALL:
		return exit_hypercall(length_or(THREE_BYTES));
	case VMEXIT_IOIO:
		return port_exit(info);
	case VMEXIT_NPF:
		return exit_memory(vmcb.exit_info_2, info & NPF_FETCH	? RIGHT_EXECUTE
						     : info & NPF_WRITE ? RIGHT_WRITE
									: RIGHT_READ);
	case VMEXIT_XSETBV:
		return exit_xsetbv(length_or(THREE_BYTES));
	case VMEXIT_INVD:
	case VMEXIT_WBINVD:
		return exit_cache_flush(length_or(TWO_BYTES));
	case VMEXIT_EXCEPTION + EXCEPTION_DB:
		count_exit(CLOISTER_EXIT_EXCEPTION);
		return svm_exit_debug();
	case VMEXIT_EXCEPTION + EXCEPTION_AC:
		count_exit(CLOISTER_EXIT_EXCEPTION);
		return svm_raise_exception(EXCEPTION_AC);
	case VMEXIT_EXCEPTION + EXCEPTION_MC:
		return exit_machine_check();
	case VMEXIT_RDPMC:
		return read_counter(guest_regs[RCX]);
	case VMEXIT_RSM:
	case VMEXIT_INVLPGA:
	case VMEXIT_VMRUN:
	case VMEXIT_VMLOAD ... VMEXIT_SKINIT:
		return exit_undefined();
	case VMEXIT_SHUTDOWN:
		return exit_failure(CLOISTER_STOP_TRIPLE_FAULT, 0);
	default:
		return exit_failure(CLOISTER_STOP_BAD_STATE, code);
	}
}

FROM_ASSEMBLY void svm_slow_exit(void)
{
	guest_regs[RAX] = vmcb.rax;
	guest_regs[RSP] = vmcb.rsp;
	svm_keep_interrupted_event();
	dispatch(vmcb.exit_code, vmcb.exit_info_1);
	cpu_serve_requests();
	svm_deliver_nmi();
	vmcb.rax = guest_regs[RAX];
	vmcb.rsp = guest_regs[RSP];
	vmcb.clean = 0;
}
