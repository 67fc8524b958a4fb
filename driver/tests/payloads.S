/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The smallest cell images, for requests.c: flat 32-bit code that runs at any address. Each is a
 * struct payload.
 */
#define UART_PORT	0x3f8
#define SLEEP_PORT	0x600
#define SLEEP_OFF	(5 << 2 | 1 << 5) /* SLP_TYP and SLP_EN */
#define RESET_PORT	0xcf9
#define RESET_VALUE	6
#define CONSOLE_WRITTEN 0xfe000000
#define CONSOLE_HEADER	512
#define CONSOLE_TEXT	(CONSOLE_WRITTEN + CONSOLE_HEADER)
#define CONSOLE_BYTES	(0x20000 - CONSOLE_HEADER)
#define PATTERN_PERIOD	251
#define SCRATCH		0x3000
#define NOWHERE		0xb0000000

.macro payload name
	.balign 4
	.globl \name
\name:	.long 9f - 8f
8:
.endm

.macro end_payload
7:	hlt
	jmp 7b
9:
.endm

.macro send port, value
	mov $\port, %dx
	mov $\value, %al
	out %al, %dx
.endm

	.section .rodata
	.code32

payload payload_halt
end_payload

payload payload_power_off
	send UART_PORT, 'P'
	send SLEEP_PORT, SLEEP_OFF
end_payload

/* Prints R, or S if its memory has survived since the last time. */
payload payload_reboot
	mov $UART_PORT, %dx
	mov SCRATCH, %al
	add $'R', %al
	out %al, %dx
	movb $1, SCRATCH
	send RESET_PORT, RESET_VALUE
end_payload

payload payload_fail
	movb $1, NOWHERE
end_payload

/* Byte n of its console is n % PATTERN_PERIOD. */
payload payload_flood
	xor %eax, %eax
	xor %edi, %edi
	xor %ecx, %ecx
1:	mov %al, CONSOLE_TEXT(%edi)
	inc %ecx
	mov %ecx, CONSOLE_WRITTEN
	inc %eax
	cmp $PATTERN_PERIOD, %eax
	jb 2f
	xor %eax, %eax
2:	inc %edi
	cmp $CONSOLE_BYTES, %edi
	jb 3f
	xor %edi, %edi
3:	cmp $-1, %ecx
	jne 1b
end_payload

	.section .note.GNU-stack, "", @progbits
