// SPDX-License-Identifier: BSD-2-Clause
/*
 * 9P's messages: size[4] type[1] tag[2], and then the fields. Root's server answers in order, and
 * keeps its fids through a restart, for which a request simply waits.
 */
#include "files/share_client.h"
#include "time/clocks.h"

#define DIALECT		"9P2000.L"
#define HEADER_SIZE	7
#define TYPE_OFFSET	4
#define TRANSFER_HEADER 24
#define LARGEST_MESSAGE (128 * KIB)
#define NO_TAG		UINT16_MAX
#define NO_FID		UINT32_MAX
#define PATIENCE_S	10

static void put(struct share_client *client, const void *bytes, size_t size)
{
	client->overran |= size > client->limit - client->size;
	if (client->overran)
		return;
	memcpy(client->message + client->size, bytes, size);
	client->size += size;
}

static void put_number(struct share_client *client, uint64_t number, size_t size)
{
	put(client, &number, size);
}

static void put_text(struct share_client *client, const char *text)
{
	put_number(client, strlen(text), sizeof(uint16_t));
	put(client, text, strlen(text));
}

static void put_field(struct share_client *client, char letter, va_list *arguments)
{
	if (letter == 's') {
		put_text(client, va_arg(*arguments, const char *));
	} else if (letter == 'l') {
		const char *const *texts = va_arg(*arguments, const char *const *);
		uint32_t count = va_arg(*arguments, uint32_t);

		for (put_number(client, count, sizeof(uint16_t)); count--;)
			put_text(client, *texts++);
	} else if (letter == 'd') {
		const void *bytes = va_arg(*arguments, const void *);
		uint32_t size = va_arg(*arguments, uint32_t);

		put_number(client, size, sizeof(size));
		put(client, bytes, size);
	} else if (letter == '8') {
		put_number(client, va_arg(*arguments, uint64_t), sizeof(uint64_t));
	} else {
		put_number(client, va_arg(*arguments, uint32_t), sizeof(uint32_t));
	}
}

static void begin(struct share_client *client, enum request_type type)
{
	client->size = TYPE_OFFSET;
	client->overran = false;
	put_number(client, type, sizeof(uint8_t));
	put_number(client, type == P9_VERSION ? NO_TAG : client->unheeded, sizeof(uint16_t));
}

static long lose_session(struct share_client *client)
{
	client->is_attached = false;
	return -EIO;
}

static long move(struct share_client *client, uint8_t *bytes, size_t size, bool sends)
{
	bool reported = false;

	while (size) {
		int64_t moved = sends ? link_write(&client->end, bytes, size)
				      : link_read(&client->end, bytes, size);
		int ready = moved ? 1
				  : link_wait(&client->end, sends ? LINK_ROOM : LINK_DATA,
					      PATIENCE_S * NANOSECONDS);

		if (moved < 0 || ready < 0)
			return lose_session(client);
		if (!ready && !reported)
			report("/%s: root has not answered for %d seconds; is cloisterd running?",
			       client->name, PATIENCE_S);
		reported |= !ready;
		bytes += moved;
		size -= moved;
	}
	return 0;
}

static long send_request(struct share_client *client)
{
	if (client->overran)
		return -ENAMETOOLONG;
	memcpy(client->message, &client->size, sizeof(client->size));
	return move(client, client->message, client->size, true);
}

static long receive_reply(struct share_client *client)
{
	long result = move(client, client->message, HEADER_SIZE, false);

	memcpy(&client->size, client->message, sizeof(client->size));
	if (result || client->size < HEADER_SIZE || client->size > client->limit)
		return lose_session(client);
	client->cursor = HEADER_SIZE;
	return move(client, client->message + HEADER_SIZE, client->size - HEADER_SIZE, false);
}

long client_call(struct share_client *client, enum request_type type, const char *layout, ...)
{
	va_list arguments;
	long result;

	begin(client, type);
	va_start(arguments, layout);
	while (*layout)
		put_field(client, *layout++, &arguments);
	va_end(arguments);
	for (result = send_request(client); !result; client->unheeded--) {
		result = receive_reply(client);
		if (!client->unheeded)
			break;
	}
	if (result || client->message[TYPE_OFFSET] == type + 1)
		return result;
	if (client->message[TYPE_OFFSET] != P9_LERROR + 1)
		return lose_session(client);
	result = client_number(client, sizeof(uint32_t));
	return result > 0 && result < ERESTARTABLE ? -result : -EIO;
}

void client_clunk(struct share_client *client, uint32_t fid)
{
	if (!client->is_attached)
		return;
	client->unheeded++;
	begin(client, P9_CLUNK);
	put_number(client, fid, sizeof(fid));
	send_request(client);
}

const void *client_bytes(struct share_client *client, size_t size)
{
	client->overran |= size > client->size - client->cursor;
	if (client->overran)
		return NULL;
	client->cursor += size;
	return client->message + client->cursor - size;
}

uint64_t client_number(struct share_client *client, size_t size)
{
	const void *bytes = client_bytes(client, size);
	uint64_t number = 0;

	if (bytes)
		memcpy(&number, bytes, size);
	return number;
}

uint32_t client_payload(const struct share_client *client)
{
	return align_down(client->limit - TRANSFER_HEADER, FRAME_SIZE);
}

long client_attach(struct share_client *client)
{
	long result;

	if (client->is_attached)
		return 0;
	client->message = client->message ?: heap_take(LARGEST_MESSAGE);
	if (!client->message)
		return -ENOMEM;
	if (client->is_open)
		link_restart(&client->end);
	else if (!link_open(&client->end, (struct link_query){ .name = client->name }, 0))
		return -EBUSY;
	client->is_open = client->is_attached = true;
	client->session++;
	client->unheeded = 0;
	client->limit = LARGEST_MESSAGE;
	result = client_call(client, P9_VERSION, "4s", client->limit, DIALECT);
	if (!result) {
		uint32_t limit = client_number(client, sizeof(limit));

		client->limit = MIN(client->limit, limit);
		result = limit < 2 * FRAME_SIZE ? -EPROTO
						: client_call(client, P9_ATTACH, "44ss4", TOP_FID,
							      NO_FID, "", "", 0);
	}
	client->is_attached = !result;
	return result;
}
