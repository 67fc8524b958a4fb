/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Serves a folder by 9P2000.L. A fid is a path, which is resolved beneath the folder at each use
 * and never through a symbolic link. Fids lie in the state file, so a new server carries on with
 * them.
 */
#ifndef CLOISTERD_SHARE_H
#define CLOISTERD_SHARE_H

#include <sys/stat.h>

#include "../port.h"
#include "wire.h"

#define MAX_FIDS	  8192
#define MIN_MESSAGE_LIMIT (4 * KIB)
#define MAX_MESSAGE_LIMIT MIB
#define SMALL_MESSAGE	  (8 * KIB)  /* any request but a write */
#define FOLDER_MESSAGE	  (32 * KIB) /* any reply but to a read */

struct fid {
	uint32_t used, number;
	uint32_t user; /* who attached, and owns what is made */
	uint32_t type; /* S_IFMT, when it was last seen */
	uint32_t open, flags;
	uint64_t inode; /* of the open file */
};

struct share_state {
	uint32_t message_limit; /* msize; 0 before Tversion */
	uint32_t slots_touched;
	uint64_t request_end; /* in the ring, of the last request that was begun */
	/* What the request that ends at `request_end` found, for when it is repeated. */
	struct {
		uint64_t request_end;
		uint32_t slot;
		struct fid fid;
		char path[PATH_MAX];
	} undo;
	struct {
		uint64_t request_end, size;
	} append;
	struct fid fids[MAX_FIDS];
	char paths[MAX_FIDS][PATH_MAX]; /* "." or "./a/b"; empty once that is gone */
};

struct share {
	struct port *port;
	struct share_state *state;
	int folder;
	dev_t device;
	bool read_only;
	int files[MAX_FIDS]; /* -1 for none, or none yet in this process */
};

/* One request and its reply. */
struct exchange {
	struct share *share;
	struct cursor in, out;
	uint32_t request_size;
	uint32_t data_size; /* of what a read has put in the ring, to follow `out` */
	bool repeated;
};

/* A name in an open folder. */
struct place {
	int folder;
	uint32_t user;
	const char *name;
	char path[PATH_MAX];
};

/* server.c. Whatever returns an int here gives a negative errno on failure. */

bool share_open(struct share *share, struct port *port, int folder);
struct server share_server(struct share *share);

/* fids.c */

struct fid *fid_find(struct share *share, uint32_t number);
/* Takes a fid's number from the request. */
struct fid *fid_take(struct exchange *exchange);
/* NULL if there is no room. It is the caller's to fill in with fid_set(). */
struct fid *fid_free_slot(struct share *share, uint32_t number);
/* Replaces the fid, which then owns `file`, if that is not -1. A request does this at most once. */
void fid_set(struct share *share, struct fid *fid, struct fid value, const char *path, int file);
/* Takes that back, for a request that is repeated. */
void fid_undo(struct share *share);
const char *fid_path(const struct share *share, const struct fid *fid);
/* The file of an open fid, which stays the fid's. */
int fid_file(struct share *share, const struct fid *fid);
int fid_stat(struct share *share, const struct fid *fid, struct stat *status);
/* `from` and all beneath it are now at `to`, or gone if that is NULL. */
void fids_move(struct share *share, const char *from, const char *to);
void fids_clear(struct share *share);

/* paths.c */

int path_open(const struct share *share, const char *path, int flags, mode_t mode);
int path_stat(const struct share *share, const char *path, struct stat *status);
/* Opens a regular file or a folder, and nothing else. */
int path_open_plain(const struct share *share, const char *path, int flags, mode_t mode,
		    struct stat *status);
/* Goes one name further, which may be "." or "..". */
int path_step(char path[PATH_MAX], const char *name);
struct p9_qid qid_of(const struct share *share, dev_t device, ino_t inode, mode_t mode);
struct p9_qid qid_of_file(const struct share *share, const struct stat *status);
/* The caller closes a place, even on failure. A fid may be NULL, which is EBADF. */
int place_take_name(struct exchange *exchange, const struct fid *folder, struct place *place);
int place_of_fid(struct share *share, const struct fid *fid, struct place *place);
void place_close(const struct place *place);
void place_set_owner(const struct place *place, gid_t group);

/* The requests: files.c, names.c and attributes.c */

int serve_attach(struct exchange *exchange);
int serve_walk(struct exchange *exchange);
int serve_clunk(struct exchange *exchange);
int serve_lopen(struct exchange *exchange);
int serve_lcreate(struct exchange *exchange);
int serve_read(struct exchange *exchange);
int serve_write(struct exchange *exchange);
int serve_readdir(struct exchange *exchange);
int serve_fsync(struct exchange *exchange);
int serve_mkdir(struct exchange *exchange);
int serve_symlink(struct exchange *exchange);
int serve_mknod(struct exchange *exchange);
int serve_link(struct exchange *exchange);
int serve_rename(struct exchange *exchange);
int serve_renameat(struct exchange *exchange);
int serve_unlinkat(struct exchange *exchange);
int serve_remove(struct exchange *exchange);
int serve_getattr(struct exchange *exchange);
int serve_setattr(struct exchange *exchange);
int serve_readlink(struct exchange *exchange);
int serve_statfs(struct exchange *exchange);
int serve_lock(struct exchange *exchange);
int serve_getlock(struct exchange *exchange);

/* The bits of a mode that a cell may set: on a folder, none gives any privilege. */
static inline mode_t harmless_mode(mode_t mode, bool folder)
{
	return mode & (ACCESSPERMS | S_ISVTX | (folder ? S_ISGID : 0));
}

/* Turns a system call's result into ours. */
#define OR_ERRNO(call)                               \
	({                                           \
		long outcome = (call);               \
		outcome < 0 ? -errno : (int)outcome; \
	})

#endif
