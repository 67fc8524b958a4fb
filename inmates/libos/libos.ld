/* SPDX-License-Identifier: BSD-2-Clause */
/* A program for the core kernel whose data begins with whole pages of SHARED variables. */
EXTERN(program_entry)
ENTRY(program_entry)

PHDRS {
	text PT_LOAD FLAGS(5);
	rodata PT_LOAD FLAGS(4);
	data PT_LOAD FLAGS(6);
}

SECTIONS {
	. = 0x7f0000200000;
	.text : { *(.text .text.*) } :text
	. = ALIGN(4K);
	.rodata : { *(.rodata .rodata.* .data.rel.ro .data.rel.ro.* .got .got.plt) } :rodata
	. = ALIGN(4K);
	.data : {
		shared_start = .;
		*(.data.shared)
		. = ALIGN(4K);
		shared_end = .;
		*(.data .data.*)
	} :data
	.bss : { *(.bss .bss.* COMMON) }

	/DISCARD/ : { *(.eh_frame .note.* .comment) }
}
