/* SPDX-License-Identifier: GPL-2.0-only */
/* cloister-store, the operator's command. Every failure ends it with one sentence. */
#ifndef STORE_TOOL_TOOL_H
#define STORE_TOOL_TOOL_H

#include <err.h>
#include <hiredis/hiredis.h>
#include <stdlib.h>

#include "base/buffer.h"

#define MOST_CONNECTIONS 10000
#define REPLY_TIMEOUT_S	 300

/* Returns room for @size bytes after the end of @buffer. */
static inline char *need_room(struct buffer *buffer, size_t size)
{
	if (!buffer_reserve(buffer, MAX(size, 1)))
		errx(EXIT_FAILURE, "out of memory");
	return buffer->data + buffer->end;
}

static inline void need_append(struct buffer *buffer, struct bytes bytes)
{
	need_room(buffer, bytes.length);
	buffer_append(buffer, bytes);
}

/* For Ctrl-C, `kill` and the loss of the terminal. */
void on_interruption(void (*handler)(int number));

struct server {
	const char *address;
	redisContext *context;
};

/* @address is HOST, HOST:PORT or [IPV6]:PORT; @password_file may be NULL. */
struct server server_connect(const char *address, const char *password_file);
/* Both take hiredis's formats. A reply is the caller's to free, and is never an error. */
void server_send(const struct server *server, const char *format, ...);
redisReply *server_call(const struct server *server, const char *format, ...);
long long server_call_for_number(const struct server *server, const char *command);
redisReply *server_receive(const struct server *server);
/* The same, but an error of the kind WRONGTYPE is passed on. */
redisReply *server_receive_typed(const struct server *server);
/* Ends the command with a text of the server's, which is made printable for that. */
__attribute__((noreturn)) void server_fail(const struct server *server, char *message);
char *printable(char *text);
void server_expect(const struct server *server, const redisReply *reply, int type);
bool server_is_store(const struct server *server);
/* Fills @numbers with those of the databases that have keys, and returns how many there are. */
size_t server_list_databases(const struct server *server, int *numbers, size_t most);

/* Returns the version of the records, which backup_receive() then hands over in parts. */
uint32_t backup_start(const struct server *store);
void backup_receive(const struct server *store, void (*take)(void *context, struct bytes part),
		    void *context);

struct options {
	const char *password_file, *redis_password_file;
	bool replace, json, unordered;
	double seconds, speed;
	size_t max_size;
	unsigned int clients, copies; /* 0 clients: as recorded */
};

/* Each returns the exit status. */
int take_backup(const struct server *store, const char *path);
int restore_backup(const struct server *store, const char *path);
int import_keys(const struct server *store, const struct server *source);
int record_trace(const struct server *store, const char *path, const struct options *options);
int replay_trace(const char *address, const char *path, const struct options *options);

#endif
