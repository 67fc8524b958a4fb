// SPDX-License-Identifier: GPL-2.0-only
/* `device list`, and the devices in the report of a cell. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "daemon.h"
#include "devices.h"
#include "output.h"
#include "rules.h"
#include "text.h"

#define ROW_FORMAT     "%-12s  %-9s  %-8s  %-12s  %-12s  %-8s  %s\n"
#define BASE_CLASS(id) (pci_number(id, "class") >> 16)

/* PCI Code and ID Assignment Specification, chapter 1. */
static const char *const classes[] = { "other",	 "storage", "network", "display", "media",
				       "memory", "bridge",  "serial",  "system",  "input",
				       "dock",	 "cpu",	    "bus",     "wireless" };

struct row {
	struct pci_name address, parent;
	char model[sizeof("ffff:ffff")];
	const char *class;
	struct sysfs_text driver, interface;
	struct cell_name owner;
	uint32_t total_vfs, free_vfs;
	bool assignable;
	struct error reason;
};

static void fill_row(const struct inventory *inventory,
		     const struct cloister_function_status *function, struct row *row)
{
	uint32_t id = function->id, class = BASE_CLASS(id), physical;

	*row = (struct row){
		.address = pci_name(id),
		.class = classes[class < ARRAY_SIZE(classes) ? class : 0],
		.driver = pci_driver(id),
		.interface = pci_interface(id),
		.owner = { ROOT_NAME },
		.total_vfs = pci_number(id, "sriov_totalvfs"),
	};
	snprintf(row->model, sizeof(row->model), "%04x:%04x", (uint16_t)pci_number(id, "vendor"),
		 (uint16_t)pci_number(id, "device"));
	if (pci_find_physical(id, &physical))
		row->parent = pci_name(physical);
	if (function->owner == CLOISTER_ROOT_ID)
		row->free_vfs = inventory_free_vfs(inventory, id);
	else
		row->owner = cell_name_of(inventory->control, function->owner);
	row->assignable = inventory_check(inventory, function, &row->reason);
}

static json_object *row_to_json(const struct row *row)
{
	struct report report = report_begin(true);

	report_text(&report, "address", row->address.text);
	report_text(&report, "id", row->model);
	report_text(&report, "class", row->class);
	report_text(&report, "driver", row->driver.text);
	report_text(&report, "interface", row->interface.text);
	report_text(&report, "parent", row->parent.text);
	report_text(&report, "owner", row->owner.text);
	report_number(&report, "total_vfs", row->total_vfs);
	report_number(&report, "free_vfs", row->free_vfs);
	report_flag(&report, "assignable", row->assignable);
	report_text(&report, "reason", row->assignable ? "" : row->reason.text);
	return report.json;
}

static void print_row(const struct row *row)
{
	struct buffer user = { 0 }, verdict = { 0 };
	char vfs[sizeof("4294967295 of 4294967295")] = "-";

	if (row->total_vfs)
		snprintf(vfs, sizeof(vfs), "%u of %u", row->free_vfs, row->total_vfs);
	text_escape(*row->driver.text ? row->driver.text : "-", &user);
	if (*row->interface.text) {
		buffer_append_string(&user, " ");
		text_escape(row->interface.text, &user);
	}
	buffer_append_string(&verdict, row->assignable ? "yes" : "no: ");
	text_escape(row->assignable ? "" : row->reason.text, &verdict);
	printf(ROW_FORMAT, row->address.text, row->model, row->class, user.data, row->owner.text,
	       vfs, verdict.data);
	buffer_free(&user);
	buffer_free(&verdict);
}

static int compare_ids(const void *one, const void *other)
{
	const struct cloister_function_status *first = one, *second = other;

	return (first->id > second->id) - (first->id < second->id);
}

static void print_inventory(struct inventory *inventory, bool json)
{
	json_object *array = json ? json_object_new_array() : NULL;
	struct row row;

	qsort(inventory->functions, inventory->count, sizeof(*inventory->functions), compare_ids);
	if (!json)
		printf(ROW_FORMAT, "ADDRESS", "ID", "CLASS", "DRIVER", "OWNER", "FREE VFS",
		       "ASSIGNABLE");
	for (size_t i = 0; i < inventory->count; i++) {
		fill_row(inventory, &inventory->functions[i], &row);
		if (json)
			json_object_array_add(array, row_to_json(&row));
		else
			print_row(&row);
	}
	if (json)
		output_json(array);
}

enum status command_device_list(struct invocation *call)
{
	struct inventory inventory = { 0 };
	bool done = call_open(call, CONTROL_LOOK) &&
		    inventory_read(&call->control, &inventory, &call->error);

