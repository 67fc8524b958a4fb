// SPDX-License-Identifier: GPL-2.0-only
/*
 * dtc says little more than "syntax error", and says it where it stopped, which for a missing
 * semicolon is the next property. This finds the line that is wrong, and the likely slip.
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "dtc_message.h"

#define BLANKS " \t\r"

/* "Error: FILE:LINE.COLUMN-END TEXT", or "FILE:LINE.COLUMN-END: ERROR (CHECK): /NODE:TEXT". */
struct complaint {
	const char *file, *text;
	unsigned long line, column;
};

static const struct {
	const char *text, *hint;
} slips[] = {
	{ "\u201c", "curly quotes are not quotes; use straight ones (\")" },
	{ "\u201d", "curly quotes are not quotes; use straight ones (\")" },
	{ "\u2018", "curly quotes are not quotes; use straight double ones (\")" },
	{ "\u00a0", "the line has a non-breaking space; use an ordinary one" },
	{ "\033", "the line has a terminal's escape code; remove it" },
	{ "'", "text goes in double quotes (\")" },
	{ "#include", "write /include/ \"FILE\" to include a file" },
	{ "#", "comments start with // or /*" },
};

static const char *after(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) ? text : text + strlen(start);
}

/* Cuts `message`, which is one line, into its parts. */
static bool complaint_parse(char *message, struct complaint *complaint)
{
	for (char *colon = strchr(message, ':'); colon; colon = strchr(colon + 1, ':')) {
		char *end;

		if (!isdigit((unsigned char)colon[1]))
			continue;
		complaint->line = strtoul(colon + 1, &end, DECIMAL);
		if (*end != '.')
			continue;
		complaint->column = strtoul(end + 1, &end, DECIMAL);
		*colon = '\0';
		complaint->file = after(after(message, "Error: "), "Lexical error: ");
		complaint->text = end + strspn(end, "0123456789.-: ");
		return true;
	}
	return false;
}

static const char *line_start(const char *source, unsigned long line)
{
	for (; line > 1 && strchr(source, '\n'); line--)
		source = strchr(source, '\n') + 1;
	return source;
}

static const char *string_end(const char *quote)
{
	const char *at = quote + 1;

	while (*at && *at != '"' && *at != '\n')
		at += at[0] == '\\' && at[1] ? 2 : 1;
	return at;
}

/* What the source is like before the place where dtc stopped, comments apart. */
struct lead_up {
	const char *last;	/* the last character that matters */
	const char *open_quote; /* the first string that its line does not close */
	int depth;
};

static struct lead_up scan(const char *source, const char *stop)
{
	struct lead_up lead_up = { 0 };

	for (const char *at = source; at < stop; at++) {
		if (!strncmp(at, "//", 2)) {
			at = strchrnul(at, '\n');
		} else if (!strncmp(at, "/*", 2) && strstr(at + 2, "*/")) {
			at = strstr(at + 2, "*/") + 1;
		} else if (*at == '"' && *string_end(at) != '"') {
			lead_up.open_quote = at;
			break;
		} else if (*at == '"') {
			lead_up.last = at = string_end(at);
		} else if (!isspace((unsigned char)*at)) {
			lead_up.depth += (*at == '{') - (*at == '}');
			lead_up.last = at;
		}
	}
	return lead_up;
}

static const char *slip_at(const char *place)
{
	for (size_t i = 0; i < ARRAY_SIZE(slips); i++)
		if (after(place, slips[i].text) != place)
			return slips[i].hint;
	return NULL;
}

/* Moves `place` to where the slip is. */
static const char *syntax_hint(const char *source, const char **place)
{
	const char *line = *place, *hint = slip_at(*place);
	struct lead_up lead_up = scan(source, *place);

	while (line > source && line[-1] != '\n')
		line--;
	if (!hint)
		hint = slip_at(line + strspn(line, BLANKS));
	if (lead_up.open_quote) {
		*place = lead_up.open_quote;
		return slip_at(string_end(*place)) ?: "a closing straight quote (\") is missing";
	}
	if (hint)
		return hint;
	if (lead_up.last && strchr("\">}", *lead_up.last)) {
		*place = lead_up.last;
		return "a semicolon is missing";
	}
	if (lead_up.last && strchr("=:", *lead_up.last))
		return "write text as name = \"text\"; and a number as name = <2>;";
	if (lead_up.depth <= 0)
		return "properties go between \"/ {\" and \"};\"";
	if (!strchr(*place, '}'))
		return "the closing \"};\" is missing";
	return "check the punctuation here and on the line before";
}

static void explain_syntax(const char *path, const char *source, const struct complaint *complaint,
			   struct error *error)
{
	const char *place = line_start(source, complaint->line), *hint;
	unsigned long line = 1;

	if (complaint->column)
		place += MIN(complaint->column - 1, strcspn(place, "\n"));
	hint = syntax_hint(source, &place);
	for (const char *at = source; at < place; at++)
		line += *at == '\n';
	error_set(error, "%s:%lu: syntax error: %s", path, line, hint);
}

static void explain(const char *path, const char *source, const struct complaint *complaint,
		    struct error *error)
{
	const char *text = complaint->text, *check_end = strstr(text, "): ");
	bool included = strcmp(complaint->file, DTC_INPUT_NAME) != 0;

	if (!included && !strcmp(text, "syntax error")) {
		explain_syntax(path, source, complaint, error);
		return;
	}
	if (!strcmp(text, "memory exhausted")) /* its parser's stack */
		text = "braces or brackets are nested too deeply";
	if (check_end)
		text = after(after(check_end + strlen("): "), "/:"), " ");
	error_set(error, "%s:%lu: %s", included ? complaint->file : path, complaint->line, text);
	if (included)
		error_prefix(error, path);
}

void dtc_explain(const char *path, const char *source, const char *messages, struct error *error)
{
	char first[ERROR_SIZE] = "";
	struct complaint complaint;

	memcpy(first, messages, MIN(strcspn(messages, "\n"), sizeof(first) - 1));
	if (complaint_parse(first, &complaint))
		explain(path, source, &complaint, error);
	else if (*first)
		error_set(error, "%s: dtc: %s", path, after(first, "FATAL ERROR: "));
	else
		error_set(error, "%s: dtc failed without a message", path);
}
