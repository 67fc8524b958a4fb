// SPDX-License-Identifier: GPL-2.0-only
/*
 * A scheduler's choice changes the KCB and its threads, which a kernel on trial must leave alone.
 * So it makes its first one for a stand-in: a node with one ready thread, which never runs.
 */
#include <cloister/core-image.h>
#include "kernel.h"

/* A trial comes only straight after loading, so these start as zeros. */
static struct core_node node;
static struct thread thread;
static kcb_t kcb;

static void make_kcb(void)
{
	static const struct kcb_v1 empty = { .version = 1 };

	kcb.version = KCB_VERSION;
	/* Another format may have fields that only its conversion sets up. */
	if (KCB_VERSION != empty.version &&
	    cloister_kernel_takes(&kernel_identity, empty.version) && !kcb_import(&empty, &kcb))
		kernel_refuse();
}

void rehearse(void)
{
	make_kcb();
	node.kcb = &kcb;
	node.view = kernel.home->view;
	node.next = &node;
	kernel.home = &node;
	node_select(&node);
	thread_init(&thread);
	thread_make_ready(&kcb, &thread);

	scheduler_start();
	scheduler_choose();
	if (kernel.current != &thread)
		kernel_panic("the scheduler did not choose the only thread");
}
