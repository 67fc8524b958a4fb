// SPDX-License-Identifier: GPL-2.0-only
/* Replaces kernels, on all the nodes that were asked for or on none. */
#include "nodes.h"
#include <linux/slab.h>
#include <linux/uaccess.h>

/* What happens to one node. Only a host has a kernel of its own to replace. */
struct step {
	struct kernel *next; /* NULL if the node is left alone */
	struct kernel *old, *old_previous, *old_boot;
	bool tried; /* the new kernel was entered, and the cell has said how that went */
	bool swapped;
	u64 pause_ns;
};

struct plan {
	struct cell *cell;
	struct cloister_swap_request *swap;
	u32 count;
	struct step steps[];
};

static bool has_guests(const struct nodes *nodes, u32 host)
{
	for (u32 node = 0; node < nodes->count; node++) {
		if (node != host && nodes->node[node].host == host)
			return true;
	}
	return false;
}

static u64 handover_version(const struct node *node, const struct kernel *next)
{
	return cloister_handover_version(identity_of(node->kernel), identity_of(next));
}

static int check_fits(const struct plan *plan, u32 host, const struct kernel *next)
{
	const struct nodes *nodes = plan->cell->nodes;

	if (!handover_version(&nodes->node[host], next))
		return refuse(&plan->swap->request, CLOISTER_REFUSAL_KCB_VERSION, host);
	if (has_guests(nodes, host) && !kernel_hosts(next))
		return refuse(&plan->swap->request, CLOISTER_REFUSAL_NO_HOSTING, host);
	return 0;
}

/* With no kernel, each host goes back to its previous one. Nothing changes here. */
static int choose(struct plan *plan, struct kernel *kernel)
{
	const struct node *nodes = plan->cell->nodes->node;
	u32 wanted = plan->swap->node;
	bool any = false;

	if (wanted != CLOISTER_ALL_NODES && wanted >= plan->count)
		return refuse(&plan->swap->request, CLOISTER_REFUSAL_NO_NODE, plan->count);
	for (u32 number = 0; number < plan->count; number++) {
		const struct node *node = &nodes[number];
		struct kernel *next = kernel ?: nodes[node->host].previous;
		struct step *step = &plan->steps[number];
		int error;

		if (!next || (wanted != CLOISTER_ALL_NODES && nodes[wanted].host != node->host))
			continue;
		error = check_fits(plan, node->host, next);
		if (error)
			return error;
		kernel_hold(&step->next, next);
		kernel_hold(&step->old, node->kernel);
		kernel_hold(&step->old_previous, node->previous);
		kernel_hold(&step->old_boot, plan->cell->image->kernels[number]);
		any = true;
	}
	return any ? 0 : refuse(&plan->swap->request, CLOISTER_REFUSAL_NO_PREVIOUS, 0);
}

static int replace(struct plan *plan, struct cloister_request *request, u32 host,
		   struct kernel *kernel)
{
	const struct node *node = &plan->cell->nodes->node[host];
	const struct flight flight = {
		.request = { .operation = CLOISTER_OPERATION_REPLACE,
			     .node = host,
			     .slot = cloister_other_slot(node->slot),
			     .kcb_version = handover_version(node, kernel) },
		.kernel = kernel,
		.cpu = node->cpu,
	};

	return mailbox_ask(plan->cell, request, &flight, plan->swap->timeout_ms);
}

static int advance(struct plan *plan, u32 host)
{
	struct nodes *nodes = plan->cell->nodes;
	int error;

	nodes->mailbox.answer.pause_ns = 0;
	error = replace(plan, &plan->swap->request, host, plan->steps[host].next);
	for (u32 node = 0; node < plan->count; node++) {
		if (nodes->node[node].host == host) {
			plan->steps[node].tried =
				!error || cloister_kernel_failed(&plan->swap->request);
			plan->steps[node].swapped = !error;
			plan->steps[node].pause_ns = nodes->mailbox.answer.pause_ns;
		}
	}
	return error;
}

