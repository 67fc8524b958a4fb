/* SPDX-License-Identifier: BSD-2-Clause */
/* What the event loop needs from a back end, and what both back ends share. */
#ifndef NET_BACKEND_H
#define NET_BACKEND_H

#include <errno.h>
#include <sys/epoll.h>

#include <cloister/net.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#ifndef container_of /* DPDK has one too */
#define container_of(pointer, type, member) \
	((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#endif

#define UNUSED __attribute__((unused))

#define US_PER_MS 1000
#define US_PER_S  1000000
#define NS_PER_US 1000

/* How long a connection that the program has closed may wait for a peer that takes nothing. */
#define LINGER_MS 60000

/* Every doorbell is in this epoll set, with a null data.ptr. */
extern int net_epoll;

extern uint64_t net_round_us;
extern struct net_timer *net_timers; /* the earliest first */

static inline uint64_t net_timers_next_us(void)
{
	return net_timers ? net_timers->due_us : UINT64_MAX;
}

/* Those that are due in this round. */
void net_timers_run(void);

/* May lower @options->spin_us. */
int net_backend_open(struct net_options *options);
uint64_t net_backend_clock_us(void);
/* Calls the handlers for one batch, and returns whether there was any. */
bool net_backend_receive(void);
/* Sends what is queued. Calls no handler. */
void net_backend_flush(void);
/* Waits on net_epoll for up to @timeout_ms (-1: for ever), unless there is work. */
void net_backend_sleep(int timeout_ms);

/* Prints one sentence on stderr, and returns -@error. */
__attribute__((format(printf, 2, 3))) int net_complain(int error, const char *format, ...);

static inline void *null_with_errno(int error)
{
	errno = error;
	return NULL;
}

/* A circular list. A link that is on no list points to itself. */
struct link {
	struct link *next, *previous;
};

#define EMPTY_LIST(name)         \
	{                        \
		&(name), &(name) \
	}

static inline void link_init(struct link *link)
{
	link->next = link->previous = link;
}

static inline bool link_alone(const struct link *link)
{
	return link->next == link;
}

static inline void link_remove(struct link *link)
{
	link->previous->next = link->next;
	link->next->previous = link->previous;
	link_init(link);
}

/* Does nothing if @link is on a list already. */
static inline void link_append(struct link *list, struct link *link)
{
	if (!link_alone(link))
		return;
	link->next = list;
	link->previous = list->previous;
	list->previous->next = link;
	list->previous = link;
}

/* Takes the first link off @list, or returns NULL. */
static inline struct link *link_pop(struct link *list)
{
	struct link *first = list->next;

	if (first == list)
		return NULL;
	list->next = first->next;
	first->next->previous = list;
	link_init(first);
	return first;
}

/* Moves all of @from to the new list @to. */
static inline void link_move_all(struct link *from, struct link *to)
{
	link_init(to);
	link_append(from, to);
	link_remove(from);
}

#endif
