// SPDX-License-Identifier: GPL-2.0-only
/* EXPIRE, TTL and their kin. Times are kept as dates, so they hold across a restart. */
#include "base/clock.h"
#include "commands/commands.h"

enum condition {
	IF_NONE = 1 << 0,
	IF_ANY = 1 << 1,
	IF_LATER = 1 << 2,
	IF_EARLIER = 1 << 3,
};

static bool counts_seconds(enum time_form form)
{
	return form == IN_SECONDS || form == AT_SECOND;
}

static int64_t origin_ms(enum time_form form)
{
	return form == IN_SECONDS || form == IN_MS ? clock_ms() : 0;
}

bool read_expiry(const struct call *call, int64_t time, enum time_form form, int64_t *due_ms)
{
	if (__builtin_mul_overflow(time, counts_seconds(form) ? MS_PER_SECOND : 1, due_ms) ||
	    __builtin_add_overflow(*due_ms, origin_ms(form), due_ms))
		return reply_errorf("ERR invalid expire time in '%s' command", call->command->name);
	return true;
}

void expire_at(struct key *key, int64_t due_ms)
{
	if (due_ms <= clock_ms())
		change_delete(key);
	else
		change_expiry(key, due_ms);
}

static bool read_conditions(const struct call *call, unsigned int *conditions)
{
	static const char *const words[] = { "nx", "xx", "gt", "lt" };

	for (size_t i = 3; i < call->count; i++) {
		size_t word = 0;

		while (word < ARRAY_SIZE(words) && !is_word(call->arguments[i], words[word]))
			word++;
		if (word == ARRAY_SIZE(words))
			return reply_errorf("ERR Unsupported option %.*s",
					    QUOTED(call->arguments[i]));
		*conditions |= 1U << word;
	}
	if (*conditions & IF_NONE && *conditions != IF_NONE)
		return reply_error(
			"ERR NX and XX, GT or LT options at the same time are not compatible");
	if (*conditions & IF_LATER && *conditions & IF_EARLIER)
		return reply_error("ERR GT and LT options at the same time are not compatible");
	return true;
}

static bool conditions_hold(unsigned int conditions, int64_t current, int64_t due_ms)
{
	unsigned int holding = IF_ANY;

	if (current == NEVER)
		holding = IF_NONE | IF_EARLIER;
	else if (due_ms != current)
		holding |= due_ms > current ? IF_LATER : IF_EARLIER;
	return !(conditions & ~holding);
}

static void expire(const struct call *call)
{
	unsigned int conditions = 0;
	int64_t time, due_ms;
	struct key key;
	bool applies;

	if (!read_conditions(call, &conditions) || !read_integer(call->arguments[2], &time) ||
	    !read_expiry(call, time, call->command->variant, &due_ms))
		return;
	open_any(call, 1, &key);
	applies = key.item && conditions_hold(conditions, key_expiry(&key), due_ms);
	if (applies && !need_block(timers_growth(&database_of(&key)->timers)))
		return;
	if (applies)
		expire_at(&key, due_ms);
	reply_integer(applies);
}

static void time_to_live(const struct call *call)
{
	enum time_form form = call->command->variant;
	struct key key;
	uint64_t ms;

	open_any(call, 1, &key);
	if (!key.item || key_expiry(&key) == NEVER) {
		reply_integer(key.item ? -1 : -2);
		return;
	}
	ms = key_expiry(&key) - origin_ms(form);
	reply_integer(counts_seconds(form) ? (ms + MS_PER_SECOND / 2) / MS_PER_SECOND : ms);
}

static void persist(const struct call *call)
{
	struct key key;
	bool expires;

	open_any(call, 1, &key);
	expires = key.item && key_expiry(&key) != NEVER;
	if (expires)
		change_expiry(&key, NEVER);
	reply_integer(expires);
}

const struct command expiry_commands[] = {
	{ "expire", expire, -3, WRITES, IN_SECONDS },
	{ "pexpire", expire, -3, WRITES, IN_MS },
	{ "expireat", expire, -3, WRITES, AT_SECOND },
	{ "pexpireat", expire, -3, WRITES, AT_MS },
	{ "ttl", time_to_live, 2, 0, IN_SECONDS },
	{ "pttl", time_to_live, 2, 0, IN_MS },
	{ "expiretime", time_to_live, 2, 0, AT_SECOND },
	{ "pexpiretime", time_to_live, 2, 0, AT_MS },
	{ "persist", persist, 2, WRITES, 0 },
	{},
};
