/* SPDX-License-Identifier: GPL-2.0-only */
/* Parses requests: arrays of bulk strings, or inline commands as a person types them. */
#ifndef STORE_SERVER_REQUEST_H
#define STORE_SERVER_REQUEST_H

#include "base/bytes.h"

#define MAX_ARGUMENTS (1 * MIB)

enum parse_result {
	PARSE_DONE,
	PARSE_INCOMPLETE,
	PARSE_ERROR,
};

/* How far an incomplete request has been checked, so that no byte is checked twice. */
struct parse_progress {
	size_t checked, arguments_left;
};

/* The arguments lie in the input or in the parser, until the next request is parsed. */
struct request {
	struct bytes *arguments;
	size_t count; /* may be 0 */
	size_t room;  /* the count that the parser allowed for */
	size_t size;  /* of its text */
	const char *error;
};

/* Only a @trusted client may send more than a password needs. */
enum parse_result request_parse(struct bytes input, struct parse_progress *progress, bool trusted,
				struct request *request);
/* Makes sure that requests with a `room` up to this can be parsed, until request_trim(). */
bool request_reserve(size_t room);
/* Frees what a large request made the parser allocate. */
void request_trim(void);

/* The other way: writes an array of bulk strings, which takes request_size() bytes. */
void request_write(char *text, const struct bytes *arguments, size_t count);
size_t request_size(const struct bytes *arguments, size_t count);

#endif
