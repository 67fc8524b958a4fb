// SPDX-License-Identifier: GPL-2.0-only
/*
 * Cuts the stream into messages. Each is copied before it is looked at, but for the data of reads
 * and writes, which moves straight between the ring and the file.
 */
#include <errno.h>

#include "share.h"

#define WRITE_HEADER_SIZE (sizeof(struct p9_header) + sizeof(struct p9_transfer))

/* A whole request and a whole reply must fit the rings. */
static uint32_t largest_message(const struct share *share)
{
	return MIN(share->port->end.ring.size / 2, MAX_MESSAGE_LIMIT);
}

static int serve_version(struct exchange *exchange)
{
	struct share *share = exchange->share;
	uint32_t limit = TAKE(&exchange->in, uint32_t);
	char dialect[NAME_MAX];
	bool known;

	take_text(&exchange->in, dialect, sizeof(dialect));
	if (exchange->in.failed || limit < MIN_MESSAGE_LIMIT)
		return -EINVAL;
	known = !strcmp(dialect, P9_DIALECT);
	limit = MIN(limit, largest_message(share));
	fids_clear(share);
	share->state->message_limit = known ? limit : 0;
	PUT(&exchange->out, uint32_t, limit);
	put_text(&exchange->out, known ? P9_DIALECT : "unknown");
	return 0;
}

/* Whatever it names has been answered already. */
static int serve_flush(struct exchange *exchange)
{
	(void)exchange;
	return 0;
}

static const struct {
	int (*serve)(struct exchange *exchange);
	bool changes; /* the folder, whatever its arguments */
} requests[P9_TYPES] = {
	[P9_VERSION] = { serve_version },
	[P9_FLUSH] = { serve_flush },
	[P9_ATTACH] = { serve_attach },
	[P9_WALK] = { serve_walk },
	[P9_CLUNK] = { serve_clunk },
	[P9_LOPEN] = { serve_lopen },
	[P9_READ] = { serve_read },
	[P9_READDIR] = { serve_readdir },
	[P9_FSYNC] = { serve_fsync },
	[P9_GETATTR] = { serve_getattr },
	[P9_READLINK] = { serve_readlink },
	[P9_STATFS] = { serve_statfs },
	[P9_LOCK] = { serve_lock },
	[P9_GETLOCK] = { serve_getlock },
	[P9_REMOVE] = { serve_remove },
	[P9_LCREATE] = { serve_lcreate, true },
	[P9_WRITE] = { serve_write, true },
	[P9_MKDIR] = { serve_mkdir, true },
	[P9_SYMLINK] = { serve_symlink, true },
	[P9_MKNOD] = { serve_mknod, true },
	[P9_LINK] = { serve_link, true },
	[P9_RENAME] = { serve_rename, true },
	[P9_RENAMEAT] = { serve_renameat, true },
	[P9_UNLINKAT] = { serve_unlinkat, true },
	[P9_SETATTR] = { serve_setattr, true },
};

static int dispatch(struct exchange *exchange, uint8_t type)
{
	const struct share *share = exchange->share;
	int status;

	if (type >= P9_TYPES || !requests[type].serve)
		return -EOPNOTSUPP;
	if (!share->state->message_limit && type != P9_VERSION)
		return -EPROTO;
	if (share->read_only && requests[type].changes)
		return -EROFS;
	status = requests[type].serve(exchange);
	return status >= 0 && exchange->out.failed ? -EMSGSIZE : status;
}

static void copy_in(const struct cloister_ring *ring, void *to, size_t size)
{
	struct iovec pieces[RING_PIECES];

	ring_pieces(ring, &ring->in, 0, size, pieces);
	memcpy(mempcpy(to, pieces[0].iov_base, pieces[0].iov_len), pieces[1].iov_base,
	       pieces[1].iov_len);
	__atomic_thread_fence(__ATOMIC_ACQUIRE); /* the copy is made now, and only once */
}

static void copy_out(const struct cloister_ring *ring, const uint8_t *from, size_t size)
{
	struct iovec pieces[RING_PIECES];

	ring_pieces(ring, &ring->out, 0, size, pieces);
	memcpy(pieces[0].iov_base, from, pieces[0].iov_len);
	memcpy(pieces[1].iov_base, from + pieces[0].iov_len, pieces[1].iov_len);
}

/* Puts the reply in the ring, and returns its size. */
static uint32_t answer(struct share *share, struct p9_header header, uint32_t limit, bool repeated)
{
	static uint8_t request[SMALL_MESSAGE], reply[FOLDER_MESSAGE];
	struct cloister_ring *ring = &share->port->end.ring;
	size_t size = MIN(header.size, header.type == P9_WRITE ? WRITE_HEADER_SIZE : SMALL_MESSAGE);
	struct exchange exchange = {
		.share = share,
		.in = { .at = request + sizeof(header), .end = request + size },
		.out = { .at = reply + sizeof(header), .end = reply + MIN(limit, sizeof(reply)) },
		.request_size = header.size,
		.repeated = repeated,
	};
	int status;

	copy_in(ring, request, size);
	if (repeated)
		fid_undo(share);
	status = dispatch(&exchange, header.type);
	if (status < 0) {
		header.type = P9_LERROR;
		exchange.data_size = 0;
		exchange.out.at = reply + sizeof(header);
		PUT(&exchange.out, uint32_t, -status);
	}
	size = exchange.out.at - reply;
	header.type++;
	header.size = size + exchange.data_size;
	memcpy(reply, &header, sizeof(header));
	copy_out(ring, reply, size);
	return header.size;
}

static enum progress lacking(int64_t bytes)
{
	return bytes < 0 ? PROGRESS_BROKEN : PROGRESS_NONE;
}

static enum progress step(void *context)
{
	struct share *share = context;
	struct cloister_ring *ring = &share->port->end.ring;
	uint32_t limit = share->state->message_limit ?: MIN_MESSAGE_LIMIT;
	struct p9_header header;
	int64_t bytes = cloister_ring_data(ring, sizeof(header));
	bool repeated;

	if (bytes < (int64_t)sizeof(header))
		return lacking(bytes);
	copy_in(ring, &header, sizeof(header));
	if (header.size < sizeof(header) || header.size > limit)
		return PROGRESS_BROKEN;
	bytes = cloister_ring_data(ring, header.size);
	if (bytes < header.size)
		return lacking(bytes);
	bytes = cloister_ring_room(ring, limit);
	if (bytes < limit)
		return lacking(bytes);
	if (!cloister_ring_is_joined(ring))
		return PROGRESS_BROKEN;

	repeated = share->state->request_end == ring->in.count + header.size;
	share->state->request_end = ring->in.count + header.size;
	kill_barrier();
	return cloister_ring_answer(ring, answer(share, header, limit, repeated), header.size)
		       ? PROGRESS_MADE
		       : PROGRESS_BROKEN;
}

static void forget(void *context)
{
	struct share *share = context;

	fids_clear(share);
	share->state->message_limit = 0;
	share->state->request_end = share->state->append.request_end = 0;
}

bool share_open(struct share *share, struct port *port, int folder)
{
	struct stat status;

	share->port = port;
	share->state = port_kept_state(port);
	share->folder = folder;
	share->read_only = port->end.link.flags & CLOISTER_LINK_READ_ONLY;
	memset(share->files, -1, sizeof(share->files));
	if (fstat(folder, &status))
		return false;
	share->device = status.st_dev;
	errno = ENOBUFS;
	return largest_message(share) >= MIN_MESSAGE_LIMIT;
}

struct server share_server(struct share *share)
{
	return (struct server){ .step = step, .forget = forget, .context = share };
}
