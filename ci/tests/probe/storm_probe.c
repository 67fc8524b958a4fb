// SPDX-License-Identifier: GPL-2.0-only
/*
 * A test-only module that plays a root gone wrong: on each of its CPUs it makes every hypercall
 * with random arguments, in buffers that the other CPUs rewrite meanwhile. It spares only what
 * Linux itself runs on. The machine is unfit for other use afterwards. In its parameters:
 *
 *   foreign    physical pages that are not root's: cells' and the hypervisor's
 *   function   a PCI function that root can do without
 *   target     the cell that gets most of the calls, but none of those in `withheld`
 *   spared     a cell that gets none
 *   storm      writing "SEED CALLS" makes so many on each CPU
 *   secrets    counts the times that a test inmate's secret was seen in that storm
 *   succeeded  how often each call has, in all storms; `refused` is the rest
 */
#include <linux/io.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/prandom.h>
#include <linux/workqueue.h>
#include <asm/irq_vectors.h>
#include <asm/processor.h>
#include <cloister/call.h>
#include <cloister/platform.h>
#include "secret.h"

#define OWN_PAGES 24
#define CELLS	  6
#define WILD_ODDS 12 /* against an argument's being of the wrong kind */
#define CALLS	  (CLOISTER_CALL_CELL_RESUME_CPU + 2)

/*
 * The kinds of arguments: cell, processor, page, guest address, size, number, vector, function and
 * port. Then buffers: for output, a list of pages, a grant, a function, and any other input.
 */
static const char *const signatures[CALLS] = {
#define CALL(name) [CLOISTER_CALL_##name]
	CALL(NULL) = "",
	CALL(EXIT) = "n",
	CALL(DMA_WINDOW) = "nasn",
	CALL(RING) = "n",
	CALL(START_CPU) = "paa",
	CALL(SET_RECOVERY) = "aa",
	CALL(OFFER) = "nas",
	CALL(ANSWER) = "",
	CALL(RELEASE_MEMORY) = "n",
	CALL(INFO) = "O",
	CALL(LOG_READ) = "nOs",
	CALL(SET_NOTIFY) = "vO",
	CALL(SET_TIME) = "a",
	CALL(CPU_DONATE) = "p",
	CALL(CPU_RECLAIM) = "p",
	CALL(PAGES_DONATE) = "Ln",
	CALL(PAGE_SCRUB) = "g",
	CALL(PAGES_RECLAIM) = "Ln",
	CALL(CELL_CREATE) = "gn",
	CALL(CELL_DESTROY) = "c",
	CALL(CELL_ADD_TABLES) = "cg",
	CALL(CELL_ADD_CPU) = "cp",
	CALL(CELL_REMOVE_CPU) = "cp",
	CALL(CELL_ADD_MEMORY) = "cLn",
	CALL(CELL_REMOVE_MEMORY) = "cn",
	CALL(CELL_GRANT) = "cG",
	CALL(CELL_REVOKE) = "ca",
	CALL(CELL_WIPE) = "c",
	CALL(CELL_WRITE) = "caIs",
	CALL(CELL_START) = "cpI",
	CALL(CELL_STOP) = "c",
	CALL(CELL_INFO) = "cO",
	CALL(CELL_INPUT) = "cIs",
	CALL(FUNCTION_DONATE) = "f",
	CALL(FUNCTION_RECLAIM) = "f",
	CALL(CELL_ADD_FUNCTION) = "cF",
	CALL(CELL_REMOVE_FUNCTION) = "cn",
	CALL(CELL_ADD_PORTS) = "ctn",
	CALL(SET_BELL) = "nccO",
	CALL(CELL_RESERVE) = "cnnn",
	CALL(OFFER_READ) = "caOs",
	CALL(OFFER_WRITE) = "caIs",
	CALL(CELL_SIGNAL) = "cps",
	CALL(CELL_RECOVER) = "cp",
	CALL(CELL_HALT_CPU) = "cp",
	CALL(CELL_HOLD_CPU) = "cpO",
	CALL(CELL_RESUME_CPU) = "cpIn",
	[CALLS - 1] = "caOs", /* there is no such call */
};

