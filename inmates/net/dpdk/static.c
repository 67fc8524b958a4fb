// SPDX-License-Identifier: BSD-2-Clause
/*
 * Calls of DPDK's and libnuma's that the linker sends here. The first three would need shared
 * libraries at run time, for plug-ins, trace files and NUMA nodes given by host name, and fail.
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

int eal_cpu_detected(unsigned int cpu);
unsigned int __real_eal_cpu_socket_id(unsigned int cpu);

/* EAL would look for each CPU that it could have in each node: 4,096 paths, half of its start. */
unsigned int __wrap_eal_cpu_socket_id(unsigned int cpu)
{
	return eal_cpu_detected(cpu) ? __real_eal_cpu_socket_id(cpu) : 0;
}
