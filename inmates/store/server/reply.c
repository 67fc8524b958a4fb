// SPDX-License-Identifier: GPL-2.0-only
/* The Redis protocol's replies, in its second version. */
#include <stdarg.h>
#include <stdio.h>

#include "base/number.h"
#include "server/reply.h"

#define KEPT_SIZE    (64 * KIB)
#define COPIED_VALUE (2 * KIB) /* a larger one is sent from where it lies */
#define HEADER_SIZE  (INTEGER_TEXT_SIZE + 3)
#define ERROR_SIZE   512
#define CRLF	     "\r\n"

struct reply reply;

void reply_reset(void)
{
	buffer_clear(&reply.text, KEPT_SIZE);
	reply.value.length = 0;
	reply.overflowed = false;
}

static OUT_OF_LINE bool grow(size_t size)
{
	reply.overflowed = reply.overflowed || !buffer_grow(&reply.text, size);
	return !reply.overflowed;
}

static inline bool make_room(size_t size)
{
	return reply.text.capacity - reply.text.end >= size || grow(size);
}

static inline void put(struct bytes bytes)
{
	memcpy(reply.text.data + reply.text.end, bytes.data, bytes.length);
	reply.text.end += bytes.length;
}

static inline size_t format_header(char *text, char marker, int64_t number)
{
	size_t length = 1 + format_integer(text + 1, number).length;

	text[0] = marker;
	text[length++] = '\r';
	text[length++] = '\n';
	return length;
}

static void header(char marker, int64_t number)
{
	if (make_room(HEADER_SIZE))
		reply.text.end += format_header(reply.text.data + reply.text.end, marker, number);
}

inline __attribute__((always_inline)) void reply_raw(struct bytes bytes)
{
	if (bytes.length && make_room(bytes.length))
		put(bytes);
}

void reply_ok(void)
{
	reply_raw(bytes_of("+OK" CRLF));
}

static void line(const char *marker, const char *text)
{
	reply_raw(bytes_of(marker));
	reply_raw(bytes_of(text));
	reply_raw(bytes_of(CRLF));
}

void reply_status(const char *status)
{
	line("+", status);
}

bool reply_error(const char *error)
{
	return reply_errorf("%s", error);
}

bool reply_errorf(const char *format, ...)
{
	char error[ERROR_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error, sizeof(error), format, arguments);
	va_end(arguments);
	/* It may quote the client, who must not be able to end the line. */
	for (char *end = error; (end = strpbrk(end, CRLF));)
		*end = ' ';
	line("-", error);
	return false;
}

void reply_integer(int64_t value)
{
	header(':', value);
}

void reply_bulk(struct bytes value)
{
	if (!make_room(HEADER_SIZE + value.length + strlen(CRLF)))
		return;
	reply.text.end += format_header(reply.text.data + reply.text.end, '$', value.length);
	put(value);
	put(bytes_of(CRLF));
}

void reply_value(struct bytes value)
{
	if (value.length <= COPIED_VALUE || reply.nested) {
		reply_bulk(value);
		return;
	}
	header('$', value.length);
	reply.value = value;
}

void reply_text(const char *text)
{
	reply_bulk(bytes_of(text));
}

void reply_score(double score)
{
	char text[SCORE_TEXT_SIZE];

	reply_bulk(format_score(text, score));
}

void reply_null(void)
{
	reply_raw(bytes_of("$-1" CRLF));
}

void reply_null_array(void)
{
	reply_raw(bytes_of("*-1" CRLF));
}

void reply_array(size_t count)
{
	header('*', count);
}

size_t reply_mark(void)
{
	return reply.text.end;
}

void reply_array_at(size_t mark, size_t count)
{
	char text[HEADER_SIZE];
	size_t length = format_header(text, '*', count);

	if (!make_room(length))
		return;
	memmove(reply.text.data + mark + length, reply.text.data + mark, reply.text.end - mark);
	memcpy(reply.text.data + mark, text, length);
	reply.text.end += length;
}
