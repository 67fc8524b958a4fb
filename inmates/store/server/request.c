// SPDX-License-Identifier: GPL-2.0-only
/* The Redis protocol's requests, with Redis's words for what is wrong with one. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/number.h"
#include "server/request.h"

#define MAX_LINE	    (64 * KIB)
#define UNTRUSTED_ARGUMENTS 10
#define UNTRUSTED_LENGTH    (16 * KIB)
#define USUAL_ARGUMENTS	    1024
#define USUAL_DIGITS	    4 /* so that the shortest argument is still read the quick way */
#define BASE		    10
#define CRLF_LENGTH	    2
#define PROTOCOL_ERROR	    "ERR Protocol error: "

static struct bytes usual_arguments[USUAL_ARGUMENTS];
static struct buffer many_arguments;
static char unquoted[MAX_LINE];

static enum parse_result refuse(struct request *request, const char *error)
{
	request->error = error;
	return PARSE_ERROR;
}

bool request_reserve(size_t room)
{
	return room <= USUAL_ARGUMENTS ||
	       buffer_reserve(&many_arguments, room * sizeof(struct bytes));
}

static inline enum parse_result make_room(struct request *request, size_t count)
{
	request->arguments = usual_arguments;
	request->room = count;
	if (count <= USUAL_ARGUMENTS)
		return PARSE_DONE;
	if (!request_reserve(count))
		return refuse(request, "OOM no memory is left for this request");
	request->arguments = (struct bytes *)many_arguments.data;
	return PARSE_DONE;
}

void request_trim(void)
{
	buffer_free(&many_arguments);
}

static OUT_OF_LINE const char *read_unusual_length(const char *at, const char *end, int64_t *length)
{
	const char *line_end = memchr(at, '\r', MIN((size_t)(end - at), MAX_LINE));

	*length = INT64_MAX;
	if (!line_end)
		return (size_t)(end - at) < MAX_LINE ? NULL : end;
	if (end - line_end < CRLF_LENGTH)
		return NULL;
	parse_integer(bytes_at(at, line_end - at), length);
	return line_end + CRLF_LENGTH;
}

static inline uint64_t digit_value(char digit)
{
	return (uint8_t)digit - (uint64_t)'0';
}

/* Returns what follows the line, or NULL if it is incomplete. What is no number is INT64_MAX. */
static inline const char *read_length(const char *at, const char *end, int64_t *length)
{
	const char *next;
	int64_t unusual;

	if (end - at >= USUAL_DIGITS + CRLF_LENGTH && digit_value(*at) - 1 < BASE - 1) {
		uint64_t value = digit_value(*at);

#pragma GCC unroll 8
		for (int i = 1; i <= USUAL_DIGITS; i++) {
			if (at[i] == '\r') {
				*length = value;
				return at + i + CRLF_LENGTH;
			}
			if (digit_value(at[i]) >= BASE)
				break;
			value = value * BASE + digit_value(at[i]);
		}
	}
	next = read_unusual_length(at, end, &unusual);
	*length = unusual;
	return next;
}

static OUT_OF_LINE enum parse_result refuse_marker(struct request *request, char marker)
{
	static char error[sizeof(PROTOCOL_ERROR "expected '$', got 'x'")];

	snprintf(error, sizeof(error), PROTOCOL_ERROR "expected '$', got '%c'", marker);
	return refuse(request, error);
}

/* Goes on from @progress, and stores the arguments at @argument unless that is NULL. */
static inline __attribute__((always_inline)) enum parse_result
read_arguments(struct bytes input, struct parse_progress *progress, bool trusted,
	       struct bytes *argument, struct request *request)
{
	const char *at = input.data + progress->checked, *end = input.data + input.length;
	size_t limit = trusted ? memory.max_value : UNTRUSTED_LENGTH,
	       left = progress->arguments_left;

	for (; left && at < end; left--) {
		int64_t length;
		const char *data = read_length(at + 1, end, &length);

		if (!data)
			break;
		if (*at != '$')
			return refuse_marker(request, *at);
		if ((uint64_t)length > limit)
			return refuse(request, (uint64_t)length <= memory.max_value ? PROTOCOL_ERROR
						       "unauthenticated bulk length"
										    : PROTOCOL_ERROR
						       "invalid bulk length");
		if (end - data < length + CRLF_LENGTH)
			break;
		if (argument)
			*argument++ = bytes_at(data, length);
		at = data + length + CRLF_LENGTH;
	}
	request->size = at - input.data;
	*progress = (struct parse_progress){ request->size, left };
	return left ? PARSE_INCOMPLETE : PARSE_DONE;
}

