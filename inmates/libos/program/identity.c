// SPDX-License-Identifier: BSD-2-Clause
/* The calls that read and change user and group ids, by the rules of credentials(7). */
#include <linux/capability.h>

#include "threads/thread.h"

#define UNCHANGED UINT32_MAX

static struct identity *own_identity(void)
{
	return &current->identity;
}

static bool is_privileged(const struct ids *ids)
{
	return identity_may(own_identity(), ids == &own_identity()->user ? CAP_SETUID : CAP_SETGID);
}

static bool may_take(const struct ids *ids, uint32_t id)
{
	return id == UNCHANGED || is_privileged(ids) || id == ids->real || id == ids->effective ||
	       id == ids->saved;
}

static uint32_t or_else(uint32_t id, uint32_t old)
{
	return id == UNCHANGED ? old : id;
}

static long set_all(struct ids *ids, uint32_t real, uint32_t effective, uint32_t saved)
{
	struct ids old_user = own_identity()->user;

	if (!may_take(ids, real) || !may_take(ids, effective) || !may_take(ids, saved))
		return -EPERM;
	*ids = (struct ids){ or_else(real, ids->real), or_else(effective, ids->effective),
			     or_else(saved, ids->saved) };
	capabilities_follow(own_identity(), old_user);
	return 0;
}

static long set_one(struct ids *ids, uint32_t id)
{
	if (id == UNCHANGED)
		return -EINVAL;
	return is_privileged(ids) ? set_all(ids, id, id, id)
				  : set_all(ids, UNCHANGED, id, UNCHANGED);
}

static long set_two(struct ids *ids, uint32_t real, uint32_t effective)
{
	bool saves = real != UNCHANGED || or_else(effective, ids->real) != ids->real;

	return set_all(ids, real, effective,
		       saves ? or_else(effective, ids->effective) : UNCHANGED);
}

static long get_all(const struct ids *ids, uint32_t *real, uint32_t *effective, uint32_t *saved)
{
	*real = ids->real;
	*effective = ids->effective;
	*saved = ids->saved;
	return 0;
}

/* The calls for users and those for groups are alike. */
#define ID_CALLS(id, ids)                                                         \
	long sys_get##id(void)                                                    \
	{                                                                         \
		return own_identity()->ids.real;                                  \
	}                                                                         \
	long sys_gete##id(void)                                                   \
	{                                                                         \
		return own_identity()->ids.effective;                             \
	}                                                                         \
	long sys_setfs##id(void)                                                  \
	{                                                                         \
		return sys_gete##id();                                            \
	}                                                                         \
	long sys_getres##id(uint32_t *real, uint32_t *effective, uint32_t *saved) \
	{                                                                         \
		return get_all(&own_identity()->ids, real, effective, saved);     \
	}                                                                         \
	long sys_set##id(uint32_t wanted)                                         \
	{                                                                         \
		return set_one(&own_identity()->ids, wanted);                     \
	}                                                                         \
	long sys_setre##id(uint32_t real, uint32_t effective)                     \
	{                                                                         \
		return set_two(&own_identity()->ids, real, effective);            \
	}                                                                         \
	long sys_setres##id(uint32_t real, uint32_t effective, uint32_t saved)    \
	{                                                                         \
		return set_all(&own_identity()->ids, real, effective, saved);     \
	}

ID_CALLS(uid, user)
ID_CALLS(gid, group)

long sys_getgroups(int room, uint32_t *groups)
{
	const struct identity *identity = own_identity();

	if (room < 0 || (room && (uint32_t)room < identity->group_count))
		return -EINVAL;
	if (room)
		memcpy(groups, identity->groups, identity->group_count * sizeof(*groups));
	return identity->group_count;
}

long sys_setgroups(unsigned int count, const uint32_t *groups)
{
	struct identity *identity = own_identity();

	if (!is_privileged(&identity->group))
		return -EPERM;
	if (count > MAX_GROUPS)
		return -EINVAL;
	memcpy(identity->groups, groups, count * sizeof(*groups));
	identity->group_count = count;
	return 0;
}
