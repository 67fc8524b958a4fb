// SPDX-License-Identifier: GPL-2.0-only
/*
 * Moves PCI functions between root and cells. A function passes through the pool, where it can do
 * no DMA, and is reset there on each way and between any two runs of its cell.
 */
#include "function.h"
#include <linux/async.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define for_each_function(function, cell) list_for_each_entry(function, &(cell)->functions, link)

static bool claims_clash(const struct cloister_function_claim *one,
			 const struct cloister_function_claim *other)
{
	return one->slot == other->slot ||
	       (one->id == other->id && (one->use != other->use || one->vf == other->vf));
}

static bool claim_is_valid(struct cell *cell, const struct cloister_function_claim *claim)
{
	struct function *earlier;

	for_each_function(earlier, cell) {
		if (claims_clash(claim, &earlier->claim))
			return false;
	}
	return claim->slot && claim->slot < CLOISTER_PCI_SLOTS &&
	       (claim->use == CLOISTER_USE_NIC_VF || claim->use == CLOISTER_USE_NVME_VF ||
		(claim->use == CLOISTER_USE_WHOLE && !claim->vf));
}

static int note_claim(struct cell *cell, struct cloister_request *request,
		      const struct cloister_function_claim *claim)
{
	struct function *function;

	if (!claim_is_valid(cell, claim))
		return -EINVAL;
	function = kzalloc(sizeof(*function), GFP_KERNEL);
	if (!function)
		return -ENOMEM;
	function->cell = cell;
	function->claim = *claim;
	INIT_LIST_HEAD(&function->locks);
	INIT_LIST_HEAD(&function->held);
	list_add_tail(&function->link, &cell->functions);

	function->named = pci_get_domain_bus_and_slot(upper_16_bits(claim->id),
						      PCI_BUS_NUM(claim->id), (u8)claim->id);
	if (!function->named)
		return refuse_function(request, CLOISTER_REFUSAL_NO_FUNCTION, claim->id, 0);
	if (claim->use == CLOISTER_USE_WHOLE)
		function->device = pci_dev_get(function->named);
	return 0;
}

static int check(struct function *function, struct cloister_request *request)
{
	if (!function->device)
		return eligibility_check_parent(request, function->named);
	return eligibility_check(request, function->device, &function->cell->functions);
}

static int for_all(struct cell *cell, struct cloister_request *request,
		   int (*step)(struct function *function, struct cloister_request *request))
{
	struct function *function;

	for_each_function(function, cell) {
		int error = step(function, request);

		if (error)
			return error;
	}
	return 0;
}

int functions_plan(struct cell *cell, struct cloister_create_request *create)
{
	const struct cloister_function_claim __user *claims =
		u64_to_user_ptr(create->functions.address);

	if (create->functions.count > CLOISTER_MAX_FUNCTIONS)
		return -E2BIG;
	for (u64 i = 0; i < create->functions.count; i++) {
		struct cloister_function_claim claim;
		int error;

		if (copy_from_user(&claim, claims + i, sizeof(claim)))
			return -EFAULT;
		error = note_claim(cell, &create->request, &claim);
		if (error)
			return error;
	}
	return for_all(cell, &create->request, check);
}

static int verdict(struct function *function, struct cloister_request *request,
		   struct cloister_result result)
{
	if (!result.error)
		return 0;
	return refuse_function_for(request, result.error, function->placement.id, result.value);
}

static int reset_if_needed(struct function *function, struct cloister_request *request)
{
	int error = function->needs_reset ? stub_reset(function) : 0;

	if (error)
		return refuse_function(request, CLOISTER_REFUSAL_RESET_FAILED,
				       function->placement.id, -error);
	function->needs_reset = false;
	return 0;
}

static void try_reset(void *function, async_cookie_t cookie)
{
	struct cloister_request ignored;

	reset_if_needed(function, &ignored);
}

/* Each takes 100 ms (PCIe 5.0, 6.6.2), so they wait together. One that fails still needs a reset.
 */
static void reset_all_in_pool(struct cell *cell)
{
	ASYNC_DOMAIN_EXCLUSIVE(resets);
	struct function *function;

	for_each_function(function, cell) {
		if (function->place == FUNCTION_IN_POOL && function->needs_reset)
			async_schedule_domain(try_reset, function, &resets);
	}
	async_synchronize_full_domain(&resets);
}

void function_end_loan(struct function *function)
{
	if (function->place != FUNCTION_LENT)
		return;
	pci_clear_master(function->device);
	if (hypervisor_tell(HYPERCALL(FUNCTION_DONATE, function->placement.id)))
		function->place = FUNCTION_IN_POOL;
}

static void remove_from_cell(struct function *function)
{
	function_end_loan(function);
	if (function->place == FUNCTION_IN_CELL &&
	    hypervisor_tell(
		    HYPERCALL(CELL_REMOVE_FUNCTION, function->cell->id, function->placement.slot)))
		function->place = FUNCTION_IN_POOL;
}

