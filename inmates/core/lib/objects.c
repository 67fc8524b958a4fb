// SPDX-License-Identifier: BSD-2-Clause
/* Hands out a program's own slots, addresses and memory, and makes threads and interrupts. */
#include <cloister/core/elf.h>
#include <cloister/core/program.h>

#define THREAD_STACK_SIZE 0x10000

/* Goes round the table, so a slot that was handed out is long in use when it comes up again. */
enum core_error slot_allocate(cap_t *slot)
{
	const uint64_t count = CORE_PROGRAM_SLOTS - CAP_FIRST_FREE;
	static uint64_t next;

	for (uint64_t tried = 0; tried < count; tried++) {
		*slot = CAP_FIRST_FREE + __atomic_fetch_add(&next, 1, __ATOMIC_RELAXED) % count;
		if (core_identify(*slot).type == CORE_EMPTY)
			return CORE_OK;
	}
	return CORE_ERROR_LIMIT;
}

/* Whether another range of memory is worth a try. */
static bool try_next(enum core_error error, cap_t *memory)
{
	return error == CORE_ERROR_NO_MEMORY && ++*memory < CAP_MEMORY + CORE_MEMORY_RANGES &&
	       core_identify(*memory).type == CORE_UNTYPED;
}

enum core_error object_create(enum core_type type, uint64_t size, cap_t *object)
{
	enum core_error error = slot_allocate(object);
	cap_t memory = CAP_MEMORY;

	if (error)
		return error;
	do
		error = core_retype(memory, type, size, CAP_TABLE, *object);
	while (try_next(error, &memory));
	return error;
}

enum core_error map_at(cap_t frame, uint64_t offset, uint64_t address, uint64_t size,
		       uint64_t rights)
{
	cap_t memory = CAP_MEMORY;
	enum core_error error;

	do
		error = core_map(CAP_SPACE, frame, offset, address, size, rights, memory);
	while (try_next(error, &memory));
	return error;
}

uint64_t address_allocate(uint64_t size)
{
	static uint64_t next = CORE_HEAP_ADDRESS;
	uint64_t alignment = size % CLOISTER_PAGE_SIZE ? CLOISTER_FRAME_SIZE : CLOISTER_PAGE_SIZE;
	uint64_t start =
		__atomic_fetch_add(&next, whole_frames(size) + alignment, __ATOMIC_RELAXED);

	return (start + alignment) & ~(alignment - 1);
}

enum core_error memory_map_frame(cap_t frame, uint64_t rights, struct memory *memory)
{
	struct core_identity identity = core_identify(frame);
	uint64_t address = address_allocate(identity.size);

	if ((identity.address | identity.size) % CLOISTER_PAGE_SIZE == 0)
		rights |= CORE_LARGE;
	*memory = (struct memory){ (void *)address, identity.size, identity.address, frame,
				   CORE_NO_CAPABILITY };
	return map_at(frame, 0, address, identity.size, rights);
}

/* The frame is all of the loan, and so deleting the loan ends it. */
static enum core_error borrow_frame(uint64_t size, cap_t frame, cap_t *loan)
{
	uint64_t pages = (size + CLOISTER_PAGE_SIZE - 1) / CLOISTER_PAGE_SIZE;
	enum core_error error = slot_allocate(loan);

	if (error ||
	    core_retype(CAP_KCB, CORE_UNTYPED, pages * CLOISTER_PAGE_SIZE, CAP_TABLE, *loan))
		return error ?: CORE_ERROR_NO_MEMORY;
	return core_retype(*loan, CORE_FRAME, size, CAP_TABLE, frame);
}

enum core_error memory_allocate(uint64_t size, struct memory *memory)
{
	cap_t frame, loan = CORE_NO_CAPABILITY;
	enum core_error error = object_create(CORE_FRAME, whole_frames(size), &frame);

	if (error == CORE_ERROR_NO_MEMORY)
		error = borrow_frame(whole_frames(size), frame, &loan);
	if (error)
		return error;
	error = memory_map_frame(frame, CORE_READ | CORE_WRITE, memory);
	memory->loan = loan;
	if (error)
		memory_free(memory);
	return error;
}

void memory_free(const struct memory *memory)
{
	core_delete(memory->loan == CORE_NO_CAPABILITY ? memory->frame : memory->loan);
}

static _Noreturn void run_thread(void (*entry)(void *), void *argument, cap_t thread)
{
	entry(argument);
	for (;;)
		core_stop(thread);
}

/* The default, or the caller's ceiling if that is lower, which only a refusal tells. */
static enum core_error set_first_priority(cap_t thread)
{
	for (uint8_t priority = CORE_DEFAULT_PRIORITY;; priority--) {
		enum core_error error = core_set_priority(thread, priority, priority);

		if (error != CORE_ERROR_RIGHTS || !priority)
			return error;
	}
}

enum core_error thread_spawn(void (*entry)(void *), void *argument, cap_t *thread)
{
	struct core_context context;
	struct memory stack;
	enum core_error error = memory_allocate(THREAD_STACK_SIZE, &stack);

	error = error ?: object_create(CORE_THREAD, 0, thread);
	if (error)
		return error;
	context = initial_context((uintptr_t)run_thread, (uintptr_t)stack.start + stack.size);
	context.registers.rdi = (uintptr_t)entry;
	context.registers.rsi = (uintptr_t)argument;
	context.registers.rdx = *thread;

	error = core_configure(*thread, CAP_TABLE, CAP_SPACE, CAP_PARENT);
	error = error ?: set_first_priority(*thread);
	error = error ?: core_write_context(*thread, &context);
	return error ?: core_start(*thread);
}

enum core_error interrupt_attach(cap_t source, uint64_t index, volatile uint32_t *word)
{
	cap_t interrupt;

	return object_create(CORE_INTERRUPT, 0, &interrupt)
		       ?: core_bind(interrupt, source, index, word);
}
