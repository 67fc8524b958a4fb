/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The core kernel. One copy runs on each CPU, with interrupts off and on one stack that every entry
 * starts afresh. It allocates nothing, and all that it knows can be found again from the KCBs.
 */
#ifndef CORE_KERNEL_H
#define CORE_KERNEL_H

#include <cloister/hypercall.h>
#include <cloister/core/cell.h>
#include <cloister/core/kcb.h>
#include <cloister/inmate/text.h>
#include <cloister/inmate/x86.h>

/* A kernel with a KCB format of its own names a header that defines kcb_t with the same fields. */
#ifdef KCB_FORMAT
#include KCB_FORMAT
#else
#define KCB_VERSION 1
typedef struct kcb_v1 kcb_t;
#endif

#ifndef CORE_DEBUG
#define CORE_DEBUG 0
#endif

#define BIT(number)	 (1ULL << (number))
#define ALIGN_UP(x, to)	 (((x) + (to)-1) & ~((uint64_t)(to)-1))
#define LOWEST_BIT(bits) ((unsigned int)__builtin_ctzll(bits))

/* Never seen by a program: long work has stopped at a safe point, and the call is made again. */
#define CORE_AGAIN CORE_ERROR_COUNT
#define WORK_STEPS 64 /* between two chances for an interrupt */

/*
 * The lowest task priority. A program that maps an MSI-X table can aim its device at vectors 16 to
 * 31, which would pass for exceptions, so the APIC always holds that class back.
 */
#define ALL_BUT_EXCEPTIONS 0x10

#define PML4_SHIFT	39
#define DIRECTORY_SHIFT 21
#define TABLE_SHIFT	9 /* from one level of page tables to the next */
#define DIRECT_PAGE \
	(PTE_PRESENT | PTE_WRITE | PTE_LARGE | CLOISTER_PTE_GLOBAL | CLOISTER_PTE_NO_EXECUTE)

/* Set up anew whenever the kernel takes over. */
struct kernel {
	struct core_node *home; /* whose slot this is */
	struct core_node *node; /* whose turn it is, */
	kcb_t *kcb;		/* and its KCB */
	struct thread *current; /* of that node; ready, but in no ring */
	uint32_t slot;
	uint32_t steps_left;
	bool replan;	 /* something has happened that the scheduler should look at */
	bool rehearsing; /* on trial, with a stand-in for the nodes */
};

extern struct kernel kernel;

#define for_each_node(node, first)                        \
	for (struct core_node * (node) = (first); (node); \
	     (node) = (node)->next == (first) ? NULL : (node)->next)

static inline uint32_t node_number(const struct core_node *node)
{
	return node->view->node;
}

/* For what the kernels of a cell share. Interrupts are off, so a holder is soon done. */
static inline void lock(bool *word)
{
	while (__atomic_test_and_set(word, __ATOMIC_ACQUIRE))
		cpu_relax();
}

static inline void unlock(bool *word)
{
	__atomic_clear(word, __ATOMIC_RELEASE);
}

static inline bool take_step(void)
{
	if (!kernel.steps_left)
		return false;
	kernel.steps_left--;
	return true;
}

/* The first thread of the highest priority that has a ready one, or NULL. */
static inline struct thread *first_ready(const kcb_t *kcb)
{
	uint64_t priorities = kcb->ready_priorities;

	return priorities ? kcb->ready[63 - __builtin_clzll(priorities)] : NULL;
}

/* Whether [first, first + size) lies in [0, limit). */
static inline bool range_within(uint64_t first, uint64_t size, uint64_t limit)
{
	return first <= limit && size <= limit - first;
}

/* What makes one kernel differ from another; see variants/. */

extern const struct cloister_kernel_identity kernel_identity;

#define KERNEL_IDENTITY(name, flags, other_versions)                                               \
	__attribute__((used, section(".identity"), aligned(8)))                                    \
	const struct cloister_kernel_identity kernel_identity = { CLOISTER_KERNEL_MAGIC,           \
								  CLOISTER_KERNEL_PROTOCOL,        \
								  (flags) | CLOISTER_KERNEL_LENDS, \
								  KCB_VERSION,                     \
								  BIT(KCB_VERSION) |               \
									  (other_versions),        \
								  name }

/* The kernel has taken over, or its nodes have changed. On trial, the node is a stand-in. */
void scheduler_start(void);

/*
 * Sets kernel.current, or idles. It runs when there is no current thread or kernel.replan was set,
 * and again after any interrupt that it lets in.
 */
void scheduler_choose(void);

/* Converts between kcb_t and another version of the identity's. They leave `from` as it is. */
bool kcb_import(const void *from, kcb_t *to);
void kcb_export(const kcb_t *from, void *to, uint64_t version);

/* cpu.c */

void cpu_set_up(bool cold);
_Noreturn void cpu_run(struct thread *thread);
/* Sleeps until an interrupt, whose handling starts the kernel's stack afresh. */
_Noreturn void cpu_idle(void);
/* Saves what of a thread is still in registers. */
void cpu_unload(void);
/* No translation of a program's is used again, nor any of its page tables. */
void cpu_drop_translations(void);
_Noreturn void cpu_enter_kernel(uint32_t slot);
/* Nanoseconds on this CPU. A node's clock adds its offset. */
uint64_t cpu_time(void);
/* One interrupt at that cpu_time(), or earlier if it is far off. CORE_FOREVER means none. */
void cpu_set_timer(uint64_t time);
void cpu_timer_fired(void);
struct cloister_result cpu_hypercall(uint64_t call, uint64_t first, uint64_t second, uint64_t third,
				     uint64_t fourth);

