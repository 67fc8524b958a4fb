/* SPDX-License-Identifier: GPL-2.0-only */
/* Requests that wait for a key. Such a request stays in the input, and is run again. */
#ifndef STORE_SERVER_BLOCKING_H
#define STORE_SERVER_BLOCKING_H

#include "server/client.h"

#define BLOCKING_TICK_MS 10

/*
 * Blocks @client until one of @keys is written. False if it may not wait any longer, or not at all;
 * the command then replies as after a time-out. A @timeout_ms of 0 is for ever.
 */
bool blocking_begin(struct client *client, const struct bytes *keys, size_t count,
		    int64_t timeout_ms);
void blocking_end(struct client *client);
/* Runs again the requests whose keys have come, for each key in the order of their arrival. */
void blocking_serve(void);
/* And those whose time has. It is due every BLOCKING_TICK_MS while any client is blocked. */
void blocking_time_out(void);
size_t blocking_count(void);

#endif
