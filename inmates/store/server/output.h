/* SPDX-License-Identifier: GPL-2.0-only */
/* Replies on their way out. They wait until what they tell is durable, and the client reads. */
#ifndef STORE_SERVER_OUTPUT_H
#define STORE_SERVER_OUTPUT_H

#include "server/client.h"

/* Takes the reply that has been built. It may leave once @transaction is durable. */
void output_deliver(struct client *client, uint64_t transaction);
void output_send(struct client *client);
void output_forget(struct client *client);
/* Sends the replies whose transactions have become durable. */
void output_release_durable(void);
/* Puts an error in the place of every reply that still waits. */
void output_fail_held(void);

#endif
