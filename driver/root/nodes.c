// SPDX-License-Identifier: GPL-2.0-only
/* The driver's record of a core cell's nodes: set at each start, and changed by each answer. */
#include "resize.h"
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

static struct nodes *nodes_new(void)
{
	struct nodes *nodes = kzalloc(sizeof(*nodes), GFP_KERNEL);

	if (!nodes)
		return NULL;
	nodes->slot_contents = vmalloc(CLOISTER_SLOT_SIZE);
	if (nodes->slot_contents)
		return nodes;
	kfree(nodes);
	return NULL;
}

void nodes_free(struct nodes *nodes)
{
	if (!nodes)
		return;
	for (struct node *node = nodes->node; node < nodes->node + CLOISTER_MAX_NODES; node++) {
		kernel_hold(&node->in_slot, NULL);
		kernel_hold(&node->kernel, NULL);
		kernel_hold(&node->previous, NULL);
	}
	kernel_hold(&nodes->flight.kernel, NULL);
	vfree(nodes->slot_contents);
	kfree(nodes);
}

/* The boot CPU, then the others in order, and then nr_cpu_ids. */
static unsigned int next_cpu(const struct cell *cell, unsigned int cpu)
{
	if (cpu >= nr_cpu_ids)
		return cpu;
	cpu = cpumask_next(cpu == cell->boot_cpu ? -1 : (int)cpu, cell->cpus);
	return cpu == cell->boot_cpu ? cpumask_next((int)cpu, cell->cpus) : cpu;
}

/* Nodes for which no CPU is left boot parked on the first. */
static void place_for_boot(struct cell *cell)
{
	struct kernel **kernels = cell->image->kernels;
	struct nodes *nodes = cell->nodes;
	unsigned int cpu = cell->boot_cpu;

	nodes->count = cell->image->node_count;
	for (u32 number = 0; number < nodes->count; number++, cpu = next_cpu(cell, cpu)) {
		struct node *node = &nodes->node[number];

		node->host = cpu < nr_cpu_ids ? number : 0;
		node->cpu = node->own_cpu = cpu < nr_cpu_ids ? cpu : cell->boot_cpu;
		node->slot = cloister_first_slot(number);
		node->unparked_by_resize = false;
		if (node->kernel != kernels[node->host])
			kernel_hold(&node->previous, NULL);
		kernel_hold(&node->kernel, kernels[node->host]);
		kernel_hold(&node->in_slot, kernels[number]);
	}
}

static int write_boot_mailbox(struct cell *cell, struct cloister_request *request)
{
	struct nodes *nodes = cell->nodes;
	struct cloister_mailbox *mailbox = &nodes->mailbox;

	nodes->up = false;
	kernel_hold(&nodes->flight.kernel, NULL);
	memset(mailbox, 0, sizeof(*mailbox));
	mailbox->node_count = nodes->count;
	mailbox->boot_pages = cell->fixed_pages;
	mailbox->pages = cell->pages;
	for_each_node_of(node, nodes)
		mailbox->places[node_number(nodes, node)] = (struct cloister_node_place){
			.cpu = cpus_apic_id(node->cpu), .host = node->host, .slot = node->slot
		};
	return hypervisor_ask(request, HYPERCALL(CELL_WRITE, cell->id, CLOISTER_MAILBOX_ADDRESS,
						 hypervisor_buffer(mailbox), sizeof(*mailbox)));
}

int nodes_boot(struct cell *cell, struct cloister_request *request)
{
	const struct image *image = cell->image;
	int error;

	if (image->node_count > cpumask_weight(cell->cpus) && !kernel_hosts(image->kernels[0]))
		return refuse(request, CLOISTER_REFUSAL_NO_HOSTING, 0);

	mutex_lock(&cell->state_lock);
	if (image->node_count && !cell->nodes)
		cell->nodes = nodes_new();
	if (cell->nodes)
		place_for_boot(cell);
	mutex_unlock(&cell->state_lock);
	if (!image->node_count)
		return 0;
	if (!cell->nodes)
		return -ENOMEM;

	error = write_boot_mailbox(cell, request);
	for (u32 node = 0; !error && node < image->node_count; node++)
		error = slot_fill(cell, request, CLOISTER_CALL_CELL_WRITE, image->kernels[node],
				  cloister_first_slot(node));
	return error;
}

int nodes_check_running(struct cell *cell, struct cloister_request *request)
{
	if (cell->state != CLOISTER_STATE_RUNNING)
		return refuse(request, CLOISTER_REFUSAL_STATE, cell->state);
	if (!cell->nodes || !cell->nodes->count)
		return refuse(request, CLOISTER_REFUSAL_NO_NODE, 0);
	return 0;
}

bool nodes_use_cpu(const struct nodes *nodes, unsigned int cpu)
{
	for (u32 number = 0; number < nodes->count; number++) {
		if (nodes->node[number].cpu == cpu)
			return true;
	}
	return nodes->flight.kernel && nodes->flight.cpu == cpu;
}