/* trap.c */

_Noreturn void kernel_leave(void);
/* Fails the cell or, on trial, gives way to the kernel before. */
_Noreturn void kernel_panic(const char *pattern, ...) PRINTF_LIKE(1, 2);

/* handover.c */

__attribute__((used)) _Noreturn void kernel_main(uint32_t slot, bool cold);
/* On trial: gives the nodes back to the kernel before. */
_Noreturn void kernel_refuse(void);
/* Ends the trial and the rehearsal, and takes the real nodes over. */
void handover_pass_trial(void);
void handover_serve(void);

/* rehearsal.c: runs the scheduler once, and leaves `kernel` pointing at a stand-in. */
void rehearse(void);

/* check.c: panics unless the KCB's rings and its threads' states agree. */
void kcb_check(const kcb_t *kcb);

/* capability.c */

/* Where a new capability goes, and the capability through which that place was named. */
struct place {
	struct capability *slot;
	const struct capability *holder;
};

enum core_error place_check(struct place place, const struct capability *parent);
/* Fills a place that has passed the check. */
void capability_insert(struct place place, struct capability *parent, struct capability value);
struct capability capability_clone(const struct capability *source);
enum core_error capability_copy(struct capability *source, struct place place, uint64_t rights,
				uint64_t first, uint64_t size);
/* Empties a slot from which nothing was derived, and whose object holds nothing. */
void capability_remove(struct capability *capability);
enum core_error capability_revoke(struct capability *capability);
enum core_error capability_delete(struct capability *capability);

/* untyped.c */

enum core_error untyped_retype(struct capability *untyped, uint64_t type, uint64_t size,
			       struct place place);

/* spare.c */

enum core_error spare_lend(struct capability *kcb, uint64_t size, struct place place);
void spare_take_back(const struct capability *untyped);
uint64_t spare_bytes(void);
/* Makes the cell's memory that many pages or, if more are lent, as few as it can. Returns them. */
uint32_t spare_resize(uint32_t pages);

/* space.c */

struct map_request {
	struct capability *space, *frame, *untyped;
	uint64_t offset, address, size; /* these move on as pages are mapped */
	uint64_t rights;
};

void space_init(struct page_table *root);
enum core_error space_map(struct map_request *request);
enum core_error space_unmap(struct capability *space, uint64_t *address, uint64_t *size);
/* The mapping of memory at an address of the current thread's, if it has these rights. */
struct capability *space_find(uint64_t address, uint64_t rights);
/* Where the kernel reaches an object there. `alignment` keeps it within a page. */
void *space_pointer(uint64_t address, uint64_t alignment, uint64_t rights);

/* thread.c */

void thread_init(struct thread *thread);
void thread_destroy(struct thread *thread);
void thread_make_ready(kcb_t *kcb, struct thread *thread);
/* Takes a thread out of its ready ring and makes it current. */
void thread_dispatch(struct thread *thread);
/* The current thread, if any, goes back to its ready ring: to the front if it keeps its turn. */
void thread_preempt(bool keeps_turn);
void thread_stop(struct thread *thread);
/* Ends a blocked call with an error; a thread that had faulted stays stopped. */
void thread_cancel(struct thread *thread);
void thread_set_priority(struct thread *thread, uint8_t priority);
enum core_error thread_write_context(struct thread *thread, const struct core_context *context);
void thread_read_context(const struct thread *thread, struct core_context *context);
void node_select(struct core_node *node);

/* message.c */

void message_call(const struct capability *capability);
void message_receive(struct endpoint *endpoint);
void message_reply(void);
void message_fault(void);

/* wait.c */

static inline uint64_t node_time(const struct core_node *node, uint64_t time_on_cpu)
{
	return time_on_cpu + node->view->clock_offset;
}

void wait_begin(uint32_t *word, uint64_t deadline);
void wait_end(kcb_t *kcb, struct thread *thread);
uint64_t wait_wake(kcb_t *kcb, const uint32_t *word, uint64_t count);
/* Wakes those whose time has come, and returns the cpu_time() of the next, or CORE_FOREVER. */
uint64_t wait_expire(struct core_node *node, uint64_t now);

/* interrupt.c */

enum core_error interrupt_bind(struct capability *holder, struct capability *source, uint64_t index,
			       uint64_t address);
void interrupt_unbind(struct interrupt *interrupt);
void interrupt_deliver_line(unsigned int line);
void interrupt_deliver_doorbells(void);
/* Tells the node's programs of a new kernel, or with `moved` of a CPU that is new or was reset. */
void interrupt_announce(struct core_node *node, bool moved);

/* device.c */

#define MSIX_ENTRY_SIZE 16

/* Aims a bound interrupt's pin or MSI-X entry at this CPU, or masks it. */
void device_route(const struct interrupt *interrupt, bool enabled);
void device_ring(uint32_t node, unsigned int doorbell);
uint32_t device_port(uint16_t port, unsigned int bytes, bool write, uint32_t value);
uint32_t device_config(unsigned int slot, unsigned int offset, unsigned int bytes, bool write,
		       uint32_t value);
bool device_set_dma(unsigned int slot, gpa_t start, uint64_t size, bool open);

/* calls.c: serves the current thread's call. */
void call_dispatch(uint64_t number);

#endif
