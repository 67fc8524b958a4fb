// SPDX-License-Identifier: GPL-2.0-only
/* Encodes and decodes records, from one table of their fields. */
#include <math.h>

#include "data/hash.h"
#include "data/keyspace.h"
#include "log/record.h"

#define SAME_KEY	  0x80 /* in the first byte */
#define VARINT_MORE	  0x80
#define VARINT_BITS	  7
#define NUMBER_BITS	  64
#define FORMAT_MAX_STRING (512 * MIB)

/* In the order in which they are stored. */
enum field {
	DATABASE = 1 << 0,
	NAME = 1 << 1,
	NUMBER = 1 << 2,
	SECOND = 1 << 3,
	MEMBER = 1 << 4,
	VALUE = 1 << 5,
	KEY = DATABASE | NAME,
};

static const uint8_t fields_of[RECORD_KINDS] = {
	[RECORD_PASS] = NUMBER | SECOND | VALUE,
	[RECORD_PROGRESS] = KEY | NUMBER | SECOND,
	[RECORD_BANK] = NUMBER,
	[RECORD_CLEAR] = DATABASE,
	[RECORD_DELETE] = KEY,
	[RECORD_EXPIRY] = KEY | NUMBER,
	[RECORD_STRING] = KEY | NUMBER | VALUE,
	[RECORD_PATCH] = KEY | NUMBER | VALUE,
	[RECORD_ELEMENT] = KEY | NUMBER | VALUE,
	[RECORD_KEEP] = KEY | NUMBER | SECOND,
	[RECORD_FIELD] = KEY | MEMBER | VALUE,
	[RECORD_MEMBER] = KEY | MEMBER,
	[RECORD_SCORED] = KEY | MEMBER | VALUE,
	[RECORD_REMOVE] = KEY | MEMBER,
};

/*
 * Between two runs of bytes there are at most three varints and two single bytes, so one check for
 * RECORD_WINDOW covers them.
 */
static inline void open_window(struct record_writer *writer, size_t wanted)
{
	if (writer->end - writer->next < RECORD_WINDOW)
		writer->advance(writer, wanted + RECORD_WINDOW);
}

static inline char *put_varint(char *next, uint64_t value)
{
	for (; value >= VARINT_MORE; value >>= VARINT_BITS)
		*next++ = value | VARINT_MORE;
	*next++ = value;
	return next;
}

static inline char *put_number(char *next, int64_t value)
{
	return put_varint(next, value < 0 ? ~((uint64_t)value << 1) : (uint64_t)value << 1);
}

static OUT_OF_LINE void put_across_windows(struct record_writer *writer, struct bytes bytes)
{
	while (bytes.length) {
		size_t part = MIN(bytes.length, (size_t)(writer->end - writer->next));

		writer->next = mempcpy(writer->next, bytes.data, part);
		bytes = bytes_after(bytes, part);
		open_window(writer, bytes.length);
	}
}

static inline void put_bytes(struct record_writer *writer, struct bytes bytes)
{
	char *next = put_varint(writer->next, bytes.length);

	writer->written += bytes.length;
	if (bytes.length + RECORD_WINDOW <= (size_t)(writer->end - next)) {
		writer->next = next + bytes.length;
		memcpy(next, bytes.data, bytes.length);
		return;
	}
	writer->next = next;
	put_across_windows(writer, bytes);
	open_window(writer, 0);
}

inline __attribute__((always_inline)) void record_write(struct record_writer *writer,
							const struct record *record)
{
	unsigned int fields = fields_of[record->kind];
	bool same_key = fields & NAME && record->key.data == writer->last_key.data &&
			record->key.length == writer->last_key.length &&
			record->database == writer->last_database;

	open_window(writer, record->key.length + record->member.length + record->value.length +
				    RECORD_WINDOW);
	writer->written += 2;
	*writer->next++ = record->kind | (same_key ? SAME_KEY : 0);
	if (fields & DATABASE && !same_key) {
		*writer->next++ = record->database;
		writer->last_database = record->database;
		writer->last_key = record->key;
	}
	if (fields & NAME && !same_key)
		put_bytes(writer, record->key);
	if (fields & NUMBER)
		writer->next = put_number(writer->next, record->number);
	if (fields & SECOND)
		writer->next = put_number(writer->next, record->second);
	if (fields & MEMBER)
		put_bytes(writer, record->member);
	if (fields & VALUE)
		put_bytes(writer, record->value);
}

