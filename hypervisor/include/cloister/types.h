/* SPDX-License-Identifier: BSD-2-Clause */
/* The integer and address types of the ABI, for Linux modules and for everything else. */
#pragma once

#ifdef __KERNEL__
#include <linux/types.h>
#else
#include <stdbool.h>
#include <stdint.h>
#endif

typedef uint64_t hpa_t; /* host-physical; root sees these as they are */
typedef uint64_t gpa_t; /* guest-physical, in one cell */