	if (done)
		print_inventory(&inventory, call->options[OPTION_JSON]);
	inventory_release(&inventory);
	return status_of(done);
}

static void report_nic_enforcers(struct report *report, const struct nic_config *nic)
{
	const char *filter = nic_goes_to_root(nic) ? "root" : "cell";
	struct report group;

	if (!nic->rate && !nic->rules.receive_rate && !nic->rules.rule_count)
		return;
	group = report_group(report, "enforced_by");
	report_text(&group, "rate", !nic->rate ? "" : *nic->parent ? "device" : filter);
	report_text(&group, "receive_rate", nic->rules.receive_rate ? filter : "");
	/* One rule closes both ways to all else. */
	report_text(&group, "send", nic->rules.rule_count ? filter : "");
	report_text(&group, "receive", nic->rules.rule_count ? filter : "");
}

static void report_limits(struct report *report, const struct storage_config *storage)
{
	const char *enforcer = storage->served ? "root" : "cell";
	struct report group;

	if (storage->self_enforced)
		report_flag(report, "self_enforced", true);
	if (!storage_is_limited(storage))
		return;
	if (storage->limits.rate)
		report_size(report, "rate_per_second", storage->limits.rate);
	if (storage->limits.iops)
		report_number(report, "iops", storage->limits.iops);
	group = report_group(report, "enforced_by");
	report_text(&group, "rate", storage->limits.rate ? enforcer : "");
	report_text(&group, "iops", storage->limits.iops ? enforcer : "");
}

static void report_rules(struct report *report, const struct nic_config *nic)
{
	if (nic->rules.receive_rate)
		report_number(report, "receive_rate_mbit", nic->rules.receive_rate);
	for (int outgoing = 0; outgoing <= 1; outgoing++) {
		struct buffer texts = { 0 };

		rules_format(&nic->rules, outgoing, &texts);
		report_texts(report, outgoing ? "send" : "receive", &texts);
		buffer_free(&texts);
	}
	if (nic->self_enforced)
		report_flag(report, "self_enforced", true);
	report_nic_enforcers(report, nic);
}

static void report_nic(struct report *report, const struct nic_config *nic, uint32_t function)
{
	struct report group = report_group(report, nic->name);

	report_text(&group, "parent", nic->parent);
	report_text(&group, "function", function ? pci_name(function).text : "");
	report_text(&group, "peer", nic->peer);
	if (nic->slot)
		report_number(&group, "slot", nic->slot);
	report_text(&group, "mac", nic_mac_text(nic).text);
	if (nic->vlan)
		report_number(&group, "vlan", nic->vlan);
	report_text(&group, "address", nic_address_text(nic).text);
	report_text(&group, "gateway", nic_gateway_text(nic).text);
	if (nic->rate)
		report_number(&group, "rate_mbit", nic->rate);
	report_rules(&group, nic);
	if (*nic->port_cores)
		report_text(&group, "port_cores", nic->port_cores);
	if (*nic->poll_time)
		report_text(&group, "poll_time", nic->poll_time);
}

static void report_storage(struct report *report, const struct config *config,
			   const struct storage_config *storage, uint32_t function)
{
	struct report group = report_group(report, storage->name);
	char folder[sizeof(DAEMON_EXPORTS "/") + sizeof(config->name)];

	report_text(&group, "parent", storage->parent);
	report_text(&group, "function", function ? pci_name(function).text : "");
	if (storage->slot)
		report_number(&group, "slot", storage->slot);
	if (storage->namespace_count)
		report_numbers(&group, "namespaces", storage->namespaces, storage->namespace_count);
	report_text(&group, "file", storage->file);
	if (storage->served)
		report_flag(&group, "read_only", storage->read_only);
	snprintf(folder, sizeof(folder), DAEMON_EXPORTS "/%s", config->name);
	if (storage == config->devices.storages && config_exports(config))
		report_text(&group, "export", folder);
	report_limits(&group, storage);
}

void report_devices(struct report *report, const struct config *config,
		    const uint32_t functions[CLOISTER_PCI_SLOTS])
{
	struct buffer devices = { 0 }, ports = { 0 };

	write_devices(config, &devices);
	write_io_ports(config, &ports);
	report_texts(report, "devices", &devices);
	report_texts(report, "io_ports", &ports);
	for (size_t i = 0; i < config->devices.nic_count; i++) {
		const struct nic_config *nic = &config->devices.nics[i];

		report_nic(report, nic, functions ? functions[nic->slot] : 0);
	}
	for (size_t i = 0; i < config->devices.storage_count; i++) {
		const struct storage_config *storage = &config->devices.storages[i];

		report_storage(report, config, storage, functions ? functions[storage->slot] : 0);
	}
	buffer_free(&devices);
	buffer_free(&ports);
}
