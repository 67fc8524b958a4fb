// SPDX-License-Identifier: BSD-2-Clause
/* C's strtoul, without errno. */
#include <limits.h>
#include <stdbool.h>
#include <cloister/inmate/text.h>

enum {
	OCTAL = 8,
	DECIMAL = 10,
	HEXADECIMAL = 16
};

static int digit_value(char digit)
{
	if (digit >= '0' && digit <= '9')
		return digit - '0';
	if (digit >= 'a' && digit <= 'z')
		return digit - 'a' + DECIMAL;
	if (digit >= 'A' && digit <= 'Z')
		return digit - 'A' + DECIMAL;
	return INT_MAX;
}

/* Steps over a "0x", and returns the base to use. */
static int take_base(const char **text, int base)
{
	const char *start = *text;

	if ((!base || base == HEXADECIMAL) && start[0] == '0' &&
	    (start[1] == 'x' || start[1] == 'X') && digit_value(start[2]) < HEXADECIMAL) {
		*text += 2;
		return HEXADECIMAL;
	}
	if (base)
		return base;
	return start[0] == '0' ? OCTAL : DECIMAL;
}

unsigned long strtoul(const char *text, char **end, int base)
{
	const char *next = text, *digits;
	bool negative, overflow = false;
	unsigned long value = 0;

	while (*next && strchr(" \t\n\v\f\r", *next))
		next++;
	negative = *next == '-';
	if (negative || *next == '+')
		next++;
	base = take_base(&next, base);
	for (digits = next; digit_value(*next) < base; next++) {
		overflow |= __builtin_mul_overflow(value, base, &value);
		overflow |= __builtin_add_overflow(value, digit_value(*next), &value);
	}
	if (end)
		*end = (char *)(next == digits ? text : next);
	if (overflow)
		return ULONG_MAX;
	return negative ? -value : value;
}
