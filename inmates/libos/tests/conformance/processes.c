// SPDX-License-Identifier: BSD-2-Clause
/* Children: what they get, how they end, and the programs that they start. */
#include <grp.h>
#include <limits.h>
#include <linux/capability.h>
#include <pthread.h>
#include <semaphore.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "conformance.h"

#define SELF	      "/proc/self/exe"
#define SNAPSHOT_SIZE (600 * PAGE)
#define MANY_CHILDREN 12 /* more than a small cell keeps page tables for */
#define NOBODY	      65534

static int ends[2];
static char *area;
static volatile sig_atomic_t ended_id, ended_status;

static pid_t start(int (*run)(void))
{
	pid_t child = fork();

	if (!child)
		_exit(run());
	return child;
}

static int status_of(pid_t child)
{
	int status;

	while (waitpid(child, &status, 0) != child)
		if (errno != EINTR)
			return -1;
	return status;
}

static int count_bytes(char wanted)
{
	int count = 0;

	for (long at = 0; at < SNAPSHOT_SIZE; at += PAGE)
		count += area[at] == wanted;
	return count;
}

static int await_parent(void)
{
	char byte;

	close(ends[1]);
	return read(ends[0], &byte, 1);
}

static int read_snapshot(void)
{
	await_parent();
	SHOW(count_bytes('a'));
	memset(area, 'c', SNAPSHOT_SIZE);
	return 7;
}

static void try_snapshot(void)
{
	pid_t child;

	area = memset(malloc(SNAPSHOT_SIZE), 'a', SNAPSHOT_SIZE);
	SHOW(pipe(ends));
	child = start(read_snapshot);
	memset(area, 'b', SNAPSHOT_SIZE / 2);
	SHOW(getcwd(area + SNAPSHOT_SIZE - PAGE, PAGE) != NULL);
	SHOW(waitpid(child, NULL, WNOHANG));
	close(ends[1]);
	SHOW(status_of(child));
	SHOW(count_bytes('a') * 1000 + count_bytes('b'));
	SHOW(wait(NULL));
	close(ends[0]);
}

static int touch_and_wait(void)
{
	await_parent();
	return count_bytes('b') / 10;
}

static void try_many(void)
{
	int sum = 0;

	SHOW(pipe(ends));
	for (int i = 0; i < MANY_CHILDREN; i++)
		start(touch_and_wait);
	close(ends[1]);
	for (int i = 0, status; i < MANY_CHILDREN; i++)
		sum += wait(&status) > 0 ? WEXITSTATUS(status) : -1;
	SHOW(sum);
	close(ends[0]);
	free(area);
}

static int post_shared(void)
{
	usleep(2000);
	return sem_post((sem_t *)area);
}

static int lock_records(void)
{
	struct flock inside = { F_RDLCK, SEEK_SET, 5, 1, 0 },
		     beside = { F_WRLCK, SEEK_SET, 10, 0, 0 };

	SHOW(fcntl(ends[0], F_SETLK, &inside));
	SHOW(fcntl(ends[0], F_GETLK, &inside) ?: inside.l_pid == getppid());
	SHOW(inside.l_len);
	SHOW(fcntl(ends[0], F_SETLK, &beside));
	SHOW(write(ends[0], "child", 5));
	SHOW(chdir("outer") + close(ends[0]));
	return umask(0) == 0;
}

static void try_sharing(void)
{
	struct stat status;
	pid_t child;

	area = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	sem_init((sem_t *)area, true, 0);
	child = start(post_shared);
	SHOW(sem_wait((sem_t *)area));
	SHOW(status_of(child));

	ends[0] = open("common", O_RDWR | O_CREAT, 0600);
	SHOW(fcntl(ends[0], F_SETLK, &(struct flock){ F_WRLCK, SEEK_SET, 0, 10, 0 }));
	SHOW(status_of(start(lock_records)));
	SHOW(lseek(ends[0], 0, SEEK_CUR));
	SHOW(fcntl(ends[0], F_SETLK, &(struct flock){ .l_type = F_WRLCK }));
	SHOW(futimens(ends[0], (struct timespec[]){ { 1, 0 }, { 1234, 0 } }));
	SHOW(stat("common", &status) ?: status.st_mtime);
	SHOW(close(ends[0]));
}

