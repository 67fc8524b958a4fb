/* SPDX-License-Identifier: BSD-2-Clause */
/* The x2APIC's registers. Writes to the ICR and the LVTs exit; the others do not. */
#ifndef CLOISTER_INMATE_APIC_H
#define CLOISTER_INMATE_APIC_H

#define APIC_ID		     0x802
#define APIC_TPR	     0x808
#define APIC_EOI	     0x80b
#define APIC_LDR	     0x80d
#define APIC_SVR	     0x80f
#define APIC_ISR	     0x810 /* eight of these */
#define APIC_IRR	     0x820 /* and of these */
#define APIC_ICR	     0x830
#define APIC_LVT_TIMER	     0x832
#define APIC_LVT_THERMAL     0x833
#define APIC_LVT_PERFORMANCE 0x834
#define APIC_LVT_LINT0	     0x835
#define APIC_LVT_LINT1	     0x836
#define APIC_LVT_ERROR	     0x837
#define APIC_INITIAL_COUNT   0x838
#define APIC_CURRENT_COUNT   0x839
#define APIC_DIVIDE	     0x83e
#define APIC_SELF_IPI	     0x83f

#define APIC_SVR_ENABLE	     0x100
#define APIC_SPURIOUS_VECTOR 0xff
#define APIC_DIVIDE_BY_1     0xb

#define APIC_LVT_MASKED	      0x10000
#define APIC_LVT_PERIODIC     0x20000
#define APIC_LVT_TSC_DEADLINE 0x40000

#define ICR_FIXED	    0x00000
#define ICR_LOWEST_PRIORITY 0x00100
#define ICR_SMI		    0x00200
#define ICR_NMI		    0x00400
#define ICR_INIT	    0x00500
#define ICR_STARTUP	    0x00600
#define ICR_EXTINT	    0x00700
#define ICR_LOGICAL	    0x00800
#define ICR_ASSERT	    0x04000
#define ICR_SELF	    0x40000
#define ICR_ALL		    0x80000
#define ICR_OTHERS	    0xc0000
#define ICR_BROADCAST	    0xffffffff /* as a destination */

#ifndef __ASSEMBLER__

#include <cloister/inmate/x86.h>

static inline uint32_t apic_id(void)
{
	return (uint32_t)read_msr(APIC_ID);
}

static inline void apic_eoi(void)
{
	write_msr(APIC_EOI, 0);
}

/* `command` is a vector and ICR_* bits. The receiver sees all of the sender's earlier stores. */
static inline void apic_send(uint32_t destination, uint32_t command)
{
	fence_before_apic_write();
	write_msr(APIC_ICR, (uint64_t)destination << 32 | command);
}

#endif
#endif
