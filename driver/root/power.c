// SPDX-License-Identifier: GPL-2.0-only
/*
 * Root going down. The hypervisor outlives a kexec, and the next kernel would take cells' memory
 * for its own, so everything is given back first. It does not outlive sleep, which is refused.
 */
#include "cell.h"
#include <linux/kexec.h>
#include <linux/reboot.h>
#include <linux/suspend.h>
#include <asm/reboot.h>

static int refuse_sleep(struct notifier_block *block, unsigned long event, void *unused)
{
	if (event != PM_SUSPEND_PREPARE && event != PM_HIBERNATION_PREPARE &&
	    event != PM_RESTORE_PREPARE)
		return NOTIFY_OK;
	pr_err("root cannot suspend or hibernate, since the hypervisor would not wake with it\n");
	return notifier_from_errno(-EBUSY);
}

/* Before a reboot or a power-off too, which leaves nothing of any cell in memory. */
static int end_cells(struct notifier_block *block, unsigned long event, void *unused)
{
	struct cloister_request request = {};
	struct cell *cell;

	pool_close();
	while ((cell = registry_find_newest())) {
		cell_destroy(cell, &request);
		cell_put(cell);
	}
	hypervisor_tell(HYPERCALL(SET_NOTIFY, 0));
	return NOTIFY_OK;
}

/*
 * Each CPU comes here as Linux stops it. The crashing one is the last, and then starts the kernel
 * that takes the dump. Without such a kernel, cells outlive root's crash.
 */
static void end_cells_for_kdump(void)
{
	static atomic_t arrivals;
	static bool done;

	if (!kexec_crash_loaded())
		return;
	if (atomic_inc_return(&arrivals) == 1) {
		evict_everything();
		smp_store_release(&done, true);
	}
	while (!smp_load_acquire(&done))
		cpu_relax();
}

static struct notifier_block sleep_guard = { .notifier_call = refuse_sleep };
static struct notifier_block shutdown_guard = { .notifier_call = end_cells };

int power_start(void)
{
	int error = evict_start();

	if (error)
		return error;
	register_pm_notifier(&sleep_guard);
	register_reboot_notifier(&shutdown_guard);
	/* This one is KVM's, which root cannot load. */
	cpu_emergency_register_virt_callback(end_cells_for_kdump);
	return 0;
}

void power_stop(void)
{
	cpu_emergency_unregister_virt_callback(end_cells_for_kdump);
	unregister_reboot_notifier(&shutdown_guard);
	unregister_pm_notifier(&sleep_guard);
	evict_stop();
}