union rights {
	struct cmsghdr header;
	int words[CMSG_SPACE(sizeof(int)) / sizeof(int)];
};

static long pass(int descriptor)
{
	union rights rights = { { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };

	memcpy(CMSG_DATA(&rights.header), &descriptor, sizeof(descriptor));
	return sendmsg(ends[1],
		       &(struct msghdr){ NULL, 0, &(struct iovec){ "ab", 2 }, 1, &rights,
					 sizeof(rights), 0 },
		       0);
}

static int pass_pipe(void)
{
	int own[2];

	SHOW(pass(-1));
	SHOW(pipe(own) ?: pass(own[0]) + pass(own[1]) + write(own[1], "xyz", 3));
	return 0;
}

/* The writing end is dropped by a plain read, which closes the pipe. */
static void try_passing(void)
{
	union rights rights;
	char bytes[8];
	struct msghdr message = { NULL, 0,	 &(struct iovec){ bytes, sizeof(bytes) },
				  1,	&rights, sizeof(rights),
				  0 };
	int passed;

	SHOW(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) ?: status_of(start(pass_pipe)));
	SHOW(recvmsg(ends[0], &message, MSG_CMSG_CLOEXEC));
	SHOW(rights.header.cmsg_len * 100 + message.msg_controllen);
	memcpy(&passed, CMSG_DATA(&rights.header), sizeof(passed));
	SHOW(fcntl(passed, F_GETFD));
	SHOW(read(ends[0], bytes, sizeof(bytes)));
	SHOW(read(passed, bytes, sizeof(bytes)));
	SHOW(read(passed, bytes, sizeof(bytes)));
	SHOW(close(passed) + close(ends[0]) + close(ends[1]));
}

static void *spin(void *unused)
{
	for (;;)
		__asm__ volatile("pause");
	return unused;
}

static void *sleep_for_ever(void *unused)
{
	for (;;)
		pause();
	return unused;
}

static int leave_threads_behind(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, spin, NULL);
	pthread_create(&thread, NULL, sleep_for_ever, NULL);
	return 3;
}

static int stay(void)
{
	return !!spin(NULL);
}

static void note_end(int number, siginfo_t *info, void *context)
{
	(void)number, (void)context;
	ended_status = info->si_code * 100 + info->si_status;
	ended_id = info->si_pid;
}

static void try_endings(void)
{
	siginfo_t info;
	pid_t child;

	sigaction(SIGCHLD, &(struct sigaction){ .sa_sigaction = note_end, .sa_flags = SA_SIGINFO },
		  NULL);
	child = start(leave_threads_behind);
	while (ended_id != child)
		usleep(1000);
	SHOW(ended_status);
	signal(SIGCHLD, SIG_DFL);
	SHOW(kill(child, 0));
	SHOW(waitid(P_PID, child, &info, WEXITED | WNOWAIT) ?: info.si_status);
	SHOW(status_of(child));
	SHOW(kill(child, 0));

	child = start(stay);
	SHOW(setpgid(child, 0) ?: getpgid(child) == child);
	SHOW(waitid(P_ALL, 0, &info, WEXITED | WNOHANG) ?: info.si_pid);
	SHOW(waitpid(0, NULL, WNOHANG));
	SHOW(kill(-child, SIGTERM));
	SHOW(waitid(P_PGID, child, &info, WEXITED) ?: info.si_code * 100 + info.si_status);

	signal(SIGCHLD, SIG_IGN);
	start(leave_threads_behind);
	SHOW(wait(NULL));
	signal(SIGCHLD, SIG_DFL);
}

