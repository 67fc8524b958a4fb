/* SPDX-License-Identifier: GPL-2.0-only */
/* The driver's record of a cell, and what can be done to one. Root has no such record. */
#ifndef CLOISTER_CELL_H
#define CLOISTER_CELL_H

#include "driver.h"
#include <linux/kref.h>
#include <linux/workqueue.h>
#include <cloister/debug.h>
#include <cloister/link-control.h>

#define ROOT_NAME "root"

struct config {
	void *bytes;
	size_t size;
};

/* What a Linux cell has said on its control link. */
struct control_link {
	struct mutex lock; /* the innermost; it covers root's end of the ring too */
	u64 last_tag;
	u64 usage_asked, session;  /* the last such request's tag, and the ring's session then */
	u64 usage_tag, resize_tag; /* of the answers below */
	bool has_figures;
	struct cloister_control_usage_reply figures;
	struct cloister_holdings used;
	union {
		struct cloister_control_reply reply;
		struct cloister_control_resize_request resize;
	} scratch;
};

struct cell {
	/* These stay as they are from the time that the cell is registered. */
	struct kref references;
	char name[CLOISTER_NAME_SIZE];
	u32 id; /* CLOISTER_ROOT_ID until the hypervisor has made the cell */
	u64 serial;
	struct cloister_console *console;
	struct cloister_care care;
	bool sealed, is_sharer;

	/* Under the registry's lock. */
	struct list_head link;
	const struct client *provisional_for;

	/* Under pool_lock: what the cell has been given so far, and so what to take back. */
	cpumask_var_t cpus; /* once it is registered, changed under the cell's locks too */
	bool resizing;
	struct list_head memory, tables;
	u64 pages_mapped;
	u64 remote_pages; /* on another NUMA node than its boot CPU */
	bool local_memory_only;
	struct cloister_grant console_grant; /* of size 0 unless it is in force */

	struct directory *directory; /* see link.h */
	struct list_head functions;  /* see function.h */
	struct resource *ports[CLOISTER_MAX_PORT_RANGES];

	struct mutex node_request_lock; /* see nodes.h; a resize holds it too */
	struct control_link control;

	/* Held through a whole load, start, stop or destroy. */
	struct mutex operation_lock;
	struct image *image;
	struct list_head late_tables; /* pages that a start has found it short of */
	struct delayed_work attend;
	struct cloister_cell_info last_info;
	unsigned long reboot_allowed, started; /* in jiffies */
	unsigned long meal_due;		       /* likewise, for the watchdog */
	bool was_fed;
	bool intact; /* its memory is as its last run left it */
	u64 run_console_start, run_image_stamp;
	unsigned int quick_failures; /* in a row */
	struct cloister_failure last_failures[CLOISTER_KEPT_FAILURES];
	struct hold *hold; /* see debug.c; set under pool_lock too */

	/* Changed under both locks, and read under either. */
	struct mutex state_lock;
	bool destroyed;
	enum cloister_state state; /* RUNNING until the driver has noticed a stop */
	bool restarting;	   /* it is reported as running, whatever `state` passes through */
	bool rebooting;		   /* the driver is to start it again, */
	unsigned long start_began; /* from this time on, in jiffies */
	struct cloister_stop_cause verdict; /* why the driver has made it fail, if it has */
	u64 failures;
	u32 starts;
	unsigned int boot_cpu;
	u64 pages;	 /* changed under pool_lock too */
	u64 image_pages; /* the least in which its image fits */
	u64 boot_pages,
		fixed_pages; /* what the memory map of its next start shows, and its last's */
	u64 resizes;
	u64 owned_cpu_ns, counted_at; /* its CPUs' time, up to that ktime */
	struct nodes *nodes;	      /* NULL until it starts as a core cell */
	u64 console_start;
	struct config config;
};

/* registry.c */

int registry_check_name(struct cloister_request *request);
void registry_add(struct cell *cell);
void registry_remove(struct cell *cell);
/* These return a reference, or NULL. */
struct cell *registry_find(const char *name);
struct cell *registry_find_newest(void);
struct cell *registry_find_provisional(const struct client *client);
void registry_keep(struct cell *cell);
void registry_visit(void (*visit)(struct cell *cell));
int registry_list(struct cloister_list_request *list, bool only_sharers);

/* cell.c */

int cell_create(struct client *client, struct cloister_create_request *create);
int cell_destroy(struct cell *cell, struct cloister_request *request);
void cell_put(struct cell *cell);
/* Takes one of the cell's two locks, unless the cell has been destroyed meanwhile. */
int cell_lock(struct cell *cell, struct mutex *lock, struct cloister_request *request);
/* For calls that may need room in the cell's tables. The caller holds pool_lock. */
int cell_extend(struct cell *cell, struct cloister_request *request, struct hypercall call);
/* The same under operation_lock, whose holder cannot wait for the pool. */
int cell_extend_at_start(struct cell *cell, struct cloister_request *request,
			 struct hypercall call);
