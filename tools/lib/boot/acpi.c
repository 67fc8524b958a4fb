// SPDX-License-Identifier: GPL-2.0-only
/* Builds the tables of a hardware-reduced machine. Sections are those of ACPI 6.3. */
#include <string.h>

#include "acpi.h"
#include "pci.h"

#define OEM_ID	     "CLOIST"
#define OEM_TABLE_ID "CELL    "
#define CREATOR_ID   "CLOI"

#define RSDP_REVISION 2
#define XSDT_REVISION 1
/* Linux heeds the online-capable flag only if the FADT says 6.3 or later. */
#define FADT_REVISION	    6
#define FADT_MINOR_REVISION 3
#define MADT_REVISION	    5

#define FADT_WBINVD		  BIT(0)
#define FADT_PWR_BUTTON		  BIT(4) /* set: there is no fixed button */
#define FADT_SLP_BUTTON		  BIT(5)
#define FADT_RESET_REG_SUP	  BIT(10)
#define FADT_HW_REDUCED_ACPI	  BIT(20)
#define BOOT_VGA_NOT_PRESENT	  BIT(2)
#define BOOT_CMOS_RTC_NOT_PRESENT BIT(5)

#define WINDOW_MARK 0x1122334400000000 /* as in pci.asl */

#define SPACE_SYSTEM_IO 1
#define ACCESS_BYTE	1

#define LOCAL_APIC_ADDRESS 0xfee00000
#define FIRST_X2APIC_ID	   0xff
#define MADT_LOCAL_APIC	   0
#define MADT_IO_APIC	   1
#define MADT_LOCAL_X2APIC  9
#define CPU_ENABLED	   BIT(0)
#define CPU_ONLINE_CAPABLE BIT(1)

/* 5.2.5.3 */
struct rsdp {
	char signature[8];
	uint8_t checksum;
	char oem_id[6];
	uint8_t revision;
	uint32_t rsdt_address, length;
	uint64_t xsdt_address;
	uint8_t extended_checksum, reserved[3];
} PACKED;

/* 5.2.6 */
struct header {
	char signature[4];
	uint32_t length;
	uint8_t revision, checksum;
	char oem_id[6], oem_table_id[8];
	uint32_t oem_revision;
	char creator_id[4];
	uint32_t creator_revision;
} PACKED;

/* 5.2.3.2 */
struct generic_address {
	uint8_t space, bit_width, bit_offset, access_size;
	uint64_t address;
} PACKED;

/* 5.2.9 */
struct fadt {
	struct header header;
	uint32_t firmware_ctrl, dsdt;
	uint8_t fixed_hardware[65];
	uint16_t iapc_boot_arch;
	uint8_t reserved;
	uint32_t flags;
	struct generic_address reset_reg;
	uint8_t reset_value;
	uint16_t arm_boot_arch;
	uint8_t minor_version;
	uint64_t x_firmware_ctrl, x_dsdt;
	struct generic_address fixed_blocks[8], sleep_control_reg, sleep_status_reg;
	char hypervisor_vendor[8];
} PACKED;

/* 5.2.12 */
struct madt {
	struct header header;
	uint32_t local_apic_address, flags;
} PACKED;

struct madt_local_apic {
	uint8_t type, length, uid, apic_id;
	uint32_t flags;
} PACKED;

struct madt_io_apic {
	uint8_t type, length, id, reserved;
	uint32_t address, interrupt_base;
} PACKED;

struct madt_local_x2apic {
	uint8_t type, length;
	uint16_t reserved;
	uint32_t apic_id, flags, uid;
} PACKED;

struct xsdt {
	struct header header;
	uint64_t fadt, madt, pci;
} PACKED;

_Static_assert(sizeof(struct rsdp) == 36 && sizeof(struct header) == 36, "ACPI layout");
_Static_assert(offsetof(struct fadt, iapc_boot_arch) == 109 &&
		       offsetof(struct fadt, x_dsdt) == 140 &&
		       offsetof(struct fadt, sleep_control_reg) == 244 &&
		       sizeof(struct fadt) == 276,
	       "FADT layout");
_Static_assert(sizeof(struct madt) == 44 && sizeof(struct madt_local_apic) == 8 &&
		       sizeof(struct madt_io_apic) == 12 && sizeof(struct madt_local_x2apic) == 16,
	       "MADT layout");

/* 6.4.3.5.1, from the field that pci.asl marks. */
struct address_range {
	uint64_t minimum, maximum, translation, length;
} PACKED;

extern const struct header acpi_dsdt, acpi_pci;

static uint8_t checksum(const void *bytes, size_t size)
{
	uint8_t sum = 0;

	for (size_t i = 0; i < size; i++)
		sum -= ((const uint8_t *)bytes)[i];
	return sum;
}

static gpa_t add_table(struct firmware *firmware, void *table, size_t size, const char *signature,
		       uint8_t revision)
{
	struct header *header = table;

	*header = (struct header){
		.length = size,
		.revision = revision,
		.oem_id = OEM_ID,
		.oem_table_id = OEM_TABLE_ID,
		.oem_revision = 1,
		.creator_id = CREATOR_ID,
		.creator_revision = 1,
	};
	memcpy(header->signature, signature, sizeof(header->signature));
	header->checksum = checksum(table, size);
	return firmware_add(firmware, table, size);
}

static struct generic_address byte_port(uint16_t port)
{
	return (struct generic_address){ SPACE_SYSTEM_IO, CHAR_BIT, 0, ACCESS_BYTE, port };
}

