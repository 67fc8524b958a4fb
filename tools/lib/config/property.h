/* SPDX-License-Identifier: GPL-2.0-only */
/* The values of device-tree properties, which carry no type, read as what a setting expects. */
#ifndef TOOLS_PROPERTY_H
#define TOOLS_PROPERTY_H

#include "error.h"

struct value {
	const char *bytes;
	size_t size;
};

/* Is it one or more strings, none of them empty? A number that people write never is. */
bool value_is_strings(struct value value);
/* Is it one or more <numbers>? */
bool value_is_numbers(struct value value);
uint32_t value_number(struct value value, size_t index);

/* `example` shows the right form in the error. */
bool value_to_text(struct value value, const char *example, const char **text, struct error *error);
/* <2> or "2". */
bool value_to_count(struct value value, uint32_t limit, uint32_t *count, struct error *error);
/* A size that is not 0, rounded up to whole pages. */
bool value_to_memory(struct value value, uint64_t *bytes, struct error *error);
bool value_to_flag(struct value value, bool *flag, struct error *error);

#define NODE_NAME_SIZE 32

/* Gives `take` each property of a node, and puts the property's name in front of its error. */
bool node_for_each_property(const void *tree, int node,
			    bool (*take)(void *context, const char *name, struct value value,
					 struct error *error),
			    void *context, struct error *error);

struct node_property {
	const char *name;
	bool (*read)(void *node, struct value value, struct error *error);
};

/* A kind of node that has only properties, such as a nic. */
struct node_type {
	const char *noun, *has;			/* "a share", "path and read-only" */
	const struct node_property *properties; /* at most 32, and then one without a name */
};

/* `to` is what the properties are read into. It starts with NODE_NAME_SIZE bytes for the name. */
bool node_read(const struct node_type *type, const void *tree, int node, void *to,
	       struct error *error);

/* Is it "nic" or "nic0", say? Those are the ones that a dataplane cell's libraries take. */
bool node_is_first(const char *name, const char *type);

/* These leave out a text that is empty, and a flag that is not set. */
void tree_put_text(void *tree, const char *name, const char *text);
void tree_put_flag(void *tree, const char *name, bool flag);

#endif
