// SPDX-License-Identifier: GPL-2.0-only
/*
 * Intel's CPUs all hear of one's error, so most machine checks are another CPU's business. The
 * banks are left as they are, for Linux to report now or when it gets the CPU back.
 */
#include "x86/x86.h"

#define MSR_MCG_CAP	    0x179
#define MSR_MCG_STATUS	    0x17a
#define MSR_MC_STATUS(bank) (0x401 + 4 * (bank))
#define MCG_BANKS	    MASK(7, 0)
#define MCG_RIPV	    BIT(0)
#define MCG_MCIP	    BIT(2)
#define STATUS_VAL_UC	    (BIT(63) | BIT(61))
#define STATUS_PCC_AR	    (BIT(57) | BIT(55)) /* AMD's TCC is in AR's place, and means as much */

bool machine_check_end(uint64_t *error, bool *left_to_root)
{
	uint64_t status = 0, capabilities = 0;

	if (!try_rdmsr(MSR_MCG_STATUS, &status) || !(status & MCG_MCIP))
		return true;
	try_rdmsr(MSR_MCG_CAP, &capabilities);
	for (unsigned int bank = 0; bank < FIELD(capabilities, MCG_BANKS); bank++) {
		if (try_rdmsr(MSR_MC_STATUS(bank), error) &&
		    (*error & STATUS_VAL_UC) == STATUS_VAL_UC && *error & STATUS_PCC_AR)
			break;
		*error = 0;
	}
	if (left_to_root)
		*left_to_root = true;
	else
		try_wrmsr(MSR_MCG_STATUS, 0); /* or the next one would shut the CPU down */
	return status & MCG_RIPV && !*error;
}
