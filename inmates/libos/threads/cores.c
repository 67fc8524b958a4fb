// SPDX-License-Identifier: BSD-2-Clause
/* So far the program has one core. */
#include "threads/cores.h"

struct core cores[MAX_CORES];
struct core *this_core = HOME_CORE;
unsigned int core_count = 1;

static struct list services = EMPTY_LIST(services);

void service_add(struct service *service)
{
	list_add_before(&services, &service->link);
}

bool services_poll(bool idle)
{
	bool again = false;

	for_each_item(service, &services, struct service, link)
		again |= service->poll(idle);
	return again;
}

void thread_visit(struct core *core)
{
	(void)core;
}

void node_relax(unsigned int rounds)
{
	(void)rounds;
}
