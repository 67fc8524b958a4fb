// SPDX-License-Identifier: GPL-2.0-only
/* The instruction decoder must agree with Zydis, both on what is a plain move and on its parts. */
#include <Zydis/Zydis.h>
#include <stdlib.h>

#include "fuzz.h"
#include "x86/cpu.h"
#include "x86/decode.h"

const struct fuzz_limits fuzz_limits = { MAX_INSTRUCTION + 3, 100000 };

static ZydisDecoder peers[3]; /* for 16, 32 and 64 bits */

void fuzz_set_up(void)
{
	ZydisDecoderInit(&peers[0], ZYDIS_MACHINE_MODE_LEGACY_16, ZYDIS_STACK_WIDTH_16);
	ZydisDecoderInit(&peers[1], ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32);
	ZydisDecoderInit(&peers[2], ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
}

void fuzz_make_seeds(void)
{
	static const char *const starts[] = { "\x89\x08",	  "\x66\x8b\x84\x8d",
					      "\x4c\x0f\xb7\x05", "\x67\xc7\x44\x24",
					      "\x65\xa1",	  "\x40\x8a\x36" };

	for (size_t mode = 0; mode < COUNT(peers); mode++)
		for (size_t i = 0; i < COUNT(starts); i++) {
			seed_put(1, mode);
			seed_text(starts[i]);
			seed_put(8, 0x8877665544332211);
			seed_end();
		}
}

static bool is_general(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ||
	       (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		operand->reg.value >= ZYDIS_REGISTER_AL &&
		operand->reg.value <= ZYDIS_REGISTER_R15);
}

static bool is_plain_move(const ZydisDecodedInstruction *peer, const ZydisDecodedOperand *operands)
{
	bool write = operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY;

	for (unsigned int i = 0; i < peer->raw.prefix_count; i++)
		if (peer->raw.prefixes[i].value >= 0xf0) /* LOCK and REP */
			return false;
	return (peer->mnemonic == ZYDIS_MNEMONIC_MOV || peer->mnemonic == ZYDIS_MNEMONIC_MOVZX) &&
	       operands[!write].type == ZYDIS_OPERAND_TYPE_MEMORY && is_general(&operands[write]);
}

static void compare(const struct move *move, const ZydisDecodedOperand *operands)
{
	const ZydisDecodedOperand *other = &operands[move->write];
	ZydisRegister whole;

	assert_int_equal(operands[!move->write].type, ZYDIS_OPERAND_TYPE_MEMORY);
	assert_int_equal(8 * move->size, operands[!move->write].size);
	assert_int_equal(move->has_immediate, other->type == ZYDIS_OPERAND_TYPE_IMMEDIATE);
	if (move->has_immediate) {
		assert_int_equal((move->immediate ^ other->imm.value.u) << (64 - 8 * move->size),
				 0);
		return;
	}
	whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, other->reg.value);
	assert_int_equal(move->reg, whole - ZYDIS_REGISTER_RAX);
	assert_int_equal(8 * move->register_size, other->size);
	assert_int_equal(move->high_byte, other->reg.value >= ZYDIS_REGISTER_AH &&
						  other->reg.value <= ZYDIS_REGISTER_BH);
}

void fuzz_one(void)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	size_t mode = take_number(1) % COUNT(peers), count = SIZE_MAX;
	uint8_t *bytes = take_block(&count);
	ZydisDecodedInstruction peer;
	struct move move;
	bool plain =
		ZYAN_SUCCESS(ZydisDecoderDecodeFull(&peers[mode], bytes, count, &peer, operands)) &&
		is_plain_move(&peer, operands);

	assert_int_equal(decode_move(bytes, count, 2 << mode, &move), plain);
	if (plain) {
		assert_int_equal(move.length, peer.length);
		assert_true(move.reg < REGISTER_COUNT);
		compare(&move, operands);
	}
	free(bytes);
}
