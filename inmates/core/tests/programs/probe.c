// SPDX-License-Identifier: GPL-2.0-only
/* Spins on the no-op by which the exit meter sees how long a node stood still. */

int main(void)
{
	for (;;)
		__asm__ volatile("nopl 0x424f5250(%rax)");
}
