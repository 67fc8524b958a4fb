// SPDX-License-Identifier: GPL-2.0-only
/*
 * The ends that this kernel has, and their bells.
 *
 * An interrupt does not say whose bell it is: that is an end which is armed and whose word the
 * hypervisor has cleared. A bell is armed for the CPU that arms it, since waking a task on another
 * would take an IPI, and so an exit.
 */
#include "protocols.h"
#include <linux/cpuhotplug.h>
#include <linux/module.h>
#include <linux/rculist.h>
#include <linux/smp.h>
#include <asm/processor.h>
#include <cloister/call.h>

static const struct {
	const struct link_protocol *in_root, *in_cell;
} protocols[] = {
	[CLOISTER_PROTOCOL_USER] = { &file_protocol, &file_protocol },
	[CLOISTER_PROTOCOL_ETHERNET] = { &ethernet_protocol, &ethernet_protocol },
	[CLOISTER_PROTOCOL_DISK] = { &file_protocol, &disk_protocol },
	[CLOISTER_PROTOCOL_SHARE] = { &file_protocol, &file_protocol },
	[CLOISTER_PROTOCOL_CONTROL] = { NULL, &control_protocol },
	[CLOISTER_PROTOCOL_AGENT] = { &file_protocol, &file_protocol },
	[CLOISTER_PROTOCOL_REQUESTS] = { &file_protocol, &file_protocol },
	[CLOISTER_PROTOCOL_EXPORT] = { &file_protocol, &file_protocol },
	[CLOISTER_PROTOCOL_RULES] = { &file_protocol, &file_protocol },
};

static DEFINE_MUTEX(ends_lock);
static LIST_HEAD(ends); /* read under RCU too */
static bool in_root, use_vmcall;
static int hotplug_state;

bool link_in_root(void)
{
	return in_root;
}

/* What to put in a bell's word, for an interrupt on this CPU. */
static u32 bell_for_this_cpu(void)
{
	unsigned int cpu = raw_smp_processor_id();

	return CLOISTER_BELL_ARMED | (in_root ? cpu_physical_id(cpu)
					      : CLOISTER_FIRST_LINK_PIN + cpu % CLOISTER_LINK_PINS);
}

static void wake(struct link_end *end)
{
	if (end->protocol && end->protocol->wake)
		end->protocol->wake(end);
	wake_up_all(&end->waiters);
}

/* The other protocols arm in one place, and see to everything there. */
static bool is_armed_by_tasks(const struct link_end *end)
{
	return !end->protocol || end->protocol == &file_protocol;
}

/*
 * An interrupt between the two stores gives a needless wake(), after which all arm again. Arming
 * hides a ring whose interrupt is still on its way, so the tasks that it was for are woken here.
 */
void link_arm(struct link_end *end)
{
	bool was_armed, has_rung;
	unsigned long flags;

	spin_lock_irqsave(&end->arm_lock, flags); /* also so that this CPU is still here */
	was_armed = xchg(&end->armed, true);
	has_rung = !xchg(end->bell, bell_for_this_cpu());
	spin_unlock_irqrestore(&end->arm_lock, flags);
	if (was_armed && has_rung && is_armed_by_tasks(end))
		wake(end);
}
EXPORT_SYMBOL_GPL(link_arm);

void link_hypercall(u64 call, u64 argument)
{
	cloister_hypercall(use_vmcall, call, argument, 0, 0, 0);
}

/* The hypervisor refuses once the link is gone, which needs no answer. */
void link_ring(struct link_end *end)
{
	if (!link_is_gone(end))
		link_hypercall(CLOISTER_CALL_RING, end->link.bell);
}
EXPORT_SYMBOL_GPL(link_ring);

static bool answer(bool rung_or_not)
{
	struct link_end *end;
	bool any = false;

	rcu_read_lock();
	list_for_each_entry_rcu(end, &ends, all)
	{
		if (READ_ONCE(end->armed) && (rung_or_not || !READ_ONCE(*end->bell)) &&
		    xchg(&end->armed, false)) {
			wake(end);
			any = true;
		}
	}
	rcu_read_unlock();
	return any;
}

bool link_answer_bells(void)
{
	return answer(false);
}
EXPORT_SYMBOL_GPL(link_answer_bells);

/* Softirqs that wake() raises run at the end of this. */
static void wake_from_task(struct link_end *end)
{
	local_bh_disable();
	wake(end);
	local_bh_enable();
}

/* Bells may be armed for the CPU that has left. */
static int rearm_all(unsigned int cpu)
{
	local_bh_disable();
	answer(true);
	local_bh_enable();
	return 0;
}

