/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The cores that one program runs on. Each is a node with its own copy of the library OS, at the
 * same addresses, so a variable exists once for each core unless it is SHARED. The heap, the frames
 * and the threads are common to all.
 *
 * Nearly everything belongs to one core: a file to the one in `file->core`, and the file tree, the
 * mappings, signals and processes to core 0, the home core. A thread that needs what another core
 * owns visits that core. Nothing interrupts it there, so owned things need no lock.
 */
#ifndef LIBOS_CORES_H
#define LIBOS_CORES_H

#include "base/lock.h"

#define MAX_CORES 64

/* Work for a core. It must not sleep or visit, and may be posted again once it has begun. */
struct job {
	struct job *next;
	void (*run)(struct job *job);
};

struct __attribute__((aligned(64))) core {
	struct job *jobs; /* newest first */
	bool listening;	  /* it will look at its jobs without a doorbell */
	bool idle;
	unsigned int number;
};

/*
 * What a core polls: before it looks for ready files, after events, and while it has no thread to
 * run. With `idle`, it returns true to be called again, or else sees to it that an interrupt or a
 * timer will wake the core. It must not sleep or visit.
 */
struct service {
	struct list link;
	bool (*poll)(bool idle);
};

extern struct core cores[MAX_CORES];
extern struct core *this_core;
extern unsigned int core_count;
/* How long a core that expects work polls in vain before it sleeps. */
extern uint64_t core_poll_time;

#define HOME_CORE (&cores[0])

/* Once the SHARED variables are in place. */
void cores_init(void);
void core_post(struct core *core, struct job *job);
/* Makes it come to thread_attend(). */
void core_alert(const struct core *core);
void core_run_jobs(void);
/* Adds it to this core's. */
void service_add(struct service *service);
/* Returns whether any wants to be called again. */
bool services_poll(bool idle);

/*
 * Goes on with the current call on that core, while other threads run here. The thread comes back
 * by itself before it returns to the program.
 */
void thread_visit(struct core *core);
/* Visits each core. By then all calls that were under way have ended, slept or left their core. */
void cores_pass_by(void);

static inline uint64_t all_cores(void)
{
	return UINT64_MAX >> (MAX_CORES - core_count);
}

#endif
