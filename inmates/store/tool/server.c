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
#define REPLY_TIMEOUT_S	  300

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

struct server server_connect(const char *address, const char *password_file)
{
	struct bytes password = password_file ? password_read(password_file) : bytes_of("");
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

static __attribute__((noreturn)) void fail_with(const struct server *server, char *message)
{
	for (char *next = message; *next; next++)
		*next = isprint((unsigned char)*next) ? *next : '?';
	errx(EXIT_FAILURE, "%s: %s", server->address, message);
}

redisReply *server_receive_typed(const struct server *server)
{
	redisReply *reply;

	if (redisGetReply(server->context, (void **)&reply) != REDIS_OK)
		fail_with(server, server->context->errstr);
	if (reply->type == REDIS_REPLY_ERROR &&
	    strncmp(reply->str, "WRONGTYPE", strlen("WRONGTYPE")) != 0)
		fail_with(server, reply->str);
	return reply;
}

redisReply *server_receive(const struct server *server)
{
	redisReply *reply = server_receive_typed(server);

	if (reply->type == REDIS_REPLY_ERROR)
		fail_with(server, reply->str);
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

void server_check_is_store(const struct server *server)
{
	redisReply *reply = server_call(server, "INFO server");

	server_expect(server, reply, REDIS_REPLY_STRING);
	if (!strstr(reply->str, "\ncloister_version:"))
		errx(EXIT_FAILURE, "%s is not a Cloister store; the store's address comes first",
		     server->address);
	freeReplyObject(reply);
}
