// SPDX-License-Identifier: BSD-2-Clause
/*
 * A thread's capabilities, by the rules of capabilities(7). Servers drop them as they start, and
 * stop if they cannot. Only those to change ids are ever asked for.
 */
#include <linux/capability.h>
#include <linux/prctl.h>

#include "threads/thread.h"

#define ALL	  ((1ULL << (CAP_LAST_CAP + 1)) - 1)
#define HALF_BITS 32

bool identity_may(const struct identity *identity, int capability)
{
	return !(identity->capabilities.not_effective >> capability & 1);
}

static bool has_root(struct ids ids)
{
	return !ids.real || !ids.effective || !ids.saved;
}

void capabilities_follow(struct identity *identity, struct ids old)
{
	struct capabilities *own = &identity->capabilities;

	if (has_root(old) && !has_root(identity->user) && !own->kept)
		own->not_permitted = own->not_effective = ALL;
	if (!old.effective != !identity->user.effective)
		own->not_effective = old.effective ? own->not_permitted : ALL;
}

void capabilities_reset(struct identity *identity)
{
	struct capabilities *own = &identity->capabilities;
	bool is_root = !identity->user.real || !identity->user.effective;

	own->not_permitted = is_root ? own->out_of_bounds & ~own->inheritable : ALL;
	own->not_effective = identity->user.effective ? ALL : own->not_permitted;
	own->kept = false;
}

/* Returns how many halves the caller's sets have. One that it does not know is told ours. */
static long halves_of(cap_user_header_t header)
{
	if (header->version == _LINUX_CAPABILITY_VERSION_1)
		return _LINUX_CAPABILITY_U32S_1;
	if (header->version == _LINUX_CAPABILITY_VERSION_2 ||
	    header->version == _LINUX_CAPABILITY_VERSION_3)
		return _LINUX_CAPABILITY_U32S_3;
	header->version = _LINUX_CAPABILITY_VERSION_3;
	return -EINVAL;
}

long sys_capget(cap_user_header_t header, cap_user_data_t sets)
{
	long halves = halves_of(header);
	const struct thread *thread = thread_find(header->pid);

	if (!sets)
		return 0;
	if (halves < 0 || !thread)
		return halves < 0 ? halves : -ESRCH;
	for (int half = 0; half < halves; half++) {
		const struct capabilities *own = &thread->identity.capabilities;

		sets[half].effective = (ALL & ~own->not_effective) >> half * HALF_BITS;
		sets[half].permitted = (ALL & ~own->not_permitted) >> half * HALF_BITS;
		sets[half].inheritable = own->inheritable >> half * HALF_BITS;
	}
	return 0;
}

long sys_capset(cap_user_header_t header, const struct __user_cap_data_struct *sets)
{
	struct capabilities *own = &current->identity.capabilities;
	uint64_t effective = 0, permitted = 0, inheritable = 0, may_not_inherit;
	long halves = halves_of(header);

	if (halves < 0 || (header->pid && header->pid != current->id))
		return halves < 0 ? halves : -EPERM;
	for (int half = 0; half < halves; half++) {
		effective |= (uint64_t)sets[half].effective << half * HALF_BITS & ALL;
		permitted |= (uint64_t)sets[half].permitted << half * HALF_BITS & ALL;
		inheritable |= (uint64_t)sets[half].inheritable << half * HALF_BITS & ALL;
	}
	may_not_inherit = own->out_of_bounds |
			  (identity_may(&current->identity, CAP_SETPCAP) ? 0 : own->not_permitted);
	if (permitted & own->not_permitted || effective & ~permitted ||
	    inheritable & ~own->inheritable & may_not_inherit)
		return -EPERM;
	own->not_effective = ALL & ~effective;
	own->not_permitted = ALL & ~permitted;
	own->inheritable = inheritable;
	return 0;
}

long capabilities_control(int request, uint64_t value)
{
	struct capabilities *own = &current->identity.capabilities;

	if (request == PR_GET_KEEPCAPS)
		return own->kept;
	if (value > (request == PR_SET_KEEPCAPS ? 1 : CAP_LAST_CAP))
		return -EINVAL;
	if (request == PR_CAPBSET_READ)
		return !(own->out_of_bounds >> value & 1);
	if (request == PR_SET_KEEPCAPS)
		own->kept = value;
	else if (identity_may(&current->identity, CAP_SETPCAP))
		own->out_of_bounds |= 1ULL << value;
	else
		return -EPERM;
	return 0;
}
