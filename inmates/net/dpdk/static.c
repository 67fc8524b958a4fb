// SPDX-License-Identifier: BSD-2-Clause
/*
 * DPDK and libnuma refer to three functions that need shared libraries at run time, for plug-ins,
 * trace files and NUMA nodes given by host name. The linker sends those calls here, to fail.
 */
#include <netdb.h>

#include "../loop/backend.h"

void *__wrap_dlopen(UNUSED const char *file, UNUSED int mode)
{
	return NULL;
}

struct passwd *__wrap_getpwuid(UNUSED uid_t user)
{
	return null_with_errno(ENOSYS);
}

int __wrap_getaddrinfo(UNUSED const char *host, UNUSED const char *service,
		       UNUSED const struct addrinfo *hints, UNUSED struct addrinfo **result)
{
	return EAI_FAIL;
}
