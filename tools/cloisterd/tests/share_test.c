// SPDX-License-Identifier: GPL-2.0-only
/* The 9P server by itself, with none of the confinement that backs it up in a worker. */
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>

#include "share_client.h"

#define MANY_NAMES  300
#define KILLS	    150
#define FEW_FIDS    6
#define MAX_LIFE_US 400

static void assert_read(uint32_t fid, const char *text)
{
	MUST(call(P9_READ, "dqd", fid, 0, LINE_MAX));
	assert_int_equal(TAKE(&reply, uint32_t), strlen(text));
	assert_memory_equal(reply.at, text, strlen(text));
}

static void files_are_made_moved_and_removed(void **state)
{
	(void)state;
	MUST(call(P9_MKDIR, "dsdd", TOP, "folder", S_IRWXU, getgid()));
	MUST(walk(TOP, 1, "folder"));
	MUST(create(1, 2, "new", O_RDWR, PLAIN_MODE));
	MUST(call(P9_WRITE, "dqD", 2, 0, "some text"));
	MUST(walk(1, 3, "new"));
	MUST(call(P9_RENAMEAT, "dsds", TOP, "folder", TOP, "moved"));
	MUST(set_attributes(3, P9_SET_SIZE, 0, strlen("some")));
	assert_file("inside/moved/new", "some");
	REFUSED(ENOTEMPTY, call(P9_UNLINKAT, "dsd", TOP, "moved", AT_REMOVEDIR));
	MUST(call(P9_UNLINKAT, "dsd", 1, "new", 0));
	assert_read(2, "some");
	put_file("inside/moved/new", "another");
	REFUSED(ENOENT, call(P9_LOPEN, "dd", 3, O_RDONLY));
	assert_int_equal(port.usage->bytes_written, strlen("some text"));
}

static void a_long_folder_is_listed_whole(void **state)
{
	char name[PATH_MAX];
	int count = 0;
	uint64_t offset = 0;

	(void)state;
	for (int i = 0; i < MANY_NAMES; i++) {
		snprintf(name, sizeof(name), "inside/%0*d", (int)random_below(NAME_MAX), i);
		put_file(name, "");
	}
	MUST(walk(TOP, 1, NULL));
	MUST(call(P9_LOPEN, "dd", 1, O_RDONLY));
	do {
		uint32_t size = sizeof(struct p9_header) + sizeof(struct p9_transfer);
		const struct p9_header header = { size, P9_READDIR, 0 };
		const struct p9_transfer transfer = { 1, offset, KIB };

		memcpy(mempcpy(sent, &header, sizeof(header)), &transfer, sizeof(transfer));
		MUST(exchange(size));
		for (TAKE(&reply, uint32_t); reply.at < reply.end; count++) {
			offset = TAKE(&reply, struct p9_entry).next_offset;
			take_text(&reply, name, sizeof(name));
			assert_false(reply.failed);
		}
	} while (reply.end > received + sizeof(uint32_t));
	assert_int_equal(count, MANY_NAMES + ARRAY_SIZE(((char *[]){ ".", "..", "file" })));
}

static void no_name_leads_out(void **state)
{
	(void)state;
	MUST(walk(TOP, 1, ".."));
	REFUSED(ENOENT, walk(1, 2, "outside"));
	REFUSED(EINVAL, walk(TOP, 2, "../outside"));
	REFUSED(EINVAL, walk(TOP, 2, scratch));
	REFUSED(EINVAL, create(TOP, 2, "../planted", O_RDWR, PLAIN_MODE));
	REFUSED(EINVAL, call(P9_RENAMEAT, "dsds", TOP, "file", TOP, "../file"));
	REFUSED(EINVAL, call(P9_RENAMEAT, "dsds", TOP, "..", TOP, "taken"));
	REFUSED(EBUSY, call(P9_RENAME, "dds", 1, TOP, "self"));
	REFUSED(EBUSY, call(P9_REMOVE, "d", 1));
}

