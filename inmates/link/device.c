// SPDX-License-Identifier: BSD-2-Clause
/* Links in a Linux program, through their device files. In root a name may be CELL/NAME. */
#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include <cloister/link-device.h>

#include "platform.h"

#define NS_PER_S 1000000000

static bool take_rings(struct link_end *end, struct link_query query)
{
	if (ioctl(end->handle, CLOISTER_LINK_DESCRIBE, &end->about))
		return false;
	query.name = query.name ? end->about.name : NULL; /* the path has matched it */
	if (!link_matches(&end->about, query) || ioctl(end->handle, CLOISTER_LINK_TAKE_RINGS))
		return false;
	end->memory =
		mmap(NULL, end->about.size, PROT_READ | PROT_WRITE, MAP_SHARED, end->handle, 0);
	if (end->memory == MAP_FAILED)
		return false;
	cloister_ring_attach(&end->ring, end->memory, end->about.ring_size, end->about.side);
	cloister_ring_resume(&end->ring);
	link_ring(end);
	return true;
}

static bool take_file(struct link_end *end, int folder, const char *path, struct link_query query)
{
	end->handle = openat(folder, path, O_RDWR | O_CLOEXEC);
	if (end->handle < 0)
		return false;
	if (take_rings(end, query))
		return true;
	close(end->handle);
	return false;
}

/* Root has a folder for each cell. */
static bool take_from(struct link_end *end, int parent, const char *path, struct link_query query)
{
	int folder = openat(parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *files = folder < 0 ? NULL : fdopendir(folder);
	bool taken = files && query.name && take_file(end, folder, query.name, query);

	for (const struct dirent *file; files && !query.name && !taken && (file = readdir(files));)
		if (*file->d_name != '.')
			taken = (file->d_type == DT_DIR ? take_from : take_file)(
				end, folder, file->d_name, query);
	if (files)
		closedir(files);
	else if (folder >= 0)
		close(folder);
	return taken;
}

bool link_take(struct link_end *end, struct link_query query)
{
	return take_from(end, AT_FDCWD, CLOISTER_LINK_FOLDER, query);
}

void link_close(struct link_end *end)
{
	munmap(end->memory, end->about.size);
	close(end->handle);
}

bool link_is_gone(const struct link_end *end)
{
	struct pollfd file = { .fd = end->handle };

	return poll(&file, 1, 0) > 0 && file.revents & POLLHUP;
}

void link_ring(struct link_end *end)
{
	ioctl(end->handle, CLOISTER_LINK_RING);
}

uint64_t link_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + now.tv_nsec;
}

/* Nothing short of a system call would tell, so the folder is read again now and then. */
uint64_t link_changes(void)
{
	return 1 + link_clock() / LINK_SEARCH_NS;
}

uint32_t link_arm(struct link_end *ends, unsigned int count)
{
	for (unsigned int index = 0; index < count; index++)
		ioctl(ends[index].handle, CLOISTER_LINK_ARM);
	return 0;
}

void link_sleep(struct link_end *ends, unsigned int count, uint32_t armed, uint64_t timeout)
{
	struct timespec time = { timeout / NS_PER_S, timeout % NS_PER_S };
	struct pollfd files[CLOISTER_MAX_LINKS];

	(void)armed;
	for (unsigned int index = 0; index < count; index++)
		files[index] = (struct pollfd){ .fd = ends[index].handle, .events = POLLIN };
	ppoll(files, count, timeout == LINK_FOREVER ? NULL : &time, NULL);
}
