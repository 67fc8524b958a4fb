// SPDX-License-Identifier: GPL-2.0-only
/*
 * A test-only module that makes root's calls on a running cell without the driver's checks. Write
 * "CALL CELL FIRST SECOND" to /sys/module/call_probe/parameters/call, and read "ERROR VALUE BYTE".
 * For the two copies, SECOND is the size and the buffer is the module's; BYTE is its first, which
 * is counted up before each call.
 */
#include <linux/mm.h>
#include <linux/module.h>
#include <asm/processor.h>
#include <cloister/call.h>

static struct cloister_result result;
static u8 byte;

static int make_call(const char *text, const struct kernel_param *parameter)
{
	bool vmcall = boot_cpu_data.x86_vendor == X86_VENDOR_INTEL;
	u64 call, cell, first, second;
	u8 *buffer;

	if (sscanf(text, "%llu %llu %llu %llu", &call, &cell, &first, &second) != 4)
		return -EINVAL;
	buffer = (u8 *)__get_free_pages(GFP_KERNEL | __GFP_ZERO, get_order(CLOISTER_MAX_COPY));
	if (!buffer)
		return -ENOMEM;
	*buffer = ++byte;
	if (call == CLOISTER_CALL_OFFER_READ || call == CLOISTER_CALL_OFFER_WRITE)
		result = cloister_hypercall(vmcall, call, cell, first, __pa(buffer), second);
	else
		result = cloister_hypercall(vmcall, call, cell, first, second, 0);
	byte = *buffer;
	free_pages((unsigned long)buffer, get_order(CLOISTER_MAX_COPY));
	return 0;
}

static int get_result(char *text, const struct kernel_param *parameter)
{
	return sysfs_emit(text, "%llu %llu %u\n", result.error, result.value, byte);
}

static const struct kernel_param_ops call_ops = { .set = make_call, .get = get_result };

module_param_cb(call, &call_ops, NULL, 0600);

MODULE_DESCRIPTION("Makes hypercalls on a running cell, for Cloister's tests");
MODULE_LICENSE("GPL");