static bool take_byte(struct bytes *input, unsigned int *byte)
{
	if (!input->length)
		return false;
	*byte = (uint8_t)input->data[0];
	*input = bytes_after(*input, 1);
	return true;
}

static bool take_varint(struct bytes *input, uint64_t *value)
{
	unsigned int byte;

	*value = 0;
	for (int shift = 0; shift < NUMBER_BITS && take_byte(input, &byte); shift += VARINT_BITS) {
		*value |= (uint64_t)(byte & ~VARINT_MORE) << shift;
		if (!(byte & VARINT_MORE))
			return true;
	}
	return false;
}

static bool take_number(struct bytes *input, int64_t *number)
{
	uint64_t value;

	if (!take_varint(input, &value))
		return false;
	*number = value & 1 ? ~(value >> 1) : value >> 1;
	return true;
}

static bool take_bytes(struct bytes *input, struct bytes *bytes, size_t limit)
{
	uint64_t length;

	if (!take_varint(input, &length) || length > input->length || length > limit)
		return false;
	*bytes = bytes_at(input->data, length);
	*input = bytes_after(*input, length);
	return true;
}

static bool is_index(int64_t index)
{
	return index > -LIST_MAX_INDEX && index < LIST_MAX_INDEX;
}

static bool is_score(struct bytes value)
{
	double score;

	if (value.length != sizeof(score))
		return false;
	memcpy(&score, value.data, sizeof(score));
	return !isnan(score);
}

static bool makes_sense(const struct record *record)
{
	switch (record->kind) {
	case RECORD_PASS:
		return (uint64_t)record->second < BANKS &&
		       record->value.length == sizeof(hash_secret);
	case RECORD_BANK:
		return (uint64_t)record->number < BANKS;
	case RECORD_EXPIRY:
	case RECORD_STRING:
		return record->number >= 0;
	case RECORD_PATCH:
		return (uint64_t)record->number <= FORMAT_MAX_STRING - record->value.length;
	case RECORD_ELEMENT:
	case RECORD_KEEP:
		return is_index(record->number) && is_index(record->second);
	case RECORD_SCORED:
		return is_score(record->value);
	default:
		return true;
	}
}

static bool take_key(struct bytes *input, struct record *record, unsigned int fields)
{
	if (!(fields & DATABASE))
		return true;
	record->key.data = NULL;
	return take_byte(input, &record->database) && record->database < ALL_DATABASES &&
	       (!(fields & NAME) || take_bytes(input, &record->key, MAX_KEY_LENGTH));
}

bool record_read(struct bytes *input, struct record *record)
{
	unsigned int first, fields;

	if (!take_byte(input, &first))
		return false;
	record->kind = first & ~SAME_KEY;
	if (!record->kind || record->kind >= RECORD_KINDS)
		return false;
	fields = fields_of[record->kind];
	if (first & SAME_KEY ? !(fields & NAME) || !record->key.data
			     : !take_key(input, record, fields))
		return false;
	record->number = record->second = 0;
	record->member = record->value = bytes_of("");
	return (!(fields & NUMBER) || take_number(input, &record->number)) &&
	       (!(fields & SECOND) || take_number(input, &record->second)) &&
	       (!(fields & MEMBER) || take_bytes(input, &record->member, FORMAT_MAX_STRING)) &&
	       (!(fields & VALUE) || take_bytes(input, &record->value, FORMAT_MAX_STRING)) &&
	       makes_sense(record);
}
