// SPDX-License-Identifier: GPL-2.0-only
/* Numbers to and from text. */
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/number.h"

#define BASE	      10
#define EXACT_INTEGER 1e15

bool parse_integer(struct bytes text, int64_t *value)
{
	bool negative = text.length && text.data[0] == '-';
	int64_t sum = 0;

	if (text.length == negative || (text.data[negative] == '0' && text.length > 1))
		return false;
	for (size_t i = negative; i < text.length; i++) {
		int digit = text.data[i] - '0';

		if (digit < 0 || digit >= BASE || __builtin_mul_overflow(sum, BASE, &sum) ||
		    __builtin_add_overflow(sum, negative ? -digit : digit, &sum))
			return false;
	}
	*value = sum;
	return true;
}

static bool terminate(char copy[DECIMAL_TEXT_SIZE], struct bytes text)
{
	if (text.length >= DECIMAL_TEXT_SIZE)
		return false;
	memcpy(copy, text.data, text.length);
	copy[text.length] = '\0';
	errno = 0;
	return true;
}

static bool is_strict(struct bytes text, long double value)
{
	return text.length && !isspace((unsigned char)text.data[0]) &&
	       !(errno == ERANGE && (isinf(value) || value == 0));
}

bool parse_score_loosely(struct bytes text, double *value)
{
	char copy[DECIMAL_TEXT_SIZE], *end;

	if (!terminate(copy, text))
		return false;
	*value = strtod(copy, &end);
	return end == copy + text.length && !isnan(*value);
}

bool parse_score(struct bytes text, double *value)
{
	int64_t integer;

	if (!parse_integer(text, &integer))
		return parse_score_loosely(text, value) && is_strict(text, *value);
	*value = (double)integer;
	return true;
}

bool parse_decimal(struct bytes text, long double *value)
{
	char copy[DECIMAL_TEXT_SIZE], *end;

	if (!terminate(copy, text))
		return false;
	*value = strtold(copy, &end);
	return end == copy + text.length && !isnan(*value) && is_strict(text, *value);
}

struct bytes format_integer(char *text, int64_t value)
{
	uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
	size_t length = 1 + (value < 0);
	char *digit;

	for (uint64_t rest = magnitude; rest >= BASE; rest /= BASE)
		length++;
	text[0] = '-';
	digit = text + length;
	do {
		*--digit = '0' + magnitude % BASE;
		magnitude /= BASE;
	} while (magnitude);
	return bytes_at(text, length);
}

struct bytes format_score(char *text, double value)
{
	if (value != 0 && fabs(value) < EXACT_INTEGER && value == (double)(int64_t)value)
		return format_integer(text, (int64_t)value);
	return bytes_at(text, snprintf(text, SCORE_TEXT_SIZE, "%.17g", value));
}

struct bytes format_decimal(char *text, long double value)
{
	struct bytes result = bytes_at(text, snprintf(text, DECIMAL_TEXT_SIZE, "%.17Lf", value));

	while (text[result.length - 1] == '0')
		result.length--;
	if (text[result.length - 1] == '.')
		result.length--;
	return bytes_equal(result, bytes_of("-0")) ? bytes_of("0") : result;
}

bool parse_size(const char *text, size_t *value)
{
	static const char units[] = "KMGT";
	char *end;
	double size = strtod(text, &end);
	const char *unit;

	end += strspn(end, " ");
	unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
	for (const char *smaller = units; unit && smaller <= unit; smaller++)
		size *= KIB;
	end += unit != NULL;
	if (!(size >= 1 && size < (double)INT64_MAX) ||
	    (*end && strcasecmp(end, "b") != 0 && strcasecmp(end, "ib") != 0))
		return false;
	*value = (size_t)size;
	return true;
}
