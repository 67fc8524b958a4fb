// SPDX-License-Identifier: GPL-2.0-only
/*
 * Whoever enforces a rule also keeps it: root's end of an Ethernet link, the parent of a VF, the
 * state of a disk's server, or the link from which the cell reads its own. Those are in force.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cloister/link-device.h>
#include <cloister/own-rules.h>
#include <cloister/vf-rate.h>

#include "daemon.h"
#include "rules.h"

#define LIMITS_OFFSET (CLOISTER_FRAME_SIZE + offsetof(struct disk_state, limits))

/* Each function below does one or the other, with what it is given. */
enum way {
	GET,
	SET,
};

struct errand {
	struct control *control;
	const char *cell;
	enum way way;
	struct error *error;
};

static bool with_link_to_root(const struct errand *errand, const char *nic,
			      struct cloister_rules *rules)
{
	struct ifreq interface = { .ifr_data = (void *)rules };
	struct cloister_link_status *links;
	size_t count;
	bool done = control_links(errand->control, errand->cell, &links, &count, errand->error);
	int handle = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	for (size_t i = 0; i < count; i++)
		if (!strcmp(links[i].end.name, nic))
			memcpy(interface.ifr_name, links[i].interface, sizeof(interface.ifr_name));
	if (done &&
	    ioctl(handle, errand->way == SET ? CLOISTER_RULES_SET : CLOISTER_RULES_GET, &interface))
		done = fail(errand->error, "cannot set its rules: %s", strerror(errno));
	close(handle);
	free(links);
	return done;
}

static bool with_vf(const struct errand *errand, struct nic_config *nic)
{
	struct cloister_vf_rate_request request = { .slot = nic->slot, .rate = nic->rate };

	if (!control_call(errand->control,
			  errand->way == SET ? CLOISTER_VF_RATE_SET : CLOISTER_VF_RATE_GET,
			  errand->cell, &request.request, errand->error))
		return false;
	nic->rate = request.rate;
	return true;
}

/* The cell can write there too, so what is read is checked, and is its word. */
static bool with_cell(const struct errand *errand, const char *link, struct cloister_own_rules *own)
{
	struct cloister_own_rules *shown = MAP_FAILED;
	struct cloister_link about;
	char path[PATH_MAX];
	bool done = true;
	int file;

	snprintf(path, sizeof(path), CLOISTER_LINK_FOLDER "/%s/%s", errand->cell, link);
	file = open(path, O_RDWR | O_CLOEXEC);
	if (file >= 0 && !ioctl(file, CLOISTER_LINK_DESCRIBE, &about))
		shown = mmap(NULL, sizeof(*shown), PROT_READ | PROT_WRITE, MAP_SHARED, file,
			     (off_t)cloister_ring_extent(about.ring_size));
	if (shown == MAP_FAILED) {
		done = fail(errand->error, "cannot map %s: %s", path, strerror(errno));
	} else if (errand->way == SET) {
		own->changes = shown->changes | 1;
		__atomic_store_n(&shown->changes, own->changes, __ATOMIC_SEQ_CST);
		*shown = *own;
		__atomic_store_n(&shown->changes, own->changes + 1, __ATOMIC_SEQ_CST);
	} else {
		cloister_own_rules_refresh(own, shown);
	}
	if (shown != MAP_FAILED)
		munmap(shown, sizeof(*shown));
	if (file >= 0)
		close(file);
	return done;
}

static bool with_disk_server(const struct errand *errand, struct storage_config *storage)
{
	struct cloister_disk_limits kept;
	struct cloister_status_request status;
	bool done;
	int file;

	if (!control_status(errand->control, errand->cell, &status, errand->error))
		return false;
	file = open(run_path(status.serial, storage->name, STATE_SUFFIX).text, O_RDWR | O_CLOEXEC);
	done = file >= 0 && pread(file, &kept, sizeof(kept), LIMITS_OFFSET) == sizeof(kept);
	if (done && errand->way == GET)
		storage->limits = kept;
	else if (done)
		done = pwrite(file, &storage->limits, sizeof(kept), LIMITS_OFFSET) == sizeof(kept);
	else /* an older daemon has no room for limits, and so has none */
		done = !storage_is_limited(storage);
	if (file >= 0)
		close(file);
	return done || fail(errand->error, "cloisterd does not take limits for it; restart that");
}

/* With who the cell is. */
static struct cloister_rules rules_of(const struct nic_config *nic)
{
	struct cloister_rules rules = nic->rules;

