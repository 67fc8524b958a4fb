/* SPDX-License-Identifier: GPL-2.0-only */
/* The compiled dsdt.asl and pci.asl. The header of each holds its length. */
	.section .rodata
	.globl	acpi_dsdt
acpi_dsdt:
	.incbin	"dsdt.aml"

	.globl	acpi_pci
acpi_pci:
	.incbin	"pci.aml"

	.section .note.GNU-stack, "", @progbits
