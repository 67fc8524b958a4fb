/* SPDX-License-Identifier: GPL-2.0-only */
/* A link in shared memory with no device behind it, and a folder to work in. */
#ifndef CLOISTERD_FIXTURE_H
#define CLOISTERD_FIXTURE_H

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../tests/testing.h"
#include "../port.h"

#define RING_SIZE    (64 * KIB)
#define BUFFERS	     (CLOISTER_FRAME_SIZE + 2 * RING_SIZE)
#define LINK_SIZE    (BUFFERS + 256 * KIB)
#define STATE_ROOM   (64 * MIB)
#define ROOT_SIDE    0
#define CELL_SIDE    1
#define OPEN_FOLDERS 16

static struct port port;
static struct cloister_ring client;
static char scratch[PATH_MAX];

static inline void *shared_memory(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	assert_ptr_not_equal(memory, MAP_FAILED);
	return memory;
}

/* As a new worker does. */
static inline void port_resume(void)
{
	cloister_ring_attach(&port.end.ring, port.end.memory, RING_SIZE, ROOT_SIDE);
	cloister_ring_resume(&port.end.ring);
}

/* The working folder becomes a new and empty one. */
static inline void fixture_begin(void)
{
	port = (struct port){ .end = { .device = -1,
				       .link = { .size = LINK_SIZE, .ring_size = RING_SIZE },
				       .memory = shared_memory(LINK_SIZE) },
			      .usage = shared_memory(STATE_ROOM) };
	port_resume();
	cloister_ring_attach(&client, port.end.memory, RING_SIZE, CELL_SIDE);
	cloister_ring_open(&client);
	snprintf(scratch, sizeof(scratch), "%s/cloisterd-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	assert_non_null(mkdtemp(scratch));
	assert_return_code(chdir(scratch), 0);
}

static inline int remove_one(const char *path, const struct stat *status, int type, struct FTW *at)
{
	(void)status, (void)type, (void)at;
	return remove(path);
}

static inline int fixture_end(void **state)
{
	(void)state;
	munmap(port.end.memory, LINK_SIZE);
	munmap(port.usage, STATE_ROOM);
	return chdir("/") || nftw(scratch, remove_one, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

static inline void serve_all(const struct server *server)
{
	while (port_step(&port, server) != PROGRESS_NONE)
		;
}

static inline void fill_randomly(void *bytes, size_t size)
{
	for (uint8_t *at = bytes; at < (uint8_t *)bytes + size; at++)
		*at = random();
}

#endif
