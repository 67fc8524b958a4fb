/* SPDX-License-Identifier: BSD-2-Clause */
/* One segment that starts with the ELF header, so that the file can be mapped as it is. */
PHDRS
{
	all PT_LOAD FLAGS(5) FILEHDR PHDRS;
	dynamic PT_DYNAMIC FLAGS(4);
}

SECTIONS
{
	. = SIZEOF_HEADERS;
	.hash : { *(.hash) } :all
	.gnu.hash : { *(.gnu.hash) }
	.dynsym : { *(.dynsym) }
	.dynstr : { *(.dynstr) }
	.gnu.version : { *(.gnu.version) }
	.gnu.version_d : { *(.gnu.version_d) }
	.dynamic : { *(.dynamic) } :all :dynamic
	.text : { *(.text*) *(.rodata*) } :all
	/DISCARD/ : { *(.note*) *(.eh_frame*) *(.comment) }
}

VERSION
{
	LINUX_2.6 {
	global:
		__vdso_*;
	local:
		*;
	};
}
