// SPDX-License-Identifier: GPL-2.0-only
/* Turns arguments into keys and numbers, or into Redis's error for them. */
#include <math.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/number.h"
#include "commands/commands.h"
#include "log/journal.h"
#include "log/space.h"
#include "server/dispatch.h"
#include "server/store.h"

bool refuse_syntax(void)
{
	return reply_error("ERR syntax error");
}

bool refuse_arity(const char *name)
{
	return reply_errorf("ERR wrong number of arguments for '%s' command", name);
}

bool refuse_type(void)
{
	return reply_error("WRONGTYPE Operation against a key holding the wrong kind of value");
}

bool refuse_subcommand(const struct call *call, const char *name)
{
	return reply_errorf("ERR unknown subcommand or wrong number of arguments for '%.*s' of %s",
			    QUOTED(call->arguments[1]), name);
}

/* Only a write has space for the record, and only a write needs it: replay does not expire keys. */
static OUT_OF_LINE void hide_expired(struct key *key)
{
	if (journal.promised) {
		change_drop_expired(key);
		store_expired_keys++;
	}
	key->item = NULL;
}

void open_key(struct key *key, unsigned int number, struct bytes name)
{
	key_find(key, database_in_bank(keyspace.bank, number), name);
	journal_note_read(key->hash);
	if (key_has_expired(key))
		hide_expired(key);
}

void open_any(const struct call *call, size_t argument, struct key *key)
{
	open_key(key, call->client->database, call->arguments[argument]);
}

bool open_typed(const struct call *call, size_t argument, enum type type, struct key *key)
{
	open_any(call, argument, key);
	return !key->item || key->item->type == type || refuse_type();
}

bool need_space(const struct call *call, size_t size)
{
	return dispatch_admit(size, call->command->flags & GROWS);
}

bool need_block(size_t size)
{
	return !size || memory_has_block(size) || reply_error(out_of_memory);
}

void *borrow(struct buffer *buffer, size_t size)
{
	if (!buffer_reserve(buffer, MAX(size, 1)))
		reply_error(out_of_memory);
	return buffer->data;
}

bool read_integer(struct bytes text, int64_t *value)
{
	if (parse_integer(text, value))
		return true;
	reply_error("ERR value is not an integer or out of range");
	return false;
}

bool read_count(struct bytes text, int64_t *count)
{
	return (parse_integer(text, count) && *count >= 0) ||
	       reply_error("ERR value is out of range, must be positive");
}

bool read_score(struct bytes text, double *score)
{
	return parse_score(text, score) || reply_error("ERR value is not a valid float");
}

bool read_database(struct bytes text, unsigned int *number)
{
	int64_t value;

	if (!read_integer(text, &value))
		return false;
	*number = value;
	return (uint64_t)value < DATABASES || reply_error("ERR DB index is out of range");
}

bool read_timeout(struct bytes text, int64_t *timeout_ms)
{
	long double seconds;

	if (!parse_decimal(text, &seconds))
		return reply_error("ERR timeout is not a float or out of range");
	if (seconds < 0)
		return reply_error("ERR timeout is negative");
	if (seconds * MS_PER_SECOND >= INT64_MAX)
		return reply_error("ERR timeout is out of range");
	*timeout_ms = (int64_t)ceill(seconds * MS_PER_SECOND);
	return true;
}

bool add_integer(int64_t *sum, int64_t increment)
{
	return !__builtin_add_overflow(*sum, increment, sum) ||
	       reply_error("ERR increment or decrement would overflow");
}

bool add_decimal(long double *sum, long double increment)
{
	*sum += increment;
	return isfinite(*sum) || reply_error("ERR increment would produce NaN or Infinity");
}

struct span span_between(int64_t start, int64_t stop, size_t length)
{
	start = start < 0 ? MAX(start + (int64_t)length, 0) : start;
	stop = stop < 0 ? stop + (int64_t)length : MIN(stop, (int64_t)length - 1);
	return start > stop ? (struct span){} : (struct span){ start, stop - start + 1 };
}
