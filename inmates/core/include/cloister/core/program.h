/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The library for programs on the core kernel. Any thread may call it. printf() and panic() are the
 * inmate library's, but end only the program.
 */
#ifndef CLOISTER_CORE_PROGRAM_H
#define CLOISTER_CORE_PROGRAM_H

#include <cloister/core/calls.h>
#include <cloister/core/environment.h>
#include <cloister/inmate/console.h>
#include <cloister/inmate/timer.h>
#include <cloister/inmate/watchdog.h>

#define core_view ((const volatile struct core_view *)CORE_VIEW_ADDRESS)
#define core_info ((const struct core_info *)CORE_INFO_ADDRESS)

/* The arguments are split at blanks. Its return, or exit(), ends the program. */
int main(int count, char **arguments);

const char *program_name(void);
/* As they were written. */
const char *program_arguments(void);

/* Asks the parent to stop the whole cell; init does. */
_Noreturn void stop_cell(int status);

const char *core_error_text(enum core_error error);

/* Panics with `what` and the error. */
_Noreturn void core_give_up(enum core_error error, const char *what);

static inline void must(enum core_error error, const char *what)
{
	if (error)
		core_give_up(error, what);
}

/* The node's clock, in nanoseconds since the cell started. It never enters the kernel. */
static inline uint64_t clock_now(void)
{
	uint64_t offset, cycles;

	do { /* the node may move between the two reads */
		offset = core_view->clock_offset;
		cycles = read_tsc();
	} while (offset != core_view->clock_offset);
	return core_cycles_to_ns(cycles, core_view->clock_scale) + offset;
}

static inline void sleep_until(uint64_t deadline)
{
	core_wait(NULL, 0, deadline);
}

/* Slots, addresses and memory. Deleting an object frees its slot, but not its memory. */

enum core_error slot_allocate(cap_t *slot);

/* Retypes from the program's memory into a new slot. */
enum core_error object_create(enum core_type type, uint64_t size, cap_t *object);

/* Unused addresses, aligned to 2 MiB if `size` is a multiple of that, after an unmapped page. */
uint64_t address_allocate(uint64_t size);

/* Maps into the program's own space, with page tables from its memory. */
enum core_error map_at(cap_t frame, uint64_t offset, uint64_t address, uint64_t size,
		       uint64_t rights);

struct memory {
	void *start;
	uint64_t size;
	gpa_t physical; /* contiguous; also the address for a device */
	cap_t frame;	/* delete it to unmap */
	cap_t loan;	/* what the frame was made from, if it is borrowed */
};

/* Maps a whole frame, such as a BAR, at new addresses. */
enum core_error memory_map_frame(cap_t frame, uint64_t rights, struct memory *memory);

/*
 * Zeroed and writable; in 2 MiB pages if `size` is a multiple of that. What the program's own
 * memory has no room for is borrowed from the cell's spare memory, in whole such pages.
 */
enum core_error memory_allocate(uint64_t size, struct memory *memory);

/* Unmaps it. Borrowed memory is then spare again, and the cell can give it back. */
void memory_free(const struct memory *memory);

/* Starts another thread of this program, which stops when `entry` returns. */
enum core_error thread_spawn(void (*entry)(void *), void *argument, cap_t *thread);

/* Binds a new interrupt; see CORE_CALL_BIND. */
enum core_error interrupt_attach(cap_t source, uint64_t index, volatile uint32_t *word);

/* Files. They are read-only, and already mapped. */

struct file {
	const void *bytes; /* NULL if there is none */
	uint64_t size;
};

/* The `number`th module with this command line, such as CLOISTER_CONFIG_MODULE. */
struct file module_find(const char *name, unsigned int number);

struct archive_entry {
	const char *name; /* without a leading "./" or "/" */
	uint32_t mode;
	struct file file;
	uint32_t modified; /* in seconds since 1970 */
};

/* Reads the entry of a newc cpio archive at `*position`, which starts at 0, and moves on. */
bool archive_next(struct file archive, uint64_t *position, struct archive_entry *entry);

/* A regular file of the initrd, or else an image that the cell file names. */
struct file file_find(const char *name);

/* Other programs. */

struct program_plan {
	const char *name, *arguments;
	struct file image;
	cap_t memory; /* untyped. The program gets all of it */
	cap_t parent; /* the endpoint that hears from it, */
	uint64_t badge;
	cap_t common;	 /* or CORE_NO_CAPABILITY */
	uint8_t ceiling; /* of its priority, if not the default */
	bool confined;	 /* no console, devices or shared memory */
};

struct program {
	cap_t table, space, thread;
	cap_t memory, parent;
};

/*
 * Leaves it stopped, so that the caller can give it more before core_start(program->thread). One
 * thread at a time.
 */
enum core_error program_load(const struct program_plan *plan, struct program *program);

/* Ends it and all that it has made, also after a failed load. Its memory can then be used again. */
void program_end(const struct program *program);

/* Channels: one sender and one receiver, on any two nodes, in memory that starts zeroed. */

#define CHANNEL_WORDS 8
#define CHANNEL_DEPTH 32

struct channel_message {
	uint64_t words[CHANNEL_WORDS];
};

struct __attribute__((aligned(64))) channel_end {
	uint32_t count;	   /* of messages sent, or received */
	uint32_t listener; /* where to ring while this end sleeps, or 0 */
	uint32_t rings;	   /* the word of its doorbell */
};

struct channel {
	struct channel_end sender, receiver;
	struct channel_message messages[CHANNEL_DEPTH];
};

struct channel_port {
	struct channel *channel;
	uint32_t address; /* of this end's doorbell */
};

/* Opens one end. `doorbell` is any of this node's. */
enum core_error channel_open(struct channel_port *port, struct channel *channel, bool sender,
			     uint32_t doorbell);

/* These sleep while it is full or empty, and otherwise enter the kernel only to wake the peer. */
enum core_error channel_send(struct channel_port *port, const struct channel_message *message,
			     uint64_t deadline);
enum core_error channel_receive(struct channel_port *port, struct channel_message *message,
				uint64_t deadline);

#endif
