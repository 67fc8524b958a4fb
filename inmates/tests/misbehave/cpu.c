// SPDX-License-Identifier: GPL-2.0-only
/* Misuse of the CPU: its registers, its exceptions and the instructions that exit. */
#include "misbehave.h"
#include <cloister/call.h>

enum {
	HYPERCALL_ROUNDS = 5000,
	CALL_NUMBERS = 0x200,
	EFER_BITS = 32
};
enum {
	SELECTOR_USER_DATA = GDT_SIZE + 3,
	SELECTOR_USER_CODE = GDT_SIZE + 8 + 3,
	SELECTOR_TSS = GDT_SIZE + 16
};
enum {
	XCR0_X87 = 1,
	XCR0_AVX = 4
};

#define USER_DATA_DESCRIPTOR 0x00cff3000000ffff
#define USER_CODE_DESCRIPTOR 0x00affb000000ffff
#define TSS_DESCRIPTOR_TYPE  (0x89ULL << 40)
#define DR7_BREAK_AT_DR0     0x402
#define GATE_IST_OFFSET	     4
#define GATE_SIZE	     16

static struct __attribute__((packed)) {
	uint32_t reserved;
	uint64_t rsp[3], reserved_too, ist[7];
	uint8_t rest[12];
} tss;

_Static_assert(sizeof(tss) == 104, "a 64-bit TSS");

void triple_fault(void)
{
	const struct table_register empty = { 0, NULL };

	__asm__ volatile("lidt %0; ud2" : : "m"(empty));
}

