/* SPDX-License-Identifier: BSD-2-Clause */
/* Requests on /dev/cloister for the rate of a cell's NIC function; control.h has the conventions.
 */
#pragma once

#include <cloister/control.h>

struct cloister_vf_rate_request {
	struct cloister_request request;
	uint32_t slot;
	uint32_t rate; /* in Mbit/s; 0 for no limit */
};

#define CLOISTER_VF_RATE_GET CLOISTER_IOCTL(0x91, cloister_vf_rate_request)
#define CLOISTER_VF_RATE_SET CLOISTER_IOCTL(0x92, cloister_vf_rate_request)
