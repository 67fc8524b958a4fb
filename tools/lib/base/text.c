// SPDX-License-Identifier: GPL-2.0-only
/* Filters and escapes untrusted text. Control sequences have the forms of ECMA-48. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "text.h"

#define ESCAPE		     '\033'
#define REPLACEMENT	     "\xef\xbf\xbd"
#define FIRST_NON_ASCII	     0x80
#define CONTINUATION_LOW     0x80
#define CONTINUATION_HIGH    0xbf
#define C1_LEAD		     0xc2
#define C1_END		     0xa0
#define MAX_SUGGESTED_LENGTH 32

/* The well-formed sequences of RFC 3629, section 4, by their first two bytes. */
static const struct utf8_form {
	uint8_t first_low, first_high, second_low, second_high, length;
} utf8_forms[] = {
	{ 0xc2, 0xdf, 0x80, 0xbf, 2 }, { 0xe0, 0xe0, 0xa0, 0xbf, 3 }, { 0xe1, 0xec, 0x80, 0xbf, 3 },
	{ 0xed, 0xed, 0x80, 0x9f, 3 }, { 0xee, 0xef, 0x80, 0xbf, 3 }, { 0xf0, 0xf0, 0x90, 0xbf, 4 },
	{ 0xf1, 0xf3, 0x80, 0xbf, 4 }, { 0xf4, 0xf4, 0x80, 0x8f, 4 },
};

/* The length of the character that begins here, which may exceed `size`, or 0 if none can. */
static size_t character_length(const uint8_t *bytes, size_t size)
{
	if (bytes[0] < FIRST_NON_ASCII)
		return 1;
	for (size_t i = 0; i < ARRAY_SIZE(utf8_forms); i++) {
		const struct utf8_form *form = &utf8_forms[i];

		if (bytes[0] < form->first_low || bytes[0] > form->first_high)
			continue;
		if (size > 1 && (bytes[1] < form->second_low || bytes[1] > form->second_high))
			return 0;
		for (size_t j = 2; j < MIN(size, form->length); j++)
			if (bytes[j] < CONTINUATION_LOW || bytes[j] > CONTINUATION_HIGH)
				return 0;
		return form->length;
	}
	return 0;
}

static bool is_control(const uint8_t *character)
{
	if (character[0] < FIRST_NON_ASCII)
		return iscntrl(character[0]);
	return character[0] == C1_LEAD && character[1] < C1_END;
}

/* A newline ends any sequence, so that a stray escape hides one line at most. */
static bool swallow_in_sequence(struct text_filter *filter, uint8_t byte)
{
	if (byte == ESCAPE) {
		filter->state = TEXT_ESCAPE;
		return true;
	}
	if (byte == '\n')
		filter->state = TEXT_PLAIN;

	switch (filter->state) {
	case TEXT_PLAIN:
		return false;
	case TEXT_ESCAPE:
		if (byte == '[')
			filter->state = TEXT_SEQUENCE;
		else if (byte && strchr("]PX^_", byte))
			filter->state = TEXT_STRING;
		else if (byte < ' ' || byte > '/')
			filter->state = TEXT_PLAIN;
		break;
	case TEXT_SEQUENCE:
		if (byte < ' ' || byte > '?')
			filter->state = TEXT_PLAIN;
		break;
	case TEXT_STRING:
		if (byte == '\a')
			filter->state = TEXT_PLAIN;
		break;
	}
	return true;
}

static void filter_byte(struct text_filter *filter, uint8_t byte, struct buffer *text)
{
	size_t length;

	filter->partial[filter->partial_length++] = byte;
	length = character_length(filter->partial, filter->partial_length);
	if (!length && filter->partial_length > 1) {
		/* This byte cut a character short, and may begin the next. */
		buffer_append_string(text, REPLACEMENT);
		filter->partial[0] = byte;
		filter->partial_length = 1;
		length = character_length(filter->partial, 1);
	}
	if (length > filter->partial_length)
		return;

	filter->partial_length = 0;
	if (!length)
		buffer_append_string(text, REPLACEMENT);
	else if (byte == '\n' || byte == '\t' || !is_control(filter->partial))
		buffer_append(text, filter->partial, length);
}

void text_filter(struct text_filter *filter, const char *bytes, size_t size, struct buffer *text)
{
	for (size_t i = 0; i < size; i++)
		if (!swallow_in_sequence(filter, bytes[i]))
			filter_byte(filter, bytes[i], text);
}

static void escape(const char *string, bool controls_too, struct buffer *text)
{
	const uint8_t *bytes = (const uint8_t *)string;

	for (size_t left = strlen(string), length; left; left -= length, bytes += length) {
		char escaped[sizeof("\\xff")];

		length = character_length(bytes, left);
		if (length && length <= left && !(controls_too && is_control(bytes))) {
			buffer_append(text, bytes, length);
			continue;
		}
		snprintf(escaped, sizeof(escaped), "\\x%02x", *bytes);
		buffer_append_string(text, escaped);
		length = 1;
	}
}

void text_escape(const char *string, struct buffer *text)
{
	escape(string, true, text);
}

void text_escape_invalid(const char *string, struct buffer *text)
{
	escape(string, false, text);
}

/* Insertions, deletions, replacements and swaps of neighbours, ignoring letter case. */
static size_t edit_distance(const char *from, size_t from_length, const char *to, size_t to_length)
{
	size_t edits[MAX_SUGGESTED_LENGTH + 1][MAX_SUGGESTED_LENGTH + 1] = { 0 };

	for (size_t i = 0; i <= from_length; i++) {
		for (size_t j = 0; j <= to_length; j++) {
			size_t best;

			if (!i || !j) {
				edits[i][j] = i + j;
				continue;
			}
			best = edits[i - 1][j - 1] +
			       (tolower((unsigned char)from[i - 1]) != to[j - 1]);
			best = MIN(best, edits[i - 1][j] + 1);
			best = MIN(best, edits[i][j - 1] + 1);
			if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1])
				best = MIN(best, edits[i - 2][j - 2] + 1);
			edits[i][j] = best;
		}
	}
	return edits[from_length][to_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
	size_t word_length = strlen(suggestion->word), length = strlen(candidate), distance;

	if (word_length > MAX_SUGGESTED_LENGTH || length > MAX_SUGGESTED_LENGTH)
		return;
	distance = edit_distance(suggestion->word, word_length, candidate, length);
	/* Close means that two letters in three are right. */
	if (distance > MAX(length, word_length) / 3)
		return;
	if (!suggestion->best || distance < suggestion->distance) {
		suggestion->best = candidate;
		suggestion->distance = distance;
	}
}
