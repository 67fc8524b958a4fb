/* SPDX-License-Identifier: BSD-2-Clause */
/* A core kernel: position-independent, linked at 0, and headed by struct cloister_kernel_header. */
ENTRY(kernel_entry)

PHDRS {
	text PT_LOAD FLAGS(5);
	rodata PT_LOAD FLAGS(4);
	data PT_LOAD FLAGS(6);
	note PT_NOTE FLAGS(4);
	dynamic PT_DYNAMIC FLAGS(6);
}

SECTIONS {
	. = 0;
	.text : {
		KEEP(*(.identity))
		LONG(kernel_entry)
		LONG(text_end)
		LONG(rodata_end)
		LONG(image_end)
		LONG(memory_end)
		LONG(ADDR(.rela.dyn))
		LONG(ADDR(.rela.dyn) + SIZEOF(.rela.dyn))
		LONG(ADDR(.note.gnu.build-id) + 16) /* past the note's header and name */
		. = 0x100;
		KEEP(*(.stubs))
		*(.text .text.*)
	} :text
	text_end = ALIGN(4K);

	.note.gnu.build-id text_end : { *(.note.gnu.build-id) } :rodata :note
	.rodata : { *(.rodata .rodata.* .data.rel.ro .data.rel.ro.* .got .got.plt) } :rodata
	.rela.dyn : ALIGN(8) { *(.rela.*) }
	.dynsym : { *(.dynsym) }
	.dynstr : { *(.dynstr) }
	.gnu.hash : { *(.gnu.hash) }
	rodata_end = ALIGN(4K);

	.dynamic rodata_end : { *(.dynamic) } :data :dynamic
	.data : { *(.data .data.*) } :data
	image_end = .;
	.bss : { *(.stack) *(.bss .bss.* COMMON) }
	memory_end = .;

	/DISCARD/ : { *(.eh_frame .note.gnu.property .comment .interp) }
}
