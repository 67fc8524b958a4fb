// SPDX-License-Identifier: GPL-2.0-only
/* Kernels that go wrong on entry, each in the way that it is built for. The rest is the real one.
 */
#include "kernel.h"

#define FUTURE_VERSION 9
#define NOT_THE_CELLS  (CLOISTER_CONSOLE_ADDRESS + LARGE_PAGE_SIZE - PAGE_SIZE)

enum flaw {
	future,	       /* takes no KCB that exists */
	faults,	       /* with its own IDT loaded */
	crashes,       /* with none */
	strays,	       /* writes outside the cell */
	hangs,	       /* with interrupts off */
	refuses,       /* declines the KCB */
	second_fails,  /* faults on node 1 alone */
	choice_faults, /* once its scheduler has taken a thread out of its ring */
	choice_hangs,  /* at the same point */
};

__attribute__((section(".identity"), aligned(8)))
const struct cloister_kernel_identity kernel_identity = {
	.magic = CLOISTER_KERNEL_MAGIC,
	.protocol = CLOISTER_KERNEL_PROTOCOL,
	.flags = CLOISTER_KERNEL_HOSTS,
	.kcb_version = FLAW == future ? FUTURE_VERSION : KCB_VERSION,
	.kcb_versions = BIT(FLAW == future ? FUTURE_VERSION : KCB_VERSION),
	.name = NAME,
};

/* The linker puts this between kernel_main() and the real cpu_set_up(). */
void __real_cpu_set_up(bool cold);
void __wrap_cpu_set_up(bool cold);

void __wrap_cpu_set_up(bool cold)
{
	const struct table_register no_gates = { 0 };

	__real_cpu_set_up(cold);
	switch (FLAW) {
	case crashes:
		__asm__ volatile("lidt %0; ud2" : : "m"(no_gates));
		break;
	case strays:
		*(volatile uint32_t *)direct(NOT_THE_CELLS) = 1;
		break;
	case hangs:
		for (;;)
			cpu_relax();
	case refuses:
		kernel_refuse();
	case second_fails:
		if (node_number(kernel.home) == 1)
			__builtin_trap();
		break;
	case choice_faults:
	case choice_hangs:
		break;
	default:
		__builtin_trap();
	}
}

void __real_scheduler_choose(void);
void __wrap_scheduler_choose(void);

void __wrap_scheduler_choose(void)
{
	__real_scheduler_choose();
	if (FLAW == choice_faults)
		__builtin_trap();
	while (FLAW == choice_hangs)
		cpu_relax();
}
