// SPDX-License-Identifier: GPL-2.0-only
/*
 * What differs from one model of CPU to the next, seen to on each CPU while Linux has it online.
 * Linux skips these workarounds when it sees a hypervisor, and a cell cannot apply them.
 */
#include "driver.h"
#include <linux/bitfield.h>
#include <linux/cpuhotplug.h>
#include <asm/cpufeature.h>
#include <asm/msr.h>

#define CPUID_HYBRID	 0x1a
#define HYBRID_CORE_TYPE GENMASK(31, 24)
#define CORE_TYPE_ATOM	 0x20

static const struct workaround {
	u8 family, first_model, last_model;
	u8 bit;
	u32 msr;
} amd_workarounds[] = {
	/* Zen 2. Models 0x50 to 0x5f are Zen 1, and are left out below. */
	{ 0x17, 0x30, 0xaf, 9, 0xc0011029 },  /* DE_CFG: Zenbleed leaks vector registers */
	{ 0x17, 0x30, 0xaf, 1, 0xc00110e3 },  /* no predictions for what is not a branch */
	{ 0x17, 0x30, 0xaf, 33, 0xc001102e }, /* BP_CFG */
	/* Zen 4's erratum 1485: stray #UD when threads share the branch predictor. */
	{ 0x19, 0x10, 0x1f, 5, 0xc001102e },
	{ 0x19, 0x60, 0xaf, 5, 0xc001102e },
};

static enum cpuhp_state online_state;

static bool needs(const struct cpuinfo_x86 *cpu, const struct workaround *workaround)
{
	bool is_zen_1 = cpu->x86 == 0x17 && cpu->x86_model >> 4 == 5;

	return cpu->x86_vendor == X86_VENDOR_AMD && cpu->x86 == workaround->family && !is_zen_1 &&
	       cpu->x86_model >= workaround->first_model &&
	       cpu->x86_model <= workaround->last_model;
}

static int attend_to(unsigned int cpu)
{
	for (size_t i = 0; i < ARRAY_SIZE(amd_workarounds); i++) {
		const struct workaround *workaround = &amd_workarounds[i];
		u64 value;

		if (needs(&boot_cpu_data, workaround) &&
		    !rdmsrl_safe_on_cpu(cpu, workaround->msr, &value))
			wrmsrl_safe_on_cpu(cpu, workaround->msr, value | BIT_ULL(workaround->bit));
	}
	estate->cpus[cpu].is_efficient =
		boot_cpu_has(X86_FEATURE_HYBRID_CPU) &&
		FIELD_GET(HYBRID_CORE_TYPE, native_cpuid_eax(CPUID_HYBRID)) == CORE_TYPE_ATOM;
	return 0;
}

int models_start(void)
{
	int state = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "cloister:online", attend_to, NULL);

	online_state = state;
	return min(state, 0);
}

void models_stop(void)
{
	cpuhp_remove_state_nocalls(online_state);
}
