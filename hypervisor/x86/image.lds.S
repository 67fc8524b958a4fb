/* SPDX-License-Identifier: GPL-2.0-only */
/* The resident image. Each part starts on a frame, so that it can have its own rights. */
#include "x86/layout.h"

this_cpu = THIS_CPU;

SECTIONS {
	. = IMAGE_BASE;
	.text : { KEEP(*(.header)) *(.text .text.*) }
	.restartable : { restartable_start = .; *(.restartable) } /* the last of the code */
	. = ALIGN(4096);
	text_end = .;
	.rodata : { *(.rodata .rodata.*) }
	. = ALIGN(4096);
	rodata_end = .;
	.data : { *(.data .data.*) }
	.bss : { *(.bss.kept) kept_end = .; *(.bss .bss.* COMMON) }
	. = ALIGN(4096);
	image_end = .;
	image_size = image_end - IMAGE_BASE;
	kept_size = kept_end - IMAGE_BASE;
	/DISCARD/ : { *(.eh_frame .note.*) }
}

ASSERT(image_size <= 0x200000, "the loader maps one page")
