// SPDX-License-Identifier: GPL-2.0-only
/*
 * Prints how many nanoseconds one thing took, and fails if it failed.
 *
 *   stopwatch run COMMAND...    from starting the process to its end; its output is dropped
 *   stopwatch write FILE TEXT   the write alone
 */
#include <err.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_SECOND 1000000000LL

extern char **environ;

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

static long long time_command(char **command)
{
	posix_spawn_file_actions_t quiet;
	long long start;
	pid_t child;
	int status;

	posix_spawn_file_actions_init(&quiet);
	posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	start = now();
	if (posix_spawnp(&child, command[0], &quiet, NULL, command, environ) ||
	    waitpid(child, &status, 0) < 0 || status)
		errx(1, "%s failed", command[0]);
	return now() - start;
}

static long long time_write(const char *path, const char *text)
{
	int file = open(path, O_WRONLY);
	long long start = now();

	if (file < 0 || write(file, text, strlen(text)) < 0)
		err(1, "%s", path);
	return now() - start;
}

int main(int argc, char **argv)
{
	if (argc > 2 && !strcmp(argv[1], "run"))
		printf("%lld\n", time_command(argv + 2));
	else if (argc == 4 && !strcmp(argv[1], "write"))
		printf("%lld\n", time_write(argv[2], argv[3]));
	else
		errx(2, "usage: stopwatch run COMMAND... | stopwatch write FILE TEXT");
	return 0;
}
