// SPDX-License-Identifier: GPL-2.0-only
/* MULTI, EXEC and WATCH. All that one EXEC writes is one transaction in the log. */
#include "commands/commands.h"
#include "log/journal.h"
#include "log/space.h"
#include "server/dispatch.h"
#include "server/store.h"

void transaction_queue(struct transaction *transaction, const struct command *command,
		       const struct request *request, struct bytes text)
{
	if (!buffer_append(&transaction->requests, text)) {
		transaction->spoiled = true;
		reply_error("OOM no memory is left for this transaction");
		return;
	}
	transaction->count++;
	transaction->size += size_of_write(request);
	transaction->most_arguments = MAX(transaction->most_arguments, request->room);
	transaction->writes |= !!(command->flags & WRITES);
	transaction->grows |= !!(command->flags & GROWS);
	reply_status("QUEUED");
}

void transaction_discard(struct transaction *transaction)
{
	watches_clear(&transaction->watches);
	buffer_free(&transaction->requests);
	*transaction = (struct transaction){};
}

static void multi(const struct call *call)
{
	if (call->client->transaction.open) {
		reply_error("ERR MULTI calls can not be nested");
		return;
	}
	call->client->transaction.open = true;
	reply_ok();
}

static void discard(const struct call *call)
{
	if (!call->client->transaction.open) {
		reply_error("ERR DISCARD without MULTI");
		return;
	}
	transaction_discard(&call->client->transaction);
	reply_ok();
}

static bool admit(const struct transaction *transaction)
{
	const char *error = NULL;

	if (store_health == STORE_UNLOADED || (transaction->writes && store_health != STORE_WELL))
		error = "IOERR the disk has failed; try again later";
	else if (!request_reserve(transaction->most_arguments))
		error = out_of_memory;
	else if (transaction->writes)
		error = space_admit(transaction->size,
				    transaction->grows ? MAY_GROW : ONLY_SHRINKS);
	return !error || reply_errorf("EXECABORT Transaction discarded because of: %s", error);
}

static void run_queued(struct client *client)
{
	struct bytes queued = buffer_bytes(&client->transaction.requests);

	reply.nested = true;
	reply_array(client->transaction.count);
	while (queued.length) {
		struct request request;

		request_parse(queued, &(struct parse_progress){}, true, &request);
		dispatch_checked(client, &request);
		queued = bytes_after(queued, request.size);
	}
	reply.nested = false;
}

static void exec(const struct call *call)
{
	struct transaction *transaction = &call->client->transaction;

	if (!transaction->open) {
		reply_error("ERR EXEC without MULTI");
		return;
	}
	if (transaction->spoiled) {
		reply_error("EXECABORT Transaction discarded because of previous errors.");
	} else if (watches_changed(&transaction->watches)) {
		journal_note_read_all();
		reply_null_array();
	} else if (admit(transaction)) {
		run_queued(call->client);
	}
	transaction_discard(transaction);
}

static void watch(const struct call *call)
{
	struct transaction *transaction = &call->client->transaction;

	if (transaction->open) {
		reply_error("ERR WATCH inside MULTI is not allowed");
		return;
	}
	for (size_t i = 1; i < call->count; i++) {
		struct key key;

		open_any(call, i, &key);
		if (!watches_add(&transaction->watches, &key)) {
			reply_error(out_of_memory);
			return;
		}
	}
	reply_ok();
}

static void unwatch(const struct call *call)
{
	watches_clear(&call->client->transaction.watches);
	reply_ok();
}

const struct command transaction_commands[] = {
	{ "multi", multi, 1, NO_DATA | NOT_QUEUED, 0 },
	{ "discard", discard, 1, NO_DATA | NOT_QUEUED, 0 },
	{ "exec", exec, 1, NO_DATA | NOT_QUEUED, 0 },
	{ "watch", watch, -2, NOT_QUEUED, 0 },
	{ "unwatch", unwatch, 1, NO_DATA, 0 },
	{},
};
