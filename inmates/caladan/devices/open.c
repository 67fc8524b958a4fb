// SPDX-License-Identifier: BSD-2-Clause
/* Chooses the back end that a path names. */
#include <cloister/link-device.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "../lib/internal.h"
#include "devices.h"

#define STORAGE_PREFIX "storage:"
#define LINK_PREFIX    CLOISTER_LINK_FOLDER "/"

static int open_namespace(const char *number, struct caladan_device **device)
{
	char *end;
	unsigned long namespace = strtoul(number, &end, 10);

	if (!isdigit((unsigned char)*number) || *end || !namespace || namespace >= UINT32_MAX)
		return fail(EINVAL,
			    "a namespace is named by its number, as in " STORAGE_PREFIX "1");
	return caladan_storage_open(namespace, device);
}

static int open_own(unsigned int flags, struct caladan_device **device)
{
	int error = caladan_first_served_open(flags, device);

	return error == -ENOENT ? caladan_storage_open(0, device) : error;
}

int caladan_open(const char *path, unsigned int flags, uint64_t size, struct caladan_area **area)
{
	struct caladan_device *device;
	struct caladan_area *opened;
	int error;

	if (!path)
		error = open_own(flags, &device);
	else if (!strncmp(path, LINK_PREFIX, strlen(LINK_PREFIX)))
		error = caladan_served_open(path + strlen(LINK_PREFIX), flags, &device);
	else if (!strncmp(path, STORAGE_PREFIX, strlen(STORAGE_PREFIX)))
		error = open_namespace(path + strlen(STORAGE_PREFIX), &device);
	else
		error = caladan_file_open(path, flags, size, &device);
	error = error ?: caladan_open_device(device, flags, &opened);
	if (error)
		return error;
	error = caladan_trace_if_asked(opened);
	if (error)
		caladan_close(opened);
	else
		*area = opened;
	return error;
}