/* The first time, pool_lock is held. */
static int add_to_cell(struct function *function, struct cloister_request *request, bool first_time)
{
	struct hypercall add = HYPERCALL(CELL_ADD_FUNCTION, function->cell->id,
					 hypervisor_buffer(&function->placement));
	int error;

	if (function->lost)
		return refuse_function(request, CLOISTER_REFUSAL_FUNCTION_LOST,
				       function->placement.id, 0);
	function_end_loan(function);
	error = reset_if_needed(function, request);
	if (error)
		return error;
	isolation_enforce(function->device);
	error = first_time ? cell_extend(function->cell, request, add)
			   : cell_extend_at_start(function->cell, request, add);
	if (error && request->refusal == CLOISTER_REFUSAL_HYPERVISOR)
		return refuse_function_for(request, request->hypervisor_error,
					   function->placement.id, request->detail);
	if (error)
		return error;
	function->place = FUNCTION_IN_CELL;
	function->needs_reset = true;
	error = function->storage ? storage_set_up(function, request) : 0;
	if (error)
		remove_from_cell(function); /* so that the next start tries again */
	return error;
}

static int find_device(struct function *function, struct cloister_request *request)
{
	int error = function->device ? 0 : sriov_get_vf(function, request);

	if (error)
		return error;
	function->placement.id = function_id(function->device);
	function->placement.slot = function->claim.slot;
	return 0;
}

static int take_from_linux(struct function *function, struct cloister_request *request)
{
	int error = sysfs_locks_take(function);

	if (!error)
		error = stub_bind(function);
	if (error)
		return refuse_function(request, CLOISTER_REFUSAL_NOT_RELEASED,
				       function->placement.id, -error);
	if (function->claim.use == CLOISTER_USE_NVME_VF)
		return storage_prepare(function, request);
	return function->claim.use == CLOISTER_USE_NIC_VF ? nic_configure(function, request) : 0;
}

static int donate(struct function *function, struct cloister_request *request)
{
	int error = verdict(function, request,
			    hypervisor_try(HYPERCALL(FUNCTION_DONATE, function->placement.id)));

	if (error)
		return error;
	function->place = FUNCTION_IN_POOL;
	function->needs_reset = true;
	return 0;
}

static int add_first_time(struct function *function, struct cloister_request *request)
{
	return add_to_cell(function, request, true);
}

int functions_give(struct cell *cell, struct cloister_create_request *create)
{
	struct cloister_request *request = &create->request;
	int error = for_all(cell, request, find_device);

	if (!error)
		error = for_all(cell, request, check); /* now of the VFs themselves */
	if (!error)
		error = bars_place(&cell->functions, create);
	if (!error)
		error = for_all(cell, request, take_from_linux);
	if (error)
		return error;

	mutex_lock(&cell->operation_lock);
	error = for_all(cell, request, donate);
	if (!error) {
		reset_all_in_pool(cell);
		error = for_all(cell, request, add_first_time);
	}
	mutex_unlock(&cell->operation_lock);
	return error;
}

static int add_again(struct function *function, struct cloister_request *request)
{
	return function->place == FUNCTION_IN_CELL ? 0 : add_to_cell(function, request, false);
}

int functions_restore(struct cell *cell, struct cloister_request *request)
{
	return for_all(cell, request, add_again);
}

/* All leave before any is reset, since neighbours can reach each other. */
void functions_withdraw(struct cell *cell)
{
	struct function *function;

	for_each_function(function, cell)
		remove_from_cell(function);
	reset_all_in_pool(cell);
	for_each_function(function, cell) {
		if (function->place == FUNCTION_IN_POOL && function->needs_reset)
			pci_warn(function->device, "cannot reset it after cell \"%s\"\n",
				 cell->name);
	}
}

static void reclaim(struct function *function)
{
	if (function->place == FUNCTION_IN_POOL &&
	    hypervisor_tell(HYPERCALL(FUNCTION_RECLAIM, function->placement.id)))
		function->place = FUNCTION_IN_ROOT;
}

int function_lend(struct function *function)
{
	struct cloister_request ignored;
	int error;

	if (function->place == FUNCTION_LENT)
		return 0;
	remove_from_cell(function);
	if (function->place != FUNCTION_IN_POOL || reset_if_needed(function, &ignored) ||
	    !hypervisor_tell(HYPERCALL(FUNCTION_RECLAIM, function->placement.id)))
		return -EIO;
	function->place = FUNCTION_LENT;
	function->needs_reset = true;
	error = storage_set_up_for_root(function);
	if (error)
		function_end_loan(function);
	return error;
}

void function_lose(struct function *function)
{
	struct cell *cell = function->cell;

	WRITE_ONCE(function->lost, true);
	mutex_lock(&cell->operation_lock);
	if (function->place != FUNCTION_IN_ROOT) {
		pci_err(function->device, "removed while cell \"%s\" had it\n", cell->name);
		if (!cell->destroyed)
			run_fail(cell, CLOISTER_STOP_DEVICE_LOST, 0);
		remove_from_cell(function);
		pci_clear_master(function->device);
		reclaim(function);
	}
	mutex_unlock(&cell->operation_lock);
}

static void return_to_linux(struct function *function)
{
	nic_restore(function);
	storage_release(function);
	stub_unbind(function);
	sysfs_locks_drop(function);
	pci_dev_put(function->device);
	sriov_put_vf(function);
	pci_dev_put(function->named);
}

void functions_take_back(struct cell *cell)
{
	struct function *function, *next;
	LIST_HEAD(functions);

	mutex_lock(&cell->operation_lock);
	functions_withdraw(cell);
	for_each_function(function, cell)
		reclaim(function);
	list_splice_init(&cell->functions, &functions);
	mutex_unlock(&cell->operation_lock);

	list_for_each_entry_safe_reverse(function, next, &functions, link)
	{
		return_to_linux(function);
		kfree(function);
	}
}
