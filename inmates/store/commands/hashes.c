// SPDX-License-Identifier: GPL-2.0-only
/* Commands on hashes. */
#include <math.h>

#include "base/number.h"
#include "commands/commands.h"

enum {
	NAMES,
	VALUES,
	NAMES_AND_VALUES
};

static struct item *field_named(const struct call *call, const struct key *key, size_t argument)
{
	return collection_find(key_collection(key), call->arguments[argument]);
}

/* The variant says whether the reply counts the new fields. */
static void set_fields(const struct call *call)
{
	size_t added = 0;
	struct key key;

	if (call->count % 2) {
		refuse_arity(call->command->name);
		return;
	}
	if (!open_typed(call, 1, TYPE_HASH, &key))
		return;
	for (size_t i = 2; i < call->count; i += 2)
		added += change_field(&key, call->arguments[i], call->arguments[i + 1]);
	if (call->command->variant)
		reply_integer(added);
	else
		reply_ok();
}

static void set_missing_field(const struct call *call)
{
	struct key key;

	if (open_typed(call, 1, TYPE_HASH, &key))
		reply_integer(!field_named(call, &key, 2) &&
			      change_field(&key, call->arguments[2], call->arguments[3]));
}

static void get_fields(const struct call *call)
{
	struct key key;

	if (!open_typed(call, 1, TYPE_HASH, &key))
		return;
	if (call->command->arity < 0)
		reply_array(call->count - 2);
	for (size_t i = 2; i < call->count; i++) {
		const struct item *field = field_named(call, &key, i);

		if (field)
			reply_bulk(item_value(field));
		else
			reply_null();
	}
}

static void field_length(const struct call *call)
{
	const struct item *field;
	struct key key;

	if (!open_typed(call, 1, TYPE_HASH, &key))
		return;
	field = field_named(call, &key, 2);
	reply_integer(field ? field->value_length : 0);
}

static void get_all(const struct call *call)
{
	const struct collection *hash;
	struct key key;

	if (!open_typed(call, 1, TYPE_HASH, &key))
		return;
	hash = key_collection(&key);
	if (!hash || call->command->variant != VALUES) {
		reply_members(hash, call->command->variant == NAMES_AND_VALUES);
		return;
	}
	reply_array(collection_length(hash));
	for_each_item(field, &hash->members)
		reply_bulk(item_value(field));
}

static void count(const struct call *call)
{
	char text[INTEGER_TEXT_SIZE];
	const struct item *field;
	int64_t value = 0, step;
	struct key key;

	if (!read_integer(call->arguments[3], &step) || !open_typed(call, 1, TYPE_HASH, &key))
		return;
	field = field_named(call, &key, 2);
	if (field && !parse_integer(item_value(field), &value)) {
		reply_error("ERR hash value is not an integer");
	} else if (add_integer(&value, step)) {
		change_field(&key, call->arguments[2], format_integer(text, value));
		reply_integer(value);
	}
}

static bool read_step(struct bytes text, long double *step)
{
	if (!parse_decimal(text, step))
		return reply_error("ERR value is not a valid float");
	return isfinite(*step) || reply_error("ERR value is NaN or Infinity");
}

static void count_in_decimals(const struct call *call)
{
	char text[DECIMAL_TEXT_SIZE];
	long double value = 0, step;
	const struct item *field;
	struct key key;

	if (!read_step(call->arguments[3], &step) || !open_typed(call, 1, TYPE_HASH, &key))
		return;
	field = field_named(call, &key, 2);
	if (field && !parse_decimal(item_value(field), &value)) {
		reply_error("ERR hash value is not a float");
	} else if (add_decimal(&value, step)) {
		struct bytes sum = format_decimal(text, value);

		if (!need_space(call, sum.length))
			return;
		change_field(&key, call->arguments[2], sum);
		reply_bulk(sum);
	}
}

const struct command hash_commands[] = {
	{ "hset", set_fields, -4, ADDS, true },
	{ "hmset", set_fields, -4, ADDS, false },
	{ "hsetnx", set_missing_field, 4, ADDS, 0 },
	{ "hget", get_fields, 3, 0, 0 },
	{ "hmget", get_fields, -3, 0, 0 },
	{ "hstrlen", field_length, 3, 0, 0 },
	{ "hkeys", get_all, 2, 0, NAMES },
	{ "hvals", get_all, 2, 0, VALUES },
	{ "hgetall", get_all, 2, 0, NAMES_AND_VALUES },
	{ "hincrby", count, 4, ADDS, 0 },
	{ "hincrbyfloat", count_in_decimals, 4, ADDS, 0 },
	{ "hdel", command_remove_members, -3, WRITES, TYPE_HASH },
	{ "hlen", command_count_members, 2, 0, TYPE_HASH },
	{ "hexists", command_has_member, 3, 0, TYPE_HASH },
	{ "hrandfield", command_random_members, -2, 0, TYPE_HASH },
	{},
};
