// SPDX-License-Identifier: BSD-2-Clause
/*
 * The node's page tables, one set for each address space. Space 0 is the one that the library OS
 * started in, where the helper threads stay. All tables for programs' addresses come from one piece
 * of untyped memory. They are only a cache, so when that runs out they are all thrown away.
 */
#include "memory/space.h"
#include "node/internal.h"
#include "threads/cores.h"

#define MAX_LIBRARY_MAPPINGS 256
#define OBJECT_RESERVE	     (768 * KIB) /* for helper threads, interrupts and library_map(), */
#define FUNCTION_RESERVE     (200 * KIB) /* and for a function's DMA windows */

static cap_t arena;
static cap_t tables[MAX_SPACES] = { CAP_SPACE }; /* 0 for none */
static unsigned int entered;
static struct mapping library[MAX_LIBRARY_MAPPINGS];
static size_t library_count;

static SHARED uint64_t users[MAX_SPACES]; /* a bit for each node that may have something mapped */
static SHARED struct {
	uint64_t asked, unfinished; /* nodes */
	unsigned int space;
	uintptr_t start, end;
} unmapping;

static uint64_t own_bit(void)
{
	return 1ULL << this_core->number;
}

static enum core_error map_into(cap_t space, struct mapping mapping)
{
	return core_map(space, mapping.frame, mapping.offset, mapping.address, mapping.size,
			mapping.rights, arena);
}

static enum core_error map_image(cap_t space)
{
	static const struct core_standard_mapping standard[] = { CORE_STANDARD_MAPPINGS };
	uint64_t address = CORE_IMAGE_ADDRESS;
	enum core_error error = CORE_OK;

	for (cap_t frame = CAP_SEGMENTS; frame < CAP_SEGMENTS + CORE_SEGMENT_FRAMES; frame++) {
		struct core_identity segment = core_identify(frame);

		error = error
				?: map_into(space,
					    (struct mapping){ frame, 0, address, segment.size,
							      segment.rights });
		address += segment.size;
	}
	for (size_t index = 0; !error && index < COUNT_OF(standard); index++)
		error = map_into(space, (struct mapping){ standard[index].frame, 0,
							  standard[index].address,
							  core_identify(standard[index].frame).size,
							  standard[index].rights });
	return error;
}

static enum core_error build(unsigned int number)
{
	cap_t space;
	enum core_error error = slot_allocate(&space);

	error = error ?: core_retype(arena, CORE_SPACE, 0, CAP_TABLE, space) ?: map_image(space);
	for (size_t index = 0; !error && index < library_count; index++)
		error = map_into(space, library[index]);
	if (!error)
		tables[number] = space;
	return error;
}

static void start_afresh(void)
{
	supervisor_move_runner(CAP_SPACE);
	memset(&tables[1], 0, sizeof(tables) - sizeof(*tables));
	core_revoke(arena);
	if (entered && build(entered))
		give_up("the cell's memory is too small for a second process; raise \"memory\"");
	supervisor_move_runner(tables[entered]);
}

void node_enter_tables(unsigned int space)
{
	if (space == entered)
		return;
	entered = space;
	if (tables[space] || !build(space))
		supervisor_move_runner(tables[space]);
	else
		start_afresh();
}

gpa_t node_page_table(void)
{
	return core_identify(tables[entered]).address;
}

static void remember(struct mapping mapping)
{
	struct mapping *last = &library[library_count - !!library_count];

	if (last->frame == mapping.frame && last->rights == mapping.rights &&
	    last->offset + last->size == mapping.offset &&
	    last->address + last->size == mapping.address)
		last->size += mapping.size;
	else
		library[library_count++] = mapping;
}

bool library_map(struct mapping mapping)
{
	if (library_count == MAX_LIBRARY_MAPPINGS ||
	    map_at(mapping.frame, mapping.offset, mapping.address, mapping.size, mapping.rights))
		return false;
	remember(mapping);
	for (unsigned int space = 1; space < MAX_SPACES; space++)
		if (tables[space] && map_into(tables[space], mapping))
			start_afresh();
	return true;
}

void library_forget(cap_t frame)
{
	for (size_t index = library_count; index--;)
		if (library[index].frame == frame)
			library[index] = library[--library_count];
}

static void unmap_large_page(cap_t space, uintptr_t address)
{
	core_unmap(space, align_down(address, LARGE_SIZE), LARGE_SIZE);
}

bool tables_map(struct mapping mapping)
{
	enum core_error error = map_into(tables[entered], mapping);

	users[entered] |= own_bit();
	if (error == CORE_ERROR_ADDRESS) { /* a large page is there */
		unmap_large_page(tables[entered], mapping.address);
		error = map_into(tables[entered], mapping);
	}
	if (error == CORE_ERROR_NO_MEMORY) {
		start_afresh();
		error = map_into(tables[entered], mapping);
	}
	return !error;
}

static void unmap_here(cap_t space, uintptr_t start, uintptr_t end)
{
	uint64_t values[CORE_ARGUMENTS] = { space, start, end - start };

	/* On failure the address and the size say what is left. */
	while (space && core_invoke(CORE_CALL_UNMAP, values) == CORE_ERROR_ADDRESS)
		unmap_large_page(space, values[1]);
}

/* The runner and the helpers all come here. The one that takes the request finishes it. */
void node_serve_unmapping(void)
{
	if (!(__atomic_load_n(&unmapping.asked, __ATOMIC_RELAXED) & own_bit()) ||
	    !(__atomic_fetch_and(&unmapping.asked, ~own_bit(), __ATOMIC_SEQ_CST) & own_bit()))
		return;
	unmap_here(tables[unmapping.space], unmapping.start, unmapping.end);
	__atomic_fetch_and(&unmapping.unfinished, ~own_bit(), __ATOMIC_SEQ_CST);
}

void node_unmap(unsigned int space, uintptr_t start, uintptr_t end)
{
	uint64_t others = users[space] & ~own_bit();

	unmapping.space = space;
	unmapping.start = start;
	unmapping.end = end;
	unmapping.unfinished = others;
	__atomic_store_n(&unmapping.asked, others, __ATOMIC_SEQ_CST);
	for (; others; others &= others - 1)
		node_ring(__builtin_ctzll(others));
	unmap_here(tables[space], start, end);
	for (unsigned int rounds = 0; __atomic_load_n(&unmapping.unfinished, __ATOMIC_ACQUIRE);)
		node_relax(rounds++);
}

bool bind_lastingly(cap_t interrupt, cap_t source, uint64_t index, volatile uint32_t *word)
{
	unsigned int space = entered;
	enum core_error error;

	node_enter_tables(0);
	error = core_bind(interrupt, source, index, word);
	node_enter_tables(space);
	return !error;
}

void tables_init(void)
{
	uint64_t reserve = OBJECT_RESERVE, unused = 0;
	cap_t roomiest = CAP_MEMORY;

	for (unsigned int slot = 0; slot < CLOISTER_PCI_SLOTS; slot++)
		reserve += node_function(slot) ? FUNCTION_RESERVE : 0;
	for (cap_t untyped = CAP_MEMORY; untyped < CAP_MEMORY + CORE_MEMORY_RANGES; untyped++) {
		if (core_identify(untyped).unused > unused) {
			unused = core_identify(untyped).unused;
			roomiest = untyped;
		}
	}
	if (slot_allocate(&arena) ||
	    core_retype(roomiest, CORE_UNTYPED,
			align_down(unused - MIN(reserve, unused / 2), FRAME_SIZE), CAP_TABLE,
			arena))
		needed(NULL);
}
