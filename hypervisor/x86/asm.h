/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The processor's registers and instructions, by the manuals' names. "APM" is AMD's Architecture
 * Programmer's Manual, volume 2, and "SDM" is Intel's Software Developer's Manual, volume 3, in
 * the editions whose chapter 11 is on the APIC.
 */
#pragma once

#include "core/base.h"

#define CR0_PE BIT(0)
#define CR0_MP BIT(1)
#define CR0_ET BIT(4)
#define CR0_NE BIT(5)
#define CR0_WP BIT(16)
#define CR0_PG BIT(31)

#define CR4_PSE	    BIT(4)
#define CR4_PAE	    BIT(5)
#define CR4_MCE	    BIT(6)
#define CR4_PGE	    BIT(7)
#define CR4_OSFXSR  BIT(9)
#define CR4_LA57    BIT(12)
#define CR4_OSXSAVE BIT(18)
#define CR4_PKE	    BIT(22)

#define EFER_SCE    BIT(0)
#define EFER_LME    BIT(8)
#define EFER_LMA    BIT(10)
#define EFER_NXE    BIT(11)
#define EFER_SVME   BIT(12)
#define EFER_FFXSR  BIT(14)
#define EFER_TCE    BIT(15)
#define EFER_AIBRSE BIT(21)

#define RFLAGS_FIXED BIT(1)
#define RFLAGS_TF    BIT(8)
#define RFLAGS_IF    BIT(9)
#define RFLAGS_DF    BIT(10)

#define DR6_RESET 0xffff0ff0
#define DR6_BS	  BIT(14)
#define DR7_RESET 0x400

#define PTE_P	BIT(0)
#define PTE_RW	BIT(1)
#define PTE_US	BIT(2)
#define PTE_PWT BIT(3)
#define PTE_PCD BIT(4)
#define PTE_A	BIT(5)
#define PTE_D	BIT(6)
#define PTE_PS	BIT(7)
#define PTE_NX	BIT(63)

#define MSR_APIC_BASE 0x1b
#define MSR_PRED_CMD  0x49
#define MSR_MICROCODE 0x8b
#define MSR_FLUSH_CMD 0x10b
#define MSR_PAT	      0x277
#define MSR_EFER      0xc0000080
#define PAT_RESET     0x0007040600070406ULL

enum exception {
	EXCEPTION_DB = 1,
	EXCEPTION_NMI = 2,
	EXCEPTION_UD = 6,
	EXCEPTION_GP = 13,
	EXCEPTION_AC = 17,
	EXCEPTION_MC = 18,
	EXCEPTION_COUNT = 32,
};

#define VECTOR_COUNT 256

#define CPUID_FEATURES		1
#define CPUID_1_ECX_X2APIC	BIT(21)
#define CPUID_1_ECX_XSAVE	BIT(26)
#define CPUID_1_ECX_OSXSAVE	BIT(27)
#define CPUID_1_ECX_HYPERVISOR	BIT(31)
#define CPUID_MORE_FEATURES	7
#define CPUID_7_ECX_OSPKE	BIT(4)
#define CPUID_TOPOLOGY		0xb
#define CPUID_XSAVE		0xd
#define CPUID_EXTENDED		0x80000000
#define CPUID_EXTENDED_FEATURES 0x80000001
#define CPUID_81_ECX_SVM	BIT(2)
#define CPUID_81_ECX_EXT_APIC	BIT(3)
#define CPUID_81_ECX_SKINIT	BIT(12)
#define CPUID_81_ECX_TCE	BIT(17)
#define CPUID_81_EDX_NX		BIT(20)
#define CPUID_81_EDX_FFXSR	BIT(25)
#define CPUID_81_EDX_PAGE1GB	BIT(26)
#define CPUID_ADDRESS_SIZES	0x80000008
#define CPUID_88_EAX_PHYSICAL	MASK(7, 0)

struct cpuid {
	uint32_t eax, ebx, ecx, edx;
};

struct PACKED table_register {
	uint16_t limit;
	uint64_t base;
};

