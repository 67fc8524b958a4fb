// SPDX-License-Identifier: GPL-2.0-only
/* Turns a call's registers into checked capabilities and numbers, and hands them on. */
#include "kernel.h"

#define SYSCALL_LENGTH	  2
#define CONFIG_SPACE_SIZE 256

static struct capability *slot_of(const struct capability *table, uint64_t index)
{
	return index < table->size ? (struct capability *)table->object + index : NULL;
}

static struct capability *any_capability(uint64_t index)
{
	struct capability *capability = slot_of(&kernel.current->slots[THREAD_TABLE], index);

	return capability && capability->type != CORE_EMPTY ? capability : NULL;
}

static enum core_error check(const struct capability *capability, enum core_type type,
			     uint8_t rights)
{
	if (!capability || capability->type != type)
		return CORE_ERROR_CAPABILITY;
	return rights & ~capability->rights ? CORE_ERROR_RIGHTS : CORE_OK;
}

static enum core_error find_place(uint64_t table, uint64_t index, struct place *place)
{
	enum core_error error;

	place->holder = any_capability(table);
	error = check(place->holder, CORE_TABLE, CORE_WRITE);
	if (error)
		return error;
	place->slot = slot_of(place->holder, index);
	return place->slot ? CORE_OK : CORE_ERROR_ARGUMENT;
}

/* Each handler gets the capability in RDI, checked as the table at the end says. */

static enum core_error retype(struct capability *source, struct core_registers *registers)
{
	uint64_t type = registers->rsi;
	bool borrows = source->type == CORE_KCB && type == CORE_UNTYPED;
	enum core_error error = borrows ? check(source, CORE_KCB, CORE_READ)
					: check(source, CORE_UNTYPED, CORE_WRITE);
	struct place place;

	if (error || type > CORE_INTERRUPT)
		return error ?: CORE_ERROR_ARGUMENT;
	error = find_place(registers->r10, registers->r8, &place);
	if (!error)
		error = borrows ? spare_lend(source, registers->rdx, place)
				: untyped_retype(source, type, registers->rdx, place);
	if (!error)
		registers->rsi = physical_address(place.slot->object);
	return error;
}

static enum core_error copy(struct capability *source, struct core_registers *registers)
{
	struct place place;

	return find_place(registers->rsi, registers->rdx, &place)
		       ?: capability_copy(source, place, registers->r10, registers->r8,
					  registers->r9);
}

static enum core_error revoke_all(struct capability *capability, struct core_registers *registers)
{
	(void)registers;
	return capability_revoke(capability);
}

static enum core_error destroy(struct capability *capability, struct core_registers *registers)
{
	(void)registers;
	return capability_delete(capability);
}

static enum core_error identify(struct capability *capability, struct core_registers *registers)
{
	bool numbered = capability->type >= CORE_PORTS;
	uint64_t used = capability->child ? capability->used : 0;

	registers->rsi = capability->type;
	registers->rdx = capability->rights;
	registers->r10 = numbered ? capability->number : physical_address(capability->object);
	registers->r8 = capability->size;
	registers->r9 = capability->type == CORE_UNTYPED ? capability->size - used : 0;
	if (capability->type == CORE_KCB)
		registers->r9 = spare_bytes();
	return CORE_OK;
}

static enum core_error map(struct capability *space, struct core_registers *registers)
{
	struct map_request request = {
		.space = space,
		.frame = any_capability(registers->rsi),
		.offset = registers->rdx,
		.address = registers->r10 - registers->r10 % PAGE_SIZE,
		.rights = registers->r10 % PAGE_SIZE,
		.size = registers->r8,
		.untyped = any_capability(registers->r9),
	};
	enum core_error error = check(request.frame, CORE_FRAME, CORE_READ);

	error = error ?: check(request.untyped, CORE_UNTYPED, CORE_WRITE);
	error = error ?: space_map(&request);
	registers->rdx = request.offset;
	registers->r10 = request.address | request.rights;
	registers->r8 = request.size;
	return error;
}

static enum core_error unmap(struct capability *space, struct core_registers *registers)
{
	return space_unmap(space, &registers->rsi, &registers->rdx);
}

static enum core_error configure(struct capability *holder, struct core_registers *registers)
{
	static const uint8_t types[THREAD_SLOTS] = { CORE_TABLE, CORE_SPACE, CORE_ENDPOINT };
	const uint64_t indexes[THREAD_SLOTS] = { registers->rsi, registers->rdx, registers->r10 };
	struct capability *given[THREAD_SLOTS];
	struct thread *thread = holder->object;

	for (unsigned int i = 0; i < THREAD_SLOTS; i++) {
		enum core_error error;

		given[i] = any_capability(indexes[i]);
		if (indexes[i] == CORE_NO_CAPABILITY)
			continue;
		error = check(given[i], types[i], CORE_WRITE);
		if (error)
			return error;
		if (holder->depth == CORE_MAX_DEPTH || given[i]->depth == CORE_MAX_DEPTH)
			return CORE_ERROR_LIMIT;
	}
	for (unsigned int i = 0; i < THREAD_SLOTS; i++) {
		capability_remove(&thread->slots[i]);
		if (given[i])
			capability_insert((struct place){ &thread->slots[i], holder }, given[i],
					  capability_clone(given[i]));
	}
	return CORE_OK;
}

