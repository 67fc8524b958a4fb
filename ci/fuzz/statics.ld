/* SPDX-License-Identifier: GPL-2.0-only */
/* Puts the variables of all that is built under obj/ in one piece, for fuzz_save(). */
SECTIONS
{
	.statics : {
		statics_start = .;
		BYTE(0) /* so that it has contents, whichever kind comes first */
		*/obj/*(.data .data.rel .data.rel.local .bss .bss.*)
		statics_end = .;
	}
}
INSERT AFTER .data;
