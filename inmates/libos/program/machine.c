// SPDX-License-Identifier: BSD-2-Clause
/* The calls that ask about the machine, and about what a process may use of it. */
#include <linux/mempolicy.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include "files/file.h"
#include "memory/space.h"
#include "program/program.h"
#include "threads/thread.h"

#define NICE_ZERO	20 /* as getpriority() encodes it */
#define RDRAND_ATTEMPTS 100

long sys_getpriority(void)
{
	return NICE_ZERO;
}

long sys_setpriority(void)
{
	return 0;
}

/* A program cannot use I/O instructions. DPDK asks, and does without. */
long sys_iopl(void)
{
	return -EPERM;
}

long sys_ioperm(void) __attribute__((alias("sys_iopl")));

long sys_uname(struct utsname *names)
{
	*names = (struct utsname){ .sysname = "Linux",
				   .release = "6.1.0-cloister",
				   .version = "Cloister library OS",
				   .machine = "x86_64",
				   .domainname = "(none)" };
	format_string(names->nodename, sizeof(names->nodename), "%s", cell_name);
	return 0;
}

long sys_sysinfo(struct sysinfo *info)
{
	*info = (struct sysinfo){ .uptime = node_time() / NANOSECONDS,
				  .totalram = frames_total_bytes(),
				  .freeram = frames_free_bytes(),
				  .procs = 1,
				  .mem_unit = 1 };
	return 0;
}

long sys_prlimit64(int process, unsigned int resource, const struct rlimit *wanted,
		   struct rlimit *old)
{
	struct rlimit *limit, next;

	if (!thread_find(process))
		return -ESRCH;
	if (resource >= RLIM_NLIMITS)
		return -EINVAL;
	limit = &thread_find(process)->process->inherited.limits[resource];
	next = wanted ? *wanted : *limit;
	if (next.rlim_cur > next.rlim_max)
		return -EINVAL;
	if (resource == RLIMIT_NOFILE && next.rlim_max > MAX_DESCRIPTORS)
		return -EPERM;
	if (old)
		*old = *limit;
	*limit = next;
	return 0;
}

long sys_getrlimit(unsigned int resource, struct rlimit *limit)
{
	return sys_prlimit64(0, resource, NULL, limit);
}

long sys_setrlimit(unsigned int resource, const struct rlimit *limit)
{
	return sys_prlimit64(0, resource, limit, NULL);
}

/* All memory is on NUMA node 0, so every policy comes to the default. */
long sys_get_mempolicy(int *mode, unsigned long *nodes, unsigned long bits, void *address,
		       unsigned long flags)
{
	(void)address;
	if (mode)
		*mode = MPOL_DEFAULT;
	if (nodes && bits > 1) {
		memset(nodes, 0, howmany(bits - 1, CHAR_BIT * sizeof(*nodes)) * sizeof(*nodes));
		*nodes = !!(flags & MPOL_F_MEMS_ALLOWED);
	}
	return 0;
}

long sys_set_mempolicy(unsigned int mode)
{
	return (mode & ~MPOL_MODE_FLAGS) < MPOL_MAX ? 0 : -EINVAL;
}

long sys_mbind(uintptr_t start, uint64_t size, unsigned int mode)
{
	return regions_cover(start, start + size) ? sys_set_mempolicy(mode) : -EFAULT;
}

static uint64_t random_word(void)
{
	for (int attempt = 0; attempt < RDRAND_ATTEMPTS; attempt++) {
		uint64_t word;
		bool valid;

		__asm__ volatile("rdrand %0" : "=r"(word), "=@ccc"(valid));
		if (valid && word != UINT64_MAX) /* some AMD CPUs fail with all ones */
			return word;
	}
	give_up("the CPU's RDRAND gives no random numbers");
}

void random_fill(void *buffer, size_t size)
{
	for (size_t done = 0; done < size; done += sizeof(uint64_t)) {
		uint64_t word = random_word();

		memcpy((char *)buffer + done, &word, MIN(sizeof(word), size - done));
	}
}

long sys_getrandom(void *buffer, size_t size, unsigned int flags)
{
	if (flags & ~(GRND_NONBLOCK | GRND_RANDOM | GRND_INSECURE))
		return -EINVAL;
	size = MIN(size, MAX_TRANSFER);
	random_fill(buffer, size);
	return size;
}
