// SPDX-License-Identifier: GPL-2.0-only
/* Commands on parts of strings: ranges of bytes, and bits. */
#include <limits.h>

#include "base/memory.h"
#include "base/number.h"
#include "commands/commands.h"

#define HIGH_BIT 0x80

static bool patch(const struct call *call, struct key *key, uint64_t offset, struct bytes part)
{
	size_t length = key_string(key).length, end = offset + part.length;

	if (end > memory.max_value)
		return reply_error("ERR string exceeds maximum allowed size (proto-max-bulk-len)");
	if ((offset > length && !need_space(call, offset - length)) ||
	    (end > length && !need_block(end)))
		return false;
	change_patch(key, offset, part);
	return true;
}

static void append(const struct call *call)
{
	struct key key;

	if (open_typed(call, 1, TYPE_STRING, &key) &&
	    patch(call, &key, key_string(&key).length, call->arguments[2]))
		reply_integer(key_string(&key).length);
}

static void set_range(const struct call *call)
{
	struct bytes part = call->arguments[3];
	int64_t offset;
	struct key key;

	if (!read_integer(call->arguments[2], &offset))
		return;
	if (offset < 0)
		reply_error("ERR offset is out of range");
	else if (open_typed(call, 1, TYPE_STRING, &key) &&
		 (!part.length || patch(call, &key, offset, part)))
		reply_integer(key_string(&key).length);
}

static void length(const struct call *call)
{
	struct key key;

	if (open_typed(call, 1, TYPE_STRING, &key))
		reply_integer(key_string(&key).length);
}

/* Unlike in a list, an end before the start of the string means its first byte. */
static struct span span_of_string(int64_t start, int64_t stop, size_t length)
{
	if (start < 0 && stop < 0 && start > stop)
		return (struct span){};
	return span_between(start, MAX(stop, -(int64_t)length), length);
}

static void get_range(const struct call *call)
{
	int64_t start, stop;
	struct span span;
	struct key key;

	if (!read_integer(call->arguments[2], &start) || !read_integer(call->arguments[3], &stop) ||
	    !open_typed(call, 1, TYPE_STRING, &key))
		return;
	span = span_of_string(start, stop, key_string(&key).length);
	reply_value(bytes_at(key_string(&key).data + span.first, span.count));
}

static bool read_bit_offset(struct bytes text, int64_t *offset)
{
	return (parse_integer(text, offset) && (uint64_t)*offset / CHAR_BIT < memory.max_value) ||
	       reply_error("ERR bit offset is not an integer or out of range");
}

static uint8_t byte_with_bit(struct bytes string, size_t offset)
{
	return offset / CHAR_BIT < string.length ? string.data[offset / CHAR_BIT] : 0;
}

static uint8_t mask_of_bit(size_t offset)
{
	return HIGH_BIT >> offset % CHAR_BIT;
}

static bool bit_at(struct bytes string, size_t offset)
{
	return byte_with_bit(string, offset) & mask_of_bit(offset);
}

static void get_bit(const struct call *call)
{
	int64_t offset;
	struct key key;

	if (read_bit_offset(call->arguments[2], &offset) && open_typed(call, 1, TYPE_STRING, &key))
		reply_integer(bit_at(key_string(&key), offset));
}

static void set_bit(const struct call *call)
{
	int64_t offset, bit;
	struct key key;
	uint8_t byte;
	bool old;

	if (!read_bit_offset(call->arguments[2], &offset))
		return;
	if (!parse_integer(call->arguments[3], &bit) || bit & ~1) {
		reply_error("ERR bit is not an integer or out of range");
		return;
	}
	if (!open_typed(call, 1, TYPE_STRING, &key))
		return;
	old = bit_at(key_string(&key), offset);
	byte = byte_with_bit(key_string(&key), offset) ^ (old == bit ? 0 : mask_of_bit(offset));
	if (patch(call, &key, offset / CHAR_BIT, bytes_at(&byte, 1)))
		reply_integer(old);
}

static size_t count_ones(struct bytes string, size_t first, size_t end)
{
	size_t ones = 0;

	for (; first < end && first % CHAR_BIT; first++)
		ones += bit_at(string, first);
	for (; first + CHAR_BIT <= end; first += CHAR_BIT)
		ones += __builtin_popcount(byte_with_bit(string, first));
	for (; first < end; first++)
		ones += bit_at(string, first);
	return ones;
}

static bool read_bit_range(const struct call *call, int64_t *start, int64_t *stop, size_t *unit)
{
	if (call->count == 2)
		return true;
	if (call->count != 4 && call->count != 5)
		return refuse_syntax();
	if (!read_integer(call->arguments[2], start) || !read_integer(call->arguments[3], stop))
		return false;
	if (call->count == 4 || (*start < 0 && *stop < *start) ||
	    is_word(call->arguments[4], "byte"))
		return true;
	*unit = 1;
	return is_word(call->arguments[4], "bit") || refuse_syntax();
}

static void count_bits(const struct call *call)
{
	int64_t start = 0, stop = -1;
	size_t unit = CHAR_BIT;
	struct span span;
	struct key key;

	if (!open_typed(call, 1, TYPE_STRING, &key) ||
	    (key.item && !read_bit_range(call, &start, &stop, &unit)))
		return;
	span = span_of_string(start, stop, key_string(&key).length * CHAR_BIT / unit);
	reply_integer(
		count_ones(key_string(&key), span.first * unit, (span.first + span.count) * unit));
}

const struct command substring_commands[] = {
	{ "append", append, 3, ADDS, 0 },
	{ "setrange", set_range, 4, ADDS, 0 },
	{ "strlen", length, 2, 0, 0 },
	{ "getrange", get_range, 4, 0, 0 },
	{ "substr", get_range, 4, 0, 0 },
	{ "getbit", get_bit, 3, 0, 0 },
	{ "setbit", set_bit, 4, ADDS, 0 },
	{ "bitcount", count_bits, -2, 0, 0 },
	{},
};
