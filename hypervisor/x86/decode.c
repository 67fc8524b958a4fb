// SPDX-License-Identifier: GPL-2.0-only
/* The encodings are in AMD's manual, volume 3, chapter 1. The bytes are a hostile guest's. */
#include "x86/decode.h"

#define REX_MASK		MASK(7, 4)
#define REX			0x40
#define REX_W			BIT(3)
#define REX_R			BIT(2)
#define MODRM_MOD		MASK(7, 6)
#define MODRM_REG		MASK(5, 3)
#define MODRM_RM		MASK(2, 0) /* and the SIB's base */
#define RM_SIB			4
#define RM_DISPLACEMENT		5
#define RM_DISPLACEMENT_16	6
#define FIRST_HIGH_BYTE		4
#define FIRST_EXTENDED_REGISTER 8

#define MOD_SHORT    1
#define MOD_LONG     2
#define MOD_REGISTER 3

enum opcode {
	PREFIX_ES = 0x26,
	PREFIX_CS = 0x2e,
	PREFIX_SS = 0x36,
	PREFIX_DS = 0x3e,
	PREFIX_FS = 0x64,
	PREFIX_GS = 0x65,
	PREFIX_OPERAND = 0x66,
	PREFIX_ADDRESS = 0x67,
	ESCAPE = 0x0f,
	/* Each of these moves a byte, and the opcode after it moves more. */
	MOV_STORE = 0x88,
	MOV_LOAD = 0x8a,
	MOV_LOAD_OFFSET = 0xa0,
	MOV_STORE_OFFSET = 0xa2,
	MOV_IMMEDIATE = 0xc6,
	MOVZX = 0x0fb6,
};

struct decoder {
	const uint8_t *bytes;
	size_t count, at; /* `at` may pass `count`, which fails at the end */
	unsigned int operand_size, address_size;
	uint8_t rex;
};

static uint8_t next(struct decoder *decoder)
{
	size_t at = decoder->at++;

	return at < decoder->count ? decoder->bytes[at] : 0;
}

static unsigned int read_opcode(struct decoder *decoder, unsigned int mode)
{
	for (;;) {
		uint8_t byte = next(decoder);

		if (mode == sizeof(uint64_t) && (byte & REX_MASK) == REX) {
			decoder->rex = byte;
			continue;
		}
		switch (byte) {
		case PREFIX_OPERAND:
			decoder->operand_size = mode == 2 ? 4 : 2;
			break;
		case PREFIX_ADDRESS:
			decoder->address_size = mode == 4 ? 2 : 4;
			break;
		case PREFIX_ES:
		case PREFIX_CS:
		case PREFIX_SS:
		case PREFIX_DS:
		case PREFIX_FS:
		case PREFIX_GS:
			break;
		case ESCAPE:
			return ESCAPE << 8 | next(decoder);
		default:
			return byte;
		}
		decoder->rex = 0; /* it counts only as the last prefix */
	}
}

static bool read_modrm(struct decoder *decoder, struct move *move)
{
	uint8_t modrm = next(decoder);
	unsigned int mod = FIELD(modrm, MODRM_MOD), base = FIELD(modrm, MODRM_RM);
	bool narrow = decoder->address_size == 2;

	move->reg = FIELD(modrm, MODRM_REG) + (decoder->rex & REX_R ? FIRST_EXTENDED_REGISTER : 0);
	if (!narrow && base == RM_SIB)
		base = FIELD(next(decoder), MODRM_RM);
	if (mod == MOD_SHORT)
		decoder->at++;
	else if (mod == MOD_LONG || base == (narrow ? RM_DISPLACEMENT_16 : RM_DISPLACEMENT))
		decoder->at += narrow ? 2 : 4;
	return mod != MOD_REGISTER;
}

static void read_immediate(struct decoder *decoder, struct move *move)
{
	uint32_t value = 0;

	for (unsigned int i = 0; i < MIN(move->size, sizeof(value)); i++)
		value |= (uint32_t)next(decoder) << 8 * i;
	move->has_immediate = true;
	move->immediate = (int32_t)value;
}

bool decode_move(const uint8_t *bytes, size_t count, unsigned int mode, struct move *move)
{
	struct decoder decoder = { bytes, MIN(count, MAX_INSTRUCTION), 0, MIN(mode, 4), mode, 0 };
	unsigned int opcode = read_opcode(&decoder, mode), kind = opcode & ~1U;
	unsigned int full_size = decoder.rex & REX_W ? sizeof(uint64_t) : decoder.operand_size;

	*move = (struct move){ .size = opcode == kind ? 1 : kind == MOVZX ? 2 : full_size };
	move->register_size = kind == MOVZX ? full_size : move->size;
	move->write = kind == MOV_STORE || kind == MOV_STORE_OFFSET || kind == MOV_IMMEDIATE;

	if (kind == MOV_LOAD_OFFSET || kind == MOV_STORE_OFFSET)
		decoder.at += decoder.address_size;
	else if (!(move->write || kind == MOV_LOAD || kind == MOVZX) || !read_modrm(&decoder, move))
		return false;
	if (kind == MOV_IMMEDIATE) {
		if (move->reg % FIRST_EXTENDED_REGISTER)
			return false;
		read_immediate(&decoder, move);
	}
	if (move->register_size == 1 && !decoder.rex && move->reg >= FIRST_HIGH_BYTE) {
		move->reg -= FIRST_HIGH_BYTE;
		move->high_byte = true;
	}
	move->length = decoder.at;
	return decoder.at <= decoder.count;
}
