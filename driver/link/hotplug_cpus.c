// SPDX-License-Identifier: GPL-2.0-only
/*
 * A cell's MADT lists the CPUs that it may gain as online-capable. Linux exports no way to make one
 * present but through ACPI, so the first time that a CPU comes, it gets a table with a processor
 * device. It stays present from then on, and a hotplug callback keeps it offline while it is away.
 */
#include "hotplug.h"
#include <linux/acpi.h>
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/slab.h>
#include <asm/smp.h>

/* ACPI 6.3, 20.2: the encoding of AML. */
#define AML_NAME	  "\x08"
#define AML_BYTE	  "\x0a"
#define AML_DWORD	  "\x0c"
#define AML_STRING	  "\x0d"
#define AML_BUFFER	  "\x11"
#define AML_DEVICE	  "\x5b\x82"
#define AML_IN_SYSTEM_BUS "\\\x2e_SB_"
#define AML_LONGEST_SHORT 63 /* of a package whose length takes one byte */
#define AML_LONGER(length)                           \
	{                                            \
		0x40 | ((length)&0xf), (length) >> 4 \
	} /* up to 4,095 */
#define SSDT_REVISION 2

#define TEXT_SIZE(text) (sizeof(text) - 1)
#define HID		AML_NAME "_HID" AML_STRING "ACPI0007\0"
#define STA		AML_NAME "_STA" AML_BYTE "\x0f" /* present; Linux 6.1 does not assume it */
#define UID		AML_NAME "_UID" AML_DWORD
#define MAT		AML_NAME "_MAT" AML_BUFFER

/*
 * Device (\_SB.Cxxx) {
 *	Name (_HID, "ACPI0007") Name (_STA, 15) Name (_UID, id) Name (_MAT, Buffer () { entry })
 * }
 */
struct __packed processor_table {
	struct acpi_table_header header;
	char device_opcode[TEXT_SIZE(AML_DEVICE)];
	struct __packed {
		u8 length[2];
		char scope[TEXT_SIZE(AML_IN_SYSTEM_BUS)], name[ACPI_NAMESEG_SIZE];
		char hid[TEXT_SIZE(HID)], sta[TEXT_SIZE(STA)], uid_opcodes[TEXT_SIZE(UID)];
		u32 uid;
		char mat_opcodes[TEXT_SIZE(MAT)];
		struct __packed {
			u8 length;
			char size_opcode[TEXT_SIZE(AML_BYTE)];
			u8 size;
			struct acpi_madt_local_x2apic entry;
		} mat;
	} device;
};

static_assert(sizeof_field(struct processor_table, device.mat) <= AML_LONGEST_SHORT);

static struct cpumask away;
static enum cpuhp_state guard_state;

static struct processor_table *make_table(u32 apic_id)
{
	const struct acpi_madt_local_x2apic entry = {
		.header = { ACPI_MADT_TYPE_LOCAL_X2APIC, sizeof(entry) },
		.local_apic_id = apic_id,
		.lapic_flags = ACPI_MADT_ENABLED,
		.uid = apic_id,
	};
	struct processor_table *table = kmalloc(sizeof(*table), GFP_KERNEL);
	u8 sum = 0;

	if (!table)
		return NULL;
	*table = (struct processor_table){
		.header = { ACPI_SIG_SSDT, sizeof(*table), SSDT_REVISION, 0, "CLOIST", "CPU" },
		.device_opcode = AML_DEVICE,
		.device = { AML_LONGER(sizeof(table->device)),
			    AML_IN_SYSTEM_BUS,
			    "C",
			    HID,
			    STA,
			    UID,
			    apic_id,
			    MAT,
			    { sizeof(table->device.mat), AML_BYTE, sizeof(entry), entry } },
	};
	for (u32 digit = ACPI_NAMESEG_SIZE - 1, rest = apic_id; digit; digit--, rest >>= 4)
		table->device.name[digit] = hex_asc_upper_lo(rest);
	for (size_t i = 0; i < sizeof(*table); i++)
		sum += ((const u8 *)table)[i];
	table->header.checksum = -sum;
	return table;
}

/* ACPICA keeps the table for good. */
static void make_present(u32 apic_id)
{
	char path[sizeof("\\_SB.C000")];
	struct processor_table *table;
	acpi_handle device;

	snprintf(path, sizeof(path), "\\_SB.C%03X", apic_id % CLOISTER_MAX_APIC_ID);
	if (ACPI_FAILURE(acpi_get_handle(NULL, path, &device))) {
		table = make_table(apic_id);
		if (!table || ACPI_FAILURE(acpi_load_table(&table->header, NULL)) ||
		    ACPI_FAILURE(acpi_get_handle(NULL, path, &device)))
			return;
	}
	acpi_scan_lock_acquire();
	acpi_bus_scan(device);
	acpi_scan_lock_release();
}

/* Returns nr_cpu_ids if no such CPU is present. */
static unsigned int number_of(u32 apic_id)
{
	unsigned int cpu;

	for_each_present_cpu(cpu) {
		if (cpu_physical_id(cpu) == apic_id)
			return cpu;
	}
	return nr_cpu_ids;
}

static int add_one(u32 apic_id)
{
	unsigned int cpu = number_of(apic_id);

	if (cpu == nr_cpu_ids) {
		make_present(apic_id);
		cpu = number_of(apic_id);
	}
	if (cpu == nr_cpu_ids)
		return -ENODEV;
	cpumask_clear_cpu((int)cpu, &away);
	return cpu_online(cpu) ? 0 : add_cpu(cpu);
}

void hotplug_add_cpus(const struct cloister_holdings *wanted)
{
	unsigned int apic_id;

	for_each_set_bit(apic_id, wanted->apic_ids, CLOISTER_MAX_APIC_ID)
	{
		int error = add_one(apic_id);

		if (error < 0)
			pr_warn("cannot start the CPU with APIC id %u (error %d)\n", apic_id,
				error);
	}
}

void hotplug_remove_cpus(const struct cloister_holdings *wanted)
{
	unsigned int cpu;

	for_each_present_cpu(cpu) {
		int error;

		if (test_bit(cpu_physical_id(cpu), wanted->apic_ids))
			continue;
		cpumask_set_cpu(cpu, &away);
		error = cpu_online(cpu) ? remove_cpu(cpu) : 0;
		if (error < 0)
			pr_warn("cannot give back CPU %u (error %d)\n", cpu, error);
	}
}

void hotplug_list_cpus(struct cloister_holdings *used)
{
	unsigned int cpu;

	bitmap_zero(used->apic_ids, CLOISTER_MAX_APIC_ID);
	cpus_read_lock();
	for_each_online_cpu(cpu)
		__set_bit(cpu_physical_id(cpu), used->apic_ids);
	cpus_read_unlock();
}

static int guard_online(unsigned int cpu)
{
	if (!cpumask_test_cpu((int)cpu, &away))
		return 0;
	pr_notice_ratelimited("CPU %u has gone back to root\n", cpu);
	return -EPERM;
}

int hotplug_cpus_start(void)
{
	int state = cpuhp_setup_state_nocalls(CPUHP_BP_PREPARE_DYN, "cloister-link:prepare",
					      guard_online, NULL);

	if (state < 0)
		return state;
	guard_state = state;
	return 0;
}

void hotplug_cpus_stop(void)
{
	cpuhp_remove_state_nocalls(guard_state);
}
