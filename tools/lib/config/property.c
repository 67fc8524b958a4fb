// SPDX-License-Identifier: GPL-2.0-only
/* Walks a node's properties, and tells strings from numbers in their values. */
#include <libfdt.h>
#include <stdio.h>
#include <string.h>

#include "property.h"
#include "text.h"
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

bool value_to_memory(struct value value, uint64_t *bytes, struct error *error)
{
	const char *text;

	if (value_is_numbers(value))
		return fail(
			error,
			"a bare number has no unit; write the size in quotes, such as \"256M\"");
	if (!value_to_text(value, "256M", &text, error) || !memory_parse(text, bytes, error))
		return false;
	return *bytes || fail(error, "a cell needs some memory");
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

bool node_for_each_property(const void *tree, int node,
			    bool (*take)(void *context, const char *name, struct value value,
					 struct error *error),
			    void *context, struct error *error)
{
	int offset;

	fdt_for_each_property_offset(offset, tree, node) {
		const char *name;
		int size;
		const char *bytes = fdt_getprop_by_offset(tree, offset, &name, &size);

		if (!bytes || size < 0)
			return fail(error, "the compiled device tree is damaged; compile it again");
		if (!take(context, name, (struct value){ bytes, size }, error))
			return fail_in(error, name);
	}
	return true;
}

struct node_reader {
	const struct node_type *type;
	void *to;
	uint32_t seen; /* a bit for each property */
};

static bool read_property(void *context, const char *name, struct value value, struct error *error)
{
	struct node_reader *reader = context;
	const struct node_property *properties = reader->type->properties;
	struct suggestion suggestion = { .word = name };

	for (size_t i = 0; properties[i].name; i++) {
		suggestion_offer(&suggestion, properties[i].name);
		if (strcmp(name, properties[i].name) != 0)
			continue;
		if (reader->seen & BIT(i))
			return fail(error, "this is set twice");
		reader->seen |= BIT(i);
		return properties[i].read(reader->to, value, error);
	}
	if (suggestion.best)
		return fail(error, "unknown property; did you mean \"%s\"?", suggestion.best);
	return fail(error, "unknown property; %s has %s", reader->type->noun, reader->type->has);
}

bool node_read(const struct node_type *type, const void *tree, int node, void *to,
	       struct error *error)
{
	struct node_reader reader = { .type = type, .to = to };
	int inner = fdt_first_subnode(tree, node);

	if (inner >= 0)
		return fail(error, "%s: %s has no nodes inside it", fdt_get_name(tree, inner, NULL),
			    type->noun);
	if (snprintf(to, NODE_NAME_SIZE, "%s", fdt_get_name(tree, node, NULL)) >= NODE_NAME_SIZE)
		return fail(error, "this is longer than the limit of %d bytes", NODE_NAME_SIZE - 1);
	return node_for_each_property(tree, node, read_property, &reader, error);
}

bool node_is_first(const char *name, const char *type)
{
	return !strcmp(name, type) || !strcmp(name + strlen(type), "0");
}

void tree_put_text(void *tree, const char *name, const char *text)
{
	if (*text)
		fdt_property(tree, name, text, (int)strlen(text) + 1);
}

void tree_put_flag(void *tree, const char *name, bool flag)
{
	if (flag)
		fdt_property(tree, name, "", 0);
}
