// SPDX-License-Identifier: GPL-2.0-only
/*
 * A test-only module that stands between Cloister's unchanged drivers and Linux 6.12, whose Debian
 * build has no fault injection. In /sys/module/allocation_probe/parameters:
 *
 *   countdown  the call that brings this to 0 fails, of those made for a process named "cloister"
 *   kills      instead of failing, that call goes on with SIGKILL pending
 *   held       counts what the drivers have allocated since this was loaded, and not freed
 */
#include <linux/hash.h>
#include <linux/kallsyms.h>
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/xarray.h>

#define CALLER_BITS 10

/* None has more than five arguments. */
static struct source {
	struct kprobe probe;
	long failure;
	enum {
		UNCOUNTED,
		RETURNS_MEMORY,
		STORES_MEMORY
	} kind;
} sources[] = {
#define SOURCE(name, ...)                             \
	{                                             \
		{ .symbol_name = #name }, __VA_ARGS__ \
	}
	SOURCE(__kmalloc_cache_noprof, 0, RETURNS_MEMORY),
	SOURCE(__kmalloc_large_noprof, 0, RETURNS_MEMORY),
	SOURCE(__kmalloc_noprof, 0, RETURNS_MEMORY),
	SOURCE(__kvmalloc_node_noprof, 0, RETURNS_MEMORY),
	SOURCE(kmemdup_noprof, 0, RETURNS_MEMORY),
	SOURCE(kstrdup, 0, RETURNS_MEMORY),
	SOURCE(vmalloc_noprof, 0, RETURNS_MEMORY),
	SOURCE(vmap, 0, RETURNS_MEMORY),
	SOURCE(alloc_pages_exact_noprof, 0, RETURNS_MEMORY),
	SOURCE(alloc_pages_noprof, 0, RETURNS_MEMORY),
	SOURCE(__alloc_pages_noprof, 0, RETURNS_MEMORY),
	SOURCE(pci_store_saved_state, 0, RETURNS_MEMORY),
	SOURCE(memdup_user, -ENOMEM, RETURNS_MEMORY),
	SOURCE(vmemdup_user, -ENOMEM, RETURNS_MEMORY),
	SOURCE(alloc_cpumask_var_node, false, STORES_MEMORY),
	SOURCE(pci_iomap, 0, UNCOUNTED),
	SOURCE(__request_region, 0, UNCOUNTED),
	SOURCE(remove_cpu, -ENOMEM, UNCOUNTED),
	SOURCE(ida_alloc_range, -ENOMEM, UNCOUNTED),
	SOURCE(cdev_device_add, -ENOMEM, UNCOUNTED),
	SOURCE(bus_register_notifier, -ENOMEM, UNCOUNTED),
	SOURCE(device_driver_attach, -ENOMEM, UNCOUNTED),
	SOURCE(pci_enable_device_mem, -ENOMEM, UNCOUNTED),
	SOURCE(pci_request_regions_exclusive, -ENOMEM, UNCOUNTED),
	SOURCE(pci_try_reset_function, -ENOMEM, UNCOUNTED),
};

static struct kprobe sinks[] = {
	{ .symbol_name = "kfree" },	   { .symbol_name = "kvfree_call_rcu" },
	{ .symbol_name = "vfree" },	   { .symbol_name = "vunmap" },
	{ .symbol_name = "__free_pages" }, { .symbol_name = "free_pages_exact" },
};

static DEFINE_XARRAY_FLAGS(allocations, XA_FLAGS_LOCK_IRQ);
static unsigned int countdown;
static bool kills;

/* An entry of the cache is an address, shifted left for the answer. */
static bool is_cloisters(unsigned long caller)
{
	static unsigned long cache[1 << CALLER_BITS];
	unsigned long *slot = &cache[hash_long(caller, CALLER_BITS)], known = READ_ONCE(*slot);
	char name[KSYM_SYMBOL_LEN];

	if (known >> 1 != (caller & LONG_MAX)) {
		sprint_symbol(name, caller);
		known = caller << 1 | !!strstr(name, "[cloister");
		WRITE_ONCE(*slot, known);
	}
	return known & 1;
}

static long stand_in(long first, long second, long third, long fourth, long fifth,
		     const struct source *source)
{
	long (*real)(long, long, long, long, long) = (void *)source->probe.addr;
	unsigned long memory, flags;
	long result;

	if (countdown && in_task() && !strcmp(current->comm, "cloister") && !--countdown) {
		if (!kills)
			return source->failure;
		send_sig(SIGKILL, current, 1);
	}
	result = real(first, second, third, fourth, fifth);
	memory = source->kind == STORES_MEMORY ? *(unsigned long *)first : result;
	if (source->kind != UNCOUNTED && !ZERO_OR_NULL_PTR(memory) && !IS_ERR_VALUE(memory)) {
		xa_lock_irqsave(&allocations, flags);
		WARN_ON(xa_is_err(__xa_store(&allocations, memory, xa_mk_value(1), GFP_ATOMIC)));
		xa_unlock_irqrestore(&allocations, flags);
	}
	return result;
}

static int divert(struct kprobe *probe, struct pt_regs *registers)
{
	unsigned long caller = *(unsigned long *)registers->sp;

	if (caller < MODULES_VADDR || !is_cloisters(caller))
		return 0;
	registers->r9 = (unsigned long)container_of(probe, struct source, probe);
	registers->ip = (unsigned long)stand_in;
	return 1;
}

static int note_free(struct kprobe *probe, struct pt_regs *registers)
{
	unsigned long memory =
		strcmp(probe->symbol_name, "kvfree_call_rcu") ? registers->di : registers->si;
	unsigned long flags;

	if (xa_load(&allocations, memory)) {
		xa_lock_irqsave(&allocations, flags);
		__xa_erase(&allocations, memory);
		xa_unlock_irqrestore(&allocations, flags);
	}
	return 0;
}

static int get_held(char *text, const struct kernel_param *parameter)
{
	unsigned long memory, count = 0;
	void *entry;

	xa_for_each(&allocations, memory, entry) count++;
	return sysfs_emit(text, "%lu\n", count);
}

/* There is no way out, since a process may be in stand_in() at any time. */
static int __init probe_init(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(sinks); i++) {
		sinks[i].pre_handler = note_free;
		if (register_kprobe(&sinks[i]))
			panic("cannot probe %s", sinks[i].symbol_name);
	}
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		sources[i].probe.pre_handler = divert;
		if (register_kprobe(&sources[i].probe))
			panic("cannot probe %s", sources[i].probe.symbol_name);
	}
	return 0;
}

module_init(probe_init);

static const struct kernel_param_ops held_ops = { .get = get_held };

module_param(countdown, uint, 0600);
module_param(kills, bool, 0600);
module_param_cb(held, &held_ops, NULL, 0400);

MODULE_DESCRIPTION("Counts and fails the allocations of Cloister's drivers, for their tests");
MODULE_LICENSE("GPL");