static gpa_t add_fadt(struct firmware *firmware)
{
	struct fadt fadt = {
		/* The flags for legacy devices and for an 8042 stay clear. */
		.iapc_boot_arch = BOOT_VGA_NOT_PRESENT | BOOT_CMOS_RTC_NOT_PRESENT,
		.flags = FADT_HW_REDUCED_ACPI | FADT_RESET_REG_SUP | FADT_WBINVD | FADT_PWR_BUTTON |
			 FADT_SLP_BUTTON,
		.reset_reg = byte_port(CLOISTER_RESET_PORT),
		.reset_value = CLOISTER_RESET_VALUE,
		.minor_version = FADT_MINOR_REVISION,
		.x_dsdt = firmware_add(firmware, &acpi_dsdt, acpi_dsdt.length),
		.sleep_control_reg = byte_port(CLOISTER_SLEEP_PORT),
		.sleep_status_reg = byte_port(CLOISTER_SLEEP_PORT),
		.hypervisor_vendor = "Cloister",
	};

	return add_table(firmware, &fadt, sizeof(fadt), "FACP", FADT_REVISION);
}

/* Small ids need the short form: beside one of those, Linux 6.12 skips them in the long form. */
static void append_cpu(struct buffer *madt, const struct cloister_cpu *cpu, uint32_t flags)
{
	uint32_t id = cpu->apic_id;
	struct madt_local_apic apic = { MADT_LOCAL_APIC, sizeof(apic), id, id, flags };
	struct madt_local_x2apic x2apic = { MADT_LOCAL_X2APIC, sizeof(x2apic), 0, id, flags, id };

	if (id < FIRST_X2APIC_ID)
		buffer_append(madt, &apic, sizeof(apic));
	else
		buffer_append(madt, &x2apic, sizeof(x2apic));
}

/* The boot CPU comes first, then the cell's others, then all that it could gain. */
static void append_cpus(struct buffer *madt, const struct cell_cpus *cpus)
{
	const struct cloister_cpu *first = cpus->topology->cpus,
				  *end = first + cpus->topology->count;

	for (const struct cloister_cpu *cpu = first; cpu < end; cpu++)
		if (cpu->number == cpus->boot_cpu)
			append_cpu(madt, cpu, CPU_ENABLED);
	for (const struct cloister_cpu *cpu = first; cpu < end; cpu++)
		if (cpu_set_has(&cpus->set, cpu->number) && cpu->number != cpus->boot_cpu)
			append_cpu(madt, cpu, CPU_ENABLED);
	for (const struct cloister_cpu *cpu = first; cpu < end; cpu++)
		if (!cpu_set_has(&cpus->set, cpu->number) && cpu->number != ROOT_BOOT_CPU)
			append_cpu(madt, cpu, CPU_ONLINE_CAPABLE);
}

static gpa_t add_madt(struct firmware *firmware, const struct cell_cpus *cpus)
{
	const struct madt start = { .local_apic_address = LOCAL_APIC_ADDRESS };
	const struct madt_io_apic io_apic = { .type = MADT_IO_APIC,
					      .length = sizeof(io_apic),
					      .address = CLOISTER_IOAPIC_ADDRESS };
	struct buffer madt = { 0 };
	gpa_t address;

	buffer_append(&madt, &start, sizeof(start));
	append_cpus(&madt, cpus);
	buffer_append(&madt, &io_apic, sizeof(io_apic));
	address = add_table(firmware, madt.data, madt.size, "APIC", MADT_REVISION);
	firmware->madt = (struct range){ address, address + madt.size };
	buffer_free(&madt);
	return address;
}

static void fill_next_window(struct buffer *table, struct cloister_window window)
{
	const uint64_t mark = WINDOW_MARK;
	struct address_range range = { window.start, window.end - 1, 0, window.end - window.start };

	memcpy(memmem(table->data, table->size, &mark, sizeof(mark)), &range, sizeof(range));
}

/* Only a cell with functions gets a PCI bus, since looking at an empty one costs Linux time. */
static gpa_t add_pci_table(struct firmware *firmware)
{
	const struct cloister_window low = { CLOISTER_PCI_WINDOW_START, CLOISTER_PCI_WINDOW_END };
	struct buffer table = { 0 };
	gpa_t address;

	buffer_append(&table, &acpi_pci, acpi_pci.length);
	fill_next_window(&table, low);
	fill_next_window(&table, pci_high_window());
	address = add_table(firmware, table.data, table.size, "SSDT", acpi_pci.revision);
	buffer_free(&table);
	return address;
}

gpa_t acpi_build(struct firmware *firmware, const struct cell_cpus *cpus,
		 const struct device_config *devices)
{
	struct rsdp rsdp = { .signature = "RSD PTR ",
			     .oem_id = OEM_ID,
			     .revision = RSDP_REVISION,
			     .length = sizeof(rsdp) };
	gpa_t address = firmware_add(firmware, &rsdp, sizeof(rsdp));
	struct xsdt xsdt;
	size_t size = offsetof(struct xsdt, pci);

	xsdt.fadt = add_fadt(firmware);
	xsdt.madt = add_madt(firmware, cpus);
	if (device_count(devices)) {
		xsdt.pci = add_pci_table(firmware);
		size = sizeof(xsdt);
	}
	rsdp.xsdt_address = add_table(firmware, &xsdt, size, "XSDT", XSDT_REVISION);
	rsdp.checksum = checksum(&rsdp, offsetof(struct rsdp, length));
	rsdp.extended_checksum = checksum(&rsdp, sizeof(rsdp));
	memcpy(firmware->bytes.data, &rsdp, sizeof(rsdp));
	return address;
}
