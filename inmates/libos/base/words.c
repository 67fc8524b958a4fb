// SPDX-License-Identifier: BSD-2-Clause
/* Turns `arguments` into argv. Nothing is expanded. */
#include "base/base.h"

static bool is_blank(char byte)
{
	return byte == ' ' || byte == '\t' || byte == '\n' || byte == '\r';
}

static bool is_escape(const char *from, char quote)
{
	if (from[0] != '\\' || !from[1] || quote == '\'')
		return false;
	return !quote || from[1] == quote || from[1] == '\\';
}

int words_split(char *line)
{
	char *to = line, quote = 0;
	bool in_word = false;
	int count = 0;

	for (const char *from = line; *from; from++) {
		if (!quote && is_blank(*from)) {
			if (in_word)
				*to++ = 0;
			in_word = false;
			continue;
		}
		count += !in_word;
		in_word = true;
		if (is_escape(from, quote))
			*to++ = *++from;
		else if (*from == quote)
			quote = 0;
		else if (!quote && (*from == '"' || *from == '\''))
			quote = *from;
		else
			*to++ = *from;
	}
	*to = 0;
	return quote ? -1 : count;
}