#define READ_REGISTER(name)                                             \
	({                                                              \
		uint64_t value_;                                        \
		__asm__ volatile("mov %%" #name ", %0" : "=r"(value_)); \
		value_;                                                 \
	})
#define WRITE_REGISTER(name, value) \
	__asm__ volatile("mov %0, %%" #name : : "r"((uint64_t)(value)) : "memory")

#define clflush(address) __asm__ volatile("clflush (%0)" : : "r"(address) : "memory")
#define invlpg(address)	 __asm__ volatile("invlpg (%0)" : : "r"(address) : "memory")
#define wbinvd()	 __asm__ volatile("wbinvd" : : : "memory")
#define store_past_caches(to, value) \
	__asm__ volatile("movnti %1, %0" : "=m"(*(to)) : "r"((uint64_t)(value)))
#define xrstor_all(area) \
	__asm__ volatile("xrstor64 (%0)" : : "r"(area), "a"(~0U), "d"(~0U) : "memory")
#define call_handler(vector) __asm__ volatile("int %0" : : "i"(vector) : "memory")
#define disable_interrupts() __asm__ volatile("cli" : : : "memory")
#define enable_interrupts()  __asm__ volatile("sti" : : : "memory")

static inline struct cpuid cpuid(uint32_t leaf, uint32_t subleaf)
{
	struct cpuid out;

	__asm__ volatile("cpuid"
			 : "=a"(out.eax), "=b"(out.ebx), "=c"(out.ecx), "=d"(out.edx)
			 : "a"(leaf), "c"(subleaf));
	return out;
}

static inline uint64_t join(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

static inline uint64_t rdmsr(uint32_t msr)
{
	uint32_t low, high;

	__asm__ volatile("rdmsr" : "=a"(low), "=d"(high) : "c"(msr));
	return join(high, low);
}

static inline void wrmsr_halves(uint32_t msr, uint32_t high, uint32_t low)
{
	__asm__ volatile("wrmsr" : : "c"(msr), "a"(low), "d"(high) : "memory");
}

static inline void wrmsr(uint32_t msr, uint64_t value)
{
	wrmsr_halves(msr, value >> 32, value);
}

/* These return false where the instruction raises #GP. They are in entry.S. */
bool try_rdmsr(uint32_t msr, uint64_t *value);
bool try_wrmsr(uint32_t msr, uint64_t value);
bool try_xsetbv(uint32_t index, uint64_t value);

/* Of the return stack and the buffers that IBPB leaves. It is in entry.S too. */
void overwrite_predictions(void);

/* WRMSR to an x2APIC register does not wait for earlier stores (SDM 11.12.3). */
static inline void fence(void)
{
	__asm__ volatile("mfence; lfence" : : : "memory");
}

static inline void write_breakpoints(const uint64_t addresses[4])
{
	WRITE_REGISTER(dr0, addresses[0]);
	WRITE_REGISTER(dr1, addresses[1]);
	WRITE_REGISTER(dr2, addresses[2]);
	WRITE_REGISTER(dr3, addresses[3]);
}

static inline uint64_t rdtsc(void)
{
	fence();
	return __builtin_ia32_rdtsc();
}

/* Runs an instruction on as many bytes of RAX as `size` says. Its other operand is in RDX. */
// NOLINTNEXTLINE(bugprone-macro-parentheses): a template is a bare string
#define ON_PART(text, rax, rdx) __asm__ volatile(text : "+a"(rax) : "d"(rdx) : "memory")
#define ON_RAX(size, rax, before, after, rdx)          \
	if ((size) == sizeof(uint8_t))                 \
		ON_PART(before "%b0" after, rax, rdx); \
	else if ((size) == sizeof(uint16_t))           \
		ON_PART(before "%w0" after, rax, rdx); \
	else if ((size) == sizeof(uint32_t))           \
		ON_PART(before "%k0" after, rax, rdx); \
	else                                           \
		ON_PART(before "%0" after, rax, rdx)

static inline uint32_t port_read(uint16_t port, unsigned int size)
{
	uint32_t value = 0;

	ON_RAX(size, value, "in %1, ", "", port);
	return value;
}

static inline void port_write(uint16_t port, unsigned int size, uint32_t value)
{
	ON_RAX(size, value, "out ", ", %1", port);
}

static inline void load_idt(const void *gates, size_t size)
{
	struct table_register idtr = { size - 1, (uintptr_t)gates };

	__asm__ volatile("lidt %0" : : "m"(idtr));
}