static void note_swap(struct cell *cell, struct node *node, struct kernel *kernel)
{
	u32 number = node_number(cell->nodes, node);

	kernel_hold(&node->previous, node->kernel);
	if (number < cell->image->node_count &&
	    cloister_kernel_takes(identity_of(kernel), CLOISTER_BOOT_KCB_VERSION))
		kernel_hold(&cell->image->kernels[number], kernel);
}

/* The node that the request names, and those that are parked on it, go the same way. */
static void record(struct cell *cell, const struct flight *flight)
{
	const struct cloister_core_request *asked = &flight->request;
	bool parks = asked->operation == CLOISTER_OPERATION_PARK;
	struct node *named = &cell->nodes->node[asked->node];

	for_each_node_of(node, cell->nodes) {
		if (node != named && node->host != asked->node)
			continue;
		if (asked->operation == CLOISTER_OPERATION_REPLACE)
			note_swap(cell, node, flight->kernel);
		else
			node->unparked_by_resize = false;
		node->host = parks ? asked->target : asked->node;
		node->cpu = flight->cpu;
		kernel_hold(&node->kernel, flight->kernel);
	}
	if (parks)
		return;
	named->own_cpu = flight->cpu;
	named->slot = asked->slot;
	kernel_hold(&named->in_slot, flight->kernel);
}

void nodes_commit(struct cell *cell, const struct flight *flight)
{
	const struct node *node = &cell->nodes->node[flight->request.node];
	unsigned int old_cpu = node->cpu;
	u32 old_slot = node->slot;

	mutex_lock(&cell->state_lock);
	record(cell, flight);
	mutex_unlock(&cell->state_lock);

	/* It may have stopped since it answered, and then neither of these is needed. */
	if (node->cpu != old_cpu && !nodes_use_cpu(cell->nodes, old_cpu))
		hypervisor_try(HYPERCALL(CELL_HALT_CPU, cell->id, cpus_apic_id(old_cpu)));
	if (node->slot != old_slot)
		slot_erase(cell, old_slot);
}

static void describe(const struct node *node, struct cloister_node *item)
{
	const struct cloister_kernel_header *header = &node->kernel->header;

	item->cpu = node->cpu;
	item->host = node->host;
	item->own_cpu = node->own_cpu;
	for (size_t i = 0; i < sizeof(item->build_id); i++)
		item->build_id[i] = ((const u8 *)header)[header->build_id + i];
	strscpy_pad(item->kernel_name, header->identity.name, sizeof(item->kernel_name));
}

static int list_locked(struct cell *cell, struct cloister_list_request *list)
{
	struct cloister_node __user *items = u64_to_user_ptr(list->items.address);
	int error = nodes_check_running(cell, &list->request);

	if (error)
		return error;
	for (u32 i = 0; i < cell->nodes->count && i < list->items.count; i++) {
		struct cloister_node item;

		describe(&cell->nodes->node[i], &item);
		if (copy_to_user(&items[i], &item, sizeof(item)))
			return -EFAULT;
	}
	list->items.count = cell->nodes->count;
	return 0;
}

static int list_nodes(struct cell *cell, struct cloister_list_request *list)
{
	int error = cell_lock(cell, &cell->state_lock, &list->request);

	if (error)
		return error;
	error = list_locked(cell, list);
	mutex_unlock(&cell->state_lock);
	return error;
}

static int change_nodes(struct cell *cell, unsigned int command, void *request)
{
	int error = cell_lock(cell, &cell->operation_lock, request);

	if (error)
		return error;
	error = debug_check_free(cell, request) ?: mailbox_open(cell, request);
	if (!error && command == CLOISTER_KERNEL_SWAP)
		error = nodes_swap(cell, request);
	else if (!error && command == CLOISTER_NODE_MOVE)
		error = nodes_move(cell, request);
	else if (!error)
		error = nodes_park(cell, request);
	if (error && command == CLOISTER_KERNEL_SWAP)
		failures_forget_kernel(cell);
	mutex_unlock(&cell->operation_lock);
	return error;
}

int nodes_serve(struct cell *cell, unsigned int command, void *request)
{
	int error;

	switch (command) {
	case CLOISTER_NODES:
		return list_nodes(cell, request);
	case CLOISTER_CELL_ADD_CPUS:
	case CLOISTER_CELL_REMOVE_CPUS:
		return holdings_change_idle_cpus(cell, command, request);
	case CLOISTER_KERNEL_SWAP:
	case CLOISTER_NODE_MOVE:
	case CLOISTER_NODE_PARK:
		if (mutex_lock_killable(&cell->node_request_lock))
			return -EINTR;
		error = change_nodes(cell, command, request);
		mutex_unlock(&cell->node_request_lock);
		return error;
	default:
		return -ENOTTY;
	}
}