static struct buffers {
	u8 output[2 * CLOISTER_MAX_COPY];
	u64 input[2 * CLOISTER_MAX_COPY / sizeof(u64)];
	hpa_t list[CLOISTER_MAX_BATCH];
	struct cloister_grant grant;
	struct cloister_function function;
} * buffers;

static unsigned long own[OWN_PAGES], foreign[64], seed;
static unsigned int foreign_count, withheld[8], withheld_count, function, target, spared;
static unsigned int calls_each, succeeded[CALLS], refused[CALLS], secrets;
static DEFINE_PER_CPU(struct rnd_state, generator);
static DEFINE_PER_CPU(struct work_struct, work);

static u32 below(u32 limit)
{
	return prandom_u32_state(raw_cpu_ptr(&generator)) % limit;
}

#define ONE_OF(...)                                 \
	({                                          \
		const u64 all_[] = { __VA_ARGS__ }; \
		all_[below(ARRAY_SIZE(all_))];      \
	})

/* Never an address in the memory that Linux uses, which leaves its first MiB alone. */
static u64 wild(void)
{
	return ONE_OF(below(CLOISTER_MAX_COPY), BIT_ULL(32 + below(32)), -(u64)below(16) - 1,
		      -(u64)PAGE_SIZE, -CLOISTER_PAGE_SIZE, U32_MAX, CLOISTER_IOAPIC_ADDRESS,
		      (u64)(below(U32_MAX) | 1) << 32 | below(8), foreign[below(foreign_count)]);
}

static u64 any_cell(void)
{
	u64 id = below(3) ? below(CELLS) : target;

	return id == spared ? CLOISTER_ROOT_ID : id;
}

/* Root's own cannot be given away but for its first, which the hypervisor refuses. */
static u64 any_cpu(void)
{
	unsigned int cpu = below(nr_cpu_ids);

	return cpu_online(cpu) ? cpu_physical_id(0) : cpu_physical_id(cpu);
}

static u64 any_page(void)
{
	return below(4) ? own[below(OWN_PAGES)] : foreign[below(foreign_count)];
}

static u64 any_address(void)
{
	return ONE_OF(0, below(512) * PAGE_SIZE, below(512) * PAGE_SIZE, below(8) * SZ_2M,
		      below(SZ_8M), CLOISTER_CONSOLE_ADDRESS, CLOISTER_PCI_WINDOW_START,
		      SZ_4G + below(4) * PAGE_SIZE);
}

static u64 any_size(void)
{
	return ONE_OF(below(256), PAGE_SIZE, PAGE_SIZE, CLOISTER_MAX_COPY, CLOISTER_MAX_COPY + 1);
}

static u64 any_function(void)
{
	return ONE_OF(function, function, function, function + 1, 0, BIT_ULL(32) | function);
}

static u64 argument(char kind);

static u64 rewrite_input(char kind)
{
	switch (kind) {
	case 'L':
		for (unsigned int i = 0; i < 3; i++)
			WRITE_ONCE(buffers->list[i], argument('g'));
		return __pa(buffers->list);
	case 'G':
		buffers->grant =
			(struct cloister_grant){ argument('g'), argument('a'), argument('s'),
						 below(3), below(2) ? 0 : argument('n') };
		return __pa(&buffers->grant);
	case 'F':
		buffers->function = (struct cloister_function){ .id = any_function(),
								.slot = argument('n'),
								.kept_frames = below(2) };
		for (unsigned int bar = 0; bar < CLOISTER_BARS; bar++)
			buffers->function.bars[bar] =
				below(WILD_ODDS) ? CLOISTER_PCI_WINDOW_START + bar * SZ_2M : wild();
		return __pa(&buffers->function);
	default:
		for (unsigned int i = 0; i < sizeof(struct cloister_registers) / sizeof(u64); i++)
			WRITE_ONCE(buffers->input[i], argument('a'));
		return __pa(buffers->input);
	}
}

