// SPDX-License-Identifier: GPL-2.0-only
/* Matches without recursion: only the last star is ever tried again. */
#include "base/pattern.h"

/* @at is just past the bracket. A class that never closes ends with the pattern. */
static bool class_matches(struct bytes pattern, size_t *at, char byte)
{
	const char *next = pattern.data + *at, *end = pattern.data + pattern.length;
	bool negated = next < end && *next == '^', found = false;

	for (next += negated; next < end && *next != ']'; next++) {
		if (*next == '\\' && end - next > 1) {
			found |= *++next == byte;
		} else if (end - next > 2 && next[1] == '-') {
			found |= byte >= MIN(next[0], next[2]) && byte <= MAX(next[0], next[2]);
			next += 2;
		} else {
			found |= *next == byte;
		}
	}
	*at = next - pattern.data + (next < end);
	return found != negated;
}

/* Moves @at past the pattern's next element. */
static bool element_matches(struct bytes pattern, size_t *at, char byte)
{
	char first = pattern.data[(*at)++];

	if (first == '[')
		return class_matches(pattern, at, byte);
	if (first == '\\' && *at < pattern.length)
		return pattern.data[(*at)++] == byte;
	return first == '?' || first == byte;
}

bool pattern_matches(struct bytes pattern, struct bytes text)
{
	size_t at = 0, matched = 0, after_star = 0, star_end = 0;

	while (matched < text.length) {
		if (at < pattern.length && pattern.data[at] == '*') {
			after_star = ++at;
			star_end = matched;
			if (at == pattern.length)
				return true;
		} else if (at < pattern.length &&
			   element_matches(pattern, &at, text.data[matched])) {
			matched++;
		} else if (after_star) {
			at = after_star;
			matched = ++star_end;
		} else {
			return false;
		}
	}
	while (at < pattern.length && pattern.data[at] == '*')
		at++;
	return at == pattern.length;
}
