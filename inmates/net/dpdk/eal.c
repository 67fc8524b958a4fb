// SPDX-License-Identifier: BSD-2-Clause
/* Starts DPDK's environment (EAL): one thread, ordinary memory, and nothing left in any file. */
#define _GNU_SOURCE
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rte_errno.h>

#include "dpdk.h"

#define MAX_ARGUMENTS 64
#define MEMORY_MIB    "20"

struct arguments {
	char *words[MAX_ARGUMENTS + 1];
	int count;
};

static bool add_words(struct arguments *arguments, char *text)
{
	for (char *word; (word = strtok_r(text, " \t\n", &text));) {
		if (arguments->count == MAX_ARGUMENTS)
			return false;
		arguments->words[arguments->count++] = word;
	}
	return true;
}

static int first_cpu(void)
{
	cpu_set_t allowed;

	if (!sched_getaffinity(0, sizeof(allowed), &allowed))
		for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
			if (CPU_ISSET(cpu, &allowed))
				return cpu;
	return 0;
}

bool eal_has_device(void)
{
	return getenv("CLOISTER_NIC_DEVICE") || getenv("CLOISTER_NET_EAL");
}

int eal_start(uint16_t *port)
{
	const char *name = getenv("CLOISTER_NIC_DEVICE");
	const char *extra = getenv("CLOISTER_NET_EAL");
	struct arguments arguments = { { program_invocation_short_name }, 1 };
	static char *text; /* EAL keeps pointers into it */

	/* With no device named, EAL would probe every one that it has a driver for. */
	if (port && !eal_has_device())
		return net_complain(
			ENODEV, "there is no NIC: give the cell a nic, or set CLOISTER_NIC_DEVICE");
	if (asprintf(&text,
		     "--no-huge -m " MEMORY_MIB " --no-shconf --no-telemetry --iova-mode=va "
		     "--log-level=*:error --lcores=0@%d %s %s %s",
		     first_cpu(), name ? "--allow" : "--no-pci", name ?: "", extra ?: "") < 0)
		return net_complain(ENOMEM, "there is no memory to start DPDK");
	if (!add_words(&arguments, text))
		return net_complain(E2BIG, "CLOISTER_NET_EAL has too many words");
	if (rte_eal_init(arguments.count, arguments.words) < 0)
		return net_complain(rte_errno ?: EINVAL, "DPDK did not start: %s",
				    rte_strerror(rte_errno));
	if (!port)
		return 0;
	*port = rte_eth_find_next(0);
	if (*port == RTE_MAX_ETHPORTS)
		return net_complain(ENODEV, "no DPDK driver in this program took the NIC %s",
				    name ?: "that CLOISTER_NET_EAL describes");
	return 0;
}
