// SPDX-License-Identifier: BSD-2-Clause
/* Memory, time, the one thread and its files, as simple as they can be. */
#include <assert.h>
#include <libfdt.h>

#include "machine.h"
#include "network/network.h"
#include "program/program.h"
#include "threads/thread.h"

#define DESCRIPTORS  200
#define CONFIG_SIZE  256
#define LONGEST_WAIT (600 * NANOSECONDS)

static struct descriptor entries[DESCRIPTORS];
static struct descriptors table = { .entries = entries, .capacity = DESCRIPTORS };

struct core cores[MAX_CORES];
struct core *this_core = HOME_CORE;
unsigned int core_count = 1;
uint64_t core_poll_time;
unsigned int files_in_backlog;
struct thread *current;
volatile bool node_attention;
struct descriptors *own_descriptors = &table;
void (*before_cell_stops)(void);

static struct service *network_service;
static uint64_t now = NANOSECONDS;

uint64_t frames_total_bytes(void)
{
	return MACHINE_MEMORY;
}

bool frames_have_room(uint64_t size)
{
	return size <= MACHINE_MEMORY;
}

void *heap_take(size_t size)
{
	return calloc(1, size);
}

void heap_give(void *block)
{
	free(block);
}

void *host_take_block(void)
{
	return aligned_alloc(FRAME_BLOCK_SIZE, FRAME_BLOCK_SIZE);
}

void host_give_block(void *block)
{
	free(block);
}

void random_fill(void *buffer, size_t size)
{
	while (size--)
		((uint8_t *)buffer)[size] = random();
}

void report(const char *pattern, ...)
{
	assert(!pattern);
}

long unsupported(int error, const char *pattern, ...)
{
	(void)pattern;
	return -error;
}

const void *node_config(void)
{
	static uint64_t tree[CONFIG_SIZE / sizeof(uint64_t)];

	fdt_create_empty_tree(tree, sizeof(tree));
	fdt_add_subnode(tree, 0, "nic");
	return tree;
}

uint64_t node_time(void)
{
	return now += MICROSECOND;
}

void service_add(struct service *service)
{
	network_service = service;
}

void thread_visit(struct core *core)
{
	assert(core == this_core);
}

void core_post(struct core *core, struct job *job)
{
	assert(!core && !job);
}

void machine_settle(void)
{
	do
		network_poll();
	while (wire_has_frames);
}

void machine_idle(uint64_t deadline)
{
	if (!network_service->poll(true))
		now = MAX(now, MIN(deadline, timers_next_deadline()));
	timers_expire();
	assert(now < LONGEST_WAIT);
}

long thread_sleep(uint64_t deadline)
{
	machine_idle(deadline);
	return 0;
}

void *file_create(const struct file_type *type, size_t size, int flags)
{
	struct file *file = heap_take(size);

	*file = (struct file){ .type = type, .references = 1, .flags = flags };
	return file;
}

void file_release(struct file *file)
{
	if (--file->references)
		return;
	file->type->close(file);
	free(file);
}

/* The file's `offset` gathers what it has announced. */
void file_notify(struct file *file, unsigned int events)
{
	file->offset |= events;
}

/* It ends only on an announcement, so a missing one shows. */
long file_wait(struct file *file, unsigned int events)
{
	uint64_t patience = file->type->patience(file, events);
	uint64_t deadline = patience ? deadline_after(patience) : NEVER;

	if (file->flags & O_NONBLOCK)
		return -EAGAIN;
	for (file->offset = 0; !(file->offset & (events | ALWAYS_REPORTED));) {
		if (now >= deadline)
			return -EAGAIN;
		machine_idle(deadline);
	}
	return 0;
}

long descriptor_add(void *file, int flags)
{
	int index = 0;

	(void)flags;
	while (entries[index].file)
		index++;
	entries[index].file = file;
	return index;
}

long descriptor_check_room(void)
{
	return 0;
}

long sys_close(unsigned int descriptor)
{
	struct file *file = file_of(descriptor);

	if (!file)
		return -EBADF;
	entries[descriptor].file = NULL;
	file_release(file);
	return 0;
}

unsigned int machine_open_files(void)
{
	unsigned int count = 0;

	for (int index = 0; index < DESCRIPTORS; index++)
		count += entries[index].file != NULL;
	return count;
}
