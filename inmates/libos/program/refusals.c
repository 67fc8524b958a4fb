// SPDX-License-Identifier: BSD-2-Clause
/*
 * Calls that fail as they do on a Linux file system that lacks the feature. Programs have a way
 * around those errors, and often none around ENOSYS.
 */
#include "base/base.h"

#define REFUSE(name, error)                                          \
	long sys_##name(void)                                        \
	{                                                            \
		return unsupported(error, "the system call " #name); \
	}

#define REFUSE_ATTRIBUTES(verb)            \
	REFUSE(verb##xattr, EOPNOTSUPP)    \
	REFUSE(l##verb##xattr, EOPNOTSUPP) \
	REFUSE(f##verb##xattr, EOPNOTSUPP)

REFUSE_ATTRIBUTES(get)
REFUSE_ATTRIBUTES(set)
REFUSE_ATTRIBUTES(list)
REFUSE_ATTRIBUTES(remove)
REFUSE(mknod, EPERM)
REFUSE(mknodat, EPERM)
REFUSE(splice, EINVAL)
REFUSE(tee, EINVAL)