static enum core_error set_priority(struct capability *holder, struct core_registers *registers)
{
	struct thread *thread = holder->object;

	if (registers->rsi > kernel.current->ceiling || registers->rdx > kernel.current->ceiling)
		return CORE_ERROR_RIGHTS;
	thread->ceiling = registers->rdx;
	thread_set_priority(thread, registers->rsi);
	return CORE_OK;
}

static enum core_error reflect(struct capability *thread, struct core_registers *registers)
{
	if (registers->rsi >= CORE_USER_END)
		return CORE_ERROR_ADDRESS;
	((struct thread *)thread->object)->reflector = registers->rsi;
	cpu_unload(); /* it may be the loaded one */
	return CORE_OK;
}

static enum core_error read_context(struct capability *thread, struct core_registers *registers)
{
	struct core_context *context = space_pointer(registers->rsi, sizeof(*context), CORE_WRITE);

	if (!context)
		return CORE_ERROR_ADDRESS;
	thread_read_context(thread->object, context);
	return CORE_OK;
}

static enum core_error write_context(struct capability *thread, struct core_registers *registers)
{
	struct core_context *context = space_pointer(registers->rsi, sizeof(*context), CORE_READ);

	return context ? thread_write_context(thread->object, context) : CORE_ERROR_ADDRESS;
}

static enum core_error start(struct capability *holder, struct core_registers *registers)
{
	struct thread *thread = holder->object;

	(void)registers;
	if (thread->state != THREAD_STOPPED)
		return CORE_ERROR_STATE;
	thread_make_ready(kernel.kcb, thread);
	return CORE_OK;
}

static enum core_error stop(struct capability *thread, struct core_registers *registers)
{
	(void)registers;
	thread_stop(thread->object);
	return CORE_OK;
}

static enum core_error yield(struct capability *none, struct core_registers *registers)
{
	(void)none, (void)registers;
	thread_preempt(false);
	return CORE_OK;
}

static enum core_error call(struct capability *endpoint, struct core_registers *registers)
{
	(void)registers;
	message_call(endpoint);
	return CORE_OK;
}

static enum core_error receive(struct capability *endpoint, struct core_registers *registers)
{
	(void)registers;
	message_receive(endpoint->object);
	return CORE_OK;
}

static enum core_error reply(struct capability *none, struct core_registers *registers)
{
	(void)none, (void)registers;
	if (!kernel.current->caller)
		return CORE_ERROR_STATE;
	message_reply();
	return CORE_OK;
}

static enum core_error wait(struct capability *none, struct core_registers *registers)
{
	uint32_t *word = NULL;

	(void)none;
	if (registers->rdi) {
		word = space_pointer(registers->rdi, sizeof(*word), CORE_READ);
		if (!word)
			return CORE_ERROR_ADDRESS;
		if (__atomic_load_n(word, __ATOMIC_SEQ_CST) != (uint32_t)registers->rsi)
			return CORE_ERROR_CHANGED;
	}
	wait_begin(word, registers->rdx);
	return CORE_OK;
}

static enum core_error wake(struct capability *none, struct core_registers *registers)
{
	const uint32_t *word = space_pointer(registers->rdi, sizeof(*word), CORE_READ);

	(void)none;
	if (!word)
		return CORE_ERROR_ADDRESS;
	registers->rsi = wait_wake(kernel.kcb, word, registers->rsi);
	return CORE_OK;
}

static enum core_error bind(struct capability *interrupt, struct core_registers *registers)
{
	struct capability *source = any_capability(registers->rsi);

	return source ? interrupt_bind(interrupt, source, registers->rdx, registers->r10)
		      : CORE_ERROR_CAPABILITY;
}

static enum core_error ring(struct capability *kcb, struct core_registers *registers)
{
	(void)kcb;
	if (registers->rsi >= core_mailbox->node_count || registers->rdx >= CORE_DOORBELLS)
		return CORE_ERROR_ARGUMENT;
	device_ring(registers->rsi, registers->rdx);
	return CORE_OK;
}

static bool access_valid(uint64_t offset, uint64_t bytes, uint64_t limit)
{
	return (bytes == sizeof(uint8_t) || bytes == sizeof(uint16_t) ||
		bytes == sizeof(uint32_t)) &&
	       range_within(offset, bytes, limit);
}

static enum core_error port(struct capability *ports, struct core_registers *registers)
{
	if (!access_valid(registers->rsi - ports->number, registers->rdx, ports->size))
		return CORE_ERROR_ARGUMENT;
	registers->rsi = device_port(registers->rsi, registers->rdx, registers->r10, registers->r8);
	return CORE_OK;
}

