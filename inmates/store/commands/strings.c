// SPDX-License-Identifier: GPL-2.0-only
/* Commands on whole strings, and on counters. */
#include "base/number.h"
#include "commands/commands.h"

enum option {
	IF_MISSING = 1 << 0,
	IF_PRESENT = 1 << 1,
	RETURN_OLD = 1 << 2,
	KEEP_EXPIRY = 1 << 3,
	DROP_EXPIRY = 1 << 4,
	EXPIRY_FORMS_SHIFT = 5,
	NEW_EXPIRY = 0xf << EXPIRY_FORMS_SHIFT, /* a bit for each enum time_form */
	ANY_EXPIRY = KEEP_EXPIRY | DROP_EXPIRY | NEW_EXPIRY,
};

struct options {
	unsigned int given;
	int64_t due_ms;
};

static void reply_string(const struct key *key)
{
	if (key->item)
		reply_bulk(key_string(key));
	else
		reply_null();
}

static void get(const struct call *call)
{
	struct key key;

	if (!open_typed(call, 1, TYPE_STRING, &key))
		return;
	if (key.item)
		reply_value(key_string(&key));
	else
		reply_null();
}

static bool read_future(const struct call *call, struct bytes text, enum time_form form,
			int64_t *due_ms)
{
	int64_t time;

	if (!read_integer(text, &time))
		return false;
	if (time <= 0)
		return reply_errorf("ERR invalid expire time in '%s' command", call->command->name);
	return read_expiry(call, time, form, due_ms);
}

