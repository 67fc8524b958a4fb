/* SPDX-License-Identifier: GPL-2.0-only */
/* Makes bytes from a cell or a file safe to show: valid UTF-8 that cannot control a terminal. */
#ifndef TOOLS_TEXT_H
#define TOOLS_TEXT_H

#include "buffer.h"

#define UTF8_MAX_LENGTH 4

/* Remembers a character or a control sequence that one read left unfinished. Starts as zeroes. */
struct text_filter {
	enum {
		TEXT_PLAIN,
		TEXT_ESCAPE,
		TEXT_SEQUENCE,
		TEXT_STRING
	} state;
	uint8_t partial[UTF8_MAX_LENGTH];
	size_t partial_length;
};

/*
 * Appends console output, less its control sequences and its control characters but for newline
 * and tab. What is not UTF-8 becomes U+FFFD.
 */
void text_filter(struct text_filter *filter, const char *bytes, size_t size, struct buffer *text);
/* Appends a string as one line, with \xNN for control characters and for what is not UTF-8. */
void text_escape(const char *string, struct buffer *text);
/* Appends a string with only what is not UTF-8 escaped, for a format that quotes the rest. */
void text_escape_invalid(const char *string, struct buffer *text);

/* Finds the candidate that a mistyped word was meant to be. Set `word`, and offer each in turn. */
struct suggestion {
	const char *word;
	const char *best; /* NULL if none is close */
	size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);

#endif