/* A kernel that was swapped out again is none to roll back to. */
static void forget(struct plan *plan, u32 number)
{
	struct step *step = &plan->steps[number];

	step->swapped = false;
	kernel_hold(&plan->cell->nodes->node[number].previous, step->old_previous);
}

/* Also for nodes that could not go back, so that a restart ends a swap that is half done. */
static void restore_boot_kernels(struct plan *plan)
{
	struct image *image = plan->cell->image;

	for (u32 node = 0; node < min(plan->count, image->node_count); node++) {
		if (plan->steps[node].tried && plan->steps[node].old_boot)
			kernel_hold(&image->kernels[node], plan->steps[node].old_boot);
	}
}

/* The cell has one mailbox, so while a request is unanswered no node can be asked to go back. */
static void undo(struct plan *plan)
{
	const struct nodes *nodes = plan->cell->nodes;
	struct cloister_request ignored = {};

	for (u32 host = 0; host < plan->count && !nodes->flight.kernel; host++) {
		if (!plan->steps[host].swapped || nodes->node[host].host != host ||
		    replace(plan, &ignored, host, plan->steps[host].old))
			continue;
		for (u32 node = 0; node < plan->count; node++) {
			if (nodes->node[node].host == host)
				forget(plan, node);
		}
	}
	restore_boot_kernels(plan);
}

static int carry_out(struct plan *plan)
{
	int error = 0;

	for (u32 node = 0; !error && node < plan->count; node++) {
		if (plan->steps[node].next && plan->cell->nodes->node[node].host == node)
			error = advance(plan, node);
	}
	if (error)
		undo(plan);
	return error;
}

static int report(const struct plan *plan, u64 room)
{
	struct cloister_array *swaps = &plan->swap->swaps;
	struct cloister_node_swap __user *items = u64_to_user_ptr(swaps->address);

	for (u32 node = 0; node < plan->count; node++) {
		const struct step *step = &plan->steps[node];
		struct cloister_node_swap item = { node, step->swapped, step->pause_ns };

		if (!step->tried)
			continue;
		if (swaps->count < room && copy_to_user(&items[swaps->count], &item, sizeof(item)))
			return -EFAULT;
		swaps->count++;
	}
	return 0;
}

static void plan_free(struct plan *plan)
{
	for (struct step *step = plan->steps; step < plan->steps + plan->count; step++) {
		kernel_hold(&step->next, NULL);
		kernel_hold(&step->old, NULL);
		kernel_hold(&step->old_previous, NULL);
		kernel_hold(&step->old_boot, NULL);
	}
	kfree(plan);
}

static int swap_to(struct cell *cell, struct cloister_swap_request *swap, struct kernel *kernel)
{
	struct plan *plan = kzalloc(struct_size(plan, steps, cell->nodes->count), GFP_KERNEL);
	u64 room = swap->swaps.count;
	int error;

	if (!plan)
		return -ENOMEM;
	plan->cell = cell;
	plan->swap = swap;
	plan->count = cell->nodes->count;
	swap->swaps.count = 0;
	error = choose(plan, kernel);
	if (!error) {
		error = carry_out(plan);
		error = report(plan, room) ?: error;
	}
	plan_free(plan);
	return error;
}

int nodes_swap(struct cell *cell, struct cloister_swap_request *swap)
{
	struct kernel *kernel;
	int error;

	if (!swap->timeout_ms || swap->timeout_ms > CLOISTER_MAX_SWAP_TIMEOUT_MS)
		return -EINVAL;
	kernel = swap->kernel.count ? kernel_from_user(swap->kernel) : NULL;
	if (IS_ERR(kernel))
		return (int)PTR_ERR(kernel);
	error = swap_to(cell, swap, kernel);
	kernel_hold(&kernel, NULL);
	return error;
}
