// SPDX-License-Identifier: BSD-2-Clause
/*
 * A ring of messages in shared memory. Each end writes only its own count. An end that has to wait
 * says where its doorbell is, looks once more, and sleeps; the other rings it after each step.
 */
#include <cloister/core/program.h>

enum core_error channel_open(struct channel_port *port, struct channel *channel, bool sender,
			     uint32_t doorbell)
{
	struct channel_end *end = sender ? &channel->sender : &channel->receiver;

	if (doorbell >= CORE_DOORBELLS)
		return CORE_ERROR_ARGUMENT;
	*port = (struct channel_port){ channel, 1 + core_view->node * CORE_DOORBELLS + doorbell };
	return interrupt_attach(CAP_KCB, doorbell, &end->rings);
}

/* Sleeps for as long as the peer's count is `stuck`. */
static enum core_error await_peer(const struct channel_port *port, struct channel_end *own,
				  const struct channel_end *peer, uint32_t stuck, uint64_t deadline)
{
	enum core_error error = CORE_OK;

	while (!error && __atomic_load_n(&peer->count, __ATOMIC_ACQUIRE) == stuck) {
		uint32_t rings = __atomic_load_n(&own->rings, __ATOMIC_RELAXED);

		__atomic_store_n(&own->listener, port->address, __ATOMIC_SEQ_CST);
		if (__atomic_load_n(&peer->count, __ATOMIC_SEQ_CST) == stuck)
			error = core_wait(&own->rings, rings, deadline);
		__atomic_store_n(&own->listener, 0, __ATOMIC_RELAXED);
		if (error == CORE_ERROR_CHANGED)
			error = CORE_OK;
	}
	return error;
}

static void advance(struct channel_end *own, struct channel_end *peer)
{
	uint32_t listener;

	__atomic_store_n(&own->count, own->count + 1, __ATOMIC_SEQ_CST);
	if (!__atomic_load_n(&peer->listener, __ATOMIC_SEQ_CST))
		return;
	listener = __atomic_exchange_n(&peer->listener, 0, __ATOMIC_RELAXED);
	if (listener)
		core_ring(CAP_KCB, (listener - 1) / CORE_DOORBELLS,
			  (listener - 1) % CORE_DOORBELLS);
}

enum core_error channel_send(struct channel_port *port, const struct channel_message *message,
			     uint64_t deadline)
{
	struct channel *channel = port->channel;
	uint32_t sent = channel->sender.count;
	enum core_error error = await_peer(port, &channel->sender, &channel->receiver,
					   sent - CHANNEL_DEPTH, deadline);

	if (error)
		return error;
	channel->messages[sent % CHANNEL_DEPTH] = *message;
	advance(&channel->sender, &channel->receiver);
	return CORE_OK;
}

enum core_error channel_receive(struct channel_port *port, struct channel_message *message,
				uint64_t deadline)
{
	struct channel *channel = port->channel;
	uint32_t received = channel->receiver.count;
	enum core_error error =
		await_peer(port, &channel->receiver, &channel->sender, received, deadline);

	if (error)
		return error;
	*message = channel->messages[received % CHANNEL_DEPTH];
	advance(&channel->receiver, &channel->sender);
	return CORE_OK;
}
