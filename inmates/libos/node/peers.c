// SPDX-License-Identifier: BSD-2-Clause
/* The other nodes that run the same program. */
#include <cloister/inmate/x86.h>

#include "node/internal.h"
#include "threads/cores.h"

#define SPINS 256
#define NAP   (50 * NS_PER_US)

unsigned int node_peer_count(void)
{
	return core_identify(CAP_POOL).type == CORE_FRAME ? MIN(core_info->node_count, MAX_CORES)
							  : 1;
}

void node_ring(unsigned int node)
{
	core_ring(CAP_KCB, node, PEER_DOORBELL);
}

/* The node that is waited for may be waiting for this one, or be parked on this one's CPU. */
void node_relax(unsigned int rounds)
{
	node_serve_unmapping();
	if (rounds < SPINS)
		cpu_relax();
	else
		sleep_until(clock_now() + NAP);
}
