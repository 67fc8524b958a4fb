/* SPDX-License-Identifier: GPL-2.0-only */
/* What every file of the hypervisor uses: sizes, results, locks and the C library's few pieces. */
#pragma once

#include <stddef.h>
#include <cloister/hypercall.h>
#include <cloister/cell-machine.h>

#define FRAME_SIZE CLOISTER_FRAME_SIZE
#define PAGE_SIZE  CLOISTER_PAGE_SIZE
#define GIB	   (1ULL << 30)

#define BIT(n)			(1ULL << (n))
#define MASK(high, low)		((~0ULL >> (63 - (high))) & (~0ULL << (low)))
#define FIELD(value, mask)	(((value) & (mask)) >> __builtin_ctzll(mask))
#define PLACE(value, mask)	(((uint64_t)(value) << __builtin_ctzll(mask)) & (mask))
#define COUNT(array)		(sizeof(array) / sizeof((array)[0]))
#define MIN(a, b)		((a) < (b) ? (a) : (b))
#define MAX(a, b)		((a) > (b) ? (a) : (b))
#define ROUND_DOWN(value, unit) ((value) / (unit) * (unit))
#define ROUND_UP(value, unit)	ROUND_DOWN((value) + (unit)-1, unit)

#define likely(condition)   __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define PACKED		    __attribute__((packed))
#define NOINLINE	    __attribute__((noinline))
#define FROM_ASSEMBLY	    __attribute__((used))
#define ALIGNED(bytes)	    __attribute__((aligned(bytes)))

/* For whatever another CPU reads or writes without a lock. */
#define LOAD(variable)		  __atomic_load_n(&(variable), __ATOMIC_ACQUIRE)
#define STORE(variable, value)	  __atomic_store_n(&(variable), value, __ATOMIC_RELEASE)
#define EXCHANGE(variable, value) __atomic_exchange_n(&(variable), value, __ATOMIC_SEQ_CST)

typedef struct cloister_result result_t;

#define RESULT_OK		((result_t){ CLOISTER_OK, 0 })
#define RESULT(value)		((result_t){ CLOISTER_OK, value })
#define REFUSE(error, offender) ((result_t){ CLOISTER_ERROR_##error, offender })

/* Passes a refusal on to the caller. */
#define TRY(call)                         \
	do {                              \
		result_t tried_ = (call); \
		if (tried_.error)         \
			return tried_;    \
	} while (0)

struct range {
	uint64_t start, end;
};

static inline bool range_holds(struct range range, uint64_t start, uint64_t size)
{
	return start >= range.start && start < range.end && size <= range.end - start;
}

static inline bool ranges_hold(const struct range *list, size_t count, uint64_t value)
{
	for (size_t i = 0; i < count; i++)
		if (range_holds(list[i], value, 1))
			return true;
	return false;
}

static inline bool ranges_overlap(struct range a, struct range b)
{
	return a.start < b.end && b.start < a.end;
}

static inline struct range whole_frames(struct range range)
{
	return (struct range){ ROUND_DOWN(range.start, FRAME_SIZE),
			       ROUND_UP(range.end, FRAME_SIZE) };
}

/* How much of `size` lies in the frame of `address`. */
static inline uint64_t in_frame(uint64_t address, uint64_t size)
{
	return MIN(size, FRAME_SIZE - address % FRAME_SIZE);
}

/* One read or write of a port or of a device's register. */
struct access {
	uint64_t address;
	unsigned int size;
	bool write;
	uint64_t value;
};

/* CPUs get it in the order in which they asked, so a cell's cannot keep anyone waiting for ever. */
typedef struct {
	uint16_t next_ticket, serving;
} lock_t;

static inline bool try_lock(lock_t *spinlock)
{
	uint16_t ticket = LOAD(spinlock->serving);

	return __sync_bool_compare_and_swap(&spinlock->next_ticket, ticket, ticket + 1);
}

static inline void lock(lock_t *spinlock)
{
	uint16_t ticket = __sync_fetch_and_add(&spinlock->next_ticket, 1);

	while (LOAD(spinlock->serving) != ticket)
		__builtin_ia32_pause();
}

static inline void unlock(lock_t *spinlock)
{
	STORE(spinlock->serving, spinlock->serving + 1);
}

#if __STDC_HOSTED__
#include <string.h>
#else
void *memcpy(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);
#endif

/* Memory that the hypervisor owns is mapped at its physical address, and no other memory is. */
static inline void *own_memory(hpa_t address)
{
	return (void *)address;
}

static inline hpa_t own_address(const void *pointer)
{
	return (hpa_t)pointer;
}
