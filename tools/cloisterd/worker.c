// SPDX-License-Identifier: GPL-2.0-only
/* How a worker is started, and what each role sets up before it is confined. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "confine.h"
#include "disk.h"
#include "export/export.h"
#include "share/share.h"
#include "worker.h"

#define PROGRAM "cloisterd"

/* On FILE_VERDICT a worker writes why it cannot serve, or closes it in silence. */
enum worker_file {
	FILE_LINK = STDERR_FILENO + 1,
	FILE_STATE,
	FILE_BACKING,
	FILE_VERDICT,
	FILE_LOCK,
	FILE_LIMIT
};

struct worker {
	const char *cell;
	struct port port;
	struct error error;
};

static int daemon_lock = -1;

void workers_hold(int lock)
{
	daemon_lock = lock;
}

static int spawn(char *const arguments[], const int files[FILE_LIMIT], pid_t *worker)
{
	static char *const no_environment[] = { NULL };
	posix_spawn_file_actions_t actions;
	int spare = FILE_LIMIT, failure;

	for (int number = FILE_LINK; number < FILE_LIMIT; number++)
		spare = MAX(spare, files[number] + 1);
	posix_spawn_file_actions_init(&actions);
	/* By way of spare numbers, since one file may now have the number that another is to get.
	 */
	for (int number = FILE_LINK; number < FILE_LIMIT; number++)
		posix_spawn_file_actions_adddup2(&actions, MAX(files[number], STDIN_FILENO),
						 spare + number);
	for (int number = FILE_LINK; number < FILE_LIMIT; number++)
		posix_spawn_file_actions_adddup2(&actions, spare + number, number);
	posix_spawn_file_actions_addclosefrom_np(&actions, FILE_LIMIT);
	failure = posix_spawn(worker, "/proc/self/exe", &actions, NULL, arguments, no_environment);
	posix_spawn_file_actions_destroy(&actions);
	return failure;
}

pid_t worker_start(const char *role, const char *cell, const char *link,
		   const struct worker_files *files, struct error *error)
{
	char *const arguments[] = { PROGRAM,	  WORKER_OPTION, (char *)role,
				    (char *)cell, (char *)link,	 NULL };
	int verdict[2], failure;
	pid_t worker = 0;
	ssize_t size;

	if (pipe2(verdict, O_CLOEXEC)) {
		error_set(error, "cannot make a pipe: %s", strerror(errno));
		return 0;
	}
	failure = spawn(arguments,
			(int[FILE_LIMIT]){ [FILE_LINK] = files->link,
					   [FILE_STATE] = files->state,
					   [FILE_BACKING] = files->backing,
					   [FILE_VERDICT] = verdict[1],
					   [FILE_LOCK] = daemon_lock },
			&worker);
	close(verdict[1]);
	size = read(verdict[0], error->text, sizeof(error->text) - 1);
	close(verdict[0]);
	error->text[MAX(size, 0)] = '\0';
	if (failure) {
		error_set(error, "cannot start a process: %s", strerror(failure));
		return 0;
	}
	if (size)
		worker_stop(worker);
	return size ? 0 : worker;
}

void worker_stop(pid_t worker)
{
	if (!worker)
		return;
	kill(worker, SIGKILL);
	waitpid(worker, NULL, 0);
}

/* The file's pages are made as they are touched. */
static bool open_port(struct worker *worker, size_t kept_size)
{
	size_t size = CLOISTER_FRAME_SIZE + kept_size;
	struct port *port = &worker->port;

	if (ftruncate(FILE_STATE, (off_t)size) ||
	    (errno = posix_fallocate(FILE_STATE, 0, CLOISTER_FRAME_SIZE)))
		return fail(&worker->error, "cannot make its state: %s", strerror(errno));
	port->usage = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, FILE_STATE, 0);
	if (port->usage == MAP_FAILED)
		return fail(&worker->error, "cannot map its state: %s", strerror(errno));
	close(FILE_STATE);
	if (port->usage->version && port->usage->version != STATE_VERSION)
		return fail(&worker->error,
			    "another version of cloisterd has served it; make the cell anew");
	if (!mapped_link_take(&port->end, FILE_LINK, &worker->error))
		return false;
	port->usage->version = STATE_VERSION;
	port->usage->protocol = port->end.link.protocol;
	return true;
}

