/* SPDX-License-Identifier: GPL-2.0-only */
/* Numbers as text, with exactly the spellings that Redis takes and gives. */
#ifndef STORE_BASE_NUMBER_H
#define STORE_BASE_NUMBER_H

#include "base/bytes.h"

#define INTEGER_TEXT_SIZE sizeof("-9223372036854775808")
#define SCORE_TEXT_SIZE	  32
#define DECIMAL_TEXT_SIZE (5 * KIB) /* the largest long double has 4,933 digits */

/* Only the shortest spelling: no blank, plus sign or leading zero. */
bool parse_integer(struct bytes text, int64_t *value);
bool parse_score(struct bytes text, double *value);
/* The end of a range may also be empty, start with blanks, or overflow. */
bool parse_score_loosely(struct bytes text, double *value);
bool parse_decimal(struct bytes text, long double *value);
/* Of an option, such as 256M. */
bool parse_size(const char *text, size_t *value);

/* Each writes from the start of @text, which has the size above. */
struct bytes format_integer(char *text, int64_t value);
struct bytes format_score(char *text, double value);
struct bytes format_decimal(char *text, long double value);

#endif
