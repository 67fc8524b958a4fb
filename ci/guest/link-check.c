// SPDX-License-Identifier: GPL-2.0-only
/*	link-check WHAT FILE [TEXT...]		uses a link's file in the ways that a shell cannot.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cloister/link-device.h>

#define expect(condition) \
	((condition) ? (void)0 : err(EXIT_FAILURE, "line %d: expected %s", __LINE__, #condition))

#define TEXT_SIZE 64

static const char *path;
static char **texts;
static int file;
static struct cloister_link about;

static char *map(size_t size, off_t offset)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, offset);
}

static char *map_all(void)
{
	char *memory = map(about.size, 0);

	expect(memory != MAP_FAILED);
	return memory;
}

/* Prints how many bytes after the counts are not 0, and leaves none that is. */
static void soil(void)
{
	char *memory = map_all();
	size_t dirty = 0;

	for (size_t at = CLOISTER_FRAME_SIZE; at < about.size; at++)
		dirty += memory[at] != 0;
	memset(memory + CLOISTER_FRAME_SIZE, 1, about.size - CLOISTER_FRAME_SIZE);
	printf("%zu\n", dirty);
}

/* Swaps a text with the one at the very end of the link. */
static void swap(void)
{
	char *frame = map(CLOISTER_FRAME_SIZE, (off_t)(about.size - CLOISTER_FRAME_SIZE));

	expect(frame != MAP_FAILED);
	printf("%.*s\n", TEXT_SIZE, map_all() + about.size - TEXT_SIZE);
	snprintf(frame + CLOISTER_FRAME_SIZE - TEXT_SIZE, TEXT_SIZE, "%s", texts[0]);
}

/* Keeps writing to a mapping of a link that has ended, until it is killed. */
static void hold(void)
{
	volatile char *memory = map_all();
	struct pollfd wait = { .fd = file };

	dprintf(STDOUT_FILENO, "holding\n");
	expect(poll(&wait, 1, -1) == 1 && wait.revents == POLLHUP);
	expect(write(file, "", 1) < 0 && errno == EPIPE);
	dprintf(STDOUT_FILENO, "gone\n");
	for (;; sleep(1))
		memory[about.size - 1]++;
}

static void broadcast(void)
{
	struct cloister_link_broadcast request = { 0 };

	snprintf((char *)&request.message, sizeof(request.message), "%s", texts[0]);
	snprintf(request.group, sizeof(request.group), "%s", texts[1] ?: "");
	expect(!ioctl(file, CLOISTER_LINK_BROADCAST, &request));
	printf("%u %u\n", request.sent, request.missed);
}

static void *write_message(void *message)
{
	expect(write(file, message, CLOISTER_MESSAGE_SIZE) == CLOISTER_MESSAGE_SIZE);
	return NULL;
}

/* Broadcasts while a write waits for the second half of its message, which is then let through. */
static void overtake(void)
{
	char *pages = mmap(NULL, 2UL * CLOISTER_FRAME_SIZE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *message = pages + CLOISTER_FRAME_SIZE - CLOISTER_MESSAGE_SIZE / 2;
	struct uffdio_range late = { (uintptr_t)pages + CLOISTER_FRAME_SIZE, CLOISTER_FRAME_SIZE };
	int faults = (int)syscall(SYS_userfaultfd, 0);
	volatile uintptr_t unmapped = 1;
	struct uffd_msg fault;
	pthread_t writer;

	snprintf(message, CLOISTER_MESSAGE_SIZE / 2, "late");
	expect(!ioctl(faults, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }));
	expect(!ioctl(faults, UFFDIO_REGISTER,
		      &(struct uffdio_register){ late, UFFDIO_REGISTER_MODE_MISSING, 0 }));
	expect(!pthread_create(&writer, NULL, write_message, message));
	expect(read(faults, &fault, sizeof(fault)) == sizeof(fault));
	broadcast();
	expect(!ioctl(faults, UFFDIO_ZEROPAGE, &(struct uffdio_zeropage){ .range = late }));
	expect(!pthread_join(writer, NULL));
	expect(write(file, (void *)unmapped, 1) < 0 && errno == EFAULT);
	for (char *ring = map_all(), *at = ring + CLOISTER_FRAME_SIZE; at < ring + about.size;
	     at += CLOISTER_MESSAGE_SIZE)
		if (*at)
			printf("%.*s\n", CLOISTER_MESSAGE_SIZE, at);
}

static void receive(void)
{
	struct pollfd wait = { .fd = file, .events = POLLIN };
	char message[CLOISTER_MESSAGE_SIZE];

	expect(poll(&wait, 1, -1) == 1);
	expect(read(file, message, sizeof(message)) == sizeof(message));
	printf("%.*s\n", (int)sizeof(message), message);
}

/* Echoes bytes up to a newline, one for each edge, and never reads an empty link. */
static void echo_edges(void)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };
	int watcher = epoll_create1(0);

	expect(!epoll_ctl(watcher, EPOLL_CTL_ADD, file, &event));
	for (char byte = 0; byte != '\n';) {
		expect(epoll_wait(watcher, &event, 1, -1) == 1);
		expect(read(file, &byte, 1) == 1 && write(file, &byte, 1) == 1);
	}
}

/* On a link that nobody reads or writes. */
static void limits(void)
{
	char message[CLOISTER_MESSAGE_SIZE] = "";
	struct pollfd wait = { .fd = file, .events = POLLIN | POLLOUT };
	int other = open(path, O_RDWR | O_NONBLOCK);
	size_t written = 1;
	ssize_t size;

	expect(map(about.size + CLOISTER_FRAME_SIZE, 0) == MAP_FAILED);
	expect(map(CLOISTER_FRAME_SIZE, (off_t)about.size) == MAP_FAILED);
	expect(!ioctl(other, CLOISTER_LINK_TAKE_RINGS));
	expect(ioctl(file, CLOISTER_LINK_TAKE_RINGS) && errno == EBUSY);
	expect(write(file, message, 1) < 0 && errno == EBUSY);
	close(other);

	expect(!fcntl(file, F_SETFL, O_NONBLOCK));
	expect(read(file, message, 1) < 0 && errno == EAGAIN);
	expect(poll(&wait, 1, 0) == 1 && wait.revents == POLLOUT);
	expect(write(file, message, 1) == 1);
	while ((size = write(file, message, sizeof(message))) == sizeof(message))
		written += size;
	expect(size < 0 && errno == EAGAIN); /* and not the part of a message that had room */
	expect(written == about.ring_size - sizeof(message) + 1);
	expect(!poll(&wait, 1, 0));
}

static const struct {
	const char *name;
	void (*run)(void);
} checks[] = { { "soil", soil },	 { "swap", swap },
	       { "hold", hold },	 { "broadcast", broadcast },
	       { "overtake", overtake }, { "receive", receive },
	       { "limits", limits },	 { "echo-edges", echo_edges } };

int main(int count, char **arguments)
{
	expect(count > 2);
	path = arguments[2];
	texts = arguments + 3;
	file = open(path, O_RDWR);
	expect(file >= 0 && !ioctl(file, CLOISTER_LINK_DESCRIBE, &about));
	for (size_t i = 0; i < sizeof(checks) / sizeof(checks[0]); i++)
		if (!strcmp(arguments[1], checks[i].name)) {
			checks[i].run();
			return EXIT_SUCCESS;
		}
	errx(EXIT_FAILURE, "there is no check called %s", arguments[1]);
}