static bool become_ready(struct worker *worker, enum confinement confinement, uint64_t capabilities)
{
	return confine(confinement, capabilities, &worker->error) && !close(FILE_VERDICT);
}

/* For the roles that manage cells, and parse nothing of theirs. */
static bool become_manager(struct worker *worker)
{
	return keep_capabilities(CAPABILITY(SYS_ADMIN) | CAPABILITY(SYS_CHROOT), &worker->error) &&
	       !close(FILE_VERDICT);
}

static bool run_disk(struct worker *worker)
{
	struct disk disk;
	struct server server = disk_server(&disk);

	if (!open_port(worker, sizeof(struct disk_state)))
		return false;
	if (!disk_open(&disk, &worker->port, FILE_BACKING))
		return fail(&worker->error, "cannot learn the disk's size: %s", strerror(errno));
	if (!become_ready(worker, CONFINE_TO_DISK, 0))
		return false;
	port_serve(&worker->port, &server);
	return true;
}

static bool run_share(struct worker *worker)
{
	static struct share share;
	struct server server = share_server(&share);

	umask(0);
	if (!open_port(worker, sizeof(struct share_state)))
		return false;
	if (!share_open(&share, &worker->port, FILE_BACKING))
		return fail(&worker->error, "cannot serve the folder: %s", strerror(errno));
	if (!confine_to_root(FILE_BACKING, &worker->error) ||
	    !become_ready(worker, CONFINE_TO_FOLDER,
			  share.read_only ? CAPABILITY(DAC_OVERRIDE) : FILE_CAPABILITIES))
		return false;
	port_serve(&worker->port, &server);
	return true;
}

static bool run_export(struct worker *worker)
{
	if (!open_port(worker, 0) ||
	    !export_mount(worker->cell, &worker->port, FILE_BACKING, &worker->error) ||
	    !become_ready(worker, CONFINE_TO_EXPORT, 0))
		return false;
	export_serve();
	return true;
}

static bool run_relay(struct worker *worker)
{
	if (!open_port(worker, 0) || !become_ready(worker, CONFINE_TO_CLIENTS, 0))
		return false;
	relay_serve(&worker->port, FILE_BACKING);
	return true;
}

static bool run_requests(struct worker *worker)
{
	if (!open_port(worker, 0) || !become_ready(worker, CONFINE_TO_LINK, 0))
		return false;
	requests_serve(&worker->port, NULL);
	return true;
}

static bool run_parent(struct worker *worker)
{
	static struct parent parent;

	if (!open_port(worker, sizeof(struct ledger)) ||
	    !parent_open(&parent, worker->cell, port_kept_state(&worker->port), &worker->error) ||
	    !become_manager(worker))
		return false;
	requests_serve(&worker->port, &parent);
	return true;
}

static bool run_balancer(struct worker *worker)
{
	return become_manager(worker) && balancer_run(&worker->error);
}

static const struct {
	const char *name;
	bool (*run)(struct worker *worker);
} roles[] = {
	{ "disk", run_disk },	      { "share", run_share },	{ "agent", run_relay },
	{ "requests", run_requests }, { "parent", run_parent }, { "balancer", run_balancer },
	{ "export", run_export },
};

int worker_main(const char *role, const char *cell)
{
	struct pollfd daemon = { .fd = FILE_VERDICT };
	struct worker worker = { .cell = cell };

	prctl(PR_SET_NAME, PROGRAM);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	/* If nobody reads the verdict, the daemon has died already. */
	if (poll(&daemon, 1, 0))
		return EXIT_FAILURE;
	error_set(&worker.error, "there is no role \"%s\"", role);
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
		if (!strcmp(role, roles[i].name) && roles[i].run(&worker))
			return EXIT_SUCCESS;
	(void)!write(FILE_VERDICT, worker.error.text, strlen(worker.error.text));
	return EXIT_FAILURE;
}
