// SPDX-License-Identifier: GPL-2.0-only
/*
 * Moves CPUs between Linux and the pool, and records who owns each. A CPU stops being root's before
 * Linux takes it offline and becomes root's again only once the hypervisor has let it go. In
 * between, a hotplug callback keeps Linux from starting it.
 */
#include "driver.h"
#include <linux/bitfield.h>
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/delay.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>
#include <asm/processor.h>
#include <asm/smp.h>

/* In subleaf 0, EAX says how many low bits of an x2APIC id tell a core's threads apart. */
#define CPUID_TOPOLOGY	    0xb
#define TOPOLOGY_SHIFT_MASK 0x1f
/* On AMD CPUs without that leaf, EBX holds the number of a core's threads, less one. */
#define CPUID_AMD_TOPOLOGY 0x8000001e
#define AMD_THREADS	   GENMASK(15, 8)

#define BUSY_NAP_MS   50
#define BUSY_PATIENCE (30 * HZ)

static enum cpuhp_state guard_state;
static unsigned int thread_bits;

u32 cpus_apic_id(unsigned int cpu)
{
	return cpu_physical_id(cpu);
}

u32 cpus_core(unsigned int cpu)
{
	return cpus_apic_id(cpu) >> thread_bits;
}

unsigned int cpus_number_of(u32 apic_id)
{
	unsigned int cpu;

	for_each_present_cpu(cpu) {
		if (cpus_apic_id(cpu) == apic_id)
			return cpu;
	}
	return 0;
}

u32 cpus_owner(unsigned int cpu)
{
	return READ_ONCE(estate->cpus[cpu].owner);
}

void cpus_set_owner(unsigned int cpu, u32 owner)
{
	WRITE_ONCE(estate->cpus[cpu].owner, owner);
}

static int guard_online(unsigned int cpu)
{
	u32 owner = cpus_owner(cpu);

	if (owner == CLOISTER_ROOT_ID)
		return 0;
	pr_notice_ratelimited("CPU %u belongs to %s, so root cannot bring it online\n", cpu,
			      owner == CLOISTER_OWNER_POOL ? "the pool" : "a cell");
	return -EPERM; /* Linux would retry after -EBUSY */
}

/* Linux forgets the topology of an offline CPU, but its APIC id still tells. */
static unsigned int read_thread_bits(void)
{
	/* A CPU can have higher leaves and not this one, which is then all zeroes. */
	if (boot_cpu_data.cpuid_level >= CPUID_TOPOLOGY && native_cpuid_ebx(CPUID_TOPOLOGY))
		return native_cpuid_eax(CPUID_TOPOLOGY) & TOPOLOGY_SHIFT_MASK;
	if (boot_cpu_has(X86_FEATURE_TOPOEXT))
		return fls(FIELD_GET(AMD_THREADS, native_cpuid_ebx(CPUID_AMD_TOPOLOGY)));
	return 0;
}

int cpus_start(void)
{
	int state = cpuhp_setup_state_nocalls(CPUHP_BP_PREPARE_DYN, "cloister:prepare",
					      guard_online, NULL);

	if (state < 0)
		return state;
	guard_state = state;
	thread_bits = read_thread_bits();
	return 0;
}

void cpus_stop(void)
{
	cpuhp_remove_state_nocalls(guard_state);
}

static int check_available(struct cloister_request *request, u32 cpu)
{
	u32 owner;

	if (cpu >= nr_cpu_ids || !cpu_present(cpu))
		return refuse(request, CLOISTER_REFUSAL_NO_CPU, cpu);
	owner = cpus_owner(cpu);
	if ((owner != CLOISTER_ROOT_ID && owner != CLOISTER_OWNER_POOL) ||
	    cpus_apic_id(cpu) == hypervisor_boot_apic_id())
		return refuse(request, CLOISTER_REFUSAL_CPU_BUSY, cpu);
	return 0;
}

int cpus_read_available(struct cloister_request *request, struct cloister_array list,
			struct cpumask *cpus, unsigned int *first)
{
	const u32 __user *numbers = u64_to_user_ptr(list.address);

	cpumask_clear(cpus);
	/* A list longer than the machine soon repeats a CPU or names an absent one. */
	for (u64 i = 0; i < list.count; i++) {
		int error;
		u32 cpu;

		if (copy_from_user(&cpu, &numbers[i], sizeof(cpu)))
			return -EFAULT;
		error = check_available(request, cpu);
		if (error)
			return error;
		if (cpumask_test_and_set_cpu((int)cpu, cpus))
			return -EINVAL;
		if (i == 0 && first)
			*first = cpu;
	}
	return 0;
}

/* Linux turns hotplug off while any PCI driver probes, as many do when cells start at boot. */
static int plug_patiently(int (*plug)(unsigned int cpu), unsigned int cpu)
{
	unsigned long deadline = jiffies + BUSY_PATIENCE;
	int error;

	while ((error = plug(cpu)) == -EBUSY && time_before(jiffies, deadline)) {
		if (plug == remove_cpu && fatal_signal_pending(current))
			break;
		msleep(BUSY_NAP_MS);
	}
	return error;
}

static void restore_to_linux(unsigned int cpu)
{
	int error;

	cpus_set_owner(cpu, CLOISTER_ROOT_ID);
	if (!estate->cpus[cpu].was_online)
		return;
	error = plug_patiently(add_cpu, cpu);
	if (error < 0)
		pr_warn("CPU %u is root's again, but Linux left it offline (error %d)\n", cpu,
			error);
}

int cpus_take_from_root(struct cloister_request *request, unsigned int cpu)
{
	int error;

	if (fatal_signal_pending(current))
		return -EINTR;

	cpus_set_owner(cpu, CLOISTER_OWNER_POOL);
	error = plug_patiently(remove_cpu, cpu); /* 1 if it was offline already */
	estate->cpus[cpu].was_online = error == 0;
	if (error < 0)
		refuse(request, CLOISTER_REFUSAL_CPU_HOTPLUG, cpu);
	else
		error = hypervisor_ask(request, HYPERCALL(CPU_DONATE, cpus_apic_id(cpu)));
	if (error)
		restore_to_linux(cpu);
	return error;
}

void cpus_return_to_root(unsigned int cpu)
{
	if (hypervisor_tell(HYPERCALL(CPU_RECLAIM, cpus_apic_id(cpu))))
		restore_to_linux(cpu);
}

int cpus_list(struct cloister_list_request *list)
{
	struct cloister_cpu __user *items = u64_to_user_ptr(list->items.address);
	unsigned int cpu;
	u64 total = 0;

	for_each_present_cpu(cpu) {
		struct cloister_cpu item = {
			.number = cpu,
			.apic_id = cpus_apic_id(cpu),
			.core = cpus_core(cpu),
			.owner = cpus_owner(cpu),
			.online = cpu_online(cpu),
			.numa_node = cpu_to_node(cpu),
			.efficient = estate->cpus[cpu].is_efficient,
			.node_memory = (memory_spare_pages_on(cpu_to_node(cpu)) +
					pool_pages_on(cpu_to_node(cpu))) *
				       CLOISTER_PAGE_SIZE,
		};

		if (total < list->items.count && copy_to_user(&items[total], &item, sizeof(item)))
			return -EFAULT;
		total++;
	}
	list->items.count = total;
	return 0;
}
