# SPDX-License-Identifier: BSD-2-Clause
# Builds a core kernel outside Cloister's tree. Copy this folder, edit, and run make.
# kernel/ holds the standard kernel's mechanisms, which are yours to change too.

include kernel/flags.mk

CFLAGS ?= -O2 -g -Wall -Wextra
SOURCES := my-kernel.c $(wildcard kernel/*.[cS])

my-kernel: $(SOURCES) $(wildcard *.h kernel/*.h) kernel/kernel.ld
	$(CC) -std=gnu11 $(CPPFLAGS) $(CFLAGS) $(CORE_KERNEL_ABI_CFLAGS) -I. -Ikernel \
		$(CORE_KERNEL_LDFLAGS) -T kernel/kernel.ld -o $@ $(SOURCES)
