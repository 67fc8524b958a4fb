// SPDX-License-Identifier: BSD-2-Clause
/* What cores ask of one another, and what each polls. */
#include "threads/thread.h"

SHARED struct core cores[MAX_CORES];
SHARED uint64_t core_poll_time;
struct core *this_core;
unsigned int core_count;

static struct list services = EMPTY_LIST(services);

APART void core_post(struct core *core, struct job *job)
{
	struct job *others = __atomic_load_n(&core->jobs, __ATOMIC_RELAXED);

	do
		job->next = others;
	while (!__atomic_compare_exchange_n(&core->jobs, &others, job, true, __ATOMIC_SEQ_CST,
					    __ATOMIC_RELAXED));
	if (core == this_core || (!others && !__atomic_load_n(&core->listening, __ATOMIC_SEQ_CST)))
		core_alert(core);
}

void core_alert(const struct core *core)
{
	if (core == this_core)
		node_attention = true;
	else
		node_ring(core->number);
}

void core_run_jobs(void)
{
	struct job *newest, *oldest = NULL, *next;

	if (!__atomic_load_n(&this_core->jobs, __ATOMIC_SEQ_CST))
		return;
	for (newest = __atomic_exchange_n(&this_core->jobs, NULL, __ATOMIC_ACQUIRE); newest;
	     newest = next) {
		next = newest->next;
		newest->next = oldest;
		oldest = newest;
	}
	for (; oldest; oldest = next) {
		next = oldest->next;
		oldest->run(oldest);
	}
}

void service_add(struct service *service)
{
	list_add_before(&services, &service->link);
}

bool services_poll(bool idle)
{
	bool again = false;

	if (current && current->borrowed) /* a service has called the driver, and that polls */
		return false;
	for (struct list *link = services.next; link != &services; link = link->next)
		again |= OWNER_OF(link, struct service, link)->poll(idle);
	return again;
}

/* The real-time kernel holds doorbells back from a busy core. */
static bool serve_peers(bool idle)
{
	(void)idle;
	node_serve_unmapping();
	core_run_jobs();
	return false;
}

void cores_init(void)
{
	static struct service peers = { .poll = serve_peers };

	core_count = node_peer_count();
	this_core = &cores[core_count > 1 ? node_number() : 0];
	for (unsigned int number = 0; number < core_count; number++)
		cores[number].number = number;
	if (core_count > 1)
		service_add(&peers);
}

void cores_pass_by(void)
{
	struct core *start = this_core;

	for (unsigned int step = 1; step <= core_count; step++)
		thread_visit(&cores[(start->number + step) % core_count]);
}
