// SPDX-License-Identifier: GPL-2.0-only
/*
 * Chooses a cell's functions. The driver judges the hardware, and does and undoes all changes; what
 * is judged here is whether root is using a function.
 */
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "cell.h"
#include "devices.h"
#include "explain.h"

#define MAC_LOCAL_PREFIX 0x02 /* unicast, and locally administered */

bool inventory_read(struct control *control, struct inventory *inventory, struct error *error)
{
	inventory->control = control;
	return control_functions(control, &inventory->functions, &inventory->count, error);
}

void inventory_release(struct inventory *inventory)
{
	free(inventory->functions);
	*inventory = (struct inventory){ 0 };
}

static const struct cloister_function_status *find(const struct inventory *inventory, uint32_t id)
{
	for (size_t i = 0; i < inventory->count; i++)
		if (inventory->functions[i].id == id)
			return &inventory->functions[i];
	return NULL;
}

static bool check_is_roots(const struct inventory *inventory,
			   const struct cloister_function_status *function, struct error *error)
{
	return function->owner == CLOISTER_ROOT_ID ||
	       fail(error, "it belongs to cell \"%s\"",
		    cell_name_of(inventory->control, function->owner).text);
}

static bool check_drivers_verdict(const struct cloister_function_status *function,
				  struct error *error)
{
	const struct cloister_request request = { .refusal = function->refusal,
						  .hypervisor_error = function->hypervisor_error,
						  .detail = function->detail };

	if (function->refusal)
		explain_function_refusal(&request, error);
	return !function->refusal;
}

bool inventory_check(const struct inventory *inventory,
		     const struct cloister_function_status *function, struct error *error)
{
	return check_is_roots(inventory, function, error) &&
	       check_drivers_verdict(function, error) && pci_check_unused(function->id, error);
}

/* Without an IOMMU nothing else is worth saying. The driver judges the rest, with all claims known.
 */
static bool check_can_be_asked_for(const struct inventory *inventory, uint32_t id,
				   struct error *error)
{
	const struct cloister_function_status *function = find(inventory, id);

	if (!function)
		return fail(
			error,
			"this machine has no such function; \"cloister device list\" shows them");
	if (function->hypervisor_error == CLOISTER_ERROR_NO_REMAPPING ||
	    function->refusal == CLOISTER_REFUSAL_BRIDGE)
		return check_drivers_verdict(function, error);
	return check_is_roots(inventory, function, error);
}

static bool claim_whole(const struct inventory *inventory, struct device_config *devices,
			size_t index, struct error *error)
{
	uint32_t id = devices->functions[index];

	if (!check_can_be_asked_for(inventory, id, error) || !pci_check_unused(id, error))
		return fail_in(error, pci_name(id).text);
	devices->claims[devices->claim_count++] = (struct cloister_function_claim){
		.id = id, .slot = device_slot(devices, index), .use = CLOISTER_USE_WHOLE
	};
	return true;
}

static uint32_t usable_vfs(uint32_t physical)
{
	uint32_t enabled = pci_number(physical, "sriov_numvfs");

	return enabled ? enabled
		       : MIN(pci_number(physical, "sriov_totalvfs"), CLOISTER_MAX_NEW_VFS);
}

static bool interface_is_up(const char *interface)
{
	return *interface && strtoul(interface_text(interface, "flags").text, NULL, 0) & IFF_UP;
}

/* Root has no use for a VF that has no driver, or only an interface that is down. */
static bool vf_is_free(const struct inventory *inventory, uint32_t physical, uint32_t index)
{
	const struct cloister_function_status *function;
	struct sysfs_text interface;
	struct error ignored;
	uint32_t id;

	if (!pci_find_vf(physical, index, &id))
		return true; /* not enabled yet */
	function = find(inventory, id);
	if (!function || function->owner != CLOISTER_ROOT_ID)
		return false;
	interface = pci_interface(id);
	return !*pci_driver(id).text || (*interface.text && !interface_is_up(interface.text) &&
					 pci_check_unused(id, &ignored));
}

uint32_t inventory_free_vfs(const struct inventory *inventory, uint32_t physical)
{
	uint32_t count = 0, usable = usable_vfs(physical);

	for (uint32_t index = 0; index < usable; index++)
		count += vf_is_free(inventory, physical, index);
	return count;
}

static bool vf_is_claimed(const struct device_config *devices, uint32_t physical, uint32_t index)
{
	uint32_t id;
	bool enabled = pci_find_vf(physical, index, &id);

	for (size_t i = 0; i < devices->claim_count; i++) {
		const struct cloister_function_claim *claim = &devices->claims[i];

		if (claim->use == CLOISTER_USE_WHOLE ? enabled && claim->id == id
						     : claim->id == physical && claim->vf == index)
			return true;
	}
	return false;
}