static void no_symbolic_link_leads_out(void **state)
{
	(void)state;
	MUST(call(P9_SYMLINK, "dssd", TOP, "door", "../outside", getgid()));
	MUST(call(P9_SYMLINK, "dssd", TOP, "hatch", "../outside/secret", getgid()));
	MUST(walk(TOP, 1, "door"));
	MUST(walk(TOP, 2, "hatch"));
	REFUSED(ENOTDIR, walk(1, 3, "secret"));
	REFUSED(ELOOP, call(P9_LOPEN, "dd", 2, O_RDONLY));
	REFUSED(ENOTDIR, call(P9_UNLINKAT, "dsd", 1, "secret", 0));
	REFUSED(EEXIST, create(TOP, 3, "hatch", O_RDWR | O_TRUNC, PLAIN_MODE));
	REFUSED(EINVAL, set_attributes(2, P9_SET_SIZE, 0, 0));
	REFUSED(EOPNOTSUPP, set_attributes(2, P9_SET_MODE, ACCESSPERMS, 0));

	/* A folder that has been walked becomes a link, as another cell could arrange. */
	mkdir("inside/folder", S_IRWXU);
	put_file("inside/folder/secret", "");
	MUST(walk(TOP, 4, "folder"));
	MUST(walk(4, 5, "secret"));
	MUST(rename("inside/folder", "inside/away") || rename("inside/door", "inside/folder"));
	REFUSED(ELOOP, call(P9_LOPEN, "dd", 5, O_RDONLY));
	REFUSED(ELOOP, call(P9_GETATTR, "dq", 5, P9_STATS_BASIC));
	REFUSED(ELOOP, walk(4, 6, "secret"));
	assert_file("outside/secret", "secret");
}

static mode_t mode_of(const char *path)
{
	struct stat status;

	MUST(lstat(path, &status));
	return status.st_mode & ALLPERMS;
}

static void no_device_or_set_uid_file_is_planted(void **state)
{
	(void)state;
	REFUSED(EPERM, call(P9_MKNOD, "dsdddd", TOP, "null", S_IFCHR | PLAIN_MODE, 1, 3, 0));
	REFUSED(EPERM, call(P9_MKNOD, "dsdddd", TOP, "loop", S_IFBLK | PLAIN_MODE, 0, 0, 0));
	MUST(call(P9_MKNOD, "dsdddd", TOP, "pipe", S_IFIFO | PLAIN_MODE, 0, 0, getgid()));
	MUST(walk(TOP, 1, "pipe"));
	REFUSED(EPERM, call(P9_LOPEN, "dd", 1, O_RDONLY));
	MUST(call(P9_MKNOD, "dsdddd", TOP, "node", S_IFREG | S_ISUID | S_IRWXU, 0, 0, getgid()));
	MUST(create(TOP, 2, "shell", O_RDWR, S_ISUID | S_ISGID | S_IRWXU));
	REFUSED(EPERM, set_attributes(2, P9_SET_MODE, S_ISUID | S_IRWXU, 0));
	REFUSED(EPERM, set_attributes(2, P9_SET_MODE, S_ISGID | S_IRWXU, 0));
	assert_int_equal(mode_of("inside/node"), S_IRWXU);
	assert_int_equal(mode_of("inside/shell"), S_IRWXU);
	MUST(chmod("inside/shell", S_ISUID | S_IRWXU));
	REFUSED(EPERM, call(P9_LINK, "dds", TOP, 2, "copy"));
}

static void fids_are_limited_and_may_have_any_number(void **state)
{
	(void)state;
	for (uint32_t fid = 1; fid < MAX_FIDS; fid++)
		MUST(walk(TOP, fid % KIB ? fid : fid * MAX_FIDS, NULL));
	REFUSED(EMFILE, walk(TOP, NO_FID - 1, NULL));
	MUST(call(P9_CLUNK, "d", (int)KIB * MAX_FIDS));
	MUST(walk(TOP, NO_FID - 1, "file"));
	REFUSED(EEXIST, walk(TOP, NO_FID - 1, NULL));
}

static void open_files_outlive_the_server_unless_replaced(void **state)
{
	(void)state;
	MUST(create(TOP, 1, "kept", O_RDWR | O_TRUNC | O_EXCL, PLAIN_MODE));
	MUST(call(P9_WRITE, "dqD", 1, 0, "before"));
	MUST(call(P9_RENAME, "dds", 1, TOP, "renamed"));
	MUST(walk(TOP, 2, "file"));
	MUST(call(P9_LOPEN, "dd", 2, O_RDONLY));
	put_file("inside/other", "other");
	MUST(rename("inside/other", "inside/file"));
	share_resume();
	assert_read(1, "before");
	REFUSED(ESTALE, call(P9_READ, "dqd", 2, 0, 1));
}

