/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * From the PVH entry point to C. The linker script makes pvh_entry and long_mode_entry mean start32
 * and start64, unless the inmate defines them to look at the CPU first.
 */
#include <cloister/inmate/pvh.h>
#include <cloister/inmate/start.h>
#include <cloister/inmate/x86.h>

#define LOW_DIRECTORIES 4 /* of 1 GiB each */
#define TABLE_FLAGS (PTE_PRESENT | PTE_WRITE)

	.section .note.pvh, "a", @note
	.balign 4
	.long 4, 8, PVH_NOTE_PHYS32_ENTRY /* the sizes of the name and the value */
	.asciz "Xen"
	.quad pvh_entry

/* Fills `count` page table entries, from `first` on in steps of `step`. */
.macro fill_table table, count, first, step
	mov $\table, %edi
	mov $\first, %eax
	mov $\count, %ecx
1:	mov %eax, (%edi)
	add $\step, %eax
	add $8, %edi
	loop 1b
.endm

	.text
	.code32
	.globl start32
start32: /* EBX: the start info */
	cld
	mov $bss_start, %edi
	mov $bss_longs, %ecx
	xor %eax, %eax
	rep stosl

	fill_table pml4, 1, (pdpt + TABLE_FLAGS), 0
	fill_table pdpt, LOW_DIRECTORIES, (directories + TABLE_FLAGS), PAGE_SIZE
	fill_table directories, (LOW_DIRECTORIES * PAGE_TABLE_ENTRIES), (TABLE_FLAGS | PTE_LARGE), \
		LARGE_PAGE_SIZE
	mov $long_mode_entry, %esi

	.globl enter_long_mode
enter_long_mode: /* Goes on at ESI. Keeps EBX, and needs no stack. */
	lgdt %cs:gdt_register
	mov $SELECTOR_DATA, %eax
	mov %eax, %ds
	mov %eax, %es
	mov %eax, %ss
	xor %eax, %eax
	mov %eax, %fs /* a null selector keeps its base through a return to ring 3 */
	mov $(CR4_PAE | CR4_OSFXSR | CR4_OSXMMEXCPT), %eax
	mov %eax, %cr4
	mov $pml4, %eax
	mov %eax, %cr3
	mov $MSR_EFER, %ecx
	rdmsr
	or $EFER_LME, %eax
	wrmsr
	mov $(CR0_PG | CR0_WP | CR0_NE | CR0_ET | CR0_MP | CR0_PE), %eax
	mov %eax, %cr0
	ljmp $SELECTOR_CODE64, $1f
	.code64
1:	mov %esi, %esi /* upper halves are undefined after the switch */
	jmp *%rsi

	.globl start64
start64:
	mov $(stack + STACK_SIZE), %esp
	mov %ebx, %edi
	xor %ebp, %ebp
	call start_inmate

	.section .rodata
	.balign 8
	.globl gdt
gdt:	.quad 0
	.quad 0x00af9b000000ffff /* SELECTOR_CODE64; all are flat, ring 0 and accessed */
	.quad 0x00cf9b000000ffff /* SELECTOR_CODE32 */
	.quad 0x00cf93000000ffff /* SELECTOR_DATA */
gdt_register:
	.word GDT_SIZE - 1
	.long gdt

	.bss
	.balign PAGE_SIZE
pml4:	.skip PAGE_SIZE
pdpt:	.skip PAGE_SIZE
directories:
	.skip LOW_DIRECTORIES * PAGE_SIZE

	.section .stack, "aw", @nobits
	.balign 16
stack:	.skip STACK_SIZE

	.section .note.GNU-stack, "", @progbits
