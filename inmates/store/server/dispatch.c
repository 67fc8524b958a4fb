// SPDX-License-Identifier: GPL-2.0-only
/* The checks that every command goes through, in Redis's order. */
#include <limits.h>
#include <stdio.h>

#include "log/journal.h"
#include "log/space.h"
#include "server/dispatch.h"
#include "server/store.h"
#include "server/trace.h"

#define INDEX_BITS   10
#define INDEX_SIZE   (1 << INDEX_BITS)
#define LOWER_CASE   0x20
#define GOLDEN_RATIO 0x9e3779b97f4a7c15
#define QUOTED_BYTES 128

struct slot {
	uint64_t digest;
	const struct command *command;
	size_t length;
};

uint64_t commands_served;
static struct slot command_index[INDEX_SIZE];
static size_t command_count;

/* The last eight letters. Names are letters only, so no other byte can pass for one. */
static inline uint64_t digest_of(struct bytes name)
{
	uint64_t digest = 0;

	for (size_t i = 0; i < name.length; i++)
		digest = digest << CHAR_BIT | (uint8_t)(name.data[i] | LOWER_CASE);
	return digest;
}

static inline struct slot *slot_for(struct bytes name)
{
	uint64_t digest = digest_of(name);

	for (size_t i = digest * GOLDEN_RATIO >> (sizeof(digest) * CHAR_BIT - INDEX_BITS);; i++) {
		struct slot *slot = &command_index[i % INDEX_SIZE];

		if (!slot->command ||
		    (slot->digest == digest && slot->length == name.length &&
		     (name.length <= sizeof(digest) || is_word(name, slot->command->name))))
			return slot;
	}
}

static __attribute__((constructor)) void index_commands(void)
{
	/* The most used come first, and so get their first choice of slot. */
	static const struct command *const groups[] = {
		string_commands,     hash_commands,	 list_commands,	  set_commands,
		sorted_set_commands, key_commands,	 expiry_commands, transaction_commands,
		range_commands,	     substring_commands, scan_commands,	  combining_commands,
		connection_commands, info_commands,	 backup_commands, trace_commands,
	};

	for (size_t i = 0; i < ARRAY_SIZE(groups); i++) {
		for (const struct command *command = groups[i]; command->name; command++) {
			struct bytes name = bytes_of(command->name);

			*slot_for(name) = (struct slot){ digest_of(name), command, name.length };
			command_count++;
		}
	}
}

const struct command *dispatch_find(struct bytes name)
{
	return slot_for(name)->command;
}

size_t dispatch_count_commands(void)
{
	return command_count;
}

static OUT_OF_LINE void refuse_unknown(struct client *client, const struct request *request)
{
	char quoted[2 * QUOTED_BYTES] = "";
	struct bytes name = request->arguments[0];
	int length = 0;

	for (size_t i = 1; i < request->count && length < QUOTED_BYTES; i++)
		length += snprintf(
			quoted + length, sizeof(quoted) - length, "'%.*s' ",
			(int)MIN(request->arguments[i].length, (size_t)(QUOTED_BYTES - length)),
			request->arguments[i].data);
	reply_errorf("ERR unknown command '%.*s', with args beginning with: %s", QUOTED(name),
		     quoted);
	/* A web page can make a browser send commands as the body of a request. */
	if (is_word(name, "post") || is_word(name, "host:"))
		client->state = CLIENT_CLOSING;
}

static OUT_OF_LINE bool creates_long_key(const struct command *command,
					 const struct request *request)
{
	size_t last =
		command->flags & KEY_PAIRS ? request->count - 1 : 1 + !!(command->flags & TWO_KEYS);

	for (size_t i = 1; i <= last; i += command->flags & KEY_PAIRS ? 2 : 1)
		if (request->arguments[i].length > MAX_KEY_LENGTH)
			return true;
	return false;
}

static inline bool check(struct client *client, const struct command *command,
			 const struct request *request)
{
	if (!has_arity(command, request->count))
		return refuse_arity(command->name);
	if (!client->authenticated && !(command->flags & BEFORE_AUTH))
		return reply_error("NOAUTH Authentication required.");
	if (unlikely(store_health != STORE_WELL) &&
	    (command->flags & WRITES ||
	     (store_health == STORE_UNLOADED && !(command->flags & NO_DATA))))
		return reply_error("IOERR the disk has failed; try again later");
	if (unlikely(request->size > MAX_KEY_LENGTH) && command->flags & WRITES &&
	    creates_long_key(command, request))
		return reply_errorf("ERR the key is longer than %zu bytes", MAX_KEY_LENGTH);
	return true;
}

bool dispatch_admit(size_t size, bool grows)
{
	const char *error = space_admit(size, grows ? MAY_GROW : ONLY_SHRINKS);

	return !error || reply_error(error);
}

static inline void run(struct client *client, const struct command *command,
		       const struct request *request)
{
	const struct call call = { client, command, request->arguments, request->count };

	commands_served++;
	if (unlikely(tracing))
		trace_run(&call);
	else
		command->run(&call);
}

void dispatch_checked(struct client *client, const struct request *request)
{
	record_forget_key(&journal.writer);
	run(client, slot_for(request->arguments[0])->command, request);
}

void dispatch(struct client *client, const struct request *request, struct bytes text)
{
	const struct command *command = slot_for(request->arguments[0])->command;
	struct transaction *transaction = &client->transaction;

	if (!command)
		refuse_unknown(client, request);
	if (!command || !check(client, command, request))
		transaction->spoiled = transaction->open;
	else if (unlikely(transaction->open) && !(command->flags & NOT_QUEUED))
		transaction_queue(transaction, command, request, text);
	else if (!(command->flags & WRITES) ||
		 dispatch_admit(size_of_write(request), command->flags & GROWS))
		run(client, command, request);
}
