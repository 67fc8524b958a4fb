// SPDX-License-Identifier: GPL-2.0-only
/*
 * Preloaded into QEMU, so that one CPU does not undo another's exit.
 *
 * Whichever CPU restores its x87 state, QEMU 10 clears IGNNE# in the first CPU's flags, with no
 * lock (cpu_clear_ignne() in target/i386/tcg/system/fpu_helper.c). The same word says whether that
 * CPU is under nested paging, so a VMRUN or an exit at that moment can be lost, and the machine
 * resets. Only a write to port 0xf0 sets IGNNE#, and no guest of ours makes one, so the function
 * may just return.
 */
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

#define PAGE_SIZE 0x1000
#define RET	  0xc3

__attribute__((constructor)) static void disarm(void)
{
	uint8_t *function = dlsym(dlopen(NULL, RTLD_LAZY), "cpu_clear_ignne");
	uint8_t *page = function - (uintptr_t)function % PAGE_SIZE;

	if (!function)
		return;
	if (mprotect(page, PAGE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC))
		abort();
	*function = RET;
	mprotect(page, PAGE_SIZE, PROT_READ | PROT_EXEC);
}
