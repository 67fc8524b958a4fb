// SPDX-License-Identifier: GPL-2.0-only
/* The instruction decoder, against what the assembler makes of each form. */
#include "tests/support.h"
#include "x86/cpu.h"
#include "x86/decode.h"

#define STORES true
#define LOADS  false

#define ASSEMBLE(bits, text, start, end)                                                      \
	__asm__(".pushsection .rodata; .code" #bits "; 1: " text "; 2: .code64; .popsection;" \
		"lea 1b(%%rip), %0; lea 2b(%%rip), %1"                                        \
		: "=r"(start), "=r"(end))

#define DECODED(bits, text)                              \
	({                                               \
		const uint8_t *start, *end;              \
		ASSEMBLE(bits, text, start, end);        \
		decoded(start, end - start, (bits) / 8); \
	})

/* A size of 0 if it is refused. */
static struct move decoded(const uint8_t *bytes, size_t length, unsigned int mode)
{
	struct move move;

	assert_false(decode_move(bytes, length - 1, mode, &move));
	if (!decode_move(bytes, length, mode, &move))
		return (struct move){ 0 };
	assert_int_equal(move.length, length);
	return move;
}

static void assert_move(struct move move, bool write, unsigned int size, unsigned int reg)
{
	assert_int_equal(move.size, size);
	assert_int_equal(move.write, write);
	assert_int_equal(move.reg, reg);
}

TEST(every_addressing_form_has_its_length)
{
	assert_move(DECODED(64, "mov %%ecx, (%%rax)"), STORES, 4, RCX);
	assert_move(DECODED(64, "mov 16(%%r12), %%r9"), LOADS, 8, 9);
	assert_move(DECODED(64, "mov %%si, 0x1234(%%rbp,%%rcx,4)"), STORES, 2, RSI);
	assert_move(DECODED(64, "mov 0x1234(,%%rcx,4), %%edx"), LOADS, 4, RDX);
	assert_move(DECODED(64, "mov %%gs:8(%%rip), %%ebx"), LOADS, 4, RBX);
	assert_move(DECODED(64, "mov %%sil, (%%r13d)"), STORES, 1, RSI);
	assert_move(DECODED(64, "movabs 0xfec00010, %%eax"), LOADS, 4, RAX);
	assert_move(DECODED(32, "mov %%al, 0xfec00000"), STORES, 1, RAX);
	assert_move(DECODED(32, "mov (%%bp,%%si), %%di"), LOADS, 2, RDI);
	assert_move(DECODED(16, "mov %%ebx, 0x1234"), STORES, 4, RBX);
	assert_move(DECODED(16, "mov (%%si), %%cx"), LOADS, 2, RCX);
}

TEST(operands_are_as_the_processor_takes_them)
{
	assert_int_equal(DECODED(64, "movq $-2, 8(%%rax)").immediate, (uint64_t)-2);
	assert_int_equal(DECODED(64, "movw $0x1234, (%%rax)").immediate, 0x1234);
	assert_move(DECODED(64, "movzwl (%%rax), %%r8d"), LOADS, 2, 8);
	assert_int_equal(DECODED(64, "movzbl (%%rax), %%esi").register_size, 4);
	assert_move(DECODED(64, "mov (%%rax), %%dh"), LOADS, 1, RDX);
	assert_true(DECODED(64, "mov (%%rax), %%dh").high_byte);
}

TEST(other_instructions_are_refused)
{
	assert_int_equal(DECODED(64, "mov %%eax, %%ebx").size, 0);
	assert_int_equal(DECODED(64, "orl $1, (%%rax)").size, 0);
	assert_int_equal(DECODED(64, "rep stosl").size, 0);
	assert_int_equal(DECODED(64, "xbegin .").size, 0);
}

TEST(random_bytes_never_lead_outside)
{
	static const uint8_t likely_bytes[] = { 0x66, 0x67, 0x48, 0x4c, 0x89, 0x8a,
						0xc7, 0x0f, 0xb7, 0xa1, 0x84 };
	unsigned int accepted = 0;

	for (unsigned int round = 0; round < 200000; round++) {
		size_t count = 1 + random_below(MAX_INSTRUCTION);
		uint8_t *bytes = malloc(count);
		struct move move;

		for (size_t i = 0; i < count; i++)
			bytes[i] = random_below(3)
					   ? likely_bytes[random_below(sizeof(likely_bytes))]
					   : random_below(256);
		if (decode_move(bytes, count, 2 << random_below(3), &move)) {
			assert_in_range(move.length, 2, count);
			assert_in_range(move.register_size, move.size, sizeof(uint64_t));
			assert_true(move.reg < REGISTER_COUNT);
			accepted++;
		}
		free(bytes);
	}
	assert_true(accepted > 10000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_addressing_form_has_its_length),
		cmocka_unit_test(operands_are_as_the_processor_takes_them),
		cmocka_unit_test(other_instructions_are_refused),
		cmocka_unit_test(random_bytes_never_lead_outside),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
