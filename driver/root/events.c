// SPDX-License-Identifier: GPL-2.0-only
/*
 * News that some cell has changed state, from the hypervisor's interrupt or from the driver itself.
 *
 * Linux exports no way to allocate a vector without a device. But root has no KVM, so the vector on
 * which KVM wakes virtual CPUs is free, and the hook for that one is exported.
 * The bells of root's links ring on it too.
 */
#include "driver.h"
#include "../link/end.h"
#include <linux/fs.h>
#include <linux/slab.h>
#include <linux/wait.h>
#include <linux/workqueue.h>
#include <asm/irq.h>
#include <asm/irq_vectors.h>

/*
 * The interrupt also tells of IOMMU faults, and comes again as soon as those have been collected.
 * Resting between turns keeps a device that faults without end from taking over one of root's CPUs.
 */
#define REST_MS 10
/* An IOMMU sets no word, and may have shared an interrupt with a bell. That is rare. */
#define DOUBT_MS 200

static unsigned long rested; /* in jiffies */
static u32 *news;	     /* the hypervisor sets it when a cell has stopped or answered */
static atomic_t events;
static DECLARE_WAIT_QUEUE_HEAD(pollers);
static void (*cell_stop_handler)(void);

static void handle_cell_stop(struct work_struct *work)
{
	WRITE_ONCE(rested, jiffies + msecs_to_jiffies(REST_MS));
	events_announce();
	hypervisor_collect_faults();
	cell_stop_handler();
}

static DECLARE_DELAYED_WORK(cell_stop_work, handle_cell_stop);

static void handle_doubt(struct work_struct *work)
{
	hypervisor_collect_faults();
}

static DECLARE_DELAYED_WORK(doubt_work, handle_doubt);

static void handle_interrupt(void)
{
	unsigned long rest = READ_ONCE(rested) - jiffies;
	bool was_bell = link_answer_bells();

	if (cpu_physical_id(smp_processor_id()) != hypervisor_boot_apic_id())
		return;
	if (xchg(news, 0) || !was_bell)
		queue_delayed_work(system_unbound_wq, &cell_stop_work,
				   rest <= msecs_to_jiffies(REST_MS) ? rest : 0);
	else
		queue_delayed_work(system_unbound_wq, &doubt_work, msecs_to_jiffies(DOUBT_MS));
}

int events_start(void (*on_cell_stop)(void))
{
	cell_stop_handler = on_cell_stop;
	news = kzalloc(sizeof(*news), GFP_KERNEL);
	if (!news)
		return -ENOMEM;
	if (!hypervisor_tell(
		    HYPERCALL(SET_NOTIFY, POSTED_INTR_WAKEUP_VECTOR, hypervisor_buffer(news)))) {
		kfree(news);
		return -EIO;
	}
	kvm_set_posted_intr_wakeup_handler(handle_interrupt);
	/* Cells may have rung or stopped while no driver was loaded. */
	local_bh_disable();
	link_answer_bells();
	local_bh_enable();
	queue_delayed_work(system_unbound_wq, &cell_stop_work, 0);
	return 0;
}

void events_stop(void)
{
	hypervisor_tell(HYPERCALL(SET_NOTIFY, 0));
	kvm_set_posted_intr_wakeup_handler(NULL); /* waits for a handler that is running */
	cancel_delayed_work_sync(&cell_stop_work);
	cancel_delayed_work_sync(&doubt_work);
	kfree(news);
}

void events_announce(void)
{
	atomic_inc(&events);
	wake_up_all(&pollers);
}

/* Comes before the state is read, so that a change in between is announced again. */
void events_acknowledge(struct client *client)
{
	WRITE_ONCE(client->events_seen, atomic_read_acquire(&events));
}

void events_wait(const struct client *client, unsigned long until)
{
	long left = (long)(until - jiffies);

	wait_event_idle_timeout(pollers, client->events_seen != atomic_read(&events),
				max(left, 1L));
}

__poll_t events_poll(struct file *file, poll_table *table)
{
	const struct client *client = file->private_data;

	poll_wait(file, &pollers, table);
	return READ_ONCE(client->events_seen) == atomic_read(&events) ? 0 : EPOLLIN | EPOLLRDNORM;
}
