/* SPDX-License-Identifier: BSD-2-Clause */
/* Exceptions and NMIs. One that nothing handles is reported on the console and stops the cell. */
#ifndef CLOISTER_INMATE_EXCEPTIONS_H
#define CLOISTER_INMATE_EXCEPTIONS_H

#define EXCEPTION_DE	0
#define EXCEPTION_DB	1
#define EXCEPTION_NMI	2
#define EXCEPTION_BP	3
#define EXCEPTION_UD	6
#define EXCEPTION_DF	8
#define EXCEPTION_GP	13
#define EXCEPTION_PF	14
#define EXCEPTION_MF	16
#define EXCEPTION_AC	17
#define EXCEPTION_XM	19
#define EXCEPTION_COUNT 32
#define EXCEPTION_NONE	(-1)

#ifndef __ASSEMBLER__

#include <stdint.h>

struct exception_frame {
	uint64_t r15, r14, r13, r12, r11, r10, r9, r8, rbp, rdi, rsi, rdx, rcx, rbx, rax;
	uint64_t vector, error_code;
	uint64_t rip, cs, rflags, rsp, ss;
};

/* The CPU goes on from the frame, which the handler may change. */
typedef void exception_handler(struct exception_frame *frame);

/* For all CPUs. NULL removes the handler. */
void exception_set_handler(unsigned int vector, exception_handler *handler);

/*
 * Calls function(argument). An exception without a handler, other than an NMI, abandons the call.
 * Returns its vector, or EXCEPTION_NONE.
 */
int exception_try(void (*function)(void *), void *argument);

#endif
#endif