void link_get(struct link_end *end)
{
	kref_get(&end->references);
}
EXPORT_SYMBOL_GPL(link_get);

static void release(struct kref *references)
{
	struct link_end *end = container_of(references, struct link_end, references);
	struct module *owner = end->owner;

	end->release(end);
	module_put(owner);
	if (in_root)
		module_put(THIS_MODULE);
}

void link_put(struct link_end *end)
{
	kref_put(&end->references, release);
}
EXPORT_SYMBOL_GPL(link_put);

struct link_end *link_find(const char *peer, enum cloister_protocol protocol)
{
	struct link_end *end, *found = NULL;

	mutex_lock(&ends_lock);
	list_for_each_entry(end, &ends, all) {
		if (end->link.protocol == protocol && !strcmp(end->link.peer, peer)) {
			link_get(end);
			found = end;
			break;
		}
	}
	mutex_unlock(&ends_lock);
	return found;
}
EXPORT_SYMBOL_GPL(link_find);

void link_visit(const struct link_protocol *protocol,
		void (*visit)(struct link_end *end, void *context), void *context)
{
	struct link_end *end;

	mutex_lock(&ends_lock);
	list_for_each_entry(end, &ends, all) {
		if (end->protocol == protocol)
			visit(end, context);
	}
	mutex_unlock(&ends_lock);
}

/* A link of a protocol that is newer than this driver is left alone. */
static const struct link_protocol *protocol_for(u32 number)
{
	if (number >= ARRAY_SIZE(protocols))
		return NULL;
	return in_root ? protocols[number].in_root : protocols[number].in_cell;
}

int link_end_add(struct link_end *end)
{
	int error = 0;

	kref_init(&end->references);
	init_waitqueue_head(&end->waiters);
	spin_lock_init(&end->arm_lock);
	end->protocol = protocol_for(end->link.protocol);
	cloister_ring_attach(&end->ring, end->memory, end->link.ring_size, end->link.side);
	link_reopen(end);
	if (end->protocol)
		error = end->protocol->attach(end);
	if (error)
		return error;

	if (in_root) /* its ends outlive cloister.ko */
		__module_get(THIS_MODULE);
	mutex_lock(&ends_lock);
	list_add_tail_rcu(&end->all, &ends);
	mutex_unlock(&ends_lock);
	wake_from_task(end); /* for a bell that attach() armed, and that has rung already */
	return 0;
}
EXPORT_SYMBOL_GPL(link_end_add);

void link_end_set_peer_state(struct link_end *end, enum cloister_peer_state state)
{
	if (state == end->link.peer_state)
		return;
	if (end->link.peer_state == CLOISTER_PEER_RUNNING)
		WRITE_ONCE(end->peer_stops, end->peer_stops + 1);
	WRITE_ONCE(end->link.changes, end->link.changes + 2); /* a program can tell it has run */
	smp_store_mb(end->link.peer_state, state);
	wake_from_task(end);
}
EXPORT_SYMBOL_GPL(link_end_set_peer_state);

void link_end_remove(struct link_end *end)
{
	__module_get(end->owner);
	link_end_set_peer_state(end, CLOISTER_PEER_GONE);
	mutex_lock(&ends_lock);
	list_del_rcu(&end->all);
	mutex_unlock(&ends_lock);
	synchronize_rcu_expedited();
	if (end->protocol)
		end->protocol->detach(end);
	link_put(end);
}
EXPORT_SYMBOL_GPL(link_end_remove);

int ends_start(void)
{
	if (!boot_cpu_has(X86_FEATURE_HYPERVISOR) ||
	    native_cpuid_ebx(CLOISTER_CPUID_SIGNATURE) != CLOISTER_SIGNATURE_EBX ||
	    native_cpuid_ecx(CLOISTER_CPUID_SIGNATURE) != CLOISTER_SIGNATURE_ECX) {
		pr_err("this machine was not booted under the Cloister hypervisor\n");
		return -ENODEV;
	}
	in_root = native_cpuid_edx(CLOISTER_CPUID_INFO) == CLOISTER_ROOT_ID;
	use_vmcall = boot_cpu_data.x86_vendor != X86_VENDOR_AMD &&
		     boot_cpu_data.x86_vendor != X86_VENDOR_HYGON;
	hotplug_state = cpuhp_setup_state_nocalls(CPUHP_BP_PREPARE_DYN, "cloister-link:dead", NULL,
						  rearm_all);
	return min(hotplug_state, 0);
}

void ends_stop(void)
{
	cpuhp_remove_state_nocalls(hotplug_state);
}
