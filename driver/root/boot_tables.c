// SPDX-License-Identifier: GPL-2.0-only
/*
 * An image's MADT and memory map describe the cell as it was when the image was loaded. Each start
 * writes them again as it is now, so a resized cell reboots at its new size with no tool running.
 */
#include "cell.h"
#include <linux/acpi.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <cloister/memory-map.h>

#define MAX_MAP_ENTRY_SIZE 32

int image_read_tables(struct image *image, const struct cloister_boot_tables *tables)
{
	struct cloister_array madt = tables->madt.bytes;
	void *copy;

	image->tables = *tables;
	if (!tables->memory)
		return 0;
	if (tables->memory % CLOISTER_PAGE_SIZE || madt.count < sizeof(struct acpi_table_madt) ||
	    madt.count > CLOISTER_MAX_COPY || tables->map_entry_size > MAX_MAP_ENTRY_SIZE ||
	    tables->map_entry_size < sizeof(struct cloister_map_entry))
		return -EINVAL;
	copy = memdup_user(u64_to_user_ptr(madt.address), madt.count);
	if (IS_ERR(copy))
		return (int)PTR_ERR(copy);
	image->madt = copy;
	return 0;
}

static u32 flags_for(const struct cell *cell, u32 apic_id)
{
	unsigned int cpu;

	for_each_cpu(cpu, cell->cpus) {
		if (cpus_apic_id(cpu) == apic_id)
			return ACPI_MADT_ENABLED;
	}
	return ACPI_MADT_ONLINE_CAPABLE;
}

static void update_entry(const struct cell *cell, struct acpi_subtable_header *entry)
{
	struct acpi_madt_local_x2apic *x2apic = (void *)entry;
	struct acpi_madt_local_apic *apic = (void *)entry;

	if (entry->type == ACPI_MADT_TYPE_LOCAL_APIC && entry->length >= sizeof(*apic))
		apic->lapic_flags = flags_for(cell, apic->id);
	else if (entry->type == ACPI_MADT_TYPE_LOCAL_X2APIC && entry->length >= sizeof(*x2apic))
		x2apic->lapic_flags = flags_for(cell, x2apic->local_apic_id);
}

static int write_madt(const struct cell *cell, struct cloister_request *request)
{
	const struct cloister_segment *place = &cell->image->tables.madt;
	struct acpi_table_madt *madt = cell->image->madt;
	u8 *bytes = (u8 *)madt, *end = bytes + place->bytes.count;
	struct acpi_subtable_header *entry;
	u8 sum = 0;

	for (u8 *at = (u8 *)&madt[1]; at + sizeof(*entry) <= end; at += entry->length) {
		entry = (void *)at;
		if (entry->length < sizeof(*entry) || entry->length > end - at)
			break;
		update_entry(cell, entry);
	}
	for (const u8 *at = bytes; at < end; at++)
		sum += *at;
	madt->header.checksum -= sum;
	return hypervisor_ask(request, HYPERCALL(CELL_WRITE, cell->id, place->destination,
						 hypervisor_buffer(madt), place->bytes.count));
}

static int write_map(const struct cell *cell, struct cloister_request *request)
{
	const struct cloister_boot_tables *tables = &cell->image->tables;
	struct cloister_memory_map map =
		cloister_memory_map(cell->fixed_pages * CLOISTER_PAGE_SIZE, tables->reserved);
	u8 *bytes = kcalloc(map.count, tables->map_entry_size, GFP_KERNEL);
	int error;

	if (!bytes)
		return -ENOMEM;
	for (size_t i = 0; i < map.count; i++)
		*(struct cloister_map_entry *)&bytes[i * tables->map_entry_size] = map.entries[i];
	error = hypervisor_ask(request, HYPERCALL(CELL_WRITE, cell->id, tables->map,
						  hypervisor_buffer(bytes),
						  (u64)map.count * tables->map_entry_size));
	*bytes = map.count;
	if (!error)
		error = hypervisor_ask(request,
				       HYPERCALL(CELL_WRITE, cell->id, tables->map_count,
						 hypervisor_buffer(bytes), sizeof(*bytes)));
	kfree(bytes);
	return error;
}

int boot_tables_write(struct cell *cell, struct cloister_request *request)
{
	mutex_lock(&cell->state_lock);
	cell->fixed_pages = cell->boot_pages;
	mutex_unlock(&cell->state_lock);
	if (!cell->image->madt)
		return 0;
	return write_madt(cell, request) ?: write_map(cell, request);
}
