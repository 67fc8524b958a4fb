// SPDX-License-Identifier: GPL-2.0-only
/* A connection to the store or to a Redis. */
#include <ctype.h>
#include <err.h>
#include <stdlib.h>

#include "base/number.h"
#include "base/password.h"
#include "tool/tool.h"

#define DEFAULT_PORT	  6379
#define CONNECT_TIMEOUT_S 10

/* Cuts @host down to the host, and returns the port. */
static int split_address(char *host)
{
	char *colon = strrchr(host, ':'), *bracket = strchr(host, ']');
	int64_t port = DEFAULT_PORT;

	if (colon && (bracket ? colon > bracket : colon == strchr(host, ':'))) {
		if (!parse_integer(bytes_of(colon + 1), &port) || port < 1 || port > UINT16_MAX)
			errx(EXIT_FAILURE, "%s: the port is not a number from 1 to %d", host,
			     UINT16_MAX);
		*colon = '\0';
	}
	if (bracket && host[0] == '[') {
		*bracket = '\0';
		memmove(host, host + 1, bracket - host);
	}
	return port;
}

/* A replay makes many connections, and a pipe can be read only once. */
static struct bytes password_of(const char *file)
{
	static const char *last_file;
	static struct bytes last;

	if (file && file != last_file) {
		last = password_read(file);
		last_file = file;
	}
	return file ? last : bytes_of("");
}

struct server server_connect(const char *address, const char *password_file)
{
	struct bytes password = password_of(password_file);
	struct server server = { .address = address };
	char *host = strdupa(address);
	int port = split_address(host);

	server.context = redisConnectWithTimeout(host, port,
						 (struct timeval){ .tv_sec = CONNECT_TIMEOUT_S });
	if (!server.context || server.context->err)
		errx(EXIT_FAILURE, "cannot connect to %s: %s", address,
		     server.context ? server.context->errstr : "out of memory");
	redisSetTimeout(server.context, (struct timeval){ .tv_sec = REPLY_TIMEOUT_S });
	if (password.length)
		freeReplyObject(server_call(&server, "AUTH %b", password.data, password.length));
	return server;
}

char *printable(char *text)
{
	for (char *next = text; *next; next++)
		*next = isprint((unsigned char)*next) ? *next : '?';
	return text;
}

void server_fail(const struct server *server, char *message)
{
	errx(EXIT_FAILURE, "%s: %s", server->address, printable(message));
}

redisReply *server_receive_typed(const struct server *server)
{
	redisReply *reply;

	if (redisGetReply(server->context, (void **)&reply) != REDIS_OK)
		server_fail(server, server->context->errstr);
	if (reply->type == REDIS_REPLY_ERROR &&
	    strncmp(reply->str, "WRONGTYPE", strlen("WRONGTYPE")) != 0)
		server_fail(server, reply->str);
	return reply;
}

redisReply *server_receive(const struct server *server)
{
	redisReply *reply = server_receive_typed(server);

	if (reply->type == REDIS_REPLY_ERROR)
		server_fail(server, reply->str);
	return reply;
}

void server_send(const struct server *server, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	redisvAppendCommand(server->context, format, arguments);
	va_end(arguments);
}

redisReply *server_call(const struct server *server, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	redisvAppendCommand(server->context, format, arguments);
	va_end(arguments);
	return server_receive(server);
}

long long server_call_for_number(const struct server *server, const char *command)
{
	redisReply *reply = server_call(server, command);
	long long number = reply->integer;

	server_expect(server, reply, REDIS_REPLY_INTEGER);
	freeReplyObject(reply);
	return number;
}

void server_expect(const struct server *server, const redisReply *reply, int type)
{
	if (reply->type != type)
		errx(EXIT_FAILURE, "%s does not reply as Redis does", server->address);
}

size_t server_list_databases(const struct server *server, int *numbers, size_t most)
{
	redisReply *reply = server_call(server, "INFO keyspace");
	size_t count = 0;

	server_expect(server, reply, REDIS_REPLY_STRING);
	for (char *line = reply->str; count < most && (line = strstr(line, "\ndb"));)
		numbers[count++] = strtol(line + strlen("\ndb"), &line, 10);
	freeReplyObject(reply);
	return count;
}

bool server_is_store(const struct server *server)
{
	redisReply *reply = server_call(server, "INFO server");
	bool is_store;

	server_expect(server, reply, REDIS_REPLY_STRING);
	is_store = strstr(reply->str, "\ncloister_version:");
	freeReplyObject(reply);
	return is_store;
}
