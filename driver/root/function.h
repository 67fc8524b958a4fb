/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The PCI functions of cells. A cell's list of them changes under pool_lock, and a function's
 * place under the cell's operation_lock. Linux takes a device's lock before the stub driver takes
 * operation_lock, so whoever holds that never waits for a device's.
 */
#ifndef CLOISTER_FUNCTION_H
#define CLOISTER_FUNCTION_H

#include "cell.h"
#include <linux/if_link.h>
#include <linux/pci.h>

enum function_place {
	FUNCTION_IN_ROOT,
	FUNCTION_IN_POOL,
	FUNCTION_IN_CELL,
	FUNCTION_LENT, /* to root, which reads its stopped cell's namespace */
};

/* Each step of taking a function notes here what there is to undo. */
struct function {
	struct list_head link;
	struct cell *cell;
	struct cloister_function_claim claim;
	struct pci_dev *named; /* by the claim: the function itself, or its PF */
	struct pci_dev *device;
	struct cloister_function placement;

	enum function_place place;
	bool needs_reset;
	bool lost; /* Linux has removed the device */

	struct parent *parent;	 /* sriov.c */
	struct storage *storage; /* storage.c */
	struct list_head locks;	 /* sysfs_locks.c */
	bool nic_changed;	 /* nic.c */
	struct ifla_vf_info nic; /* as it was */

	/* stub.c */
	struct list_head held;
	bool had_driver;
	char *old_override;
	struct pci_saved_state *clean_state;
};

static inline u32 function_id(struct pci_dev *device)
{
	return (u32)pci_domain_nr(device->bus) << 16 | pci_dev_id(device);
}

static inline int refuse_function(struct cloister_request *request, enum cloister_refusal refusal,
				  u32 id, u32 other)
{
	return refuse(request, refusal, (u64)other << 32 | id);
}

/* For one of the hypervisor's reasons, whoever has found it. */
static inline int refuse_function_for(struct cloister_request *request, enum cloister_error error,
				      u32 id, u32 value)
{
	request->hypervisor_error = error;
	return refuse_function(request, CLOISTER_REFUSAL_FUNCTION, id, value);
}

/* functions.c */

/* Linux is removing the device. Fails the cell, and gives the function back to root. */
void function_lose(struct function *function);
/* For a stopped cell's storage, under operation_lock. A start or a destroy ends the loan too. */
int function_lend(struct function *function);
void function_end_loan(struct function *function);

/* eligibility.c */

/* Could the device go to a cell together with these functions? */
int eligibility_check(struct cloister_request *request, struct pci_dev *device,
		      const struct list_head *companions);
/* What can be told of a PF's VFs before they exist. */
int eligibility_check_parent(struct cloister_request *request, struct pci_dev *physical);

/* isolation.c */

/* Can one reach the other without passing the IOMMU, or pass for it there? */
bool isolation_is_lacking(struct pci_dev *one, struct pci_dev *other);
bool isolation_covers_vfs(struct pci_dev *physical);
/* Turns on the access controls that the two above count on. */
void isolation_enforce(struct pci_dev *device);

/* stub.c */

#define STUB_NAME KBUILD_MODNAME

/* Takes the device from its driver, and gives it back. The second undoes a failed first, too. */
int stub_bind(struct function *function);
void stub_unbind(struct function *function);
/* Returns the id of the cell that has the device, and fills in its slot unless that is root. */
u32 stub_owner(struct pci_dev *device, u32 *slot);
/* Lets only the driver of that name bind, or any if it is empty. */
int stub_set_override(struct pci_dev *device, const char *name);
/* Lets other drivers have a device that was kept for the stub. */
void stub_drop_reservation(struct pci_dev *device);
int stub_reset(struct function *function);

/* sriov.c: callers hold pool_lock. */

/* Finds the claim's VF, enabling the PF's VFs if need be, and keeps the PF's driver in place. */
int sriov_get_vf(struct function *function, struct cloister_request *request);
void sriov_put_vf(struct function *function);

/* nic.c */

int nic_configure(struct function *function, struct cloister_request *request);
void nic_restore(struct function *function);

/* storage.c */

int storage_prepare(struct function *function, struct cloister_request *request);
/* Each time that the function has been reset and added to the cell. */
int storage_set_up(struct function *function, struct cloister_request *request);
/* These three are for a function that is lent. The last gives how many bytes it has read. */
#define STORAGE_READ_SIZE (128 * SZ_1K)
int storage_set_up_for_root(struct function *function);
u64 storage_size(const struct function *function);
ssize_t storage_read(struct function *function, void *bytes, size_t size, u64 offset);
void storage_release(struct function *function);

/* bars.c */

bool bar_is_memory(struct pci_dev *device, unsigned int bar);
int bars_place(struct list_head *functions, struct cloister_create_request *create);

/* sysfs_locks.c: callers hold pool_lock. */

/* Makes the files read-only with which root could remove or reset the function. */
int sysfs_locks_take(struct function *function);
void sysfs_locks_drop(struct function *function);

#endif