/* As a server does that goes on as another user, with one capability. */
static int keep_a_capability(void)
{
	struct __user_cap_header_struct header = { 0 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
	const uint32_t wanted = 1U << CAP_SETGID;

	SHOW(syscall(SYS_capget, &header, NULL) ?: header.version);
	SHOW(syscall(SYS_capget, &header, sets) ?: sets->effective & wanted);
	SHOW(prctl(PR_CAPBSET_DROP, CAP_CHOWN));
	SHOW(prctl(PR_CAPBSET_READ, CAP_CHOWN));
	SHOW(prctl(PR_CAPBSET_READ, CAP_KILL));
	SHOW(prctl(PR_CAPBSET_READ, 99));
	SHOW(prctl(PR_SET_KEEPCAPS, true));
	SHOW(setuid(NOBODY));
	SHOW(syscall(SYS_capget, &header, sets) ?: sets->effective);
	SHOW(setgid(NOBODY));
	memset(sets, 0, sizeof(sets));
	sets->effective = sets->permitted = wanted;
	SHOW(syscall(SYS_capset, &header, sets));
	SHOW(setgid(NOBODY));
	SHOW(setuid(0));
	sets->permitted |= 1U << CAP_SETUID;
	SHOW(syscall(SYS_capset, &header, sets));
	return 0;
}

int run_again(char **words)
{
	for (words += 2; *words; words++)
		printf("again <%s>\n", *words);
	puts(getenv("GIVEN") ?: "nothing given");
	SHOW(fcntl(100, F_GETFD));
	SHOW(fcntl(101, F_GETFD));
	SHOW(getpid() == gettid());
	SHOW(signal(SIGUSR1, SIG_DFL) == SIG_IGN);
	SHOW(signal(SIGALRM, SIG_DFL) == SIG_DFL);
	return 5;
}

static void *start_again(void *unused)
{
	execle(SELF, "name", AGAIN, "a b", NULL, (char *[]){ "GIVEN=this", NULL });
	return unused;
}

static int exec_from_thread(void)
{
	pthread_t thread;

	dup2(STDIN_FILENO, 100);
	dup3(STDIN_FILENO, 101, O_CLOEXEC);
	pthread_create(&thread, NULL, start_again, NULL);
	return pthread_join(thread, NULL);
}

static void try_programs(void)
{
	char *words[] = { "name", "word", NULL }, self[PATH_MAX] = "";
	int script = open("script", O_WRONLY | O_CREAT, 0700);
	pid_t child;

	SHOW(status_of(start(exec_from_thread)));
	SHOW(execv("missing", words));
	SHOW(execv("common", words));
	SHOW(chmod("common", 0700) ?: execv("common", words));
	SHOW(posix_spawn(&child, "missing", NULL, NULL, words, NULL) == ENOENT);
	SHOW(readlink(SELF, self, sizeof(self) - 1) > 0);
	dprintf(script, "#! %s  " AGAIN " \n", self);
	close(script);
	SHOW(posix_spawn(&child, "script", NULL, NULL, words, NULL) ?: status_of(child));
}

static int become_nobody(void)
{
	uid_t real, effective, saved;

	SHOW(setsid() == getpid());
	SHOW(setsid());
	SHOW(chown("common", NOBODY, -1) ?: chroot("outer") ?: chdir("/.."));
	SHOW(access("common", F_OK));
	SHOW(setgroups(1, &(gid_t){ NOBODY }) ?: getgroups(0, NULL));
	SHOW(seteuid(NOBODY) ?: setgid(NOBODY));
	SHOW(getresuid(&real, &effective, &saved) ?: (long)(real + effective + saved));
	SHOW(seteuid(0) ?: setgid(NOBODY) ?: setuid(NOBODY));
	SHOW(getuid() + getegid());
	SHOW(setuid(0));
	return 0;
}

void try_processes(void)
{
	SHOW(status_of(start(keep_a_capability)));
	try_snapshot();
	try_many();
	try_sharing();
	try_passing();
	try_endings();
	try_programs();
	SHOW(status_of(start(become_nobody)));
}