static pid_t worker;
static uint64_t end_of_life;
static int kills;

static void kill_worker(void)
{
	kill(worker, SIGKILL);
	waitpid(worker, NULL, 0);
}

/* Its life begins with its first step, so that most kills land in the middle of some request. */
static void serve_with_kills(void)
{
	static uint64_t seen;

	if (worker && !end_of_life &&
	    __atomic_load_n(&port.usage->cpu_ns, __ATOMIC_RELAXED) != seen)
		end_of_life = clock_ns(CLOCK_MONOTONIC) + random_below(MAX_LIFE_US) * NS_PER_US;
	if (worker && (!end_of_life || clock_ns(CLOCK_MONOTONIC) < end_of_life)) {
		sched_yield();
		return;
	}
	if (worker)
		kill_worker();
	kills++;
	end_of_life = 0;
	seen = port.usage->cpu_ns;
	worker = fork();
	if (worker)
		return;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	share_resume();
	/* The client asks for nothing that would break the ring, so it has no use for a bell. */
	for (port.usage->cpu_ns++;;)
		if (port_step(&port, &server) == PROGRESS_NONE)
			sched_yield();
}

static void a_server_killed_anywhere_does_each_request_once(void **state)
{
	struct stat status;
	int rounds = 0;

	(void)state;
	MUST(create(TOP, 1, "log", O_WRONLY | O_APPEND, PLAIN_MODE));
	while_waiting = serve_with_kills;
	for (; kills < KILLS; rounds++) {
		MUST(call(P9_MKDIR, "dsdd", TOP, "folder", S_IRWXU, getgid()));
		MUST(walk(TOP, 2, NULL));
		MUST(walk(2, 2, "folder"));
		MUST(create(2, 3, "new", O_RDWR | O_EXCL, PLAIN_MODE));
		MUST(call(P9_WRITE, "dqD", 3, 0, "text"));
		MUST(call(P9_RENAMEAT, "dsds", TOP, "folder", TOP, "moved"));
		MUST(call(P9_LINK, "dds", TOP, 3, "second"));
		assert_read(3, "text");
		MUST(call(P9_WRITE, "dqD", 1, 0, "x"));
		MUST(call(P9_UNLINKAT, "dsd", TOP, "second", 0));
		MUST(call(P9_CLUNK, "d", 3));
		MUST(call(P9_UNLINKAT, "dsd", 2, "new", 0));
		MUST(call(P9_REMOVE, "d", 2));
	}
	kill_worker();
	MUST(stat("inside/log", &status));
	assert_int_equal(status.st_size, rounds);
}

static int send_random_request(void)
{
	static const struct {
		uint8_t type;
		const char *format; /* f is a fid, and the rest as for compose() */
	} shapes[] = {
		{ P9_WALK, "ffws" },	{ P9_WALK, "ffwsss" },	      { P9_CLUNK, "f" },
		{ P9_LOPEN, "fd" },	{ P9_LCREATE, "fsddd" },      { P9_MKDIR, "fsdd" },
		{ P9_SYMLINK, "fssd" }, { P9_MKNOD, "fsdddd" },	      { P9_LINK, "ffs" },
		{ P9_RENAME, "ffs" },	{ P9_RENAMEAT, "fsfs" },      { P9_UNLINKAT, "fsd" },
		{ P9_REMOVE, "f" },	{ P9_READ, "fqd" },	      { P9_WRITE, "fqws" },
		{ P9_READDIR, "fqd" },	{ P9_GETATTR, "fq" },	      { P9_READLINK, "f" },
		{ P9_STATFS, "f" },	{ P9_GETLOCK, "fwqqs" },      { P9_ATTACH, "fdssd" },
		{ P9_WALK, "ffws" },	{ P9_SETATTR, "fddddqqqqq" }, { P9_TYPES, "fd" },
	};
	static const char *const names[] = {
		"a",	  "b",	    "file",	  "door", "..",
		".",	  "",	    "../outside", "a/b",  "../outside/secret",
		"secret", "outside"
	};
	size_t shape = random_below(ARRAY_SIZE(shapes));
	struct cursor out = { .at = sent + sizeof(struct p9_header), .end = sent + sizeof(sent) };
	struct p9_header header = { .type = shapes[shape].type };

	for (const char *field = shapes[shape].format; *field; field++) {
		if (*field == 'f')
			PUT(&out, uint32_t, random_below(FEW_FIDS));
		else if (*field == 'w')
			PUT(&out, uint16_t, random_below(4));
		else if (*field == 'd') /* as a mode, it leaves the owner able to clear up */
			PUT(&out, uint32_t, (random() >> random_below(32)) | S_IRWXU);
		else if (*field == 'q')
			PUT(&out, uint64_t, random_below(2) ? random_below(KIB) : -random());
		else
			put_text(&out, names[random_below(ARRAY_SIZE(names))]);
	}
	header.size = out.at - sent;
	if (!random_below(ARRAY_SIZE(shapes)))
		header.size = sizeof(header) + random_below(header.size);
	if (!random_below(ARRAY_SIZE(shapes)))
		sent[sizeof(header) + random_below(header.size)] = random_below('.');
	memcpy(sent, &header, sizeof(header));
	return exchange(header.size);
}

