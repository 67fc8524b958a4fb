# SPDX-License-Identifier: BSD-2-Clause
# How a core kernel is compiled and linked, in this tree and outside it.

CORE_KERNEL_ABI_CFLAGS := -ffreestanding -fPIE -fvisibility=hidden -mgeneral-regs-only \
	-mno-red-zone -fno-stack-protector -fcf-protection=none -U_FORTIFY_SOURCE \
	-fno-asynchronous-unwind-tables -ffunction-sections
CORE_KERNEL_LDFLAGS := -nostdlib -static-pie \
	-Wl,--gc-sections,--build-id=sha1,--hash-style=gnu,-z,max-page-size=4096,-z,norelro