/* After its memory has changed. The caller holds pool_lock. */
void cell_count_remote_pages(struct cell *cell);
/* These two change its memory to `pages`, or get part of the way. The caller holds pool_lock. */
int cell_give_memory(struct cell *cell, struct cloister_request *request, u64 pages);
int cell_take_memory(struct cell *cell, struct cloister_request *request, u64 pages);
int cell_load(struct cell *cell, struct cloister_load_request *load);
/* The caller holds state_lock. */
int cell_read_config(struct cell *cell, struct cloister_list_request *list);

/* nodes.c */

/* Puts the image's kernels, if any, into a cell that is about to start, under operation_lock. */
int nodes_boot(struct cell *cell, struct cloister_request *request);
/* Any request of <cloister/nodes.h>. */
int nodes_serve(struct cell *cell, unsigned int command, void *request);
void nodes_free(struct nodes *nodes);

/* boot_tables.c and linux_cell.c: for a cell that is about to start, under operation_lock. */

int boot_tables_write(struct cell *cell, struct cloister_request *request);
void linux_boot(struct cell *cell);

/* run.c */

void run_prepare(struct cell *cell);
/* Ends its work in the background, until the next run_prepare(). */
void run_postpone(struct cell *cell);
/* Some cell has stopped by itself. */
void run_attend_to_cells(void);
int run_root_status(struct cloister_status_request *status);
/* The caller holds state_lock. */
int run_status(struct cell *cell, struct cloister_status_request *status);
/* The callers of these hold operation_lock. */
void run_notice_stop(struct cell *cell);
int run_start(struct cell *cell, struct cloister_request *request);
int run_stop(struct cell *cell, struct cloister_request *request);
int run_restart(struct cell *cell, struct cloister_request *request);
void run_fail(struct cell *cell, u32 reason, u64 detail);

/* failures.c and watchdog.c: but for failures_list(), callers hold operation_lock. */

/* Notes a failure, and returns how many jiffies a restart should wait. */
unsigned long failures_add(struct cell *cell, struct cloister_stop_cause cause);
/* For a kernel that has failed its trial, and so did not end the cell. */
void failures_forget_kernel(struct cell *cell);
int failures_list(struct cell *cell, struct cloister_list_request *list);
/* Before a start. */
void watchdog_reset(struct cell *cell);
/* Makes a running cell fail if it is overdue, and otherwise sees that it is looked at again. */
void watchdog_check(struct cell *cell);

/* debug.c */

/* Any request of <cloister/debug.h> but for the failures. */
int debug_serve(struct client *client, struct cell *cell, unsigned int command, void *request);
void debug_release(struct client *client);
/* Refuses if the cell is held. The caller holds pool_lock or operation_lock. */
int debug_check_free(const struct cell *cell, struct cloister_request *request);
/* Where a stopped cell's CPU was, or 0 if that is secret. The caller holds operation_lock. */
u64 debug_last_instruction(struct cell *cell, u32 apic_id);

/* functions.c: the callers of the first three hold pool_lock, and of the rest operation_lock. */

/* Notes and checks what the cell asks for, and changes nothing. */
int functions_plan(struct cell *cell, struct cloister_create_request *create);
int functions_give(struct cell *cell, struct cloister_create_request *create);
void functions_take_back(struct cell *cell);
/* Takes a stopped cell's functions out of it and resets them, which ends their DMA. */
void functions_withdraw(struct cell *cell);
/* Puts them into the cell again, once it is wiped. */
int functions_restore(struct cell *cell, struct cloister_request *request);

/* nic.c and stopped_storage.c */

struct cloister_storage_request;
struct cloister_vf_rate_request;

int nic_serve_rate(struct cell *cell, struct cloister_vf_rate_request *vf, bool sets);
/* Returns a file descriptor. */
int stopped_storage_open(struct cell *cell, const struct cloister_storage_request *request);

/* claims.c and directory.c: the callers of the first two hold pool_lock. */

struct cloister_link_request;

int links_give(struct cell *cell, struct cloister_create_request *create);
/* The cell has stopped. */
void links_take_back(struct cell *cell);
/* Before the cell starts, and after all its CPUs have stopped. */
void links_set_running(struct cell *cell, bool running);
int links_change(struct cell *cell, unsigned int command, struct cloister_link_request *change);
/* With NULL, root's. */
int links_list(const struct cell *cell, struct cloister_list_request *list);
int links_start(void);
void links_stop(void);

/* ports.c: callers hold pool_lock. */

int ports_reserve(struct cell *cell, struct cloister_create_request *create);
int ports_give(struct cell *cell, struct cloister_request *request);
/* After the hypervisor has destroyed the cell. */
void ports_release(struct cell *cell);

#endif
