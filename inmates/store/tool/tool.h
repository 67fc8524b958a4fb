/* SPDX-License-Identifier: GPL-2.0-only */
/* cloister-store, the operator's command. Every failure ends it with one sentence. */
#ifndef STORE_TOOL_TOOL_H
#define STORE_TOOL_TOOL_H

#include <hiredis/hiredis.h>

#include "base/bytes.h"

struct server {
	const char *address;
	redisContext *context;
};

/* @address is HOST, HOST:PORT or [IPV6]:PORT; @password_file may be NULL. */
struct server server_connect(const char *address, const char *password_file);
/* Both take hiredis's formats. A reply is the caller's to free, and is never an error. */
void server_send(const struct server *server, const char *format, ...);
redisReply *server_call(const struct server *server, const char *format, ...);
redisReply *server_receive(const struct server *server);
/* The same, but an error of the kind WRONGTYPE is passed on. */
redisReply *server_receive_typed(const struct server *server);
void server_expect(const struct server *server, const redisReply *reply, int type);
void server_check_is_store(const struct server *server);
/* Fills @numbers with those of the databases that have keys, and returns how many there are. */
size_t server_list_databases(const struct server *server, int *numbers, size_t most);

/* Each returns the exit status. */
int take_backup(const struct server *store, const char *path);
int restore_backup(const struct server *store, const char *path);
int import_keys(const struct server *store, const struct server *source);

#endif
