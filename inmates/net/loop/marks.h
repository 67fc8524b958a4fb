/* SPDX-License-Identifier: BSD-2-Clause */
/* No-ops by which ci/emulator/exit-meter.c tells what ran since the last one: "WORK" and "IDLE". */
#ifndef NET_MARKS_H
#define NET_MARKS_H

#define mark_work()	  __asm__ volatile("nopl 0x4b524f57(%rax)")
#define mark_empty_poll() __asm__ volatile("nopl 0x454c4449(%rax)")

#endif