static u64 argument(char kind)
{
	u64 value;

	if (!below(WILD_ODDS)) {
		value = wild();
		/* A small one could be a CPU, vector or device in use, or hold a list of anything.
		 */
		if (value > CLOISTER_MAX_COPY || !strchr("cpvftLGF", kind))
			return value;
	}
	switch (kind) {
	case 'c':
		return any_cell();
	case 'p':
		return any_cpu();
	case 'g':
		return any_page();
	case 'a':
		return any_address();
	case 's':
		return any_size();
	case 'n':
		return ONE_OF(0, 1, 1, 1, 2, 3);
	case 'v':
		return ONE_OF(0, below(FIRST_EXTERNAL_VECTOR), POSTED_INTR_WAKEUP_VECTOR);
	case 'f':
		return any_function();
	case 't':
		return 0x2f8 + below(0x110);
	case 'O':
		return below(4) ? __pa(buffers->output) : ONE_OF(0, any_page());
	default:
		return rewrite_input(kind);
	}
}

static void look_for_secret(const void *start)
{
	for (const struct secret *at = start; (void *)at < start + PAGE_SIZE; at++) {
		if (is_secret(*at)) {
			secrets++;
			return;
		}
	}
}

static bool is_withheld(u64 call, u64 cell)
{
	for (unsigned int i = 0; i < withheld_count; i++)
		if (call == withheld[i] && cell == target)
			return true;
	return false;
}

static void make_call(void)
{
	bool vmcall = boot_cpu_data.x86_vendor == X86_VENDOR_INTEL;
	u64 call, values[4] = { wild(), wild(), wild(), wild() };
	struct cloister_result result;

	do
		call = below(CALLS);
	while (!signatures[call]);
	for (unsigned int i = 0; signatures[call][i]; i++)
		values[i] = argument(signatures[call][i]);
	if (is_withheld(call, values[0]))
		return;
	result = cloister_hypercall(vmcall, call, values[0], values[1], values[2], values[3]);
	(result.error ? refused : succeeded)[call]++;
	look_for_secret(buffers->output);
	/* Test inmates' images end before this. */
	look_for_secret(__va(any_page() + CLOISTER_PAGE_SIZE - (1 + below(64)) * PAGE_SIZE));
}

static void make_calls(struct work_struct *unused)
{
	prandom_seed_state(raw_cpu_ptr(&generator), seed * NR_CPUS + raw_smp_processor_id());
	for (unsigned int i = 0; i < calls_each; i++) {
		make_call();
		cond_resched();
	}
}

static int storm(const char *text, const struct kernel_param *parameter)
{
	unsigned int cpu;

	if (sscanf(text, "%lu %u", &seed, &calls_each) != 2 || !foreign_count)
		return -EINVAL;
	secrets = 0;
	for_each_online_cpu(cpu) {
		INIT_WORK(per_cpu_ptr(&work, cpu), make_calls);
		queue_work_on(cpu, system_long_wq, per_cpu_ptr(&work, cpu));
	}
	for_each_online_cpu(cpu)
		flush_work(per_cpu_ptr(&work, cpu));
	return 0;
}

/* Nothing is ever freed, since anybody may have it by then. */
static int __init probe_init(void)
{
	buffers = (void *)__get_free_pages(GFP_KERNEL | __GFP_ZERO, get_order(sizeof(*buffers)));
	for (unsigned int i = 0; i < OWN_PAGES; i++) {
		struct page *page =
			alloc_pages(GFP_KERNEL | __GFP_ZERO, get_order(CLOISTER_PAGE_SIZE));

		if (!page)
			return -ENOMEM;
		own[i] = page_to_phys(page);
	}
	return buffers ? 0 : -ENOMEM;
}

module_init(probe_init);

static const struct kernel_param_ops storm_ops = { .set = storm };

module_param_array(foreign, ulong, &foreign_count, 0600);
module_param_array(withheld, uint, &withheld_count, 0600);
module_param(function, uint, 0600);
module_param(target, uint, 0600);
module_param(spared, uint, 0600);
module_param_cb(storm, &storm_ops, NULL, 0200);
module_param(secrets, uint, 0400);
module_param_array(succeeded, uint, NULL, 0400);
module_param_array(refused, uint, NULL, 0400);

MODULE_DESCRIPTION("Makes random hypercalls, for Cloister's tests");
MODULE_LICENSE("GPL");
