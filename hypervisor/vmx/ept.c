// SPDX-License-Identifier: GPL-2.0-only
/* Extended page tables (SDM 29.3). An entry's first three bits are an enum rights. */
#include "vmx/vmcs.h"

#define MSR_MTRR_CAP	      0xfe
#define MSR_ARCH_CAPABILITIES 0x10a
#define MSR_MTRR_BASE(n)      (0x200 + 2 * (n)) /* and its mask is the next */
#define MSR_MTRR_DEFAULT      0x2ff
#define MTRR_VALID	      BIT(11)
#define EPT_MEMORY_TYPE	      MASK(5, 3)
#define CPUID_7_EDX_ARCH_CAPS BIT(29)
#define PSCHANGE_MC_NO	      BIT(6)

#define EPT_BITS                                                           \
	.leaf = RIGHT_READ, .branch = RIGHTS_ALL, .writable = RIGHT_WRITE, \
	.executable = RIGHT_EXECUTE, .large = PTE_PS, .memory_type = type_bits

/*
 * An entry's type takes the place of the MTRRs, so that a guest that maps a device as it would on
 * bare metal does not cache it. Where a leaf spans both kinds, the guest's PAT has the last word.
 */
static uint64_t type_bits(struct range range)
{
	uint8_t type = UINT8_MAX;

	for (unsigned int i = 0; i < machine.ram_count; i++)
		if (ranges_overlap(range, machine.ram[i]))
			return PLACE(WRITE_BACK, EPT_MEMORY_TYPE);
	/* Of overlapping ranges, the type with the lower number wins (SDM 12.11.4.1). */
	for (uint8_t i = rdmsr(MSR_MTRR_CAP); i--;) {
		uint64_t base = rdmsr(MSR_MTRR_BASE(i)), mask = rdmsr(MSR_MTRR_BASE(i) + 1);

		if (mask & MTRR_VALID && !((range.start ^ base) & mask & ENTRY_ADDRESS))
			type = MIN(type, (uint8_t)base);
	}
	return PLACE(type == UINT8_MAX ? rdmsr(MSR_MTRR_DEFAULT) : type, EPT_MEMORY_TYPE);
}

/*
 * On many of Intel's processors, a guest that changes the size of a page that it runs in can hang
 * the machine, unless the nested page is a small one ("iTLB multihit"). Root does no such thing.
 */
const struct paging_format *vmx_cell_init(struct cell *cell)
{
	static const struct paging_format formats[] = { { EPT_BITS, .largest_leaf = LEVEL_FRAME },
							{ EPT_BITS, .largest_leaf = LEVEL_GIB } };

	return &formats[cell == &root_cell ||
			(cpuid(CPUID_MORE_FEATURES, 0).edx & CPUID_7_EDX_ARCH_CAPS &&
			 rdmsr(MSR_ARCH_CAPABILITIES) & PSCHANGE_MC_NO)];
}
