// SPDX-License-Identifier: GPL-2.0-only
/*
 * Gives root back all that cells and the pool have, after Linux has crashed. It takes no lock and
 * trusts none of the driver's records: it asks the hypervisor for everything that could exist.
 */
#include "driver.h"
#include <linux/mmzone.h>
#include <linux/slab.h>

static union {
	struct cloister_machine_info machine;
	hpa_t page;
} * buffer;

static bool succeeds(struct hypercall call)
{
	return !hypervisor_try(call).error;
}

static void evict_cell(u32 id)
{
	if (!succeeds(HYPERCALL(CELL_STOP, id)))
		return;
	for (unsigned int slot = 0; slot < CLOISTER_PCI_SLOTS; slot++)
		hypervisor_try(HYPERCALL(CELL_REMOVE_FUNCTION, id, slot));
	for (u32 apic_id = 0; apic_id < CLOISTER_MAX_APIC_ID; apic_id++)
		hypervisor_try(HYPERCALL(CELL_REMOVE_CPU, id, apic_id));
	while (succeeds(HYPERCALL(CELL_REMOVE_MEMORY, id, CLOISTER_MAX_BATCH)) ||
	       succeeds(HYPERCALL(CELL_REMOVE_MEMORY, id, 1)))
		;
	hypervisor_try(HYPERCALL(CELL_DESTROY, id));
}

static void reclaim_pages(hpa_t start, hpa_t end)
{
	for (hpa_t page = round_down(start, CLOISTER_PAGE_SIZE); page < end;
	     page += CLOISTER_PAGE_SIZE) {
		buffer->page = page;
		if (succeeds(HYPERCALL(PAGE_SCRUB, page)))
			hypervisor_try(HYPERCALL(PAGES_RECLAIM, hypervisor_buffer(buffer), 1));
	}
}

/* Functions stay in the pool, where they can do no harm: nobody has reset them. */
void evict_everything(void)
{
	const struct cloister_machine_info *machine = &buffer->machine;
	int node;

	hypervisor_try(HYPERCALL(SET_NOTIFY, 0));
	if (!succeeds(HYPERCALL(INFO, hypervisor_buffer(buffer))) ||
	    (machine->cells == 1 && !machine->pool_pages && !machine->pool_cpus))
		return;
	for (unsigned int bell = 0; bell < CLOISTER_MAX_BELLS; bell++)
		hypervisor_try(HYPERCALL(SET_BELL, bell));
	for (u32 id = CLOISTER_ROOT_ID + 1; id < CLOISTER_MAX_CELLS; id++)
		evict_cell(id);
	for (u32 apic_id = 0; apic_id < CLOISTER_MAX_APIC_ID; apic_id++)
		hypervisor_try(HYPERCALL(CPU_RECLAIM, apic_id));
	for_each_online_node(node)
		reclaim_pages(PFN_PHYS(node_start_pfn(node)), PFN_PHYS(node_end_pfn(node)));
}

int evict_start(void)
{
	buffer = kmalloc(sizeof(*buffer), GFP_KERNEL);
	return buffer ? 0 : -ENOMEM;
}

void evict_stop(void)
{
	kfree(buffer);
}