static uint64_t digest;

static int check_harmless(const char *path, const struct stat *status, int type, struct FTW *at)
{
	(void)path, (void)type, (void)at;
	assert_false(S_ISCHR(status->st_mode) || S_ISBLK(status->st_mode));
	assert_false(status->st_mode & (S_ISDIR(status->st_mode) ? S_ISUID : S_ISUID | S_ISGID));
	digest += status->st_ino + status->st_size + status->st_mode + status->st_ctim.tv_nsec;
	return 0;
}

static uint64_t digest_of(const char *folder)
{
	digest = 0;
	MUST(nftw(folder, check_harmless, OPEN_FOLDERS, FTW_PHYS));
	return digest;
}

static void send_random_requests(void)
{
	int served = 0;

	for (int round = 0; round < 10 * ROUNDS; round++) {
		if (round % (ROUNDS / 10) == 0)
			attach();
		served += !send_random_request();
	}
	assert_true(served > ROUNDS / 2);
}

static void random_requests_reach_nothing_outside(void **state)
{
	uint64_t before = digest_of("outside");

	(void)state;
	MUST(symlink("../outside", "inside/door"));
	send_random_requests();
	digest_of("inside");
	assert_int_equal(digest_of("outside"), before);
}

static void random_requests_change_nothing_that_is_read_only(void **state)
{
	uint64_t before;

	(void)state;
	MUST(symlink("../outside", "inside/door") || mkdir("inside/a", S_IRWXU));
	before = digest_of(".");
	port.end.link.flags = CLOISTER_LINK_READ_ONLY;
	share_resume();
	send_random_requests();
	assert_int_equal(digest_of("."), before);
}

static void garbage_on_the_ring_ends_only_the_session(void **state)
{
	(void)state;
	for (int round = 0; round < ROUNDS; round++) {
		fill_randomly(sent, sizeof(struct p9_changes));
		sent[1] = sent[2] = sent[3] = round % 2 ? 0 : sent[1];
		cloister_ring_write(&client, sent, random_below(KIB));
		port.end.memory[random_below(CLOISTER_FRAME_SIZE)] = random();
		serve_all(&server);
		cloister_ring_open(&client);
		serve_all(&server);
	}
	REFUSED(EPROTO, walk(TOP, 1, NULL));
	attach();
	MUST(walk(TOP, 1, "file"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(files_are_made_moved_and_removed),
		TEST(a_long_folder_is_listed_whole),
		TEST(no_name_leads_out),
		TEST(no_symbolic_link_leads_out),
		TEST(no_device_or_set_uid_file_is_planted),
		TEST(fids_are_limited_and_may_have_any_number),
		TEST(open_files_outlive_the_server_unless_replaced),
		TEST(a_server_killed_anywhere_does_each_request_once),
		TEST(random_requests_reach_nothing_outside),
		TEST(random_requests_change_nothing_that_is_read_only),
		TEST(garbage_on_the_ring_ends_only_the_session),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
