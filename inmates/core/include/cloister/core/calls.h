/* SPDX-License-Identifier: BSD-2-Clause */
/* The kernel's calls as C functions; <cloister/core/abi.h> says what each does. */
#ifndef CLOISTER_CORE_CALLS_H
#define CLOISTER_CORE_CALLS_H

#include <cloister/core/abi.h>

typedef uint64_t cap_t; /* an index in the caller's table */

#define CORE_ARGUMENTS 6

/* `values` go in as the arguments, and come out as the results. */
static inline enum core_error core_invoke(uint64_t call, uint64_t values[CORE_ARGUMENTS])
{
	uint64_t rax = CORE_CALL_BASE + call;
	register uint64_t r10 __asm__("r10") = values[3];
	register uint64_t r8 __asm__("r8") = values[4];
	register uint64_t r9 __asm__("r9") = values[5];

	__asm__ volatile("syscall"
			 : "+a"(rax), "+D"(values[0]), "+S"(values[1]), "+d"(values[2]), "+r"(r10),
			   "+r"(r8), "+r"(r9)
			 :
			 : "rcx", "r11", "memory");
	values[3] = r10;
	values[4] = r8;
	values[5] = r9;
	return rax;
}

#define CORE_INVOKE(call, ...) \
	core_invoke(CORE_CALL_##call, (uint64_t[CORE_ARGUMENTS]){ __VA_ARGS__ })

static inline enum core_error core_retype(cap_t untyped, enum core_type type, uint64_t size,
					  cap_t table, uint64_t index)
{
	return CORE_INVOKE(RETYPE, untyped, type, size, table, index);
}

static inline enum core_error core_copy(cap_t source, cap_t table, uint64_t index, uint64_t rights)
{
	return CORE_INVOKE(COPY, source, table, index, rights);
}

static inline enum core_error core_copy_part(cap_t source, cap_t table, uint64_t index,
					     uint64_t rights, uint64_t first, uint64_t size)
{
	return CORE_INVOKE(COPY, source, table, index, rights, first, size);
}

static inline enum core_error core_copy_badged(cap_t endpoint, cap_t table, uint64_t index,
					       uint64_t rights, uint64_t badge)
{
	return CORE_INVOKE(COPY, endpoint, table, index, rights, badge);
}

static inline enum core_error core_revoke(cap_t capability)
{
	return CORE_INVOKE(REVOKE, capability);
}

static inline enum core_error core_delete(cap_t capability)
{
	return CORE_INVOKE(DELETE, capability);
}

struct core_identity {
	uint64_t type, rights, address, size, unused;
};

/* The type is CORE_EMPTY if there is no such capability. */
static inline struct core_identity core_identify(cap_t capability)
{
	uint64_t values[CORE_ARGUMENTS] = { capability };

	core_invoke(CORE_CALL_IDENTIFY, values);
	return (struct core_identity){ values[1], values[2], values[3], values[4], values[5] };
}

static inline enum core_error core_map(cap_t space, cap_t frame, uint64_t offset, uint64_t address,
				       uint64_t size, uint64_t rights, cap_t untyped)
{
	if (address % CLOISTER_FRAME_SIZE)
		return CORE_ERROR_ADDRESS;
	return CORE_INVOKE(MAP, space, frame, offset, address | rights, size, untyped);
}

static inline enum core_error core_unmap(cap_t space, uint64_t address, uint64_t size)
{
	return CORE_INVOKE(UNMAP, space, address, size);
}

static inline enum core_error core_configure(cap_t thread, cap_t table, cap_t space, cap_t faults)
{
	return CORE_INVOKE(CONFIGURE, thread, table, space, faults);
}

static inline enum core_error core_set_priority(cap_t thread, uint64_t priority, uint64_t ceiling)
{
	return CORE_INVOKE(SET_PRIORITY, thread, priority, ceiling);
}

static inline enum core_error core_reflect(cap_t thread, void (*handler)(void))
{
	return CORE_INVOKE(REFLECT, thread, (uintptr_t)handler);
}

static inline enum core_error core_read_context(cap_t thread, struct core_context *context)
{
	return CORE_INVOKE(READ_CONTEXT, thread, (uintptr_t)context);
}

static inline enum core_error core_write_context(cap_t thread, const struct core_context *context)
{
	return CORE_INVOKE(WRITE_CONTEXT, thread, (uintptr_t)context);
}

static inline enum core_error core_start(cap_t thread)
{
	return CORE_INVOKE(START, thread);
}

static inline enum core_error core_stop(cap_t thread)
{
	return CORE_INVOKE(STOP, thread);
}

static inline void core_yield(void)
{
	CORE_INVOKE(YIELD, 0);
}

struct core_message {
	uint64_t words[CORE_MESSAGE_WORDS];
	uint64_t kind, badge; /* only core_receive() sets these */
};

static inline enum core_error core_exchange(enum core_call call, cap_t endpoint,
					    struct core_message *message)
{
	uint64_t *words = message->words;
	uint64_t values[CORE_ARGUMENTS] = { endpoint, words[0], words[1], words[2], words[3] };
	enum core_error error = core_invoke(call, values);

	for (unsigned int i = 0; i < CORE_MESSAGE_WORDS; i++)
		words[i] = values[1 + i];
	if (call == CORE_CALL_RECEIVE) {
		message->kind = values[0];
		message->badge = values[CORE_ARGUMENTS - 1];
	}
	return error;
}

/* The reply replaces the message. */
static inline enum core_error core_call(cap_t endpoint, struct core_message *message)
{
	return core_exchange(CORE_CALL_CALL, endpoint, message);
}

/* `message` goes in as the reply, if one is owed. */
static inline enum core_error core_receive(cap_t endpoint, struct core_message *message)
{
	return core_exchange(CORE_CALL_RECEIVE, endpoint, message);
}

static inline enum core_error core_reply(struct core_message *message)
{
	return core_exchange(CORE_CALL_REPLY, 0, message);
}

static inline enum core_error core_wait(const volatile uint32_t *word, uint32_t expected,
					uint64_t deadline)
{
	return CORE_INVOKE(WAIT, (uintptr_t)word, expected, deadline);
}

/* Returns how many it woke. */
static inline uint64_t core_wake(const volatile uint32_t *word, uint64_t count)
{
	uint64_t values[CORE_ARGUMENTS] = { (uintptr_t)word, count };

	return core_invoke(CORE_CALL_WAKE, values) ? 0 : values[1];
}

static inline enum core_error core_bind(cap_t interrupt, cap_t source, uint64_t index,
					volatile uint32_t *word)
{
	return CORE_INVOKE(BIND, interrupt, source, index, (uintptr_t)word);
}

static inline enum core_error core_ring(cap_t kcb, uint32_t node, uint32_t doorbell)
{
	return CORE_INVOKE(RING, kcb, node, doorbell);
}

/* `call` is CORE_CALL_PORT or CORE_CALL_CONFIG. */
static inline enum core_error core_io_read(enum core_call call, cap_t capability, uint32_t place,
					   uint32_t bytes, uint32_t *value)
{
	uint64_t values[CORE_ARGUMENTS] = { capability, place, bytes };
	enum core_error error = core_invoke(call, values);

	*value = error ? UINT32_MAX : values[1];
	return error;
}

static inline enum core_error core_io_write(enum core_call call, cap_t capability, uint32_t place,
					    uint32_t bytes, uint32_t value)
{
	uint64_t values[CORE_ARGUMENTS] = { capability, place, bytes, true, value };

	return core_invoke(call, values);
}

static inline enum core_error core_open_dma(cap_t function, cap_t frame, cap_t table,
					    uint64_t index)
{
	return CORE_INVOKE(OPEN_DMA, function, frame, table, index);
}

static inline enum core_error core_exit(cap_t kcb, uint32_t status)
{
	return CORE_INVOKE(EXIT, kcb, status);
}

#endif