static unsigned int option_named(struct bytes word)
{
	static const char *const words[] = { "nx", "xx", "get",	 "keepttl", "persist",
					     "ex", "px", "exat", "pxat" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (is_word(word, words[i]))
			return 1U << i;
	return 0;
}

static bool has_several(unsigned int bits)
{
	return bits & (bits - 1);
}

/* Leaves the argument that gives a time in @time, for read_time(). */
static bool read_options(const struct call *call, size_t first, unsigned int allowed,
			 struct options *options, struct bytes *time)
{
	for (size_t i = first; i < call->count; i++) {
		unsigned int option = option_named(call->arguments[i]) & allowed;

		options->given |= option;
		if (!option || (option & NEW_EXPIRY && ++i == call->count) ||
		    has_several(options->given & ANY_EXPIRY) ||
		    has_several(options->given & (IF_MISSING | IF_PRESENT)))
			return refuse_syntax();
		if (option & NEW_EXPIRY)
			*time = call->arguments[i];
	}
	return true;
}

static bool read_time(const struct call *call, struct bytes time, struct options *options)
{
	return !(options->given & NEW_EXPIRY) ||
	       read_future(call, time, __builtin_ctz(options->given >> EXPIRY_FORMS_SHIFT),
			   &options->due_ms);
}

static void set_with(const struct call *call, struct bytes value, struct options options)
{
	struct key key;
	bool applies;

	open_any(call, 1, &key);
	applies = !(options.given & (key.item ? IF_MISSING : IF_PRESENT));
	if (options.given & RETURN_OLD && key_collection(&key)) {
		refuse_type();
		return;
	}
	if (options.given & RETURN_OLD)
		reply_string(&key);
	else if (applies)
		reply_ok();
	else
		reply_null();
	if (options.given & KEEP_EXPIRY && key.item)
		options.due_ms = key_expiry(&key);
	if (applies)
		change_string(&key, value, options.due_ms);
}

static void set(const struct call *call)
{
	struct options options = { .given = call->command->variant };
	struct bytes time = {};

	if (read_options(call, 3, ~DROP_EXPIRY, &options, &time) && read_time(call, time, &options))
		set_with(call, call->arguments[2], options);
}

static void set_expiring(const struct call *call)
{
	struct options options = {};

	if (read_future(call, call->arguments[2], call->command->variant, &options.due_ms))
		set_with(call, call->arguments[3], options);
}

static void get_and_expire(const struct call *call)
{
	struct options options = {};
	struct bytes time = {};
	struct key key;

	if (!read_options(call, 2, DROP_EXPIRY | NEW_EXPIRY, &options, &time) ||
	    !open_typed(call, 1, TYPE_STRING, &key) ||
	    (key.item && !read_time(call, time, &options)))
		return;
	reply_string(&key);
	if (key.item && options.given & NEW_EXPIRY)
		expire_at(&key, options.due_ms);
	else if (key.item && options.given && key_expiry(&key) != NEVER)
		change_expiry(&key, NEVER);
}

static void get_and_delete(const struct call *call)
{
	struct key key;

	if (!open_typed(call, 1, TYPE_STRING, &key))
		return;
	reply_string(&key);
	change_delete(&key);
}

static void get_many(const struct call *call)
{
	reply_array(call->count - 1);
	for (size_t i = 1; i < call->count; i++) {
		struct key key;

		open_any(call, i, &key);
		if (key_collection(&key))
			reply_null();
		else
			reply_string(&key);
	}
}

static void set_many(const struct call *call)
{
	bool if_missing = call->command->variant == IF_MISSING;
	struct key key;

	if (call->count % 2 == 0) {
		refuse_arity(call->command->name);
		return;
	}
	for (size_t i = 1; if_missing && i < call->count; i += 2) {
		open_any(call, i, &key);
		if (key.item) {
			reply_integer(0);
			return;
		}
	}
	for (size_t i = 1; i < call->count; i += 2) {
		open_any(call, i, &key);
		change_string(&key, call->arguments[i + 1], NEVER);
	}
	if (if_missing)
		reply_integer(1);
	else
		reply_ok();
}

static void overwrite(struct key *key, struct bytes value)
{
	change_string(key, value, key->item ? key_expiry(key) : NEVER);
}

/* The variant is the sign. */
static void count(const struct call *call)
{
	char text[INTEGER_TEXT_SIZE];
	int64_t value = 0, step = 1;
	struct key key;

	if (call->count > 2 && !read_integer(call->arguments[2], &step))
		return;
	if (__builtin_mul_overflow(step, call->command->variant, &step)) {
		reply_error("ERR decrement would overflow");
		return;
	}
	if (!open_typed(call, 1, TYPE_STRING, &key) ||
	    (key.item && !read_integer(key_string(&key), &value)) || !add_integer(&value, step))
		return;
	overwrite(&key, format_integer(text, value));
	reply_integer(value);
}

static void count_in_decimals(const struct call *call)
{
	char text[DECIMAL_TEXT_SIZE];
	long double value = 0, step;
	struct key key;

	if (!open_typed(call, 1, TYPE_STRING, &key))
		return;
	if ((key.item && !parse_decimal(key_string(&key), &value)) ||
	    !parse_decimal(call->arguments[2], &step)) {
		reply_error("ERR value is not a valid float");
	} else if (add_decimal(&value, step)) {
		struct bytes sum = format_decimal(text, value);

		if (!need_space(call, sum.length))
			return;
		overwrite(&key, sum);
		reply_bulk(sum);
	}
}

const struct command string_commands[] = {
	{ "get", get, 2, 0, 0 },
	{ "set", set, -3, ADDS, 0 },
	{ "getset", set, 3, ADDS, RETURN_OLD },
	{ "setex", set_expiring, 4, ADDS, IN_SECONDS },
	{ "psetex", set_expiring, 4, ADDS, IN_MS },
	{ "getex", get_and_expire, -2, WRITES, 0 },
	{ "getdel", get_and_delete, 2, WRITES, 0 },
	{ "mget", get_many, -2, 0, 0 },
	{ "mset", set_many, -3, ADDS | KEY_PAIRS, 0 },
	{ "msetnx", set_many, -3, ADDS | KEY_PAIRS, IF_MISSING },
	{ "setnx", set_many, 3, ADDS, IF_MISSING },
	{ "incr", count, 2, ADDS, 1 },
	{ "decr", count, 2, ADDS, -1 },
	{ "incrby", count, 3, ADDS, 1 },
	{ "decrby", count, 3, ADDS, -1 },
	{ "incrbyfloat", count_in_decimals, 3, ADDS, 0 },
	{},
};
