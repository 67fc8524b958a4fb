// SPDX-License-Identifier: BSD-2-Clause
/* Files, folders and descriptors. */
#include <dirent.h>
#include <poll.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "conformance.h"

#define MANY_FILES 1500 /* more than one getdents() returns */

static void try_contents(void)
{
	int file = MAKE(open("file", O_RDWR | O_CREAT | O_EXCL, 0640));
	int appender = MAKE(open("file", O_WRONLY | O_APPEND | O_CLOEXEC)), twin = dup(file);
	char text[16] = "";
	struct stat status;

	SHOW(open("file", O_RDWR | O_CREAT | O_EXCL, 0640));
	SHOW(writev(file, (struct iovec[]){ { "ab", 2 }, { NULL, 0 }, { "cde", 3 } }, 3));
	SHOW(lseek(twin, 0, SEEK_CUR));
	SHOW(write(appender, "f", 1));
	SHOW(read(appender, text, 1));
	SHOW(pread(file, text, sizeof(text), 1));
	puts(text);
	SHOW(syscall(SYS_pread64, file, BAD_POINTER, 1, 0));
	SHOW(pwrite(file, "z", 1, 3 * PAGE));
	SHOW(pread(file, text, 2, 2 * PAGE - 1));
	SHOW(text[0] + text[1]);
	SHOW(pwritev2(file, &(struct iovec){ "y", 1 }, 1, -1, 0));
	SHOW(preadv2(file, &(struct iovec){ text, 1 }, 1, 5, 0) == 1 ? text[0] : -1);
	SHOW(lseek(file, -1, SEEK_END));
	SHOW(lseek(file, -1, SEEK_SET));
	SHOW(fstat(file, &status));
	SHOW(status.st_size);
	SHOW(status.st_mode);
	SHOW(fcntl(appender, F_GETFD));
	SHOW(fcntl(appender, F_GETFL) & (O_ACCMODE | O_APPEND));
	SHOW(fcntl(file, F_DUPFD, 200));
	SHOW(dup2(appender, 200));
	SHOW(dup3(200, 200, 0));
	SHOW(close(200));
	SHOW(close(200));
	SHOW(flock(file, LOCK_SH));
	SHOW(flock(appender, LOCK_EX | LOCK_NB));
	SHOW(flock(twin, LOCK_EX | LOCK_NB));
	SHOW(close(file) + close(twin));
	SHOW(flock(appender, LOCK_EX | LOCK_NB));
	SHOW(fsync(appender));
	SHOW(truncate("file", 2));
	SHOW(unlink("file"));
	SHOW(write(appender, "g", 1));
	SHOW(lseek(appender, 0, SEEK_CUR));
	SHOW(close(appender));
}

static void *write_synced(void *file)
{
	for (int round = 0; round < 5; round++)
		if (write((long)file, "x", 1) != 1)
			abort();
	return NULL;
}

/* One writes while the other waits for the disk. */
static void try_synced_writers(void)
{
	long file = MAKE(open("synced", O_WRONLY | O_CREAT | O_SYNC, 0600));
	pthread_t other;

	pthread_create(&other, NULL, write_synced, (void *)file);
	write_synced((void *)file);
	pthread_join(other, NULL);
	SHOW(lseek(file, 0, SEEK_END));
	SHOW(close(file) + unlink("synced"));
}

static void try_standard_names(void)
{
	int saved = dup(STDIN_FILENO), ends[2], again;
	char byte = 0;

	SHOW(pipe(ends) ?: dup2(ends[0], STDIN_FILENO));
	again = MAKE(open("/dev/stdin", O_RDONLY));
	SHOW(write(ends[1], "x", 1));
	SHOW(poll(&(struct pollfd){ again, POLLIN, 0 }, 1, 0) == 1 && read(again, &byte, 1) == 1);
	SHOW(dup2(saved, STDIN_FILENO));
	SHOW(close(saved) + close(again) + close(ends[0]) + close(ends[1]));
}

static void try_names(void)
{
	char text[PATH_MAX] = "";
	struct stat status;

	SHOW(mkdir("outer/", 0700));
	SHOW(mkdir("outer", 0700));
	SHOW(mkdir("missing/inner", 0700));
	SHOW(mkdir("outer//inner", 0700));
	SHOW(close(creat("outer/inner/leaf", 0600)));
	SHOW(symlink("outer/inner", "link"));
	SHOW(symlink("loop", "loop"));
	SHOW(readlink("link", text, sizeof(text)));
	SHOW(readlink("outer", text, sizeof(text)));
	SHOW(access("link/../inner/./leaf", R_OK));
	SHOW(access("link/leaf", X_OK));
	SHOW(open("loop", O_RDONLY));
	SHOW(open("link", O_RDONLY | O_NOFOLLOW));
	SHOW(open("link/leaf/", O_RDONLY));
	SHOW(open("link/leaf/below", O_RDONLY));
	SHOW(open("link/leaf", O_DIRECTORY));
	SHOW(open("outer", O_WRONLY));
	SHOW(open("", O_RDONLY));
	SHOW(syscall(SYS_open, BAD_POINTER, O_RDONLY));
	SHOW(open(memset(text, 'n', NAME_MAX + 1), O_RDONLY));
	SHOW(lstat("link", &status) ?: S_ISLNK(status.st_mode));
	SHOW(stat("link", &status) ?: S_ISDIR(status.st_mode));
	SHOW(rmdir("outer"));
	SHOW(rmdir("link"));
	SHOW(unlink("outer"));
	SHOW(rename("outer", "outer/inner/deeper"));
	SHOW(rename("link/leaf", "outer"));
	SHOW(rename("link/leaf", "loop"));
	SHOW(stat("loop", &status) ?: S_ISREG(status.st_mode));
	SHOW(chdir("link"));
	puts(strstr(getcwd(text, sizeof(text)), "/outer"));
	SHOW(chdir("../.."));
}

/* It removes each file as it finds it. */
static void try_listing(void)
{
	DIR *folder = opendir("outer/inner");
	const char *only = getenv("ONLY_FILES");
	long count = only ? strtol(only, NULL, 0) : MANY_FILES;
	int files = 0, others = 0;

	for (int i = 0; i < count; i++) {
		char name[32];

		snprintf(name, sizeof(name), "number-%d", i);
		close(openat(dirfd(folder), name, O_CREAT, 0600));
	}
	for (const struct dirent *entry; (entry = readdir(folder));)
		++*(unlinkat(dirfd(folder), entry->d_name, 0) ? &others : &files);
	SHOW(files);
	SHOW(others);
	SHOW(read(dirfd(folder), &files, 1));
	closedir(folder);
	SHOW(rmdir("outer/inner"));
}

static void try_devices(void)
{
	int null = MAKE(open("/dev/null", O_RDWR)), zero = MAKE(open("/dev/zero", O_RDONLY));
	long word = 1;

	SHOW(write(null, &word, sizeof(word)));
	SHOW(read(null, &word, sizeof(word)));
	SHOW(read(zero, &word, sizeof(word)));
	SHOW(word);
	SHOW(isatty(null));
	SHOW(access("/proc/self/exe", X_OK));
	SHOW(close(null) + close(zero));
}

void try_files(void)
{
	try_contents();
	try_synced_writers();
	try_standard_names();
	try_names();
	try_listing();
	try_devices();
}
