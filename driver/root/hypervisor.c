// SPDX-License-Identifier: GPL-2.0-only
/* Finding the hypervisor, calling it, and reading its log. */
#include "driver.h"
#include <linux/io.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <asm/cpufeature.h>
#include <asm/processor.h>
#include <cloister/call.h>

#define PERCENT 100

static bool use_vmcall, can_remap;
static u32 boot_apic_id, cache_ways;

static int check_cpuid(void)
{
	u32 abi;

	if (!boot_cpu_has(X86_FEATURE_HYPERVISOR) ||
	    native_cpuid_ebx(CLOISTER_CPUID_SIGNATURE) != CLOISTER_SIGNATURE_EBX ||
	    native_cpuid_ecx(CLOISTER_CPUID_SIGNATURE) != CLOISTER_SIGNATURE_ECX) {
		pr_err("this machine was not booted under the Cloister hypervisor\n");
		return -ENODEV;
	}
	abi = native_cpuid_eax(CLOISTER_CPUID_INFO);
	if (abi != CLOISTER_ABI) {
		pr_err("the hypervisor has ABI %u but this driver needs ABI %u; install both from one release\n",
		       abi, CLOISTER_ABI);
		return -EPROTO;
	}
	if (native_cpuid_edx(CLOISTER_CPUID_INFO) != CLOISTER_ROOT_ID) {
		pr_err("this driver is for the root cell only\n");
		return -ENODEV;
	}
	return 0;
}

int hypervisor_detect(void)
{
	struct cloister_machine_info *machine;
	int error = check_cpuid();

	if (error)
		return error;
	use_vmcall = boot_cpu_data.x86_vendor != X86_VENDOR_AMD &&
		     boot_cpu_data.x86_vendor != X86_VENDOR_HYGON;

	machine = kzalloc(sizeof(*machine), GFP_KERNEL);
	if (!machine)
		return -ENOMEM;
	if (!hypervisor_tell(HYPERCALL(INFO, hypervisor_buffer(machine))))
		error = -EIO;
	boot_apic_id = machine->boot_cpu;
	cache_ways = machine->cache_ways;
	can_remap = machine->iommu_count && machine->interrupt_remapping;
	kfree(machine);
	return error;
}

u32 hypervisor_boot_apic_id(void)
{
	return boot_apic_id;
}

bool hypervisor_can_remap(void)
{
	return can_remap;
}

void hypervisor_collect_faults(void)
{
	struct cloister_machine_info *machine = kmalloc(sizeof(*machine), GFP_KERNEL);

	if (machine)
		hypervisor_tell(HYPERCALL(INFO, hypervisor_buffer(machine)));
	kfree(machine);
}

hpa_t hypervisor_buffer(const void *memory)
{
	WARN_ON_ONCE(!virt_addr_valid(memory));
	return __pa(memory);
}

struct cloister_result hypervisor_try(struct hypercall call)
{
	return cloister_hypercall(use_vmcall, call.call, call.arguments[0], call.arguments[1],
				  call.arguments[2], call.arguments[3]);
}

int hypervisor_verdict(struct cloister_request *request, struct cloister_result result)
{
	if (result.error == CLOISTER_OK)
		return 0;
	request->hypervisor_error = result.error;
	return refuse(request, CLOISTER_REFUSAL_HYPERVISOR, result.value);
}

int hypervisor_ask(struct cloister_request *request, struct hypercall call)
{
	return hypervisor_verdict(request, hypervisor_try(call));
}

bool hypervisor_tell(struct hypercall call)
{
	struct cloister_result result = hypervisor_try(call);

	if (result.error != CLOISTER_OK)
		pr_err_ratelimited("BUG: hypercall %#x (%#llx, %#llx) gave error %llu for %#llx\n",
				   call.call, call.arguments[0], call.arguments[1], result.error,
				   result.value);
	return result.error == CLOISTER_OK;
}

int hypervisor_reserve(struct cloister_request *request, u32 cell_id,
		       const struct cloister_reservation *wanted)
{
	struct cloister_result result;

	if (!wanted->ways && !wanted->bandwidth)
		return 0;
	result = hypervisor_try(
		HYPERCALL(CELL_RESERVE, cell_id, wanted->ways, wanted->bandwidth, wanted->whole));
	switch (result.error) {
	case CLOISTER_ERROR_NO_WAYS:
		return refuse(request, CLOISTER_REFUSAL_NO_CACHE,
			      result.value * PERCENT / max(cache_ways, 1U));
	case CLOISTER_ERROR_NO_BANDWIDTH:
		return refuse(request, CLOISTER_REFUSAL_NO_BANDWIDTH,
			      result.value * PERCENT / wanted->whole);
	case CLOISTER_ERROR_LIMIT:
		return refuse(request, CLOISTER_REFUSAL_NO_CLASS, result.value);
	default:
		return hypervisor_verdict(request, result);
	}
}

struct log_scratch {
	struct cloister_machine_info machine;
	char text[PAGE_SIZE - sizeof(struct cloister_machine_info)];
};

/* Returns how many bytes it added to the `moved` so far; 0 at the end, or at a gap after those. */
static long read_log_piece(struct cloister_text_request *text, struct log_scratch *scratch,
			   u64 moved)
{
	u64 size = min_t(u64, text->bytes.count - moved, sizeof(scratch->text));
	struct cloister_result result;
	int error = hypervisor_ask(&text->request,
				   HYPERCALL(INFO, hypervisor_buffer(&scratch->machine)));

	if (error)
		return error;
	if (text->position < scratch->machine.log_start) {
		if (moved)
			return 0;
		text->lost += scratch->machine.log_start - text->position;
		text->position = scratch->machine.log_start;
	}
	if (!size || text->position >= scratch->machine.log_end)
		return 0;

	result = hypervisor_try(
		HYPERCALL(LOG_READ, text->position, hypervisor_buffer(scratch->text), size));
	if (result.error == CLOISTER_ERROR_ARGUMENT)
		return -EAGAIN; /* overwritten since INFO */
	if (result.error)
		return hypervisor_verdict(&text->request, result);
	if (copy_to_user(u64_to_user_ptr(text->bytes.address + moved), scratch->text, result.value))
		return -EFAULT;
	text->position += result.value;
	return (long)result.value;
}

int hypervisor_read_log(struct cloister_text_request *text)
{
	struct log_scratch *scratch = kmalloc(sizeof(*scratch), GFP_KERNEL);
	u64 moved = 0;
	long piece;

	if (!scratch)
		return -ENOMEM;
	text->lost = 0;
	do {
		piece = read_log_piece(text, scratch, moved);
		moved += max(piece, 0L);
		cond_resched();
	} while ((piece > 0 || piece == -EAGAIN) && !fatal_signal_pending(current));
	kfree(scratch);
	text->bytes.count = moved;
	return (int)min(piece, 0L);
}
