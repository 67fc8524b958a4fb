// SPDX-License-Identifier: GPL-2.0-only
/* next-kernel now|on-crash KERNEL INITRD ARGUMENTS: starts a kernel by kexec, or loads one for
 * kdump. */
#include <err.h>
#include <fcntl.h>
#include <linux/kexec.h>
#include <string.h>
#include <sys/reboot.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int count, char **words)
{
	int on_crash;

	if (count != 5)
		errx(2, "usage: next-kernel now|on-crash KERNEL INITRD ARGUMENTS");
	on_crash = !strcmp(words[1], "on-crash");
	if (syscall(SYS_kexec_file_load, open(words[2], O_RDONLY), open(words[3], O_RDONLY),
		    strlen(words[4]) + 1, words[4], on_crash ? KEXEC_FILE_ON_CRASH : 0))
		err(1, "cannot load %s", words[2]);
	/* As `bracket mark`, so that a benchmark can leave the loading out. */
	__asm__ volatile("nopl 0x4c4f4857(%%rax)" : : : "memory");
	if (!on_crash && reboot(RB_KEXEC))
		err(1, "cannot start %s", words[2]);
	return 0;
}
