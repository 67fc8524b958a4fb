// SPDX-License-Identifier: GPL-2.0-only
/* Sentences for refusals of PCI functions and ports. */
#include <errno.h>
#include <string.h>

#include "explain.h"
#include "pci.h"

#define HALF_BITS 32

static void explain_hypervisors_reason(uint32_t reason, uint32_t value, struct error *error)
{
	switch (reason) {
	case CLOISTER_ERROR_NO_REMAPPING:
		error_set(
			error,
			"no IOMMU with interrupt remapping covers it; turn on VT-d or AMD-Vi in the firmware's settings");
		break;
	case CLOISTER_ERROR_FUNCTION_OWNER:
		error_set(error, "the hypervisor does not let root give it away");
		break;
	case CLOISTER_ERROR_FUNCTION_RESERVED:
		error_set(error, "the firmware uses it, and has reserved memory for its DMA");
		break;
	case CLOISTER_ERROR_FUNCTION_ALIASED:
		error_set(error, "the IOMMU cannot tell it from %s, the bridge that it is behind",
			  pci_name(value).text);
		break;
	case CLOISTER_ERROR_FUNCTION_NO_MSI:
		error_set(error, "it has only a legacy interrupt, and a cell needs MSI or MSI-X");
		break;
	case CLOISTER_ERROR_FUNCTION_HAS_VFS:
		error_set(error,
			  "its VFs are enabled; give the cell one, or set its sriov_numvfs to 0");
		break;
	case CLOISTER_ERROR_FUNCTION_BAR:
		error_set(
			error,
			"its BAR %u has no address, or is under 4 KiB and may share a page with another device",
			value);
		break;
	default:
		error_set(error,
			  "the hypervisor refused it with error %u (%#x); see \"cloister log\"",
			  reason, value);
	}
}

static void explain_setting(const char *setting, int failure, const char *hint, struct error *error)
{
	if (failure == EADDRINUSE)
		error_set(error, "it or another of its VFs already has that %s", setting);
	else
		error_set(error, "its driver would not set the VF's %s (%s)%s", setting,
			  strerror(failure), hint);
}

static void explain_nvme(int failure, struct error *error)
{
	if (failure == ENODEV)
		error_set(
			error,
			"it is offline, as after a reset of its drive; destroy the cell and create it again");
	else if (failure == ENXIO)
		error_set(
			error,
			"its namespaces are not those of the cell's file; destroy the cell and create it again");
	else
		error_set(error, "it would not create the cell's NVMe queues (%s)",
			  strerror(failure));
}

void explain_function_refusal(const struct cloister_request *request, struct error *error)
{
	uint32_t id = (uint32_t)request->detail, other = request->detail >> HALF_BITS;
	int failure = (int)other;

	switch (request->refusal) {
	case CLOISTER_REFUSAL_NO_FUNCTION:
		error_set(error, "this machine has no such function");
		break;
	case CLOISTER_REFUSAL_BRIDGE:
		error_set(error, "it is a bridge, which root keeps");
		break;
	case CLOISTER_REFUSAL_FUNCTION_BUSY:
		error_set(error, "another cell has it");
		break;
	case CLOISTER_REFUSAL_NOT_ISOLATED:
		if (other == id)
			error_set(
				error,
				"its VFs would not be isolated from it, since a bridge above it lacks ACS; try another slot");
		else
			error_set(
				error,
				"it is not isolated from %s (no ACS between them); give both to the cell, or neither",
				pci_name(other).text);
		break;
	case CLOISTER_REFUSAL_LEGACY_IRQ:
		if (other == id)
			explain_hypervisors_reason(CLOISTER_ERROR_FUNCTION_NO_MSI, 0, error);
		else
			error_set(
				error,
				"it has only a legacy interrupt, which it shares with %s, and a cell needs MSI or MSI-X",
				pci_name(other).text);
		break;
	case CLOISTER_REFUSAL_NO_RESET:
		error_set(error, "it cannot be reset, so one owner's state would reach the next");
		break;
	case CLOISTER_REFUSAL_RESET_FAILED:
		error_set(error, "its reset failed (%s); see dmesg", strerror(failure));
		break;
	case CLOISTER_REFUSAL_NOT_RELEASED:
		error_set(error, "Linux would not hand it over (%s); see dmesg", strerror(failure));
		break;
	case CLOISTER_REFUSAL_FUNCTION_LOST:
		error_set(error,
			  "it was removed from the machine; destroy the cell and create it again");
		break;
	case CLOISTER_REFUSAL_NO_BAR_ROOM:
		error_set(error, "the cell has no room left for its BAR %u", other);
		break;
	case CLOISTER_REFUSAL_NO_VFS:
		error_set(error, "its driver would not enable enough VFs (%s); see dmesg",
			  strerror(failure));
		break;
	case CLOISTER_REFUSAL_NVME:
		explain_nvme(failure, error);
		break;
	case CLOISTER_REFUSAL_VF_MAC:
		explain_setting("mac", failure, "", error);
		break;
	case CLOISTER_REFUSAL_VF_VLAN:
		explain_setting("vlan", failure, "", error);
		break;
	case CLOISTER_REFUSAL_VF_RATE:
		explain_setting("rate", failure, "; the link must be up, and at least that fast",
				error);
		break;
	case CLOISTER_REFUSAL_VF_SPOOF_CHECK:
		explain_setting("spoof check", failure, "", error);
		break;
	default:
		explain_hypervisors_reason(request->hypervisor_error, other, error);
	}
}

bool explain_device_refusal(const struct cloister_request *request, struct error *error)
{
	uint32_t low = (uint32_t)request->detail, high = request->detail >> HALF_BITS;

	if (request->refusal == CLOISTER_REFUSAL_PORTS_BUSY) {
		error_set(
			error,
			"io-ports: part of %s belongs to the machine, a driver of root's or a cell; /proc/ioports shows which",
			port_range_text((struct cloister_port_range){ low, high }).text);
	} else if (request->refusal == CLOISTER_REFUSAL_HYPERVISOR &&
		   request->hypervisor_error == CLOISTER_ERROR_PORT) {
		error_set(error, "io-ports: port 0x%x controls the machine, so root keeps it", low);
	} else if (request->refusal >= CLOISTER_REFUSAL_FUNCTION &&
		   request->refusal < CLOISTER_REFUSAL_PORTS_BUSY) {
		explain_function_refusal(request, error);
		error_prefix(error, pci_name(low).text);
	} else {
		return false;
	}
	return true;
}
