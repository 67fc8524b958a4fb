/* SPDX-License-Identifier: GPL-2.0-only */
/* What a `nic` may send and receive, and how fast it and a `storage` may be. */
#ifndef TOOLS_RULES_H
#define TOOLS_RULES_H

#include "control.h"

/* rule_config.c */

/* Adds a nic's `send` or `receive`: texts such as "tcp 80-90 from 10.0.0.0/8". */
bool rules_read(struct cloister_rules *rules, bool outgoing, struct value value,
		struct error *error);
/* Appends them in that form, each with its terminator. */
void rules_format(const struct cloister_rules *rules, bool outgoing, struct buffer *texts);

/* rules.c */

/* Gives each of the cell's rules to whoever enforces it. */
bool rules_apply(struct control *control, const struct config *cell, struct error *error);
/* Each node in `wanted` replaces all rules of the cell's node of its name: all of them, or none. */
bool rules_change(struct control *control, struct config *cell, const struct device_config *wanted,
		  struct error *error);
/* Puts the rules that are in force in the place of those that the cell was made with. */
void rules_refresh(struct control *control, struct config *cell);

#endif
