// SPDX-License-Identifier: GPL-2.0-only
/*
 * cloister-agent. As the first process it loads the link driver, leaves the agent behind and
 * becomes the initramfs's own /init. Run by a system, it returns once the shares are mounted.
 */
#include <fcntl.h>
#include <linux/module.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <elf.h>

#include <cloister/link-agent.h>

#include "agent.h"
#include "initramfs.h"

#define INIT	     "/init"
#define STATUS_USAGE 2

static void load_driver(void)
{
	int file = open(DRIVER_IN_INITRAMFS, O_RDONLY | O_CLOEXEC);
	char magic[SELFMAG];

	if (pread(file, magic, sizeof(magic), 0) < 0 ||
	    syscall(SYS_finit_module, file, "",
		    memcmp(magic, ELFMAG, SELFMAG) ? MODULE_INIT_COMPRESSED_FILE : 0))
		complain("cannot load the link driver; is it built for this kernel? %m");
	close(file);
}

/* With root= the initramfs is only on the way. Returns false if the time runs out. */
static bool await_final_root(const struct system *system, int64_t deadline)
{
	struct stat ours, current;

	if (!for_each_argument(system, "root=", NULL) || stat("/", &ours))
		return true;
	while (!fstatat(system->proc, "1/root", &current, 0) && current.st_dev == ours.st_dev) {
		if (now_ms() >= deadline)
			return false;
		poll(NULL, 0, RETRY_MS);
	}
	return true;
}

/* A sealed cell has no such link. */
static void serve(const struct system *system)
{
	int device = openat(open_links(system), CLOISTER_AGENT_LINK, O_RDWR | O_CLOEXEC);
	struct mapped_link end;
	struct error error;

	if (device < 0)
		return;
	if (mapped_link_take(&end, device, &error))
		serve_jobs(system, &end);
	else
		complain("%s", error.text);
}

static void run_beside_init(const struct system *system, char *name)
{
	bool in_time;

	/* systemd spares such a process when it switches root: see its ROOT_STORAGE_DAEMONS.md. */
	*name = '@';
	setsid();
	signal(SIGCHLD, SIG_IGN);
	if (!fork()) {
		for_each_argument(system, "ip=", configure_network);
		_exit(EXIT_SUCCESS);
	}
	in_time = await_final_root(system, now_ms() + PATIENCE_MS);
	signal(SIGCHLD, SIG_DFL);
	if (in_time) {
		mount_shares(system);
	} else if (!fork()) { /* meanwhile commands run in the initramfs, to see what holds it up */
		await_final_root(system, INT64_MAX);
		mount_shares(system);
		_exit(EXIT_SUCCESS);
	}
	serve(system);
	_exit(EXIT_SUCCESS);
}

static int run_as_first_process(char **arguments)
{
	struct system system;

	load_driver();
	if (system_open(&system) && !fork())
		run_beside_init(&system, arguments[0]);
	arguments[0] = INIT;
	execv(INIT, arguments);
	complain("cannot run " INIT ": %m");
	return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
	struct system system;

	if (getpid() == 1)
		return run_as_first_process(argv);
	if (argc > 1) {
		puts("Usage: cloister-agent\n\nIn a Linux cell: mounts its shares in " SHARES_FOLDER
		     ", and goes on\nin the background to serve \"cloister cell exec\".");
		return strcmp(argv[1], "--help") ? STATUS_USAGE : EXIT_SUCCESS;
	}
	if (!system_open(&system))
		return EXIT_FAILURE;
	mount_shares(&system);
	if (daemon(false, false))
		return EXIT_FAILURE;
	serve(&system);
	return EXIT_SUCCESS;
}
