/* SPDX-License-Identifier: GPL-2.0-only */
/* The compiled dsdt.asl. Its header holds its length. */
	.section .rodata
	.globl	acpi_dsdt
acpi_dsdt:
	.incbin	"dsdt.aml"

	.section .note.GNU-stack, "", @progbits
