// SPDX-License-Identifier: BSD-2-Clause
/*
 * The files by which a program finds its PCI functions. There is no /sys/kernel/iommu_groups, from
 * which DPDK concludes, rightly, that it must give devices physical addresses.
 */
#include <linux/pci_regs.h>

#include "devices/devices.h"

#define RESOURCES     13    /* lines in `resource`: BARs, the ROM, and a PF's VF BARs */
#define RESOURCE_MEM  0x200 /* IORESOURCE_MEM */
#define DRIVER_FOLDER "/sys/bus/pci/drivers/vfio-pci"
#define PATH_SIZE     96

static void add_resources(const char *folder, const struct core_function *function)
{
	struct contents *text = tree_add_text(folder, "resource");

	for (unsigned int bar = 0; bar < RESOURCES; bar++) {
		uint64_t size = bar < CLOISTER_BARS ? function->bars[bar].size : 0;
		gpa_t start = size ? function->bars[bar].address : 0;

		text_append(text, "0x%016lx 0x%016lx 0x%016x\n", start, size ? start + size - 1 : 0,
			    size ? RESOURCE_MEM : 0);
	}
}

static void add_identity(const char *folder, unsigned int slot)
{
	const struct core_function *function = node_function(slot);

	text_append(tree_add_text(folder, "vendor"), "0x%04x\n", function->vendor);
	text_append(tree_add_text(folder, "device"), "0x%04x\n", function->device);
	text_append(tree_add_text(folder, "subsystem_vendor"), "0x%04x\n",
		    node_config_read(slot, PCI_SUBSYSTEM_VENDOR_ID, sizeof(uint16_t)));
	text_append(tree_add_text(folder, "subsystem_device"), "0x%04x\n",
		    node_config_read(slot, PCI_SUBSYSTEM_ID, sizeof(uint16_t)));
	text_append(tree_add_text(folder, "class"), "0x%06x\n",
		    function->class_revision >> CHAR_BIT);
	text_append(tree_add_text(folder, "revision"), "0x%02x\n",
		    (uint8_t)function->class_revision);
	text_append(tree_add_text(folder, "numa_node"), "0\n");
}

static void add_link(const char *folder, const char *name, const char *target)
{
	char path[PATH_SIZE];

	format_string(path, sizeof(path), "%s/%s", folder, name);
	tree_add_link(path, target);
}

static void add_function(unsigned int slot)
{
	struct inode *group = tree_add(DEVICE_MODE, "/dev/vfio/%u", slot);
	char folder[PATH_SIZE], group_folder[PATH_SIZE];

	group->open = vfio_open_group;
	group->unit = slot;
	format_string(folder, sizeof(folder), "/sys/bus/pci/devices/" FUNCTION_ADDRESS, slot);
	format_string(group_folder, sizeof(group_folder), "/sys/devices/virtual/vfio/%u", slot);
	add_identity(folder, slot);
	add_resources(folder, node_function(slot));
	tree_add(S_IFDIR | ACCESSPERMS, "%s", group_folder);
	add_link(folder, "iommu_group", group_folder);
	add_link(folder, "driver", DRIVER_FOLDER);
}

void pci_sysfs_init(void)
{
	tree_add(S_IFDIR | ACCESSPERMS, "/sys/bus/pci/devices");
	tree_add(S_IFDIR | ACCESSPERMS, DRIVER_FOLDER);
	tree_add(S_IFDIR | ACCESSPERMS, "/sys/module/vfio_pci");
	tree_add(S_IFDIR | ACCESSPERMS, "/sys/module/vfio");
	tree_add(DEVICE_MODE, "/dev/vfio/vfio")->open = vfio_open_container;
	for (unsigned int slot = 0; slot < CLOISTER_PCI_SLOTS; slot++)
		if (node_function(slot))
			add_function(slot);
}