	rules.send_rate = *nic->parent ? 0 : nic->rate;
	rules.dhcp = nic->dhcp || !nic->addresses.count;
	rules.address_count = nic->addresses.count;
	memcpy(rules.mac, nic->mac, sizeof(rules.mac));
	for (size_t i = 0; i < nic->addresses.count; i++) {
		const struct ip_address *address = &nic->addresses.items[i];

		memcpy(rules.addresses[i].bytes, address->bytes, sizeof(address->bytes));
		rules.addresses[i].size = address->family == AF_INET ? sizeof(struct in_addr)
								     : sizeof(struct in6_addr);
	}
	return rules;
}

static bool with_nic(const struct errand *errand, struct nic_config *nic)
{
	struct cloister_own_rules own = { .nic = rules_of(nic) };

	if (*nic->parent && !with_vf(errand, nic))
		return false;
	if (nic_goes_to_root(nic) && !with_link_to_root(errand, nic->name, &own.nic))
		return false;
	if (nic_enforces_itself(nic) && !with_cell(errand, CLOISTER_NIC_RULES_LINK, &own))
		return false;
	nic->rules = own.nic;
	nic->rate = *nic->parent ? nic->rate : own.nic.send_rate;
	return true;
}

static bool with_storage(const struct errand *errand, struct storage_config *storage)
{
	struct cloister_own_rules own = { .disk = storage->limits };

	if (storage->served)
		return with_disk_server(errand, storage);
	if (storage_enforces_itself(storage) &&
	    !with_cell(errand, CLOISTER_STORAGE_RULES_LINK, &own))
		return false;
	storage->limits = own.disk;
	return true;
}

static bool with_all(const struct errand *errand, struct device_config *devices)
{
	for (size_t i = 0; i < devices->nic_count; i++)
		if (!with_nic(errand, &devices->nics[i]) && errand->way == SET)
			return fail_in(errand->error, devices->nics[i].name);
	for (size_t i = 0; i < devices->storage_count; i++)
		if (!with_storage(errand, &devices->storages[i]) && errand->way == SET)
			return fail_in(errand->error, devices->storages[i].name);
	return true;
}

bool rules_apply(struct control *control, const struct config *cell, struct error *error)
{
	struct device_config devices = cell->devices;

	return with_all(&(struct errand){ control, cell->name, SET, error }, &devices);
}

void rules_refresh(struct control *control, struct config *cell)
{
	struct error ignored; /* the cell or a link has gone, which shows in other ways */

	with_all(&(struct errand){ control, cell->name, GET, &ignored }, &cell->devices);
}

static bool take_nic(struct device_config *devices, const struct nic_config *wanted,
		     struct error *error)
{
	for (struct nic_config *nic = devices->nics; nic < devices->nics + devices->nic_count;
	     nic++) {
		if (strcmp(nic->name, wanted->name) != 0)
			continue;
		if (*wanted->port_cores && strcmp(nic->port_cores, wanted->port_cores) != 0)
			return fail(
				error,
				"port-cores: a socket stays on the core of its port; create the cell again");
		nic->rate = wanted->rate;
		nic->rules = wanted->rules;
		return nic_check_enforcers(nic, error);
	}
	return fail(error, "the cell has no nic of this name");
}

static bool take_storage(struct device_config *devices, const struct storage_config *wanted,
			 struct error *error)
{
	for (struct storage_config *storage = devices->storages;
	     storage < devices->storages + devices->storage_count; storage++) {
		if (strcmp(storage->name, wanted->name) != 0)
			continue;
		storage->limits = wanted->limits;
		return storage_check_enforcer(storage, error);
	}
	return fail(error, "the cell has no storage of this name");
}

bool rules_change(struct control *control, struct config *cell, const struct device_config *wanted,
		  struct error *error)
{
	struct device_config next;
	struct error ignored;

	rules_refresh(control, cell);
	next = cell->devices;
	for (size_t i = 0; i < wanted->nic_count; i++)
		if (!take_nic(&next, &wanted->nics[i], error))
			return fail_in(error, wanted->nics[i].name);
	for (size_t i = 0; i < wanted->storage_count; i++)
		if (!take_storage(&next, &wanted->storages[i], error))
			return fail_in(error, wanted->storages[i].name);
	if (with_all(&(struct errand){ control, cell->name, SET, error }, &next))
		return true;
	rules_apply(control, cell, &ignored);
	return false;
}
