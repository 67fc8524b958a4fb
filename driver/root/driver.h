/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the files of cloister.ko offer each other, from the bottom up; cell.h has the cells.
 *
 * A function that takes a `request` returns 0 or a negative errno, and explains a refusal there.
 *
 * Locks, outermost first: a cell's node_request_lock, pool_lock, a cell's operation_lock, the
 * registry's lock, a cell's state_lock. The last two are never held for long, and a request that
 * just reads takes no others.
 */
#ifndef CLOISTER_DRIVER_H
#define CLOISTER_DRIVER_H

#undef pr_fmt
#define pr_fmt(format) KBUILD_MODNAME ": " format

#include <linux/cpumask.h>
#include <linux/gfp.h>
#include <linux/list.h>
#include <linux/mutex.h>
#include <linux/poll.h>
#include <cloister/control.h>
#include <cloister/core-boot.h>
#include <cloister/platform.h>
#include "estate.h"

/* Reclaims and compacts, but fails quietly rather than wake the OOM killer. */
#define GFP_GENTLE (GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/* One open /dev/cloister. */
struct client {
	unsigned int events_seen;
	struct resize *resize; /* begun, and not finished */
	struct hold *hold;
};

/* device.c */

int device_start(void);
void device_stop(void);
/* Records the refusal and returns its errno. */
int refuse(struct cloister_request *request, enum cloister_refusal refusal, u64 detail);

/* hypervisor.c */

struct hypercall {
	enum cloister_call call;
	u64 arguments[4];
};

#define HYPERCALL(name, ...) ((struct hypercall){ CLOISTER_CALL_##name, { __VA_ARGS__ } })

int hypervisor_detect(void);
u32 hypervisor_boot_apic_id(void);
/* Does an IOMMU confine both DMA and interrupts? */
bool hypervisor_can_remap(void);
/* Has the hypervisor count and log the IOMMUs' faults, and tell of the next. */
void hypervisor_collect_faults(void);
/* The memory comes from kmalloc() or the page allocator: never a stack or a static variable. */
hpa_t hypervisor_buffer(const void *memory);
struct cloister_result hypervisor_try(struct hypercall call);
int hypervisor_verdict(struct cloister_request *request, struct cloister_result result);
int hypervisor_ask(struct cloister_request *request, struct hypercall call);
/* For calls that only a bug makes fail. It logs a failure; the caller leaks what was at stake. */
bool hypervisor_tell(struct hypercall call);
int hypervisor_reserve(struct cloister_request *request, u32 cell_id,
		       const struct cloister_reservation *wanted);
int hypervisor_read_log(struct cloister_text_request *text);

/* events.c */

int events_start(void (*on_cell_stop)(void));
void events_stop(void);
void events_announce(void);
void events_acknowledge(struct client *client);
/* Sleeps until there is news for the client, or until that time in jiffies. */
void events_wait(const struct client *client, unsigned long until);
__poll_t events_poll(struct file *file, poll_table *table);

/* cpus.c: owners change under pool_lock. */

int cpus_start(void);
void cpus_stop(void);
u32 cpus_apic_id(unsigned int cpu);
/* The same for SMT siblings, and for no others. */
u32 cpus_core(unsigned int cpu);
unsigned int cpus_number_of(u32 apic_id);
u32 cpus_owner(unsigned int cpu);
void cpus_set_owner(unsigned int cpu, u32 owner);
/* Reads a caller's list of CPUs, all of which root or the pool can give. */
int cpus_read_available(struct cloister_request *request, struct cloister_array list,
			struct cpumask *cpus, unsigned int *first);
int cpus_take_from_root(struct cloister_request *request, unsigned int cpu);
void cpus_return_to_root(unsigned int cpu);
int cpus_list(struct cloister_list_request *list);

/* models.c */

int models_start(void);
void models_stop(void);

/* power.c and evict.c */

int power_start(void);
void power_stop(void);
int evict_start(void);
void evict_stop(void);
void evict_everything(void);

