/* SPDX-License-Identifier: BSD-2-Clause */
/* The back ends that caladan_open() chooses from, and the list in which they keep requests. */
#ifndef CALADAN_DEVICES_H
#define CALADAN_DEVICES_H

#include <caladan/device.h>

#include "../lib/error.h"
#include "../lib/util.h"

int caladan_file_open(const char *path, unsigned int flags, uint64_t size,
		      struct caladan_device **device);
/* Namespace 0 is the cell's first. */
int caladan_storage_open(uint32_t namespace, struct caladan_device **device);
/* The disk that root serves on the link of this name. -ENOENT if there is no such link. */
int caladan_served_open(const char *name, unsigned int flags, struct caladan_device **device);
/* The same for the cell's first storage node. */
int caladan_first_served_open(unsigned int flags, struct caladan_device **device);
/* Puts a `self-enforced` storage's limits in front of its NVMe device, or else closes that. */
int caladan_limit(struct caladan_device **device);

struct request_list {
	struct caladan_request *first, *last;
};

static inline void request_list_add(struct request_list *list, struct caladan_request *request)
{
	request->next = NULL;
	if (list->first)
		list->last->next = request;
	else
		list->first = request;
	list->last = request;
}

static inline struct caladan_request *request_list_take(struct request_list *list)
{
	struct caladan_request *request = list->first;

	list->first = request->next;
	return request;
}

#endif
