// SPDX-License-Identifier: BSD-2-Clause
/* Holds another device to the rate that root shows. No drive does that for a function's queues. */
#include <cloister/link-end.h>
#include <cloister/own-rules.h>
#include <stdlib.h>

#include "../lib/internal.h"
#include "devices.h"

struct limited_device {
	struct link_end end;
	struct caladan_device device, *inner;
	const struct cloister_own_rules *shown;
	struct cloister_own_rules rules;
	uint64_t paid_until;
	struct request_list waiting;
};

static struct limited_device *limited_of(struct caladan_device *device)
{
	return container_of(device, struct limited_device, device);
}

static void pass_on(struct limited_device *limited)
{
	uint64_t now = caladan_clock();

	if (cloister_own_rules_refresh(&limited->rules, limited->shown))
		limited->paid_until = min(limited->paid_until, now);
	while (limited->waiting.first && limited->paid_until <= now) {
		struct caladan_request *request = request_list_take(&limited->waiting);

		cloister_meter_charge(&limited->paid_until, now,
				      cloister_disk_cost(&limited->rules.disk, request->size));
		limited->inner->operations->submit(limited->inner, request);
	}
}

static void limited_submit(struct caladan_device *device, struct caladan_request *request)
{
	request_list_add(&limited_of(device)->waiting, request);
	pass_on(limited_of(device));
}

static bool limited_poll(struct caladan_device *device)
{
	struct limited_device *limited = limited_of(device);

	if (limited->waiting.first)
		pass_on(limited);
	return limited->inner->operations->poll(limited->inner);
}

static bool limited_may_sleep(struct caladan_device *device)
{
	struct limited_device *limited = limited_of(device);

	return !limited->waiting.first && limited->inner->operations->may_sleep(limited->inner);
}

static int limited_map(struct caladan_device *device, void *memory, size_t size)
{
	struct caladan_device *inner = limited_of(device)->inner;

	return inner->operations->map(inner, memory, size);
}

static void limited_unmap(struct caladan_device *device, void *memory)
{
	struct caladan_device *inner = limited_of(device)->inner;

	inner->operations->unmap(inner, memory);
}

static bool limited_reaches(struct caladan_device *device, const void *memory, size_t size)
{
	struct caladan_device *inner = limited_of(device)->inner;

	return inner->operations->reaches(inner, memory, size);
}

static void limited_close(struct caladan_device *device)
{
	struct limited_device *limited = limited_of(device);

	limited->inner->operations->close(limited->inner);
	link_close(&limited->end);
	free(limited);
}

int caladan_limit(struct caladan_device **device)
{
	static const struct caladan_device_operations operations = {
		limited_submit, limited_poll,	 limited_may_sleep, limited_map,
		limited_unmap,	limited_reaches, limited_close,
	};
	struct limited_device *limited = aligned_alloc(_Alignof(*limited), sizeof(*limited));
	uint64_t size;

	if (limited)
		*limited = (struct limited_device){ .device = **device, .inner = *device };
	if (!limited || !link_open(&limited->end,
				   (struct link_query){ .name = CLOISTER_STORAGE_RULES_LINK }, 0)) {
		free(limited);
		(*device)->operations->close(*device);
		return fail(EIO, "cannot get the storage's rules from root");
	}
	limited->shown = link_buffers(&limited->end, &size);
	limited->device.operations = &operations;
	*device = &limited->device;
	return 0;
}
