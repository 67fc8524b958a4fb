// SPDX-License-Identifier: GPL-2.0-only
/*
 * Holding a cell, to dump or debug it. The hold belongs to an open file, so whenever its program
 * dies the cell goes on, with its own debug registers back in place.
 */
#include "cell.h"
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define COPY_SIZE SZ_32K

struct own_debug_registers {
	u64 breakpoints[4], dr7;
	bool lent; /* the CPU has run with the debugger's */
};

/* Under the cell's operation_lock. */
struct hold {
	struct cell *cell;
	struct cloister_held_cpu shown;	  /* for the hypervisor to fill or read */
	u8 *bytes;			  /* likewise */
	struct own_debug_registers own[]; /* by CPU */
};

int debug_check_free(const struct cell *cell, struct cloister_request *request)
{
	return cell->hold ? refuse(request, CLOISTER_REFUSAL_HELD, 0) : 0;
}

static struct cloister_result hold_cpu(const struct cell *cell, u32 apic_id,
				       struct cloister_registers *registers)
{
	return hypervisor_try(
		HYPERCALL(CELL_HOLD_CPU, cell->id, apic_id, hypervisor_buffer(registers)));
}

static struct cloister_result resume_cpu(const struct cell *cell, u32 apic_id,
					 const struct cloister_registers *registers, u32 pace)
{
	return hypervisor_try(
		HYPERCALL(CELL_RESUME_CPU, cell->id, apic_id, hypervisor_buffer(registers), pace));
}

u64 debug_last_instruction(struct cell *cell, u32 apic_id)
{
	struct cloister_registers *registers = kzalloc(sizeof(*registers), GFP_KERNEL);
	u64 rip = 0;

	if (registers && !hold_cpu(cell, apic_id, registers).error) {
		rip = registers->rip;
		resume_cpu(cell, apic_id, registers, CLOISTER_PACE_FREE);
	}
	kfree(registers);
	return rip;
}

static void hold_free(struct hold *hold)
{
	kfree(hold->bytes);
	kfree(hold);
}

static int check_holdable(struct cell *cell, struct cloister_request *request)
{
	if (cell->destroyed)
		return refuse(request, CLOISTER_REFUSAL_NO_CELL, 0);
	if (cell->sealed)
		return refuse(request, CLOISTER_REFUSAL_SEALED_SHUT, 0);
	if (cell->resizing)
		return refuse(request, CLOISTER_REFUSAL_RESIZING, 0);
	if (!cell->intact)
		return refuse(request, CLOISTER_REFUSAL_WIPED, 0);
	return debug_check_free(cell, request);
}

static int attach(struct client *client, struct hold *hold, struct cloister_request *request)
{
	struct cell *cell = hold->cell;
	int error = mutex_lock_killable(&cell->node_request_lock);

	if (error)
		return error;
	mutex_lock(&pool_lock);
	mutex_lock(&cell->operation_lock);
	error = client->hold ? -EBUSY : check_holdable(cell, request);
	if (!error) {
		kref_get(&cell->references);
		client->hold = cell->hold = hold;
	}
	mutex_unlock(&cell->operation_lock);
	mutex_unlock(&pool_lock);
	mutex_unlock(&cell->node_request_lock);
	return error;
}

static int begin(struct client *client, struct cell *cell, struct cloister_request *request)
{
	struct hold *hold = kzalloc(struct_size(hold, own, nr_cpu_ids), GFP_KERNEL);
	int error;

	if (!hold)
		return -ENOMEM;
	hold->cell = cell;
	hold->bytes = kmalloc(COPY_SIZE, GFP_KERNEL);
	error = hold->bytes ? attach(client, hold, request) : -ENOMEM;
	if (error)
		hold_free(hold);
	return error;
}

/* Twice over, since a CPU that still runs may start one that has been held already. */
static int hold_all(struct hold *hold, struct cloister_list_request *list)
{
	struct cloister_held_cpu __user *items = u64_to_user_ptr(list->items.address);
	struct cloister_held_cpu *shown = &hold->shown;
	u64 room = list->items.count, count = 0;
	unsigned int cpu;

	for_each_cpu(cpu, hold->cell->cpus) {
		struct cloister_result result =
			hold_cpu(hold->cell, cpus_apic_id(cpu), &shown->registers);

		if (result.error)
			return hypervisor_verdict(&list->request, result);
		shown->cpu = cpu;
		shown->pace = result.value;
		if (count < room && copy_to_user(&items[count], shown, sizeof(*shown)))
			return -EFAULT;
		count++;
	}
	list->items.count = count;
	count = 0;
	for_each_cpu(cpu, hold->cell->cpus) {
		hold_cpu(hold->cell, cpus_apic_id(cpu), &shown->registers);
		if (count < room && copy_to_user(&items[count++].registers, &shown->registers,
						 sizeof(shown->registers)))
			return -EFAULT;
	}
	return 0;
}

