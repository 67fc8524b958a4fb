/* SPDX-License-Identifier: GPL-2.0-only */
/* shim starts no image without this. Raising our generation, 1, lets it revoke the older ones. */
	.section .sbat, "aw"
	.balign 4096
	.ascii "sbat,1,SBAT Version,sbat,1,https://github.com/rhboot/shim/blob/main/SBAT.md\n"
	.ascii "cloister,1,Cloister,cloister,", CLOISTER_VERSION, ",man:cloister(1)\n"
