/* SPDX-License-Identifier: BSD-2-Clause */
/* The CPU's registers and bits, by the manuals' names, and wrappers for its instructions. */
#ifndef CLOISTER_INMATE_X86_H
#define CLOISTER_INMATE_X86_H

#define PAGE_SIZE	   0x1000
#define LARGE_PAGE_SIZE	   0x200000
#define PAGE_TABLE_ENTRIES 512

#define PTE_PRESENT 0x01
#define PTE_WRITE   0x02
#define PTE_USER    0x04
#define PTE_PWT	    0x08
#define PTE_PCD	    0x10
#define PTE_LARGE   0x80
#define PTE_ADDRESS 0x000ffffffffff000

#define CR0_PE 0x00000001
#define CR0_MP 0x00000002
#define CR0_ET 0x00000010
#define CR0_NE 0x00000020
#define CR0_WP 0x00010000
#define CR0_AM 0x00040000
#define CR0_NW 0x20000000
#define CR0_CD 0x40000000
#define CR0_PG 0x80000000

#define CR4_PAE	       0x00000020
#define CR4_PGE	       0x00000080
#define CR4_OSFXSR     0x00000200
#define CR4_OSXMMEXCPT 0x00000400
#define CR4_OSXSAVE    0x00040000
#define CR4_PKE	       0x00400000

#define RFLAGS_FIXED 0x00002
#define RFLAGS_TF    0x00100
#define RFLAGS_IF    0x00200
#define RFLAGS_AC    0x40000

#define MXCSR_DEFAULT 0x1f80
#define FXSAVE_SIZE   512

#define MSR_TSC_DEADLINE 0x6e0
#define MSR_EFER	 0xc0000080
#define MSR_FS_BASE	 0xc0000100
#define EFER_LME	 0x100
#define EFER_NXE	 0x800

#define CPUID_VENDOR			0
#define CPUID_FEATURES			1
#define CPUID_VENDOR_INTEL_EBX		0x756e6547 /* "Genu" */
#define CPUID_FEATURES_ECX_TSC_DEADLINE 0x01000000

/* The library's GDT. The first two are as the boot protocol leaves them. */
#define SELECTOR_CODE32 0x10
#define SELECTOR_DATA	0x18
#define SELECTOR_CODE64 0x08
#define GDT_SIZE	0x20

#ifndef __ASSEMBLER__

#include <stdbool.h>
#include <stdint.h>

struct cpuid {
	uint32_t eax, ebx, ecx, edx;
};

struct __attribute__((packed)) table_register {
	uint16_t limit;
	void *base;
};

/* For control and debug registers, as in read_register(cr4). */
#define read_register(name)                                             \
	({                                                              \
		uint64_t value_;                                        \
		__asm__ volatile("mov %%" #name ", %0" : "=r"(value_)); \
		value_;                                                 \
	})
#define write_register(name, value) \
	__asm__ volatile("mov %0, %%" #name : : "r"((uint64_t)(value)) : "memory")

/* Memory is mapped one to one, so a physical address is also a pointer. */
static inline void *physical(uint64_t address)
{
	return (void *)address;
}

static inline struct cpuid cpuid(uint32_t leaf, uint32_t subleaf)
{
	struct cpuid result;

	__asm__ volatile("cpuid"
			 : "=a"(result.eax), "=b"(result.ebx), "=c"(result.ecx), "=d"(result.edx)
			 : "a"(leaf), "c"(subleaf));
	return result;
}

static inline uint64_t read_msr(uint32_t msr)
{
	uint32_t low, high;

	__asm__ volatile("rdmsr" : "=a"(low), "=d"(high) : "c"(msr));
	return (uint64_t)high << 32 | low;
}

static inline void write_msr(uint32_t msr, uint64_t value)
{
	__asm__ volatile("wrmsr"
			 :
			 : "c"(msr), "a"((uint32_t)value), "d"((uint32_t)(value >> 32))
			 : "memory");
}

/* Reads the TSC after all earlier instructions have finished. */
static inline uint64_t read_tsc(void)
{
	uint32_t low, high;

	__asm__ volatile("lfence; rdtsc" : "=a"(low), "=d"(high));
	return (uint64_t)high << 32 | low;
}

/* WRMSR to the x2APIC or the TSC deadline is not ordered after earlier stores without this. */
static inline void fence_before_apic_write(void)
{
	__asm__ volatile("mfence; lfence" : : : "memory");
}

static inline uint8_t port_read8(uint16_t port)
{
	uint8_t value;

	__asm__ volatile("inb %1, %0" : "=a"(value) : "Nd"(port));
	return value;
}

static inline uint16_t port_read16(uint16_t port)
{
	uint16_t value;

	__asm__ volatile("inw %1, %0" : "=a"(value) : "Nd"(port));
	return value;
}

static inline uint32_t port_read32(uint16_t port)
{
	uint32_t value;

	__asm__ volatile("inl %1, %0" : "=a"(value) : "Nd"(port));
	return value;
}

static inline void port_write8(uint16_t port, uint8_t value)
{
	__asm__ volatile("outb %0, %1" : : "a"(value), "Nd"(port) : "memory");
}

static inline void port_write16(uint16_t port, uint16_t value)
{
	__asm__ volatile("outw %0, %1" : : "a"(value), "Nd"(port) : "memory");
}

static inline void port_write32(uint16_t port, uint32_t value)
{
	__asm__ volatile("outl %0, %1" : : "a"(value), "Nd"(port) : "memory");
}

static inline void cpu_relax(void)
{
	__asm__ volatile("pause" : : : "memory");
}

static inline void interrupts_enable(void)
{
	__asm__ volatile("sti" : : : "memory");
}

static inline void interrupts_disable(void)
{
	__asm__ volatile("cli" : : : "memory");
}

/* Disables interrupts, and returns what interrupts_restore() needs. */
static inline bool interrupts_save(void)
{
	uint64_t flags;

	__asm__ volatile("pushfq; popq %0; cli" : "=r"(flags) : : "memory");
	return flags & RFLAGS_IF;
}

static inline void interrupts_restore(bool enabled)
{
	if (enabled)
		interrupts_enable();
}

/*
 * Sleeps until an interrupt has been handled. Interrupts are off before and after, so none can slip
 * in between the caller's test of a condition and the sleep.
 */
static inline void wait_for_interrupt(void)
{
	__asm__ volatile("sti; hlt; cli" : : : "memory");
}

/* Sleeps for good; handlers still run if interrupts are on. */
static inline _Noreturn void idle(void)
{
	for (;;)
		__asm__ volatile("hlt" : : : "memory");
}

#endif
#endif