static int resume(struct hold *hold, struct cloister_request *request,
		  const struct cloister_held_cpu *wanted)
{
	struct cloister_registers *registers = &hold->shown.registers;
	struct own_debug_registers *own;

	if (wanted->cpu >= nr_cpu_ids || !cpumask_test_cpu((int)wanted->cpu, hold->cell->cpus))
		return refuse(request, CLOISTER_REFUSAL_NO_CPU, wanted->cpu);
	if (wanted->pace == CLOISTER_PACE_HELD)
		return 0;
	own = &hold->own[wanted->cpu];
	if (!own->lent) {
		hold_cpu(hold->cell, cpus_apic_id(wanted->cpu), registers);
		memcpy(own->breakpoints, registers->breakpoints, sizeof(own->breakpoints));
		own->dr7 = registers->dr7;
		own->lent = true;
	}
	*registers = wanted->registers;
	return hypervisor_verdict(request, resume_cpu(hold->cell, cpus_apic_id(wanted->cpu),
						      registers, wanted->pace));
}

static int resume_listed(struct hold *hold, struct cloister_list_request *list)
{
	const struct cloister_held_cpu __user *items = u64_to_user_ptr(list->items.address);
	int error = list->items.count > nr_cpu_ids ? -EINVAL : 0;

	for (u64 i = 0; !error && i < list->items.count; i++) {
		struct cloister_held_cpu wanted;

		error = copy_from_user(&wanted, &items[i], sizeof(wanted))
				? -EFAULT
				: resume(hold, &list->request, &wanted);
	}
	return error;
}

static int copy_memory(struct hold *hold, struct cloister_memory_request *copy, bool writing)
{
	for (u64 done = 0; done < copy->bytes.count; done += COPY_SIZE) {
		void __user *callers = u64_to_user_ptr(copy->bytes.address + done);
		size_t size = min_t(u64, copy->bytes.count - done, COPY_SIZE);
		struct hypercall call = HYPERCALL(OFFER_READ, hold->cell->id, copy->address + done,
						  hypervisor_buffer(hold->bytes), size);
		int error;

		if (writing && copy_from_user(hold->bytes, callers, size))
			return -EFAULT;
		if (writing)
			call.call = CLOISTER_CALL_OFFER_WRITE;
		error = hypervisor_ask(&copy->request, call);
		if (error)
			return error;
		if (!writing && copy_to_user(callers, hold->bytes, size))
			return -EFAULT;
		if (fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
	}
	return 0;
}

int debug_serve(struct client *client, struct cell *cell, unsigned int command, void *request)
{
	int error = 0;

	if (command == CLOISTER_DEBUG_HOLD && !READ_ONCE(client->hold))
		error = begin(client, cell, request);
	error = error ?: cell_lock(cell, &cell->operation_lock, request);
	if (error)
		return error;
	if (!cell->hold || cell->hold != READ_ONCE(client->hold))
		error = refuse(request, CLOISTER_REFUSAL_NO_CELL, 0); /* this one is a namesake */
	else if (command == CLOISTER_DEBUG_HOLD)
		error = hold_all(cell->hold, request);
	else if (command == CLOISTER_DEBUG_RESUME)
		error = resume_listed(cell->hold, request);
	else
		error = copy_memory(cell->hold, request, command == CLOISTER_DEBUG_WRITE);
	mutex_unlock(&cell->operation_lock);
	return error;
}

static void let_go(struct hold *hold, unsigned int cpu)
{
	struct cloister_registers *registers = &hold->shown.registers;
	const struct own_debug_registers *own = &hold->own[cpu];

	hold_cpu(hold->cell, cpus_apic_id(cpu), registers);
	if (own->lent) {
		memcpy(registers->breakpoints, own->breakpoints, sizeof(own->breakpoints));
		registers->dr7 = own->dr7;
	}
	resume_cpu(hold->cell, cpus_apic_id(cpu), registers, CLOISTER_PACE_FREE);
}

void debug_release(struct client *client)
{
	struct hold *hold = client->hold;
	struct cell *cell;
	unsigned int cpu;

	if (!hold)
		return;
	cell = hold->cell;
	mutex_lock(&cell->operation_lock);
	if (!cell->destroyed) {
		for_each_cpu(cpu, cell->cpus)
			let_go(hold, cpu);
		watchdog_check(cell); /* while it is still excused */
	}
	WRITE_ONCE(cell->hold, NULL);
	mutex_unlock(&cell->operation_lock);
	hold_free(hold);
	cell_put(cell);
}