static bool choose_vf(const struct inventory *inventory, const struct device_config *devices,
		      struct cloister_function_claim *claim, struct error *error)
{
	uint32_t usable = usable_vfs(claim->id), total = pci_number(claim->id, "sriov_totalvfs");

	for (claim->vf = 0; claim->vf < usable; claim->vf++)
		if (!vf_is_claimed(devices, claim->id, claim->vf) &&
		    vf_is_free(inventory, claim->id, claim->vf))
			return true;
	if (usable < total)
		return fail(
			error,
			"it has no free VF, with %u of its %u enabled; free one, or raise its sriov_numvfs while no cell has one",
			usable, total);
	return fail(error,
		    "it has no free VF among its %u; \"cloister device list\" shows who has them",
		    total);
}

bool inventory_check_parent(const struct inventory *inventory, const struct device_config *devices,
			    uint32_t id, struct error *error)
{
	if (!check_can_be_asked_for(inventory, id, error))
		return false;
	for (size_t i = 0; i < devices->function_count; i++)
		if (devices->functions[i] == id)
			return fail(error,
				    "it is also in \"devices\", but a parent stays with root");
	if (!pci_number(id, "sriov_totalvfs"))
		return fail(
			error,
			"it has no VFs (SR-IOV); to give the cell all of it, write devices = \"%s\";",
			pci_name(id).text);
	return true;
}

static bool find_parent(const struct inventory *inventory, const struct device_config *devices,
			const char *parent, uint32_t *id, struct error *error)
{
	struct sysfs_text interface;

	if (!pci_parse(parent, id) && !pci_of_interface(parent, id))
		return fail(error, "%s; \"cloister device list\" shows the NICs",
			    *interface_text(parent, "flags").text ? "this is not a PCI NIC with VFs"
								  : "root has no such interface");
	if (!inventory_check_parent(inventory, devices, *id, error))
		return false;
	interface = pci_interface(*id);
	if (!*interface.text)
		return fail(
			error,
			"it has no network interface in root; is it a NIC, with its driver loaded?");
	return interface_is_up(interface.text) ||
	       fail(error, "it is down, and so its VFs would be; run \"ip link set %s up\"",
		    interface.text);
}

/* The same for this cell and nic on this card, if any, every time, and unlike any other's. */
static void choose_mac(struct nic_config *nic, const char *cell, const char *card)
{
	const char *const parts[] = { card, cell, nic->name };
	uint32_t hash = 0;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		hash = crc32(hash, (const Bytef *)parts[i], strlen(parts[i]) + 1);
	nic->mac[0] = MAC_LOCAL_PREFIX;
	nic->mac[1] = nic->slot;
	memcpy(&nic->mac[CLOISTER_MAC_SIZE - sizeof(hash)], &hash, sizeof(hash));
}

static bool claim_nic(const struct inventory *inventory, struct config *config,
		      struct nic_config *nic, struct error *error)
{
	struct device_config *devices = &config->devices;
	struct cloister_function_claim claim = {
		.slot = nic->slot, .use = CLOISTER_USE_NIC_VF, .rate = nic->rate, .vlan = nic->vlan
	};

	if (!find_parent(inventory, devices, nic->parent, &claim.id, error) ||
	    !choose_vf(inventory, devices, &claim, error)) {
		error_prefix(error, nic->parent);
		return fail_in(error, "parent");
	}
	if (!nic_has_mac(nic))
		choose_mac(nic, config->name,
			   interface_text(pci_interface(claim.id).text, "address").text);
	memcpy(claim.mac, nic->mac, sizeof(claim.mac));
	devices->claims[devices->claim_count++] = claim;
	return true;
}

static bool claim_all(const struct inventory *inventory, struct config *config, struct error *error)
{
	struct device_config *devices = &config->devices;

	for (size_t i = 0; i < devices->function_count; i++)
		if (!claim_whole(inventory, devices, i, error))
			return fail_in(error, "devices");
	for (size_t i = 0; i < devices->nic_count; i++)
		if (!*devices->nics[i].peer &&
		    !claim_nic(inventory, config, &devices->nics[i], error))
			return fail_in(error, devices->nics[i].name);
	return true;
}

bool devices_claim(struct control *control, struct config *config, struct error *error)
{
	struct inventory inventory;
	bool done;

	config->devices.claim_count = 0;
	for (size_t i = 0; i < config->devices.nic_count; i++)
		if (*config->devices.nics[i].peer && !nic_has_mac(&config->devices.nics[i]))
			choose_mac(&config->devices.nics[i], config->name, "");
	if (!device_count(&config->devices))
		return true;
	if (config->memory > pci_high_window().start - CLOISTER_LOW_HOLE_END)
		return fail(error, "memory: this leaves no addresses for the cell's devices");
	done = inventory_read(control, &inventory, error) && claim_all(&inventory, config, error) &&
	       pci_check_reads(error);
	inventory_release(&inventory);
	return done;
}
