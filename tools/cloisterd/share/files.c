// SPDX-License-Identifier: GPL-2.0-only
/* The requests that make fids, and that open, read and write files. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "share.h"

/* 9P2000.L gives these the values that Linux has on x86. */
#define KEPT_FLAGS	 (O_ACCMODE | O_APPEND | O_SYNC | O_DIRECTORY)
#define READ_HEADER_SIZE (sizeof(struct p9_header) + sizeof(uint32_t))
#define ANY_IO_SIZE	 0

static int add_fid(struct share *share, struct fid value, const char *path)
{
	struct fid *fid = fid_free_slot(share, value.number);

	if (fid_find(share, value.number))
		return -EEXIST;
	if (!fid)
		return -EMFILE;
	fid_set(share, fid, value, path, -1);
	return 0;
}

int serve_attach(struct exchange *exchange)
{
	struct fid fid = { .used = true, .type = S_IFDIR };
	char ignored[PATH_MAX];
	struct stat status;

	fid.number = TAKE(&exchange->in, uint32_t);
	cursor_advance(&exchange->in, sizeof(uint32_t));    /* the fid that authenticates */
	take_text(&exchange->in, ignored, sizeof(ignored)); /* the user's name */
	take_text(&exchange->in, ignored, sizeof(ignored)); /* the tree's */
	fid.user = TAKE(&exchange->in, uint32_t);
	if (exchange->in.failed)
		return -EINVAL;
	if (fstat(exchange->share->folder, &status))
		return -errno;
	PUT(&exchange->out, struct p9_qid, qid_of_file(exchange->share, &status));
	return add_fid(exchange->share, fid, ".");
}

static int walk_one(struct exchange *exchange, struct fid *fid, char path[PATH_MAX],
		    struct p9_qid *qid)
{
	char name[PATH_MAX];
	struct stat status;
	int result;

	take_text(&exchange->in, name, sizeof(name));
	if (exchange->in.failed)
		return -EINVAL;
	if (!S_ISDIR(fid->type))
		return -ENOTDIR;
	result = path_step(path, name) ?: path_stat(exchange->share, path, &status);
	if (result)
		return result;
	fid->type = status.st_mode & S_IFMT;
	*qid = qid_of_file(exchange->share, &status);
	return 0;
}

/* A walk that fails after its first name says how far it got, and makes no fid. */
int serve_walk(struct exchange *exchange)
{
	struct share *share = exchange->share;
	struct fid *start = fid_take(exchange), end = { .used = true };
	struct p9_qid qids[P9_MAX_WALK];
	uint16_t count, walked = 0;
	char path[PATH_MAX];
	int status = 0;

	end.number = TAKE(&exchange->in, uint32_t);
	count = TAKE(&exchange->in, uint16_t);
	if (!start)
		return -EBADF;
	if (exchange->in.failed || count > P9_MAX_WALK)
		return -EINVAL;
	end.user = start->user;
	end.type = start->type;
	memcpy(path, fid_path(share, start), strlen(fid_path(share, start)) + 1);
	for (; walked < count; walked++) {
		status = walk_one(exchange, &end, path, &qids[walked]);
		if (status)
			break;
	}
	PUT(&exchange->out, uint16_t, walked);
	put(&exchange->out, qids, walked * sizeof(*qids));
	if (status)
		return walked ? 0 : status;
	if (end.number != start->number)
		return add_fid(share, end, path);
	fid_set(share, start, end, path, -1);
	return 0;
}

int serve_clunk(struct exchange *exchange)
{
	struct fid *fid = fid_take(exchange);

	if (!fid)
		return -EBADF;
	fid_set(exchange->share, fid, (struct fid){ 0 }, "", -1);
	return 0;
}

static int open_fid(struct exchange *exchange, struct fid *fid, const char *path, int flags,
		    mode_t mode)
{
	struct fid opened = *fid;
	struct stat status;
	int file;

	if (exchange->in.failed || fid->open)
		return -EINVAL;
	file = path_open_plain(exchange->share, path, flags, mode, &status);
	if (file < 0)
		return file;
	opened.open = true;
	opened.flags = flags & KEPT_FLAGS;
	opened.type = status.st_mode & S_IFMT;
	opened.inode = status.st_ino;
	fid_set(exchange->share, fid, opened, path, file);
	PUT(&exchange->out, struct p9_qid, qid_of_file(exchange->share, &status));
	PUT(&exchange->out, uint32_t, ANY_IO_SIZE);
	return 0;
}

int serve_lopen(struct exchange *exchange)
{
	struct fid *fid = fid_take(exchange);
	int flags = (int)TAKE(&exchange->in, uint32_t) & (KEPT_FLAGS | O_TRUNC);

	if (!fid)
		return -EBADF;
	if (exchange->share->read_only && flags & (O_ACCMODE | O_TRUNC))
		return -EROFS;
	/* Merely opening a device or a pipe does something in root. */
	if (!S_ISREG(fid->type) && !S_ISDIR(fid->type))
		return S_ISLNK(fid->type) ? -ELOOP : -EPERM;
	return open_fid(exchange, fid, fid_path(exchange->share, fid), flags, 0);
}

