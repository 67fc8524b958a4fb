/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A request on /dev/cloister for the first namespace of a cell's NVMe function; control.h has the
 * conventions. It returns a file that takes lseek() and reads of whole frames, and fails them with
 * EBUSY while the cell runs.
 */
#pragma once

#include <cloister/control.h>

struct cloister_storage_request {
	struct cloister_request request;
	uint64_t serial; /* the cell's */
	uint32_t slot, reserved;
};

#define CLOISTER_STORAGE_OPEN CLOISTER_IOCTL(0x90, cloister_storage_request)
