// SPDX-License-Identifier: GPL-2.0-only
/* The ordinary kernel, and its debug build. */
#include "kernel.h"

#if CORE_DEBUG
KERNEL_IDENTITY("core-kernel-debug", CLOISTER_KERNEL_HOSTS, 0);
#else
KERNEL_IDENTITY("core-kernel", CLOISTER_KERNEL_HOSTS, 0);
#endif
