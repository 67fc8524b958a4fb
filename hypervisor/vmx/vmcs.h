/* SPDX-License-Identifier: GPL-2.0-only */
/* The virtual-machine control structure (SDM appendix B), and what the back end's files share. */
#pragma once

#include "x86/x86.h"

/* Segments, in the order of struct guest_state, have every second number from these first ones. */
enum vmcs_field {
	VPID = 0,
	GUEST_SELECTORS = 0x800,
	HOST_SELECTORS = 0xc00,
	IO_BITMAP_A = 0x2000,
	IO_BITMAP_B = 0x2002,
	MSR_BITMAP = 0x2004,
	EPT_POINTER = 0x201a,
	GUEST_PHYSICAL_ADDRESS = 0x2400,
	LINK_POINTER = 0x2800,
	GUEST_PAT = 0x2804,
	GUEST_EFER = 0x2806,
	HOST_PAT = 0x2c00,
	HOST_EFER = 0x2c02,
	PIN_CONTROLS = 0x4000,
	PRIMARY_CONTROLS = 0x4002,
	EXCEPTION_BITMAP = 0x4004,
	EXIT_CONTROLS = 0x400c,
	ENTRY_CONTROLS = 0x4012,
	ENTRY_EVENT = 0x4016,
	ENTRY_ERROR_CODE = 0x4018,
	ENTRY_LENGTH = 0x401a,
	SECONDARY_CONTROLS = 0x401e,
	INSTRUCTION_ERROR = 0x4400,
	EXIT_REASON = 0x4402,
	EXIT_EVENT = 0x4404, /* the error code of each of these two is the next field */
	INTERRUPTED_EVENT = 0x4408,
	EXIT_LENGTH = 0x440c,
	EXIT_INSTRUCTION = 0x440e,
	GUEST_LIMITS = 0x4800,
	GUEST_ACCESS_RIGHTS = 0x4814,
	GUEST_CS_ACCESS_RIGHTS = 0x4816,
	GUEST_SS_ACCESS_RIGHTS = 0x4818,
	GUEST_BLOCKING = 0x4824,
	GUEST_ACTIVITY = 0x4826,
	CR0_MASK = 0x6000,
	CR4_MASK = 0x6002,
	CR0_SHADOW = 0x6004,
	CR4_SHADOW = 0x6006,
	EXIT_QUALIFICATION = 0x6400,
	GUEST_CR0 = 0x6800,
	GUEST_CR3 = 0x6802,
	GUEST_CR4 = 0x6804,
	GUEST_BASES = 0x6806,
	GUEST_DR7 = 0x681a,
	GUEST_RSP = 0x681c,
	GUEST_RIP = 0x681e,
	GUEST_RFLAGS = 0x6820,
	GUEST_PENDING_DEBUG = 0x6822,
	HOST_CR0 = 0x6c00,
	HOST_CR3 = 0x6c02,
	HOST_CR4 = 0x6c04,
	HOST_GDTR_BASE = 0x6c0c,
	HOST_IDTR_BASE = 0x6c0e,
	HOST_RSP = 0x6c14,
	HOST_RIP = 0x6c16,
};

#define FIELD_STEP	   2
#define NMI_WINDOW_EXITING BIT(22) /* these two are primary controls */
#define MONITOR_TRAP_FLAG  BIT(27)
#define ACCESS_RIGHTS_DPL  MASK(6, 5)
#define CR4_VMXE	   BIT(13)
#define CR4_SMXE	   BIT(14)
#define WRITE_BACK	   6 /* the memory type */

static inline uint64_t vmread(uint64_t field)
{
	uint64_t value;

	__asm__ volatile("vmread %1, %0" : "=rm"(value) : "r"(field));
	return value;
}

/* A field that the processor lacks stays unwritten, and that is all. */
static inline void vmwrite(uint64_t field, uint64_t value)
{
	__asm__ volatile("vmwrite %1, %0" : : "r"(field), "rm"(value));
}

static inline unsigned int vmx_cpl(void)
{
	return FIELD(vmread(GUEST_SS_ACCESS_RIGHTS), ACCESS_RIGHTS_DPL);
}

const struct paging_format *vmx_cell_init(struct cell *cell);
void vmx_advance(unsigned int length);
void vmx_raise_exception(enum exception vector);
void vmx_raise_nmi(void);
void vmx_step(void);