static inline enum parse_result parse_array(struct bytes input, struct parse_progress *progress,
					    bool trusted, struct request *request)
{
	int64_t count;
	const char *first = read_length(input.data + 1, input.data + input.length, &count);

	if (!first)
		return PARSE_INCOMPLETE;
	if (count > (int64_t)MAX_ARGUMENTS)
		return refuse(request, PROTOCOL_ERROR "invalid multibulk length");
	if (count > UNTRUSTED_ARGUMENTS && !trusted)
		return refuse(request, PROTOCOL_ERROR "unauthenticated multibulk length");
	request->count = MAX(count, 0);
	*progress = (struct parse_progress){ first - input.data, request->count };
	return make_room(request, request->count)
		       ?: read_arguments(input, progress, trusted, request->arguments, request);
}

/* Takes one byte of a quoted word, which is at least two bytes long, from @line. */
static char unescape(struct bytes *line, char quote)
{
	static const char letters[] = "nrtba", controls[] = "\n\r\t\b\a";
	const char *text = line->data, *letter = text[1] ? strchr(letters, text[1]) : NULL;
	const size_t hex_length = strlen("\\x00");

	if (text[0] != '\\' || (quote == '\'' && text[1] != quote)) {
		*line = bytes_after(*line, 1);
		return text[0];
	}
	if (text[1] == 'x' && line->length >= hex_length && isxdigit((uint8_t)text[2]) &&
	    isxdigit((uint8_t)text[3])) {
		*line = bytes_after(*line, hex_length);
		return strtol((char[]){ text[2], text[3], '\0' }, NULL, 16);
	}
	*line = bytes_after(*line, 2);
	return letter ? controls[letter - letters] : text[1];
}

static bool at_blank(struct bytes line)
{
	return isspace((uint8_t)line.data[0]);
}

/* Returns the end of the word, written at @out, or NULL if its quotes do not balance. */
static char *read_word(struct bytes *line, char *out)
{
	while (line->length && !at_blank(*line)) {
		char byte = line->data[0];

		*line = bytes_after(*line, 1);
		if (byte != '"' && byte != '\'') {
			*out++ = byte;
			continue;
		}
		while (line->length > 1 && line->data[0] != byte)
			*out++ = unescape(line, byte);
		if (!line->length || line->data[0] != byte)
			return NULL;
		*line = bytes_after(*line, 1);
		return !line->length || at_blank(*line) ? out : NULL;
	}
	return out;
}

static OUT_OF_LINE enum parse_result parse_inline(struct bytes input, struct request *request)
{
	const char *end = memchr(input.data, '\n', MIN(input.length, MAX_LINE));
	struct bytes line;
	char *word = unquoted, *word_end;

	if (!end)
		return input.length < MAX_LINE
			       ? PARSE_INCOMPLETE
			       : refuse(request, PROTOCOL_ERROR "too big inline request");
	line = bytes_at(input.data, end - input.data);
	request->size = line.length + 1;
	request->count = 0;
	if (make_room(request, line.length / 2 + 1))
		return PARSE_ERROR;
	for (;; word = word_end) {
		while (line.length && at_blank(line))
			line = bytes_after(line, 1);
		if (!line.length)
			return PARSE_DONE;
		word_end = read_word(&line, word);
		if (!word_end)
			return refuse(request, PROTOCOL_ERROR "unbalanced quotes in request");
		request->arguments[request->count++] = bytes_at(word, word_end - word);
	}
}

enum parse_result request_parse(struct bytes input, struct parse_progress *progress, bool trusted,
				struct request *request)
{
	if (input.data[0] != '*')
		return parse_inline(input, request);
	if (progress->arguments_left) {
		enum parse_result result = read_arguments(input, progress, trusted, NULL, request);

		if (result != PARSE_DONE)
			return result;
	}
	return parse_array(input, progress, trusted, request);
}

static size_t line_size(size_t number)
{
	size_t size = strlen("$0\r\n");

	for (; number >= BASE; number /= BASE)
		size++;
	return size;
}

size_t request_size(const struct bytes *arguments, size_t count)
{
	size_t size = line_size(count);

	for (size_t i = 0; i < count; i++)
		size += line_size(arguments[i].length) + arguments[i].length + CRLF_LENGTH;
	return size;
}

static char *write_line(char *text, struct bytes line)
{
	return mempcpy(mempcpy(text, line.data, line.length), "\r\n", CRLF_LENGTH);
}

void request_write(char *text, const struct bytes *arguments, size_t count)
{
	char digits[INTEGER_TEXT_SIZE];

	*text++ = '*';
	text = write_line(text, format_integer(digits, count));
	for (size_t i = 0; i < count; i++) {
		*text++ = '$';
		text = write_line(text, format_integer(digits, arguments[i].length));
		text = write_line(text, arguments[i]);
	}
}
