// SPDX-License-Identifier: GPL-2.0-only
/*
 * Does one thing between two of the no-ops by which the exit meter counts all CPUs' instructions.
 *
 *   bracket run COMMAND...      from starting the process to its end
 *   bracket write FILE TEXT     the write alone
 *   bracket cpu CELL NUMBER     the driver's requests that give a cell that CPU
 *   bracket memory CELL MIB     and those that make its memory that size
 *   bracket mark                one no-op alone, to begin or end a span
 */
#include <err.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cloister/resize.h>

#define MIB_SHIFT  20
#define DECIMAL	   10
#define TIMEOUT_MS 120000

extern char **environ;

static void mark(void)
{
	__asm__ volatile("nopl 0x4c4f4857(%%rax)" : : : "memory");
}

static void run(char **command)
{
	pid_t child;
	int status;

	mark();
	if (posix_spawnp(&child, command[0], NULL, NULL, command, environ) ||
	    waitpid(child, &status, 0) < 0 || status)
		errx(1, "%s failed", command[0]);
	mark();
}

static void write_to(const char *path, const char *text)
{
	int file = open(path, O_WRONLY);
	size_t size = strlen(text);

	mark();
	if (file < 0 || write(file, text, size) < 0)
		err(1, "%s", path);
	mark();
}

static void resize(const char *cell, struct cloister_resize_request request)
{
	int device = open(CLOISTER_DEVICE, O_RDWR);

	snprintf(request.request.cell, sizeof(request.request.cell), "%s", cell);
	request.timeout_ms = TIMEOUT_MS;
	mark();
	if (ioctl(device, CLOISTER_RESIZE_BEGIN, &request) ||
	    ioctl(device, CLOISTER_RESIZE_FINISH, &request.request))
		err(1, "refusal %#x", request.request.refusal);
	mark();
}

int main(int argc, char **argv)
{
	uint32_t number = strtoul(argv[argc - 1], NULL, DECIMAL);

	if (argc == 2 && !strcmp(argv[1], "mark"))
		mark();
	else if (argc > 2 && !strcmp(argv[1], "run"))
		run(argv + 2);
	else if (argc == 4 && !strcmp(argv[1], "write"))
		write_to(argv[2], argv[3]);
	else if (argc == 4 && !strcmp(argv[1], "cpu"))
		resize(argv[2],
		       (struct cloister_resize_request){ .gained = { (uintptr_t)&number, 1 } });
	else if (argc == 4 && !strcmp(argv[1], "memory"))
		resize(argv[2],
		       (struct cloister_resize_request){ .memory = (uint64_t)number << MIB_SHIFT });
	else
		errx(2, "usage: bracket mark|run|write|cpu|memory ...");
	return 0;
}
