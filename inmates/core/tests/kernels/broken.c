// SPDX-License-Identifier: GPL-2.0-only
/* Kernels that go wrong on entry, each in the way that it is built for. The rest is the real one.
 */
#include "kernel.h"

#define FUTURE_VERSION 9
#define LATER_CHOICE   4
#define INT3	       0xcc
#define TABLE_SHIFT    9
#define ENTRY_ADDRESS  0x000ffffffffff000
#define LARGE_ENTRY    0x81 /* present, and a page */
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
	inspects,      /* refuses node 1 unless the slot that node 0 does not use is all INT3 */
	fails_later,   /* faults some time after its trial */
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

/* The direct map's page directory entry for an address. */
static volatile uint64_t *directory_entry(gpa_t address)
{
	uint64_t page = (uintptr_t)direct(address) / LARGE_PAGE_SIZE;
	uint64_t *table = direct(core_cell->kernel_root);

	for (unsigned int shift = 2 * TABLE_SHIFT; shift; shift -= TABLE_SHIFT)
		table = direct(table[(page >> shift) % PAGE_TABLE_SLOTS] & ENTRY_ADDRESS);
	return &table[page % PAGE_TABLE_SLOTS];
}

/* The direct map leaves the slots out, so this puts them in for a moment. */
static bool is_erased(uint32_t slot)
{
	gpa_t start = cloister_slot_address(slot);
	const volatile uint8_t *bytes = direct(start);
	volatile uint64_t *entry = directory_entry(start);
	uint64_t before = *entry;
	size_t erased = 0;

	*entry = (start - start % LARGE_PAGE_SIZE) | LARGE_ENTRY;
	while (erased < CLOISTER_SLOT_SIZE && bytes[erased] == INT3)
		erased++;
	*entry = before;
	return erased == CLOISTER_SLOT_SIZE;
}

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
	case inspects:
		if (node_number(kernel.home) == 1 &&
		    !is_erased(cloister_other_slot(core_mailbox->places[0].slot)))
			kernel_refuse();
		break;
	case choice_faults:
	case choice_hangs:
	case fails_later:
		break;
	default:
		__builtin_trap();
	}
}

void __real_scheduler_choose(void);
void __wrap_scheduler_choose(void);

void __wrap_scheduler_choose(void)
{
	static unsigned int choices;

	__real_scheduler_choose();
	if (FLAW == choice_faults || (FLAW == fails_later && ++choices > LATER_CHOICE))
		__builtin_trap();
	while (FLAW == choice_hangs)
		cpu_relax();
}
