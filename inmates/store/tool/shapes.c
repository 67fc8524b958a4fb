// SPDX-License-Identifier: GPL-2.0-only
/* A command that is not listed here has one key, its first argument. */
#include "base/clock.h"
#include "base/number.h"
#include "tool/shapes.h"

enum form {
	ONE,
	NONE,
	SWEEPING,
	TWO,
	ALL,
	PAIRS,
	COUNTED,	/* a number, and then so many */
	STORED_COUNTED, /* one before that */
	BLOCKING_ALL,	/* and then the time-out */
	BLOCKING_TWO,
	FORMS
};

static const char *const names[FORMS] = {
	[NONE] = " dbsize keys randomkey scan ",
	[SWEEPING] = " flushall flushdb ",
	[TWO] = " copy lmove rename renamenx rpoplpush smove zrangestore ",
	[ALL] = " del exists mget sdiff sdiffstore sinter sinterstore sunion sunionstore touch unlink ",
	[PAIRS] = " mset msetnx ",
	[COUNTED] = " sintercard zdiff zinter zintercard zunion ",
	[STORED_COUNTED] = " zdiffstore zinterstore zunionstore ",
	[BLOCKING_ALL] = " blpop brpop bzpopmax bzpopmin ",
	[BLOCKING_TWO] = " blmove brpoplpush ",
};

#define WORD_SIZE  32
#define CACHE_SIZE 509

static enum form find_form(const char *name)
{
	char word[WORD_SIZE];

	snprintf(word, sizeof(word), " %s ", name);
	for (enum form form = NONE; form < FORMS; form++)
		if (strstr(names[form], word))
			return form;
	return ONE;
}

static enum form form_of(const struct command *command)
{
	static struct known {
		const struct command *command;
		enum form form;
	} cache[CACHE_SIZE];
	struct known *known = &cache[(uintptr_t)command / sizeof(*command) % CACHE_SIZE];

	if (known->command != command)
		*known = (struct known){ command, find_form(command->name) };
	return known->form;
}

static size_t end_of_counted(const struct traced_command *traced, size_t at)
{
	int64_t count;

	if (!parse_integer(traced->arguments[at], &count) || count < 0)
		count = 0;
	return MIN(at + 1 + count, traced->count);
}

static struct shape keys_of(const struct traced_command *traced)
{
	enum form form = form_of(traced->command);

	switch (form) {
	case NONE:
	case SWEEPING:
		return (struct shape){ .sweeps = form == SWEEPING };
	case TWO:
	case BLOCKING_TWO:
		return (struct shape){ .first = 1, .end = 3, .step = 1, .blocks = form != TWO };
	case ALL:
	case PAIRS:
		return (struct shape){ .first = 1,
				       .end = traced->count,
				       .step = 1 + (form == PAIRS) };
	case COUNTED:
		return (struct shape){ .first = 2, .end = end_of_counted(traced, 1), .step = 1 };
	case STORED_COUNTED:
		return (struct shape){
			.first = 1, .end = end_of_counted(traced, 2), .step = 1, .gap = 2
		};
	case BLOCKING_ALL:
		return (struct shape){
			.first = 1, .end = traced->count - 1, .step = 1, .blocks = true
		};
	default:
		return (struct shape){ .first = 1, .end = 2, .step = 1 };
	}
}

static void find_date_option(const struct traced_command *traced, size_t from, struct shape *shape)
{
	for (size_t i = from; i + 1 < traced->count; i++) {
		bool in_seconds = is_word(traced->arguments[i], "exat");

		if (in_seconds || is_word(traced->arguments[i], "pxat")) {
			shape->date = i + 1;
			shape->date_unit_ms = in_seconds ? MS_PER_SECOND : 1;
		}
	}
}

struct shape shape_of(const struct traced_command *traced)
{
	struct shape shape = keys_of(traced);
	const char *name = traced->command->name;

	if (!strcmp(name, "set")) {
		find_date_option(traced, 3, &shape);
	} else if (!strcmp(name, "getex")) {
		find_date_option(traced, 2, &shape);
	} else if (!strcmp(name, "expireat") || !strcmp(name, "pexpireat")) {
		shape.date = 2;
		shape.date_unit_ms = name[0] == 'p' ? 1 : MS_PER_SECOND;
	}
	return shape;
}
