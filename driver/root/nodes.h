/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The boot driver: it puts kernels into a core cell's slots, and asks the cell to swap them and to
 * move its nodes. Where each node is, it knows from its own requests and never from the cell.
 *
 * A request holds the cell's node_request_lock throughout, and operation_lock except while it
 * sleeps, so a cell that does not answer can still be stopped or destroyed at once. Unless a
 * comment says otherwise, the caller holds both.
 */
#ifndef CLOISTER_DRIVER_NODES_H
#define CLOISTER_DRIVER_NODES_H

#include "cell.h"
#include <cloister/core-image.h>
#include <cloister/nodes.h>

#define DEFAULT_TIMEOUT_MS 1000

struct kernel {
	struct kref references;
	struct cloister_kernel_header header; /* and the rest of the image */
};

struct node {
	unsigned int cpu, own_cpu;
	u32 host;
	u32 slot;		 /* the one of its two that is not the spare */
	struct kernel *in_slot;	 /* what lies there */
	struct kernel *kernel;	 /* what runs the node, which is its host's */
	struct kernel *previous; /* or NULL */
	bool unparked_by_resize;
};

/* A request to the cell, from when it is sent until the answer has been acted on. */
struct flight {
	struct cloister_core_request request;
	struct kernel *kernel; /* for the slot that it names; NULL if nothing is in flight */
	unsigned int cpu;      /* where the node ends up */
	bool recovered;	       /* the hypervisor has taken the CPU from the new kernel */
};

struct nodes {
	/* Changed under operation_lock and state_lock, and read under either. */
	u32 count;
	struct node node[CLOISTER_MAX_NODES];

	u32 start; /* the cell's `starts` when the present request began */
	bool up;   /* every node has booted */
	struct flight flight;
	struct cloister_mailbox mailbox; /* root's copy */
	void *slot_contents;
};

#define for_each_node_of(each, nodes) \
	for (struct node *each = (nodes)->node; (each) < (nodes)->node + (nodes)->count; (each)++)

static inline u32 node_number(const struct nodes *nodes, const struct node *node)
{
	return node - nodes->node;
}

static inline const struct cloister_kernel_identity *identity_of(const struct kernel *kernel)
{
	return &kernel->header.identity;
}

static inline bool kernel_hosts(const struct kernel *kernel)
{
	return identity_of(kernel)->flags & CLOISTER_KERNEL_HOSTS;
}

/* kernel.c */

/* Copies and checks the caller's kernel, with no lock. Returns an ERR_PTR on refusal. */
struct kernel *kernel_from_user(struct cloister_array bytes);
/* Makes `holder` refer to another kernel. Either may be NULL. */
void kernel_hold(struct kernel **holder, struct kernel *kernel);
/* `copy` is CELL_WRITE or OFFER_WRITE. */
int slot_fill(struct cell *cell, struct cloister_request *request, enum cloister_call copy,
	      const struct kernel *kernel, u32 slot);
void slot_erase(struct cell *cell, u32 slot);

/* nodes.c */

/* Refuses unless the cell is a running core cell. The caller holds either of the cell's locks. */
int nodes_check_running(struct cell *cell, struct cloister_request *request);
bool nodes_use_cpu(const struct nodes *nodes, unsigned int cpu);
/* The cell has done what the flight asked. */
void nodes_commit(struct cell *cell, const struct flight *flight);

/* mailbox.c */

/* Waits until the cell has booted, and has answered all earlier requests. */
int mailbox_open(struct cell *cell, struct cloister_request *request);
/* Loads the flight's kernel if need be, sends the request, and acts on the answer. */
int mailbox_ask(struct cell *cell, struct cloister_request *request, const struct flight *flight,
		u32 timeout_ms);

/* swap.c and placement.c: the mailbox is open. */

int nodes_swap(struct cell *cell, struct cloister_swap_request *swap);
int nodes_move(struct cell *cell, struct cloister_place_request *place);
int nodes_park(struct cell *cell, struct cloister_place_request *place);
/* Whether the request's node could be parked on that host. */
int nodes_check_host(const struct nodes *nodes, struct cloister_place_request *place, u32 host);

#endif
