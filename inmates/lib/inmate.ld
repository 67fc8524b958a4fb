/* SPDX-License-Identifier: BSD-2-Clause */
/* An inmate is one static image at 1 MiB, which runs where it is loaded. */
EXTERN(start32)
PROVIDE(pvh_entry = start32);
PROVIDE(long_mode_entry = start64);
ENTRY(start32)

PHDRS {
	text PT_LOAD FLAGS(5);
	data PT_LOAD FLAGS(6);
	note PT_NOTE FLAGS(4);
}

SECTIONS {
	. = 1M;
	image_start = .;
	.note.pvh : { KEEP(*(.note.pvh)) } :text :note
	.text : { *(.text .text.*) } :text
	.rodata : { *(.rodata .rodata.*) }

	. = ALIGN(4K);
	.init_array : {
		constructors_start = .;
		KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*)))
		KEEP(*(.init_array))
		constructors_end = .;
	} :data
	.data : { *(.data .data.* .got .got.plt) }
	.bss : ALIGN(4) {
		bss_start = .;
		*(.bss .bss.* COMMON)
		. = ALIGN(4);
	}
	bss_longs = SIZEOF(.bss) / 4;
	.stack : { *(.stack) }
	image_end = .;

	/DISCARD/ : { *(.eh_frame .note.gnu.* .comment) }
}