static enum core_error config(struct capability *function, struct core_registers *registers)
{
	if (!access_valid(registers->rsi, registers->rdx, CONFIG_SPACE_SIZE) ||
	    registers->rsi % registers->rdx)
		return CORE_ERROR_ARGUMENT;
	registers->rsi = device_config(function->number, registers->rsi, registers->rdx,
				       registers->r10, registers->r8);
	return CORE_OK;
}

static enum core_error open_dma(struct capability *function, struct core_registers *registers)
{
	struct capability *frame = any_capability(registers->rsi), window;
	enum core_error error = check(frame, CORE_FRAME, CORE_READ | CORE_WRITE);
	struct place place;

	error = error ?: find_place(registers->rdx, registers->r10, &place);
	error = error ?: place_check(place, frame);
	if (error)
		return error;
	if ((frame->number | frame->size) % CLOISTER_PAGE_SIZE ||
	    frame->size > CORE_MAX_DMA_WINDOW ||
	    !device_set_dma(function->number, physical_address(frame->object), frame->size, true))
		return CORE_ERROR_ARGUMENT;

	window = capability_clone(frame);
	window.type = CORE_DMA_WINDOW;
	window.slot = function->number;
	capability_insert(place, frame, window);
	return CORE_OK;
}

static enum core_error exit_cell(struct capability *kcb, struct core_registers *registers)
{
	(void)kcb;
	cpu_hypercall(CLOISTER_CALL_EXIT, (uint32_t)registers->rsi, 0, 0, 0);
	return CORE_OK;
}

#define ANY_TYPE UINT8_MAX

static const struct handler {
	enum core_error (*serve)(struct capability *first, struct core_registers *registers);
	uint8_t type; /* CORE_EMPTY if the first argument is no capability */
	uint8_t rights;
} handlers[CORE_CALL_COUNT] = {
	[CORE_CALL_RETYPE] = { retype, ANY_TYPE, 0 },
	[CORE_CALL_COPY] = { copy, ANY_TYPE, 0 },
	[CORE_CALL_REVOKE] = { revoke_all, ANY_TYPE, 0 },
	[CORE_CALL_DELETE] = { destroy, ANY_TYPE, 0 },
	[CORE_CALL_IDENTIFY] = { identify, ANY_TYPE, 0 },
	[CORE_CALL_MAP] = { map, CORE_SPACE, CORE_WRITE },
	[CORE_CALL_UNMAP] = { unmap, CORE_SPACE, CORE_WRITE },
	[CORE_CALL_CONFIGURE] = { configure, CORE_THREAD, CORE_WRITE },
	[CORE_CALL_SET_PRIORITY] = { set_priority, CORE_THREAD, CORE_WRITE },
	[CORE_CALL_REFLECT] = { reflect, CORE_THREAD, CORE_WRITE },
	[CORE_CALL_READ_CONTEXT] = { read_context, CORE_THREAD, CORE_WRITE },
	[CORE_CALL_WRITE_CONTEXT] = { write_context, CORE_THREAD, CORE_WRITE },
	[CORE_CALL_START] = { start, CORE_THREAD, CORE_WRITE },
	[CORE_CALL_STOP] = { stop, CORE_THREAD, CORE_WRITE },
	[CORE_CALL_YIELD] = { yield, CORE_EMPTY, 0 },
	[CORE_CALL_CALL] = { call, CORE_ENDPOINT, CORE_WRITE },
	[CORE_CALL_RECEIVE] = { receive, CORE_ENDPOINT, CORE_READ },
	[CORE_CALL_REPLY] = { reply, CORE_EMPTY, 0 },
	[CORE_CALL_WAIT] = { wait, CORE_EMPTY, 0 },
	[CORE_CALL_WAKE] = { wake, CORE_EMPTY, 0 },
	[CORE_CALL_BIND] = { bind, CORE_INTERRUPT, CORE_WRITE },
	[CORE_CALL_RING] = { ring, CORE_KCB, CORE_READ },
	[CORE_CALL_PORT] = { port, CORE_PORTS, CORE_WRITE },
	[CORE_CALL_CONFIG] = { config, CORE_FUNCTION, CORE_WRITE },
	[CORE_CALL_OPEN_DMA] = { open_dma, CORE_FUNCTION, CORE_WRITE },
	[CORE_CALL_EXIT] = { exit_cell, CORE_KCB, CORE_WRITE },
};

static enum core_error serve(const struct handler *handler, struct core_registers *registers)
{
	struct capability *first = any_capability(registers->rdi);
	enum core_error error = CORE_OK;

	if (handler->type == ANY_TYPE)
		error = first ? CORE_OK : CORE_ERROR_CAPABILITY;
	else if (handler->type != CORE_EMPTY)
		error = check(first, handler->type, handler->rights);
	return error ?: handler->serve(first, registers);
}

/* A thread may have deleted itself by the end, but its memory is reused only by a later call. */
void call_dispatch(uint64_t number)
{
	struct core_registers *registers = &kernel.current->registers;
	enum core_error error;

	kernel.steps_left = WORK_STEPS;
	error = serve(&handlers[number], registers);
	if (error == CORE_AGAIN)
		registers->rip -= SYSCALL_LENGTH;
	else
		registers->rax = error;
}
