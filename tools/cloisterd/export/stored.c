// SPDX-License-Identifier: GPL-2.0-only
/* Answers from the disk of a cell that does not run, with the code that the cell would use. */
#include <errno.h>
#include <unistd.h>

#include <caladan/files.h>

#include "export.h"

static struct stored_source *owner_of(struct caladan_device *device)
{
	return (struct stored_source *)((char *)device - offsetof(struct stored_source, device));
}

static int read_all(int disk, const struct caladan_request *request)
{
	for (uint64_t at = 0; at < request->size;) {
		ssize_t got = pread(disk, (uint8_t *)request->buffer + at, request->size - at,
				    (off_t)(request->offset + at));

		if (got <= 0)
			return -EIO;
		at += got;
	}
	return 0;
}

static void submit(struct caladan_device *device, struct caladan_request *request)
{
	request->error =
		request->operation == CALADAN_READ ? read_all(device->descriptor, request) : -EROFS;
	request->next = owner_of(device)->ended;
	owner_of(device)->ended = request;
}

static bool take_ended(struct caladan_device *device)
{
	struct caladan_request *request = owner_of(device)->ended;

	if (!request)
		return false;
	owner_of(device)->ended = request->next;
	request->done(request, request->error);
	return true;
}

static bool never_sleeps(struct caladan_device *device)
{
	(void)device;
	return false;
}

static void keep_open(struct caladan_device *device)
{
	(void)device;
}

/* Files that do not open leave their log in sight, and so their damage. */
static int open_area(struct stored_source *stored)
{
	off_t size = lseek(stored->device.descriptor, 0, SEEK_END);
	int error;

	if (size < 0)
		return -EIO;
	stored->device.size = size;
	error = caladan_open_device(&stored->device, CALADAN_READ_ONLY, &stored->area);
	if (error)
		return error == -ENOENT ? -ENODATA : error;
	error = caladan_names_open(&stored->names, stored->area, stored->source.bytes);
	if (error)
		stored_source_forget(stored);
	else
		caladan_files_open(stored->area, 0, &stored->files);
	return error;
}

static int ask(struct source *source, struct cloister_export_request *request,
	       struct cloister_export_reply *reply)
{
	struct stored_source *stored = (struct stored_source *)source;
	int error = stored->area ? 0 : open_area(stored);

	while (!error && !caladan_names_answer(&stored->names, request, reply))
		;
	error = error ?: reply->header.status;
	return error == -EUCLEAN ? -EIO : error;
}

void stored_source_forget(struct stored_source *stored)
{
	if (!stored->area)
		return;
	caladan_names_close(&stored->names);
	if (stored->files)
		caladan_files_close(stored->files);
	caladan_close(stored->area);
	stored->area = NULL;
	stored->files = NULL;
}

void stored_source_init(struct stored_source *stored, int disk)
{
	static const struct caladan_device_operations operations = {
		.submit = submit, .poll = take_ended, .may_sleep = never_sleeps, .close = keep_open
	};

	stored->source.ask = ask;
	stored->device = (struct caladan_device){ .operations = &operations, .descriptor = disk };
	stored->ended = NULL;
	stored->area = NULL;
	stored->files = NULL;
}
