// SPDX-License-Identifier: GPL-2.0-only
/*
 * The folder server gets any 9P requests. Each has one reply, nothing beside the folder is read or
 * changed, nothing privileged is made in it, and a read-only one does not change.
 */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../../share/share.h"
#include "link.h"

#define MOST_REQUESTS 24
#define RESTART	      1 /* in place of a request's type */

static struct share share;
/* Its random name is also the secret. A fixed one would be learnt, written and read back. */
static char scratch[PATH_MAX];

/* Whatever a link should lead to, it leads to what is watched, and not into the host's files. */
int symlinkat(const char *from, int tofd, const char *to)
{
	return (int)syscall(SYS_symlinkat, strlen(from) % 2 ? "../secret" : "..", tofd, to);
}

/* They would only take time. */
int fsync(int fd)
{
	return fd < 0 ? -1 : 0;
}

int fdatasync(int fildes) __attribute__((alias("fsync")));

/* In `format`, w, d and q are numbers of 2, 4 and 8 bytes, and s is a text. */
static void seed_request(enum p9_type type, const char *format, ...)
{
	uint8_t body[UINT8_MAX];
	struct cursor out = { .at = body, .end = body + sizeof(body) };
	va_list values;

	va_start(values, format);
	for (; *format; format++) {
		if (*format == 's')
			put_text(&out, va_arg(values, const char *));
		else
			put(&out, &(uint64_t){ va_arg(values, unsigned int) },
			    *format == 'w'   ? 2
			    : *format == 'd' ? 4
					     : 8);
	}
	va_end(values);
	SEED(type, out.at - body);
	seed_bytes(body, out.at - body);
}

static void seed_attach(void)
{
	SEED(PART_SHARE, 0);
	seed_request(P9_VERSION, "ds", 4 * KIB, P9_DIALECT);
	seed_request(P9_ATTACH, "ddssd", 0, 0, "", "", 0);
}

void share_seeds(void)
{
	seed_attach();
	seed_request(P9_WALK, "ddws", 0, 1, 1, "f");
	seed_request(P9_LOPEN, "dd", 1, O_RDWR | O_APPEND);
	seed_request(P9_WRITE, "dqdw", 1, 0, 2, 0);
	SEED(RESTART, 0);
	seed_request(P9_READ, "dqd", 1, 0, 64);
	seed_request(P9_SETATTR, "dddddqqqqq", 1, P9_SET_MODE | P9_SET_SIZE, 06755, 0, 0, 9, 0, 0,
		     0, 0);
	seed_request(P9_LINK, "dds", 0, 1, "g");
	seed_request(P9_GETLOCK, "dqqqs", 1, 0, 0, 0, "");
	seed_request(P9_REMOVE, "d", 1);
	seed_end();

	seed_attach();
	seed_request(P9_MKDIR, "dsdd", 0, "d", S_IRWXU, 0);
	seed_request(P9_SYMLINK, "dssd", 0, "l", "..", 0);
	seed_request(P9_WALK, "ddwss", 0, 2, 2, "l", "secret");
	seed_request(P9_WALK, "ddws", 0, 1, 1, "d");
	seed_request(P9_MKNOD, "dsdddd", 1, "p", S_IFIFO, 0, 0, 0);
	seed_request(P9_LCREATE, "dsddd", 1, "n", O_RDWR, S_IRWXU, 0);
	seed_request(P9_RENAMEAT, "dsds", 0, "d", 0, "e");
	seed_request(P9_GETATTR, "d", 1);
	seed_request(P9_LOPEN, "dd", 0, O_RDONLY);
	seed_request(P9_READDIR, "dqd", 0, 0, 256);
	seed_request(P9_UNLINKAT, "dsd", 0, "l", 0);
	seed_end();
}

static void make_file(int folder, const char *path, const char *text)
{
	int file = openat(folder, path, O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);

	assert_int_equal(write(file, text, strlen(text)), strlen(text));
	close(file);
}

/* Returns how many names there were. */
static size_t check_and_remove(int parent, const char *name)
{
	struct stat status;
	size_t count = 1;
	DIR *folder;

	assert_return_code(fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW), 0);
	assert_false(S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode));
	if (!S_ISDIR(status.st_mode)) {
		assert_false(status.st_mode & (S_ISUID | S_ISGID));
		return !unlinkat(parent, name, 0);
	}
	fchmodat(parent, name, S_IRWXU, 0);
	folder = fdopendir(openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW));
	assert_non_null(folder);
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			count += check_and_remove(dirfd(folder), entry->d_name);
	closedir(folder);
	unlinkat(parent, name, AT_REMOVEDIR);
	return count;
}

static void ask(const struct server *server, uint8_t type)
{
	static uint8_t bytes[RING_SIZE];
	struct p9_header request = { sizeof(request) + take_number(1), type, 1 }, reply;
	int64_t size;

	take_bytes(mempcpy(bytes, &request, sizeof(request)), request.size - sizeof(request));
	assert_int_equal(cloister_ring_write(&client, bytes, request.size), request.size);
	serve_all(server);
	size = cloister_ring_read(&client, bytes, sizeof(bytes));
	memcpy(&reply, bytes, sizeof(reply));
	assert_true(reply.size == size && reply.tag == request.tag &&
		    (reply.type == type + 1 || reply.type == P9_LERROR + 1));
	assert_null(memmem(bytes, size, scratch, strlen(scratch)));
}

/* As a new worker, which has none of its forerunner's files. */
static void restart(void)
{
	for (size_t slot = 0; slot < share.state->slots_touched; slot++)
		if (share.files[slot] >= 0)
			close(share.files[slot]);
	assert_true(share_open(&share, &port, share.folder));
	take_number(1);
}

static void serve_input(int folder)
{
	struct server server = share_server(&share);

	assert_true(share_open(&share, &port, folder));
	for (int left = MOST_REQUESTS; left && fuzz_input.left; left--) {
		uint8_t type = take_number(1);

		if (type == RESTART)
			restart();
		else
			ask(&server, type);
	}
	server.forget(&share);
	close(folder);
}

static void assert_untouched(int folder, const char *path, const struct stat *before)
{
	struct stat now;

	assert_return_code(fstatat(folder, path, &now, AT_SYMLINK_NOFOLLOW), 0);
	assert_true(now.st_ino == before->st_ino && now.st_size == before->st_size &&
		    now.st_mode == before->st_mode && now.st_uid == before->st_uid &&
		    now.st_nlink == before->st_nlink &&
		    !memcmp(&now.st_mtim, &before->st_mtim, sizeof(now.st_mtim)));
}

void share_fuzz(void)
{
	struct stat secret, file;
	size_t names;
	int top;

	snprintf(scratch, sizeof(scratch), "%s/cloister-fuzz-XXXXXX",
		 getenv("TMPDIR") ?: "/dev/shm");
	assert_non_null(mkdtemp(scratch));
	top = open(scratch, O_PATH);
	mkdirat(top, "inside", S_IRWXU);
	make_file(top, "inside/f", "plain");
	make_file(top, "secret", scratch);
	fstatat(top, "secret", &secret, 0);
	fstatat(top, "inside/f", &file, 0);

	serve_input(openat(top, "inside", O_PATH));

	assert_untouched(top, "secret", &secret);
	if (share.read_only)
		assert_untouched(top, "inside/f", &file);
	names = check_and_remove(top, "inside");
	assert_true(!share.read_only || names == 2);
	unlinkat(top, "secret", 0);
	close(top);
	assert_return_code(rmdir(scratch), 0); /* nothing else was made there */
}
