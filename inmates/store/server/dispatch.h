/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds a request's command, checks it, and runs or queues it. */
#ifndef STORE_SERVER_DISPATCH_H
#define STORE_SERVER_DISPATCH_H

#include "commands/commands.h"

/* NULL if there is none. */
const struct command *dispatch_find(struct bytes name);

static inline bool has_arity(const struct command *command, size_t count)
{
	return command->arity > 0 ? count == (size_t)command->arity
				  : count >= (size_t)-command->arity;
}

/* @text is the request as it was sent. */
void dispatch(struct client *client, const struct request *request, struct bytes text);
/* For EXEC: runs a request that has been checked, and whose space has been promised. */
void dispatch_checked(struct client *client, const struct request *request);
/* What a write needs for its request alone: every argument may become a part of a collection. */
static inline size_t size_of_write(const struct request *request)
{
	return request->size + request->count * part_size(0);
}

/* Promises the space for a write, or replies why not. */
bool dispatch_admit(size_t size, bool grows);
size_t dispatch_count_commands(void);

extern uint64_t commands_served;

#endif
