// SPDX-License-Identifier: GPL-2.0-only
/*
 * nursery.c without privileges and without a second process, so that a fuzzer sees what the reader
 * of images does. Its fork() goes on as the reader, and the reader's _exit() as the worker.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fake_driver.h"
#include "../confine.h"

#define FOLDER	   1000000 /* above every real file */
#define STOCK_TEXT "stock"
#define MAX_FILES  5

int (*reader_takeover)(void *plan_head, size_t size, int status);

static struct {
	const char *name;
	int file;
} files[MAX_FILES];
static size_t file_count;
static jmp_buf worker;
static bool is_reading;
static int exit_status;
static struct boot *prepared;
static void *last_plan;

static int find_file(const char *name)
{
	for (size_t i = 0; i < file_count; i++)
		if (!strcmp(files[i].name, name))
			return files[i].file;
	errno = ENOENT;
	return -1;
}

static int open_in_folder(int folder, const char *name, int flags)
{
	assert_int_equal(folder, FOLDER);
	if (find_file(name) < 0) {
		assert_true(flags & O_CREAT && file_count < MAX_FILES);
		files[file_count].name = name;
		files[file_count++].file = memfd_create("upload", 0);
	}
	return dup(find_file(name));
}

static int open_stock_image(void)
{
	int file = memfd_create("stock", 0);

	assert_int_equal(pwrite(file, STOCK_TEXT, strlen(STOCK_TEXT), 0), strlen(STOCK_TEXT));
	return file;
}

static int close_file(int file)
{
	if (file != FOLDER)
		return close(file);
	while (file_count)
		close(files[--file_count].file);
	return 0;
}

static int nothing(int result, ...)
{
	return result;
}

static struct boot *prepare(const struct config *config, const struct cell_cpus *cpus,
			    struct error *error)
{
	is_reading = true;
	prepared = boot_prepare(config, cpus, error);
	is_reading = false;
	return prepared;
}

static void end_reader(void *plan, int status) __attribute__((noreturn));

#define fsopen(...)		   memfd_create("context", 0)
#define fsconfig(...)		   nothing(0)
#define fsmount(...)		   FOLDER
#define openat(at, name, how, _)   open_in_folder(at, name, how)
#define faccessat(at, name, ...)   ((at) != FOLDER || find_file(name) < 0)
#define mkdirat(...)		   nothing(0)
#define open(...)		   open_stock_image()
#define close			   close_file
#define prctl(...)		   nothing(0)
#define alarm(...)		   nothing(0)
#define setrlimit(...)		   nothing(0, __VA_ARGS__)
#define closefrom(...)		   nothing(0)
#define confine_to_root(...)	   nothing(true, __VA_ARGS__)
#define confine(...)		   nothing(true)
#define boot_prepare		   prepare
#define fork()			   setjmp(worker)
#define _exit(status)		   end_reader(plan, status)
#define waitpid(reader, status, _) (*(status) = exit_status)

#pragma GCC diagnostic ignored "-Wpragmas"
#pragma GCC diagnostic ignored "-Wclobbered" /* the reader's half changes none of its locals */
#include "../nursery.c"			     // NOLINT(bugprone-suspicious-include)

static void end_reader(void *plan, int status)
{
	boot_free(prepared);
	prepared = NULL;
	last_plan = plan;
	exit_status = reader_takeover ? reader_takeover(plan, offsetof(struct plan, bytes), status)
				      : status;
	longjmp(worker, 1);
}

bool reader_plan_holds(struct cloister_array array)
{
	uint64_t offset = array.address - (uintptr_t)((struct plan *)last_plan)->bytes;

	return offset <= MAX_PLAN_SIZE && array.count <= MAX_PLAN_SIZE - offset;
}

uint64_t reader_uploads(void)
{
	uint64_t size = 0;

	for (size_t i = 0; i < file_count; i++)
		size += lseek(files[i].file, 0, SEEK_END);
	return size;
}

bool reader_open(const char *path, int *file)
{
	if (!is_reading)
		return false;
	*file = find_file(path + strspn(path, "/"));
	if (*file >= 0) {
		lseek(*file, 0, SEEK_SET);
		*file = dup(*file);
	}
	return true;
}
