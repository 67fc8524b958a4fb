/* SPDX-License-Identifier: GPL-2.0-only */
/* Decodes the plain moves with which drivers reach device registers, and nothing else. */
#pragma once

#include "core/base.h"

#define MAX_INSTRUCTION 15

struct move {
	unsigned int length;
	unsigned int size;	    /* of the memory operand */
	unsigned int register_size; /* larger for MOVZX */
	unsigned int reg;
	bool high_byte; /* AH, CH, DH or BH */
	bool write, has_immediate;
	uint64_t immediate;
};

/* `mode` is the code segment's width in bytes. The address is not decoded: the exit gives it. */
bool decode_move(const uint8_t *bytes, size_t count, unsigned int mode, struct move *move);
