/* SPDX-License-Identifier: BSD-2-Clause */
/* What the entry code and the C code of exceptions and interrupts share. */
#ifndef INMATE_INTERRUPTS_STUBS_H
#define INMATE_INTERRUPTS_STUBS_H

#define STUB_SIZE 16

#ifdef __ASSEMBLER__
/* clang-format off */

/* Calls a C function with the x87 and SSE state saved. The CPU and the stub aligned the stack. */
.macro call_keeping_fpu target
	sub $FXSAVE_SIZE, %rsp
	fxsave64 (%rsp)
	cld
	call \target
	fxrstor64 (%rsp)
	add $FXSAVE_SIZE, %rsp
.endm

/* clang-format on */
#else

#include <cloister/inmate/exceptions.h>
#include <cloister/inmate/interrupts.h>

extern const char exception_stubs[EXCEPTION_COUNT][STUB_SIZE];
extern const char interrupt_stubs[VECTOR_COUNT - FIRST_INTERRUPT_VECTOR][STUB_SIZE];
extern const char exception_landing[], spurious_entry[];
extern interrupt_handler *interrupt_handlers[VECTOR_COUNT];

void exception_dispatch(struct exception_frame *frame);

#endif
#endif
