/* SPDX-License-Identifier: BSD-2-Clause */
/* A program for the core kernel is one static image at CORE_IMAGE_ADDRESS. */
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
	.data : { *(.data .data.*) } :data
	.bss : { *(.bss .bss.* COMMON) }

	/DISCARD/ : { *(.eh_frame .note.* .comment) }
}
