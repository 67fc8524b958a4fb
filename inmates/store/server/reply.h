/* SPDX-License-Identifier: GPL-2.0-only */
/* Builds the reply to the request that is being served. */
#ifndef STORE_SERVER_REPLY_H
#define STORE_SERVER_REPLY_H

#include "base/buffer.h"

struct reply {
	struct buffer text;
	struct bytes value; /* if it has a length, it follows the text, and a line end follows it */
	bool overflowed;
	bool nested; /* the data may change before the reply is complete */
};

extern struct reply reply;

void reply_reset(void);
void reply_raw(struct bytes bytes);
void reply_ok(void);
void reply_status(const char *status);
/* @error starts with its code, such as ERR. Both return false, for their callers to pass on. */
bool reply_error(const char *error);
PRINTF(1) bool reply_errorf(const char *format, ...);
void reply_integer(int64_t value);
void reply_bulk(struct bytes value);
/* The whole reply, from memory that stays as it is until the command has ended. */
void reply_value(struct bytes value);
void reply_text(const char *text);
void reply_score(double score);
void reply_null(void);
void reply_null_array(void);
void reply_array(size_t count);
/* For an array whose length is known only at its end. */
size_t reply_mark(void);
void reply_array_at(size_t mark, size_t count);

#endif
