/* SPDX-License-Identifier: GPL-2.0-only */
/* Which of a command's arguments are keys or dates. The store itself has no need to know. */
#ifndef STORE_TOOL_SHAPES_H
#define STORE_TOOL_SHAPES_H

#include "tool/trace_file.h"

struct shape {
	/* Every step'th argument from first to before end is a key, but for the one at gap. */
	size_t first, end, step, gap;
	size_t date; /* the argument that is one, or 0 */
	int date_unit_ms;
	bool sweeps; /* it changes keys without naming them */
	bool blocks;
};

#define for_each_key(index, shape)                                                          \
	for (size_t(index) = (shape).first; (index) < (shape).end; (index) += (shape).step) \
		if ((index) != (shape).gap)

struct shape shape_of(const struct traced_command *traced);

#endif