/* memory.c: a page is 2 MiB, and is on one list, by the `lru` of its first struct page. */

struct page_batch {
	hpa_t pages[CLOISTER_MAX_BATCH];
	unsigned int count;
};

int memory_start(void);
void memory_stop(void);
u64 memory_spare_pages(void);
u64 memory_spare_pages_on(int node);
bool memory_can_keep(u64 bytes);
/* Moves up to a batch of pages between lists. The result lasts until the next, under pool_lock. */
const struct page_batch *memory_move_batch(struct list_head *from, struct list_head *to, u64 most);
/* Donates up to `most` pages of a node or NUMA_NO_NODE, and returns how many: 0 if it has none. */
long memory_take_from_root(struct cloister_request *request, struct list_head *to, u64 most,
			   int node);
void memory_return_to_root(struct list_head *from, u64 count);
bool memory_scrub(struct page *page);
/* Gives a cell one of root's pages for its tables, and adds that to the list. It needs no lock. */
int memory_give_tables(struct cloister_request *request, u32 cell_id, struct list_head *tables);

/* pool.c: but for pool_set(), pool_report() and pool_start/stop(), callers hold pool_lock. */

struct pool_level {
	cpumask_var_t cpus;
	u64 pages;
};

extern struct mutex pool_lock;

int pool_start(void);
void pool_stop(void);
int pool_set(struct cloister_pool_request *set);
int pool_report(struct cloister_info_request *info);
/* Notes what the pool holds now. The note lasts until pool_lock is released. */
struct pool_level *pool_mark(void);
/* Until the next mark, pages come from this CPU's NUMA node first or, if `strictly`, only. */
void pool_prefer_node_of(unsigned int cpu, bool strictly);
/* How many pages the pool has on a node. It needs no lock. */
u64 pool_pages_on(int node);
/* Empties it for good, so that nothing more leaves root. It takes pool_lock itself. */
void pool_close(void);
/* Raises a level to the pool's targets, with any of these CPUs. */
void pool_raise_to_target(struct pool_level *level, const struct cpumask *cpus);
/* Scrubs what was put back, and gives root whatever exceeds the level. */
void pool_settle(const struct pool_level *level);
/* Draws on root until the pool has these CPUs and pages, and `overhead` pages more. */
int pool_fill(struct cloister_request *request, const struct cpumask *cpus, u64 pages,
	      u64 overhead);
/* The pool has been filled with at least `count` pages. */
void pool_take_pages(struct list_head *to, u64 count);
void pool_put_pages(struct list_head *dirty);
/* Makes what was put back fit to be taken again. */
void pool_scrub(void);

/* stub.c and eligibility.c; function.h has the rest. */

int stub_start(void);
void stub_stop(void);
int eligibility_list(struct cloister_list_request *list);

/* image.c */

struct image {
	struct list_head pieces;
	struct cloister_entry entry;
	u64 stamp;
	struct cloister_boot_tables tables;
	struct acpi_table_madt *madt; /* NULL if it has no tables */
	u32 node_count;		      /* 0 unless it is a core cell's */
	struct kernel *kernels[CLOISTER_MAX_NODES];
};

/* Copies the caller's image for a cell of `memory` bytes. Returns an ERR_PTR on refusal. */
struct image *image_read(struct cloister_load_request *load, u64 memory);
int image_write(struct cloister_request *request, const struct image *image, u32 cell_id);
void image_free(struct image *image);

/* boot_tables.c */

int image_read_tables(struct image *image, const struct cloister_boot_tables *tables);

/* kernel.c */

int image_read_kernels(struct image *image, struct cloister_array kernels);
void image_free_kernels(struct image *image);

/* console.c */

struct cloister_console *console_ring_new(void);
void console_ring_free(struct cloister_console *ring);
u64 console_ring_position(const struct cloister_console *ring);
int console_ring_read(const struct cloister_console *ring, struct cloister_text_request *text);
int console_type(u32 cell_id, struct cloister_text_request *text);

#endif