static int create(struct exchange *exchange, struct fid *fid, const struct place *place)
{
	int asked = (int)TAKE(&exchange->in, uint32_t), status;
	int flags = asked & (KEPT_FLAGS | O_TRUNC) & ~O_DIRECTORY;
	mode_t mode = harmless_mode(TAKE(&exchange->in, uint32_t), false);
	gid_t group = TAKE(&exchange->in, uint32_t);
	struct stat found;

	status = open_fid(exchange, fid, place->path, flags | O_CREAT | O_EXCL, mode);
	if (status == -EEXIST && (exchange->repeated || !(asked & O_EXCL))) {
		if (path_stat(exchange->share, place->path, &found) || !S_ISREG(found.st_mode))
			return -EEXIST;
		status = open_fid(exchange, fid, place->path, flags, 0);
		if (!exchange->repeated)
			return status;
	}
	if (!status)
		place_set_owner(place, group);
	return status;
}

int serve_lcreate(struct exchange *exchange)
{
	struct fid *fid = fid_take(exchange);
	struct place place;
	int status = place_take_name(exchange, fid, &place) ?: create(exchange, fid, &place);

	place_close(&place);
	return status;
}

/* Returns the file. */
static int take_transfer(struct exchange *exchange, struct p9_transfer *transfer, struct fid **fid)
{
	*transfer = TAKE(&exchange->in, struct p9_transfer);
	if (exchange->in.failed || transfer->offset > INT64_MAX)
		return -EINVAL;
	*fid = fid_find(exchange->share, transfer->fid);
	return *fid ? fid_file(exchange->share, *fid) : -EBADF;
}

int serve_read(struct exchange *exchange)
{
	struct port *port = exchange->share->port;
	size_t most = exchange->share->state->message_limit - READ_HEADER_SIZE;
	struct iovec pieces[RING_PIECES];
	struct p9_transfer transfer;
	struct fid *fid;
	int file = take_transfer(exchange, &transfer, &fid), size;

	if (file < 0)
		return file;
	ring_pieces(&port->end.ring, &port->end.ring.out, READ_HEADER_SIZE,
		    MIN(transfer.count, most), pieces);
	size = OR_ERRNO(preadv(file, pieces, RING_PIECES, (off_t)transfer.offset));
	if (size < 0)
		return size;
	PUT(&exchange->out, uint32_t, size);
	exchange->data_size = size;
	port->usage->bytes_read += size;
	return 0;
}

/* Appending is the one write that cannot be done twice. Returns how much of it has been done. */
static uint32_t already_appended(const struct exchange *exchange, int file, uint32_t count)
{
	struct share_state *state = exchange->share->state;
	uint64_t request_end = exchange->share->state->request_end;
	struct stat status;

	if (fstat(file, &status))
		return 0;
	if (state->append.request_end == request_end &&
	    (uint64_t)status.st_size > state->append.size)
		return MIN(status.st_size - state->append.size, count);
	state->append.size = status.st_size;
	kill_barrier();
	state->append.request_end = request_end;
	return 0;
}

int serve_write(struct exchange *exchange)
{
	const size_t header_size = sizeof(struct p9_header) + sizeof(struct p9_transfer);
	struct port *port = exchange->share->port;
	struct iovec pieces[RING_PIECES];
	struct p9_transfer transfer;
	struct fid *fid;
	int file = take_transfer(exchange, &transfer, &fid), size;
	uint32_t done;

	if (file < 0)
		return file;
	if (transfer.count > exchange->request_size - header_size)
		return -EINVAL;
	done = fid->flags & O_APPEND ? already_appended(exchange, file, transfer.count) : 0;
	ring_pieces(&port->end.ring, &port->end.ring.in, header_size + done, transfer.count - done,
		    pieces);
	size = OR_ERRNO(pwritev(file, pieces, RING_PIECES, (off_t)transfer.offset));
	if (size < 0)
		return size;
	PUT(&exchange->out, uint32_t, done + size);
	port->usage->bytes_written += size;
	return 0;
}

/* Adds entries for as long as they fit. The next request asks for the rest by its offset. */
static void put_entries(const struct share *share, dev_t device, const uint8_t *entries, int size,
			struct cursor *out)
{
	for (int at = 0; at < size;) {
		const struct dirent64 *entry = (const void *)(entries + at);
		const struct p9_entry head = { qid_of(share, device, entry->d_ino,
						      DTTOIF(entry->d_type)),
					       entry->d_off, entry->d_type };
		struct cursor tried = *out;

		put(&tried, &head, sizeof(head));
		put_text(&tried, (const char *)entries + at + offsetof(struct dirent64, d_name));
		if (tried.failed)
			return;
		*out = tried;
		at += entry->d_reclen;
	}
}

int serve_readdir(struct exchange *exchange)
{
	static uint8_t entries[FOLDER_MESSAGE] __attribute__((aligned(sizeof(uint64_t))));
	struct cursor *out = &exchange->out, list;
	struct p9_transfer transfer;
	struct stat status;
	struct fid *fid;
	int file = take_transfer(exchange, &transfer, &fid), size;

	if (file < 0)
		return file;
	if (fstat(file, &status) || lseek(file, (off_t)transfer.offset, SEEK_SET) < 0)
		return -errno;
	list = (struct cursor){ .at = out->at + sizeof(uint32_t) };
	list.end = list.at + MIN(transfer.count, out->end - list.at);
	size = OR_ERRNO(getdents64(file, entries, list.end - list.at));
	if (size < 0)
		return size;
	put_entries(exchange->share, status.st_dev, entries, size, &list);
	PUT(out, uint32_t, list.at - out->at - sizeof(uint32_t));
	out->at = list.at;
	return 0;
}

int serve_fsync(struct exchange *exchange)
{
	const struct fid *fid = fid_take(exchange);
	bool only_data = TAKE(&exchange->in, uint32_t);
	int file = fid ? fid_file(exchange->share, fid) : -EBADF;

	if (file < 0)
		return file;
	return OR_ERRNO(only_data ? fdatasync(file) : fsync(file));
}