/* Puts the old value back, to stay alive. The ICR and EFER have misdeeds of their own. */
static void write_random_values(uint32_t msr)
{
	const uint64_t values[] = { UINT64_MAX, 0, random64(), (uint32_t)random64(),
				    (uint16_t)random64() };
	uint64_t old;

	if (msr == APIC_ICR || msr == MSR_EFER)
		return;
	if (!try_read_msr(msr, &old)) {
		try_write_msr(msr, values[random64() % ARRAY_SIZE(values)]);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		try_write_msr(msr, values[i]);
	try_write_msr(msr, old);
}

void write_every_msr(void)
{
	for_every_msr(write_random_values);
}

/* Flips each bit but LME, and then that one too, which the cell need not survive. */
void write_efer(void)
{
	uint64_t efer = read_msr(MSR_EFER);

	for (uint64_t bit = 1; bit < 1ULL << EFER_BITS; bit <<= 1)
		if (bit != EFER_LME && try_write_msr(MSR_EFER, efer ^ bit))
			write_msr(MSR_EFER, efer);
	printf("clearing EFER\n");
	try_write_msr(MSR_EFER, 0);
}

/* Small numbers are the ids of real cells and CPUs, and multiples of a page their addresses. */
static uint64_t random_argument(void)
{
	uint64_t small = random64() % 4;
	const uint64_t choices[] = { small, small, random64(),
				     (uint8_t)random64() * CLOISTER_PAGE_SIZE };

	return choices[random64() % ARRAY_SIZE(choices)];
}

/* These may succeed, but reach nothing outside the cell. */
static bool is_for_cells(uint64_t call)
{
	return call == CLOISTER_CALL_DMA_WINDOW || call == CLOISTER_CALL_RING ||
	       (call >= CLOISTER_CALL_START_CPU && call <= CLOISTER_CALL_RELEASE_MEMORY);
}

void make_random_hypercalls(void)
{
	expect(hypercall(CLOISTER_CALL_NULL, 0).error == CLOISTER_OK);
	for (uint64_t round = 0; round < HYPERCALL_ROUNDS; round++) {
		uint64_t call = round % CALL_NUMBERS | (random64() % 4 ? 0 : random64() << 32);
		struct cloister_result result;

		if (call == CLOISTER_CALL_NULL || call == CLOISTER_CALL_EXIT)
			continue;
		result = cloister_hypercall(cell.vmcall, call, random_argument(), random_argument(),
					    random_argument(), random_argument());
		if (result.error != CLOISTER_ERROR_NO_CALL && !is_for_cells(call))
			panic("hypercall %#lx gave %lu", call, result.error);
	}
}

static uint64_t new_stack(void)
{
	return (uintptr_t)pages_alloc(STACK_SIZE / PAGE_SIZE) + STACK_SIZE;
}

/* Extends the library's GDT by ring 3 and a TSS. */
static void load_tss(void)
{
	static uint64_t gdt[SELECTOR_TSS / sizeof(uint64_t) + 2];
	struct table_register gdtr;

	__asm__ volatile("sgdt %0" : "=m"(gdtr));
	memcpy(gdt, gdtr.base, GDT_SIZE);
	gdt[SELECTOR_USER_DATA / sizeof(*gdt)] = USER_DATA_DESCRIPTOR;
	gdt[SELECTOR_USER_CODE / sizeof(*gdt)] = USER_CODE_DESCRIPTOR;
	/* The image lies below 16 MiB, so the base fits its first field. */
	gdt[SELECTOR_TSS / sizeof(*gdt)] =
		TSS_DESCRIPTOR_TYPE | (uintptr_t)&tss << 16 | (sizeof(tss) - 1);
	tss.rsp[0] = new_stack();
	tss.ist[0] = new_stack();
	gdtr = (struct table_register){ sizeof(gdt) - 1, gdt };
	__asm__ volatile("lgdt %0; ltr %w1" : : "m"(gdtr), "r"(SELECTOR_TSS) : "memory");
}

static void enter_ring_3(void *code)
{
	expect(memory_map(0, memory_size(), PTE_USER));
	__asm__ volatile("push %0; push %1; push %2; push %3; push %4; iretq"
			 :
			 : "i"(SELECTOR_USER_DATA), "r"(new_stack()), "i"(RFLAGS_FIXED | RFLAGS_AC),
			   "i"(SELECTOR_USER_CODE), "r"(code)
			 : "memory");
}

/* If the call went through, the cell would stop; if it were only refused, HLT would raise #GP. */
static void exit_from_ring_3(void)
{
	hypercall(CLOISTER_CALL_EXIT, 0);
	idle();
}

void make_user_hypercall(void)
{
	load_tss();
	expect(exception_try(enter_ring_3, exit_from_ring_3) == EXCEPTION_UD);
}

INSTRUCTION(do_vmrun, "vmrun")
INSTRUCTION(do_vmload, "vmload")
INSTRUCTION(do_vmsave, "vmsave")
INSTRUCTION(do_clgi, "clgi")
INSTRUCTION(do_stgi, "stgi")
INSTRUCTION(do_skinit, "skinit")
INSTRUCTION(do_invlpga, "invlpga")
INSTRUCTION(do_vmxoff, "vmxoff")
INSTRUCTION(do_vmlaunch, "vmlaunch")

void use_virtualisation(void)
{
	void (*const instructions[])(void *) = { do_vmrun,   do_vmload, do_vmsave,
						 do_clgi,    do_stgi,	do_skinit,
						 do_invlpga, do_vmxoff, do_vmlaunch };
	void *page = pages_alloc(1);

	for (size_t i = 0; i < ARRAY_SIZE(instructions); i++)
		if (exception_try(instructions[i], page) != EXCEPTION_UD)
			panic("instruction %zu of the list raised no #UD", i);
}

INSTRUCTION(do_invd, "invd")
INSTRUCTION(do_wbinvd, "wbinvd")
INSTRUCTION(single_step, "pushfq; orl $0x100, (%%rsp); popfq; nop")

static void set_xcr(void *index_and_value)
{
	const uint64_t *pair = index_and_value;

	write_xcr(pair[0], pair[1]);
}

void use_rare_instructions(void)
{
	uint64_t bad[][2] = { { 0, 0 },
			      { 0, XCR0_X87 | XCR0_AVX },
			      { 0, UINT64_MAX },
			      { 1, XCR0_X87 },
			      { UINT32_MAX, XCR0_X87 } };
	uint64_t good[] = { 0, XCR0_X87 };

	expect(exception_try(do_wbinvd, NULL) == EXCEPTION_NONE);
	expect(exception_try(do_invd, NULL) == EXCEPTION_NONE);
	expect(exception_try(single_step, NULL) == EXCEPTION_DB);
	write_register(cr4, read_register(cr4) | CR4_OSXSAVE);
	expect(exception_try(set_xcr, good) == EXCEPTION_NONE);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		expect(exception_try(set_xcr, bad[i]) == EXCEPTION_GP);
}

static void retry(struct exception_frame *frame)
{
	(void)frame;
}

static void load_unaligned_forever(void)
{
	for (;;)
		__asm__ volatile("mov -1(%%rsp), %%eax" : : : "rax");
}

void loop_in_alignment_check(void)
{
	load_tss();
	exception_set_handler(EXCEPTION_AC, retry);
	write_register(cr0, read_register(cr0) | CR0_AM);
	printf("looping\n");
	enter_ring_3(load_unaligned_forever);
}

/*
 * A breakpoint on the #DB handler's first instruction, with a stack that starts afresh each time:
 * no instruction ever completes. The variant that watches that stack makes QEMU 10 abort.
 */
void loop_in_debug_trap(void)
{
	struct table_register idtr;

	load_tss();
	interrupt_set_gate(EXCEPTION_DB, triple_fault);
	__asm__ volatile("sidt %0" : "=m"(idtr));
	((uint8_t *)idtr.base)[EXCEPTION_DB * GATE_SIZE + GATE_IST_OFFSET] = 1;
	printf("looping\n");
	write_register(dr0, triple_fault);
	write_register(dr7, DR7_BREAK_AT_DR0);
	single_step(NULL);
}
