// SPDX-License-Identifier: GPL-2.0-only
/* Core kernels: the copies that the driver keeps, and their way into a slot. */
#include "nodes.h"
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#define INT3 0xcc

static void kernel_free(struct kref *references)
{
	kvfree(container_of(references, struct kernel, references));
}

void kernel_hold(struct kernel **holder, struct kernel *kernel)
{
	if (kernel)
		kref_get(&kernel->references);
	if (*holder)
		kref_put(&(*holder)->references, kernel_free);
	*holder = kernel;
}

struct kernel *kernel_from_user(struct cloister_array bytes)
{
	struct kernel *kernel;
	void *image;
	int error;

	if (bytes.count > CLOISTER_MAX_KERNEL_SIZE)
		return ERR_PTR(-E2BIG);
	kernel = kvmalloc(sizeof(*kernel) + bytes.count, GFP_KERNEL);
	if (!kernel)
		return ERR_PTR(-ENOMEM);
	kref_init(&kernel->references);

	image = (char *)kernel + offsetof(struct kernel, header);
	if (copy_from_user(image, u64_to_user_ptr(bytes.address), bytes.count))
		error = -EFAULT;
	else if (cloister_kernel_check(image, bytes.count) != CLOISTER_KERNEL_SOUND)
		error = -ENOEXEC;
	else
		return kernel;
	kvfree(kernel);
	return ERR_PTR(error);
}

static int read_boot_kernel(struct image *image, const struct cloister_array *list, u32 node)
{
	struct kernel *kernel;

	for (u32 earlier = 0; earlier < node; earlier++) {
		if (!memcmp(&list[earlier], &list[node], sizeof(*list))) {
			kernel_hold(&image->kernels[node], image->kernels[earlier]);
			return 0;
		}
	}
	kernel = kernel_from_user(list[node]);
	if (IS_ERR(kernel))
		return (int)PTR_ERR(kernel);
	image->kernels[node] = kernel;
	return cloister_kernel_takes(identity_of(kernel), CLOISTER_BOOT_KCB_VERSION) ? 0 : -ENOEXEC;
}

int image_read_kernels(struct image *image, struct cloister_array kernels)
{
	struct cloister_array *list;
	int error = 0;

	if (!kernels.count)
		return 0;
	if (kernels.count > CLOISTER_MAX_NODES)
		return -E2BIG;
	list = memdup_user(u64_to_user_ptr(kernels.address), kernels.count * sizeof(*list));
	if (IS_ERR(list))
		return (int)PTR_ERR(list);

	image->node_count = kernels.count;
	for (u32 node = 0; !error && node < image->node_count; node++)
		error = read_boot_kernel(image, list, node);
	kfree(list);
	return error;
}

void image_free_kernels(struct image *image)
{
	for (u32 node = 0; node < image->node_count; node++)
		kernel_hold(&image->kernels[node], NULL);
}

/* Copies the frame of the slot's contents at `from` into the cell. */
static struct cloister_result write_frame(struct cell *cell, enum cloister_call copy, gpa_t to,
					  size_t from)
{
	struct page *page = vmalloc_to_page(cell->nodes->slot_contents + from);

	return hypervisor_try((struct hypercall){
		copy, { cell->id, to, hypervisor_buffer(page_address(page)), PAGE_SIZE } });
}

int slot_fill(struct cell *cell, struct cloister_request *request, enum cloister_call copy,
	      const struct kernel *kernel, u32 slot)
{
	struct cloister_result result = {};

	cloister_kernel_prepare(cell->nodes->slot_contents, &kernel->header, slot);
	/* The page table, which comes last, maps nothing between the kernel and itself. */
	for (size_t at = 0; !result.error && at < CLOISTER_SLOT_SIZE; at += PAGE_SIZE) {
		if (at < kernel->header.memory_end || at == CLOISTER_MAX_KERNEL_SIZE)
			result = write_frame(cell, copy, cloister_slot_address(slot) + at, at);
	}
	return hypervisor_verdict(request, result);
}

/* Whatever still pointed into an old kernel then fails at once, and not some swaps later. */
void slot_erase(struct cell *cell, u32 slot)
{
	struct cloister_result result = {};

	memset(cell->nodes->slot_contents, INT3, PAGE_SIZE);
	for (size_t at = 0; !result.error && at < CLOISTER_SLOT_SIZE; at += PAGE_SIZE)
		result = write_frame(cell, CLOISTER_CALL_OFFER_WRITE,
				     cloister_slot_address(slot) + at, 0);
	if (result.error == CLOISTER_ERROR_ADDRESS)
		pr_warn_ratelimited("cell \"%s\" has left slot %u but does not offer it\n",
				    cell->name, slot);
}
