// SPDX-License-Identifier: GPL-2.0-only
/* Capabilities, the root folder, and lists of system calls. */
#include <errno.h>
#include <fcntl.h>
#include <seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cloister/link-device.h>

#include "confine.h"

#define END_OF_CALLS (-1)
#define CALLS(...)   ((const int[]){ __VA_ARGS__, END_OF_CALLS })
#define WORD_BITS    32

/* The C library allocates and frees as it likes. */
static const int *const common_calls =
	CALLS(SYS_poll, SYS_ppoll, SYS_restart_syscall, SYS_clock_gettime, SYS_getrusage, SYS_close,
	      SYS_brk, SYS_munmap, SYS_exit_group);

static const int *const further_calls[] = {
	[CONFINE_TO_LINK] = (const int[]){ END_OF_CALLS },
	[CONFINE_TO_DISK] = CALLS(SYS_pread64, SYS_preadv2, SYS_pwrite64, SYS_fdatasync,
				  SYS_fallocate, SYS_fadvise64),
	[CONFINE_TO_FOLDER] = CALLS(
		SYS_openat2, SYS_fstat, SYS_newfstatat, SYS_fstatfs, SYS_preadv, SYS_pwritev,
		SYS_lseek, SYS_getdents64, SYS_fsync, SYS_fdatasync, SYS_ftruncate, SYS_mkdirat,
		SYS_mknodat, SYS_symlinkat, SYS_readlinkat, SYS_linkat, SYS_renameat, SYS_unlinkat,
		SYS_fchownat, SYS_fchmod, SYS_fchmodat, SYS_utimensat),
	[CONFINE_TO_CLIENTS] = CALLS(SYS_accept4, SYS_recvfrom, SYS_sendto, SYS_shutdown),
	[CONFINE_TO_IMAGES] =
		CALLS(SYS_openat, SYS_openat2, SYS_fstat, SYS_newfstatat, SYS_read, SYS_mmap,
		      SYS_mremap, SYS_getrandom, SYS_sysinfo, SYS_lseek, SYS_pread64, SYS_access,
		      SYS_readlink, SYS_getcwd, SYS_getdents64, SYS_fcntl, SYS_futex),
	[CONFINE_TO_EXPORT] = CALLS(SYS_read, SYS_write, SYS_writev, SYS_pread64, SYS_lseek,
				    SYS_mmap, SYS_mremap, SYS_getrandom, SYS_futex),
};

bool keep_capabilities(uint64_t capabilities, struct error *error)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if (syscall(SYS_capget, &header, sets))
		return fail(error, "cannot read the capabilities: %s", strerror(errno));
	for (size_t i = 0; i < ARRAY_SIZE(sets); i++) {
		sets[i].permitted &= capabilities >> (i * WORD_BITS);
		sets[i].effective = sets[i].permitted;
		sets[i].inheritable = 0;
	}
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || syscall(SYS_capset, &header, sets))
		return fail(error, "cannot drop capabilities: %s", strerror(errno));
	return true;
}

bool confine_to_root(int folder, struct error *error)
{
	if (fchdir(folder) || chroot("."))
		return fail(error, "cannot change the root folder: %s", strerror(errno));
	return true;
}

static int allow(scmp_filter_ctx filter, const int *calls)
{
	int status = 0;

	for (; *calls != END_OF_CALLS && !status; calls++)
		status = seccomp_rule_add(filter, SCMP_ACT_ALLOW, *calls, 0);
	return status;
}

static int allow_ioctl(scmp_filter_ctx filter, unsigned long request)
{
	return seccomp_rule_add(filter, SCMP_ACT_ALLOW, SYS_ioctl, 1,
				SCMP_A1(SCMP_CMP_EQ, request, 0));
}

bool confine(enum confinement confinement, uint64_t capabilities, struct error *error)
{
	scmp_filter_ctx filter;
	int status;

	if (!keep_capabilities(capabilities, error))
		return false;
	filter = seccomp_init(SCMP_ACT_KILL_PROCESS);
	status = allow(filter, common_calls) ?: allow(filter, further_calls[confinement]) ?:
		 allow_ioctl(filter, CLOISTER_LINK_ARM) ?: allow_ioctl(filter, CLOISTER_LINK_DESCRIBE) ?:
		 allow_ioctl(filter, CLOISTER_LINK_RING) ?: seccomp_load(filter);
	seccomp_release(filter);
	return !status || fail(error, "cannot filter system calls: %s", strerror(-status));
}
