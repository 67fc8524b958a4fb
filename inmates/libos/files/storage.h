/* SPDX-License-Identifier: BSD-2-Clause */
/* The cell's storage, as a device for the Caladan that is built into the library OS. */
#pragma once

#include <caladan/device.h>

#include "base/base.h"

/* Fails as Caladan's calls do. */
int storage_device_open(struct caladan_device **device);
