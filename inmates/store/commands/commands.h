/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the commands share. Each file ends in a table of its own. A helper that returns false has
 * already replied with the error.
 */
#ifndef STORE_COMMANDS_COMMANDS_H
#define STORE_COMMANDS_COMMANDS_H

#include "log/change.h"
#include "server/client.h"
#include "server/reply.h"

enum command_flag {
	WRITES = 1 << 0,
	GROWS = 1 << 1, /* refused when memory or the disk is full */
	ADDS = WRITES | GROWS,
	TWO_KEYS = 1 << 2,  /* it may create the key that its second argument names */
	KEY_PAIRS = 1 << 3, /* or every other argument */
	NO_DATA = 1 << 4,
	BEFORE_AUTH = 1 << 5,
	NOT_QUEUED = 1 << 6, /* runs at once after MULTI */
	UPKEEP = 1 << 7,     /* about the log, and not the data */
};

struct call {
	struct client *client;
	const struct command *command;
	const struct bytes *arguments; /* the first is the command's name */
	size_t count;
};

struct command {
	const char *name;
	void (*run)(const struct call *call);
	int arity; /* with the name; negative means at least so many */
	unsigned int flags;
	int variant; /* tells apart the commands of one function */
};

extern const struct command backup_commands[], combining_commands[], connection_commands[],
	expiry_commands[], hash_commands[], info_commands[], key_commands[], list_commands[],
	range_commands[], scan_commands[], set_commands[], sorted_set_commands[], string_commands[],
	substring_commands[], trace_commands[], transaction_commands[];

/* For "%.*s" */
#define QUOTED(bytes) (int)MIN((bytes).length, 128), (bytes).data

bool refuse_syntax(void);
bool refuse_arity(const char *name);
bool refuse_type(void);
bool refuse_subcommand(const struct call *call, const char *name);

/* A key whose time has come counts as missing. */
void open_key(struct key *key, unsigned int number, struct bytes name);
void open_any(const struct call *call, size_t argument, struct key *key);
/* The key is missing or has this type. */
bool open_typed(const struct call *call, size_t argument, enum type type, struct key *key);
/* For a write that is larger than its request. */
bool need_space(const struct call *call, size_t size);
/* For one that will allocate a block of @size in place of a smaller one. */
bool need_block(size_t size);
/* Memory for the length of a command, in an empty @buffer. NULL after an error. */
void *borrow(struct buffer *buffer, size_t size);

bool read_integer(struct bytes text, int64_t *value);
bool read_count(struct bytes text, int64_t *count);
bool read_score(struct bytes text, double *score);
bool read_database(struct bytes text, unsigned int *number);
bool read_timeout(struct bytes text, int64_t *timeout_ms);
bool add_integer(int64_t *sum, int64_t increment);
bool add_decimal(long double *sum, long double increment);

/* Part of a sequence */
struct span {
	size_t first, count;
};

/* From inclusive indexes, which count from the end if they are negative. */
struct span span_between(int64_t start, int64_t stop, size_t length);

enum time_form {
	IN_SECONDS,
	IN_MS,
	AT_SECOND,
	AT_MS,
};

/* Converts to milliseconds since 1970. */
bool read_expiry(const struct call *call, int64_t time, enum time_form form, int64_t *due_ms);
/* Deletes the key if that time has passed. */
void expire_at(struct key *key, int64_t due_ms);

/* For hashes, sets and sorted sets alike; the command's variant is the type. */
void command_count_members(const struct call *call);
void command_remove_members(const struct call *call);
void command_has_member(const struct call *call);
void command_random_members(const struct call *call);
/* The arguments are keys and a time-out. */
void pop_first_or_block(const struct call *call, enum type type,
			void (*pop)(const struct call *call, struct key *key));
/* Its name, and if @with_value its value or score. */
void reply_member(const struct collection *collection, const struct item *member, bool with_value);
void reply_members(const struct collection *collection, bool with_values);
/* Draws @count different members, at most all, into the memory of @sample. NULL after an error. */
struct item **sample_members(const struct collection *collection, size_t count,
			     struct buffer *sample);

/* Of a sorted set; @span counts from the highest score if @reverse. */
void reply_ranked(const struct collection *set, struct span span, bool reverse, bool with_scores);
bool need_space_to_remove_ranked(const struct call *call, const struct key *key, struct span span);
void remove_ranked(struct key *key, struct span span);

void transaction_queue(struct transaction *transaction, const struct command *command,
		       const struct request *request, struct bytes text);
void transaction_discard(struct transaction *transaction);

/* Gives up the backup or restore that @client has begun, if any. */
void backup_abandon(const struct client *client);
void backup_abandon_all(void);
/* Between transactions: frees what one that was given up, or cut short by a crash, has left. */
void backup_clean_up(void);

#endif
