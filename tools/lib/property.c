// SPDX-License-Identifier: GPL-2.0-only
/* Tells strings from numbers in property values. */
#include <libfdt.h>
#include <stdio.h>
#include <string.h>

#include "property.h"
#include "units.h"

bool value_is_strings(struct value value)
{
	return value.size && value.bytes[0] && !value.bytes[value.size - 1] &&
	       !memmem(value.bytes, value.size, "\0", 2);
}

bool value_is_numbers(struct value value)
{
	return value.size && value.size % sizeof(fdt32_t) == 0 && !value_is_strings(value);
}

uint32_t value_number(struct value value, size_t index)
{
	return fdt32_ld((const fdt32_t *)value.bytes + index);
}

bool value_to_text(struct value value, const char *example, const char **text, struct error *error)
{
	*text = value.bytes;
	if (value.size && strnlen(value.bytes, value.size) == value.size - 1)
		return true;
	if (value_is_strings(value))
		return fail(error, "this takes one string and not a list, such as \"%s\"", example);
	return fail(error, "this takes text in quotes, such as \"%s\"", example);
}

bool value_to_count(struct value value, uint32_t limit, uint32_t *count, struct error *error)
{
	char digits[sizeof("4294967295")];
	const char *text;

	if (value_is_numbers(value) && value.size == sizeof(fdt32_t)) {
		snprintf(digits, sizeof(digits), "%u", value_number(value, 0));
		text = digits;
	} else if (!value_to_text(value, "", &text, error)) {
		return fail(error, "this takes one number, such as <2>");
	}
	return count_parse(text, limit, count, error);
}

bool value_to_flag(struct value value, bool *flag, struct error *error)
{
	if (value.size)
		return fail(
			error,
			"this takes no value; write its name alone to turn it on, or leave it out");
	*flag = true;
	return true;
}
