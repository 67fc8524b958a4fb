// SPDX-License-Identifier: GPL-2.0-only
/*
 * Which functions can reach each other behind the IOMMU's back. Root sees no IOMMU, so Linux
 * neither works this out nor turns on Access Control Services (PCI Express Base
 * Specification, 6.12).
 *
 * Traffic can turn round in three places: on a conventional bus, in a port without ACS, and
 * between the functions of a device without ACS. VFs are not counted as such functions.
 */
#include "function.h"

/* A component leaves out of its capability those that it has no use for. */
#define ACS_CONTROLS (PCI_ACS_SV | PCI_ACS_RR | PCI_ACS_CR | PCI_ACS_UF)

static bool has_type(struct pci_dev *device, int type)
{
	return pci_is_pcie(device) && pci_pcie_type(device) == type;
}

static bool keeps_from_siblings(struct pci_dev *device)
{
	/* VT-d asks that its integrated endpoints talk to each other only after translation. */
	if (device->vendor == PCI_VENDOR_ID_INTEL && has_type(device, PCI_EXP_TYPE_RC_END))
		return true;
	return !device->multifunction || device->acs_cap;
}

static bool sends_all_upstream(struct pci_dev *bridge)
{
	if (has_type(bridge, PCI_EXP_TYPE_UPSTREAM))
		return keeps_from_siblings(bridge);
	return bridge->acs_cap && (has_type(bridge, PCI_EXP_TYPE_ROOT_PORT) ||
				   has_type(bridge, PCI_EXP_TYPE_DOWNSTREAM));
}

/* The highest bridge below which traffic can turn round, or else the device itself. */
static struct pci_dev *top_of_group(struct pci_dev *device)
{
	struct pci_dev *top = device;

	for (struct pci_dev *bridge = pci_upstream_bridge(device); bridge;
	     bridge = pci_upstream_bridge(bridge)) {
		if (sends_all_upstream(bridge))
			continue;
		top = bridge;
		/* Such a port opens the way to all others of its switch. */
		if (has_type(bridge, PCI_EXP_TYPE_DOWNSTREAM) && pci_upstream_bridge(bridge))
			top = pci_upstream_bridge(bridge);
	}
	return top;
}

static bool are_siblings(struct pci_dev *one, struct pci_dev *other)
{
	return one->bus == other->bus && !one->is_virtfn && !other->is_virtfn &&
	       (pci_ari_enabled(one->bus) || PCI_SLOT(one->devfn) == PCI_SLOT(other->devfn));
}

/* Is the bridge, or the device itself, on the way from the device to the root complex? */
static bool is_under(struct pci_dev *device, struct pci_dev *bridge)
{
	while (device && device != bridge)
		device = pci_upstream_bridge(device);
	return device;
}

static bool can_reach(struct pci_dev *from, struct pci_dev *to)
{
	struct pci_dev *top = top_of_group(from);

	if (is_under(to, top))
		return true;
	if (keeps_from_siblings(top))
		return false;
	/* A VF is within reach of whatever can reach its PF. */
	for (to = pci_physfn(to); to; to = pci_upstream_bridge(to)) {
		if (to != top && are_siblings(top, to))
			return true;
	}
	return false;
}

bool isolation_is_lacking(struct pci_dev *one, struct pci_dev *other)
{
	/* Makers of multi-port NICs keep VFs apart from the other ports, with or without ACS. */
	if ((one->is_virtfn && top_of_group(one) == one) ||
	    (other->is_virtfn && top_of_group(other) == other)) {
		if (pci_upstream_bridge(one) == pci_upstream_bridge(other))
			return false;
	}
	return can_reach(one, other) || can_reach(other, one);
}

bool isolation_covers_vfs(struct pci_dev *physical)
{
	return top_of_group(physical) == physical;
}

static void enable_acs(struct pci_dev *device)
{
	u16 capability, control;

	if (!device->acs_cap)
		return;
	pci_read_config_word(device, device->acs_cap + PCI_ACS_CAP, &capability);
	pci_read_config_word(device, device->acs_cap + PCI_ACS_CTRL, &control);
	pci_write_config_word(device, device->acs_cap + PCI_ACS_CTRL,
			      (control & ~PCI_ACS_DT) | (capability & ACS_CONTROLS));
}

/* Everywhere in the segment, as Linux does with an IOMMU: root's devices must not reach in either.
 */
void isolation_enforce(struct pci_dev *device)
{
	struct pci_dev *other = NULL;

	for_each_pci_dev(other)
	{
		if (pci_domain_nr(other->bus) == pci_domain_nr(device->bus))
			enable_acs(other);
	}
}
