// SPDX-License-Identifier: GPL-2.0-only
/* Commands about the connection itself. */
#include "base/number.h"
#include "commands/commands.h"
#include "server/store.h"

#define PROTOCOL_VERSION 2
#define MAX_NAME_LENGTH	 BUFFER_SMALL

static void ping(const struct call *call)
{
	if (call->count > 2)
		refuse_arity(call->command->name);
	else if (call->count == 2)
		reply_bulk(call->arguments[1]);
	else
		reply_raw(bytes_of("+PONG\r\n"));
}

static void quit(const struct call *call)
{
	call->client->state = CLIENT_CLOSING;
	reply_ok();
}

static void reset(const struct call *call)
{
	client_reset(call->client);
	reply_status("RESET");
}

static void select_database(const struct call *call)
{
	unsigned int number;

	if (!read_database(call->arguments[1], &number))
		return;
	call->client->database = number;
	reply_ok();
}

/* Its time depends on the length of @guess alone. */
static bool is_password(struct bytes guess)
{
	volatile size_t difference = guess.length ^ settings.password.length;

	for (size_t i = 0; i < guess.length; i++)
		difference |= guess.data[i] ^ settings.password.data[i % settings.password.length];
	return !difference;
}

static bool log_in(struct client *client, struct bytes user, struct bytes password)
{
	if (!bytes_equal(user, bytes_of("default")) ||
	    (settings.password.length && !is_password(password)))
		return reply_error("WRONGPASS invalid username-password pair or user is disabled.");
	client->authenticated = true;
	return true;
}

static void auth(const struct call *call)
{
	struct bytes user = call->count > 2 ? call->arguments[1] : bytes_of("default");

	if (call->count > 3)
		refuse_syntax();
	else if (call->count == 2 && !settings.password.length)
		reply_error(
			"ERR AUTH <password> called without any password configured for the default user. Are you sure your configuration is correct?");
	else if (log_in(call->client, user, call->arguments[call->count - 1]))
		reply_ok();
}

static bool set_name(struct client *client, struct bytes name)
{
	for (size_t i = 0; i < name.length; i++)
		if (name.data[i] < '!' || name.data[i] > '~')
			return reply_error(
				"ERR Client names cannot contain spaces, newlines or special characters.");
	if (name.length > MAX_NAME_LENGTH)
		return reply_errorf("ERR the name is longer than %d bytes", MAX_NAME_LENGTH);
	buffer_free(&client->name);
	return buffer_append(&client->name, name) ||
	       reply_error("OOM no memory is left for the name");
}

static bool read_greeting(const struct call *call)
{
	const struct bytes *argument = call->arguments + 2, *end = call->arguments + call->count;
	const struct bytes *name = NULL;
	int64_t version = PROTOCOL_VERSION;

	if (call->count > 1 && !parse_integer(call->arguments[1], &version))
		return reply_error("ERR Protocol version is not an integer or out of range");
	if (version != PROTOCOL_VERSION)
		return reply_error("NOPROTO unsupported protocol version");
	while (argument < end) {
		if (is_word(*argument, "auth") && end - argument > 2) {
			if (!log_in(call->client, argument[1], argument[2]))
				return false;
			argument += 3;
		} else if (is_word(*argument, "setname") && end - argument > 1) {
			name = argument + 1;
			argument += 2;
		} else {
			return reply_errorf("ERR Syntax error in HELLO option '%.*s'",
					    QUOTED(*argument));
		}
	}
	if (!call->client->authenticated)
		return reply_error(
			"NOAUTH HELLO must be called with the client already authenticated, or with the option AUTH <user> <pass>");
	return !name || set_name(call->client, *name);
}

static void hello(const struct call *call)
{
	static const char *const facts[] = { "server", "redis",	     "version", REDIS_VERSION,
					     "mode",   "standalone", "role",	"master" };
	const size_t other_facts = 3;

	if (!read_greeting(call))
		return;
	reply_array(ARRAY_SIZE(facts) + 2 * other_facts);
	for (size_t i = 0; i < ARRAY_SIZE(facts); i++)
		reply_text(facts[i]);
	reply_text("proto");
	reply_integer(PROTOCOL_VERSION);
	reply_text("id");
	reply_integer(call->client->id);
	reply_text("modules");
	reply_array(0);
}

static void client(const struct call *call)
{
	struct bytes verb = call->arguments[1], name = buffer_bytes(&call->client->name);

	if (is_word(verb, "id") && call->count == 2)
		reply_integer(call->client->id);
	else if (is_word(verb, "getname") && call->count == 2 && name.length)
		reply_bulk(name);
	else if (is_word(verb, "getname") && call->count == 2)
		reply_null();
	else if (!is_word(verb, "setname") || call->count != 3)
		refuse_subcommand(call, "CLIENT");
	else if (set_name(call->client, call->arguments[2]))
		reply_ok();
}

const struct command connection_commands[] = {
	{ "ping", ping, -1, NO_DATA, 0 },
	{ "echo", ping, 2, NO_DATA, 0 },
	{ "quit", quit, -1, NO_DATA | BEFORE_AUTH | NOT_QUEUED, 0 },
	{ "reset", reset, 1, NO_DATA | BEFORE_AUTH | NOT_QUEUED, 0 },
	{ "select", select_database, 2, NO_DATA, 0 },
	{ "auth", auth, -2, NO_DATA | BEFORE_AUTH, 0 },
	{ "hello", hello, -1, NO_DATA | BEFORE_AUTH, 0 },
	{ "client", client, -2, NO_DATA, 0 },
	{},
};
