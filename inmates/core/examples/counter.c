// SPDX-License-Identifier: BSD-2-Clause
/* Counts the seconds, and all the while checks its memory, its registers, its clock and its timer.
 */
#include <cpuid.h>
#include <cloister/inmate/x86.h>
#include "example.h"

#define MEMORY_WORDS 0x8000
#define CHUNK_WORDS  0x400
#define SPINS	     100000

#define FREE_FLAGS 0xcd5  /* the arithmetic ones, and DF */
#define FREE_MXCSR 0xe03f /* flushing, rounding, and the exceptions seen */

#define GENERAL_REGISTERS "rbx, rdx, rsi, rbp, r8, r9, r10, r11, r12, r13, r14, r15"
#define VECTOR_REGISTERS  "0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15"

struct registers {
	uint64_t general[12], fs_base, gs_base;
	uint64_t vector[16][4];
	uint64_t flags, mxcsr, x87[8];
};

_Static_assert(offsetof(struct registers, flags) == 624, "used from assembly");

/* Loads the registers, spins, and stores them back. Without AVX, only half of each vector. */
void hold_registers(struct registers *registers, bool avx);

/* clang-format off */
__asm__(".macro each_register general, vector\n"
	"	.set at, 0\n"
	"	.irp name, " GENERAL_REGISTERS "\n"
	"	\\general at, \\name\n"
	"	.set at, at + 8\n"
	"	.endr\n"
	"	.set at, at + 16\n"
	"	.irp number, " VECTOR_REGISTERS "\n"
	"	test %al, %al; jnz 1f\n"
	"	\\vector at, xmm\\number, movdqu; jmp 2f\n"
	"1:	\\vector at, ymm\\number, vmovdqu\n"
	"2:	.set at, at + 32\n"
	"	.endr\n"
	".endm\n"
	".macro fetch at, name, how=mov\n \\how \\at(%rdi), %\\name\n .endm\n"
	".macro store at, name, how=mov\n \\how %\\name, \\at(%rdi)\n .endm\n"
	".text\n"
	"hold_registers:\n"
	"	.irp name, rbx, rbp, r12, r13, r14, r15; push %\\name; .endr\n"
	"	mov %esi, %eax\n"
	"	mov 96(%rdi), %rcx; wrfsbase %rcx\n"
	"	mov 104(%rdi), %rcx; wrgsbase %rcx\n"
	"	each_register fetch, fetch\n"
	"	push $0; stmxcsr (%rsp); ldmxcsr 632(%rdi)\n"
	"	.irp number, 0, 1, 2, 3, 4, 5, 6, 7; fildq 640 + 8 * \\number(%rdi); .endr\n"
	"	pushq 624(%rdi); popfq\n"
	"	mov spins(%rip), %ecx\n"
	"3:	loop 3b\n"
	"	pushfq; popq 624(%rdi); cld\n"
	"	.irp number, 7, 6, 5, 4, 3, 2, 1, 0; fistpq 640 + 8 * \\number(%rdi); .endr\n"
	"	stmxcsr 632(%rdi); ldmxcsr (%rsp); pop %rcx\n"
	"	each_register store, store\n"
	"	rdfsbase %rcx; mov %rcx, 96(%rdi)\n"
	"	rdgsbase %rcx; mov %rcx, 104(%rdi)\n"
	"	.irp name, r15, r14, r13, r12, rbp, rbx; pop %\\name; .endr\n"
	"	ret\n");
/* clang-format on */

const uint32_t spins = SPINS;
static uint64_t memory[MEMORY_WORDS];

static void check_registers(uint64_t round, bool avx)
{
	struct registers before, after;
	uint64_t *words = (uint64_t *)&before;

	for (size_t i = 0; i < sizeof(before) / sizeof(*words); i++)
		words[i] = scramble(round * sizeof(before) + i);
	before.fs_base %= CORE_USER_END;
	before.gs_base %= CORE_USER_END;
	before.flags = (before.flags & FREE_FLAGS) | RFLAGS_FIXED | RFLAGS_IF;
	before.mxcsr = (before.mxcsr & FREE_MXCSR) | MXCSR_DEFAULT;
	after = before;
	hold_registers(&after, avx);
	if (memcmp(&before, &after, sizeof(before)) != 0)
		FAILED("a register changed");
}

/* Each round checks one chunk against its last visit, and fills it anew. */
static void check_memory(uint64_t round)
{
	const uint64_t chunks = MEMORY_WORDS / CHUNK_WORDS;
	uint64_t *chunk = &memory[round % chunks * CHUNK_WORDS];

	for (uint64_t i = 0; i < CHUNK_WORDS; i++) {
		if (chunk[i] != (round < chunks ? 0 : scramble((round - chunks) * CHUNK_WORDS + i)))
			FAILED("the word at %p changed", (void *)&chunk[i]);
		chunk[i] = scramble(round * CHUNK_WORDS + i);
	}
}

static uint64_t checked_clock(void)
{
	static uint64_t last;
	uint64_t now = clock_now();

	if (now < last)
		FAILED("the clock went back by %lu ns", last - now);
	last = now;
	return now;
}

static void check_timer(void)
{
	uint64_t deadline = checked_clock() + REST_NS;

	sleep_until(deadline);
	if (checked_clock() < deadline)
		FAILED("woken early");
}

/* The kernel says when it or the CPU changes, and is never late with that. */
static void check_changes(const volatile uint32_t *notices)
{
	static uint32_t last_changes, last_notices;
	uint32_t changes, heard;

	do {
		heard = *notices;
		changes = core_view->changes;
	} while (heard != *notices);
	if (last_changes && changes - last_changes != heard - last_notices)
		FAILED("%u changes, but %u notices", changes - last_changes, heard - last_notices);
	last_changes = changes;
	last_notices = heard;
}

int main(int count, char **arguments)
{
	bool avx = cpuid(CPUID_FEATURES, 0).ecx & bit_AVX;
	uint64_t next_report = 0, seconds = 0;
	static uint32_t notices;

	(void)count, (void)arguments;
	must(interrupt_attach(CAP_KCB, CORE_CHANGES, &notices), "cannot watch for changes");
	for (uint64_t round = 0;; round++) {
		check_registers(round, avx);
		check_memory(round);
		check_timer();
		check_changes(&notices);
		report_survival();
		if (time_to_report(&next_report))
			printf("node %u: count %lu, kernel %s on CPU %u\n", core_view->node,
			       seconds++, (const char *)core_view->kernel, core_view->cpu);
	}
}
