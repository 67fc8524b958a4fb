// SPDX-License-Identifier: GPL-2.0-only
/* Makes random calls on the kernel's own code and on the model, and compares them after each. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <cmocka.h>
#include <cloister/core-image.h>
#include "model.h"

#define SEEDS	       30
#define STEPS	       1000
#define SLOTS	       24
#define UNTYPED_START  0x400000
#define UNTYPED_SIZE   0x1000000
#define MEMORY_SIZE    (UNTYPED_START + UNTYPED_SIZE)
#define SYSCALL_LENGTH 2

enum {
	OWN_TABLE,
	OWN_MEMORY,
	FIRST_SLOT
};

/* The caller stands outside what it can name, so no call can end it. */
static struct {
	struct capability table[SLOTS], root;
	struct thread thread;
	kcb_t kcb;
} caller;
static struct record root_table;
static unsigned int repeats;

static uint64_t pick(uint64_t limit)
{
	return (uint64_t)random() % limit;
}

static void start_afresh(void)
{
	memset(&caller, 0, sizeof(caller));
	memset(records, 0, sizeof(records));
	memset(cell_memory, 0, MEMORY_SIZE);
	caller.kcb.version = KCB_VERSION;
	caller.root = (struct capability){
		.type = CORE_TABLE, .rights = CORE_ALL_RIGHTS, .object = caller.table, .size = SLOTS
	};
	caller.thread.slots[THREAD_TABLE] = caller.table[OWN_TABLE] = caller.root;
	caller.table[OWN_MEMORY] = (struct capability){ .type = CORE_UNTYPED,
							.rights = CORE_ALL_RIGHTS,
							.object = direct(UNTYPED_START),
							.size = UNTYPED_SIZE };
	kernel = (struct kernel){ .kcb = &caller.kcb, .current = &caller.thread };

	root_table = (struct record){ .type = CORE_TABLE,
				      .rights = CORE_ALL_RIGHTS,
				      .address = physical_address(caller.table),
				      .size = SLOTS,
				      .original = &root_table };
	records[OWN_TABLE] = root_table;
	records[OWN_MEMORY] = (struct record){ .type = CORE_UNTYPED,
					       .rights = CORE_ALL_RIGHTS,
					       .address = UNTYPED_START,
					       .size = UNTYPED_SIZE,
					       .index = OWN_MEMORY };
	records[OWN_TABLE].holder = records[OWN_MEMORY].holder = &root_table;
}

/* Makes the call again for as long as the kernel rewinds it, as the CPU would. */
static enum core_error invoke(enum core_call call, const uint64_t arguments[6])
{
	struct core_registers *registers = &caller.thread.registers;

	*registers = (struct core_registers){ .rdi = arguments[0],
					      .rsi = arguments[1],
					      .rdx = arguments[2],
					      .r10 = arguments[3],
					      .r8 = arguments[4],
					      .r9 = arguments[5] };
	for (;; repeats++) {
		registers->rip = SYSCALL_LENGTH;
		call_dispatch(call);
		if (registers->rip)
			return registers->rax;
	}
}

#define INVOKE(call, ...)      invoke(CORE_CALL_##call, (uint64_t[6]){ __VA_ARGS__ })
#define AGREE(error, expected) assert_int_equal((error) == CORE_OK, expected)

static struct record *own(uint64_t index)
{
	return model_find(&root_table, index);
}

/* Mostly a slot with that type in it, if there is one. */
static uint64_t pick_slot(enum core_type type)
{
	uint64_t index = 0;

	for (uint64_t tries = pick(10) ? SLOTS : 1; tries; tries--) {
		index = pick(SLOTS);
		if (caller.table[index].type == type)
			break;
	}
	return index;
}

static uint64_t pick_address(void)
{
	return pick(2) * BIT(39) + pick(2) * LARGE_PAGE_SIZE + pick(3) * PAGE_SIZE;
}

static struct capability *slot_for(const struct record *record)
{
	void *object = direct(record->holder->address);

	if (record->holder->type == CORE_TABLE)
		return (struct capability *)object + record->index;
	if (record->holder->type == CORE_THREAD)
		return &((struct thread *)object)->slots[record->index];
	return &((struct page_table *)object)->slots[record->index];
}

static void try_retype(void)
{
	uint64_t untyped = pick_slot(CORE_UNTYPED),
		 table = pick(2) ? OWN_TABLE : pick_slot(CORE_TABLE);
	enum core_type type = CORE_UNTYPED + pick(CORE_INTERRUPT);
	uint64_t size = type == CORE_TABLE ? 1 + pick(SLOTS)
					   : (1 + pick(type == CORE_FRAME ? 3 : 100)) * PAGE_SIZE;
	uint64_t index = pick_slot(CORE_EMPTY);
	bool made = model_retype(own(untyped), type, size, own(table), index);

	AGREE(INVOKE(RETYPE, untyped, type, size, table, index), made);
	if (made && type == CORE_FRAME) {
		uint64_t *words = direct(caller.thread.registers.rsi);

		/* It comes zeroed, and nothing else may mind what is then written there. */
		for (uint64_t i = 0; i < size / sizeof(*words); i++)
			assert_true(words[i]-- == 0);
	}
}

static void try_copy(void)
{
	uint64_t source = pick(SLOTS), table = pick(2) ? OWN_TABLE : pick_slot(CORE_TABLE);
	uint64_t index = pick_slot(CORE_EMPTY),
		 rights = pick(3) ? CORE_ALL_RIGHTS : pick(CORE_ALL_RIGHTS);

	AGREE(INVOKE(COPY, source, table, index, rights),
	      model_copy(own(source), own(table), index, rights));
}

static void try_delete(void)
{
	uint64_t index = FIRST_SLOT + pick(SLOTS - FIRST_SLOT);

	AGREE(INVOKE(DELETE, index), own(index) != NULL);
	model_delete(own(index));
}

static void try_revoke(void)
{
	uint64_t index = pick(SLOTS);

	if (index == OWN_MEMORY && pick(4))
		return;
	AGREE(INVOKE(REVOKE, index), own(index) != NULL);
	if (own(index))
		model_revoke(own(index));
}

static void try_map(void)
{
	uint64_t space = pick_slot(CORE_SPACE), frame = pick_slot(CORE_FRAME),
		 untyped = pick_slot(CORE_UNTYPED);
	uint64_t address = pick_address(),
		 rights = pick(CORE_ALL_RIGHTS + 1) | (pick(4) ? CORE_READ : 0);

	AGREE(INVOKE(MAP, space, frame, 0, address | rights, PAGE_SIZE, untyped),
	      model_map(own(space), own(frame), address, rights, own(untyped)));
}

static void try_unmap(void)
{
	uint64_t space = pick_slot(CORE_SPACE), address = pick_address();

	AGREE(INVOKE(UNMAP, space, address, PAGE_SIZE), model_unmap(own(space), address));
}

static void try_configure(void)
{
	uint64_t thread = pick_slot(CORE_THREAD), table = pick_slot(CORE_TABLE);
	uint64_t space = pick_slot(CORE_SPACE), faults = pick_slot(CORE_ENDPOINT);
	struct record *given[] = { own(table), own(space), own(faults) };

	AGREE(INVOKE(CONFIGURE, thread, table, space, faults), model_configure(own(thread), given));
	INVOKE(START, thread); /* so that deleting it has rings to mend */
}

static unsigned int count_tree(const struct capability *capability)
{
	unsigned int count = 1;

	for (const struct capability *child = capability->child; child; child = child->sibling) {
		assert_ptr_equal(*child->link, child);
		assert_true(child->depth > capability->depth);
		count += count_tree(child);
	}
	return count;
}

static void compare_entries(const struct page_table *table, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		const struct capability *slot = &table->slots[i];
		uint64_t entry = table->entries[i];

		if (!entry && slot->type == CORE_EMPTY)
			continue;
		assert_int_equal(entry & PTE_ADDRESS, physical_address(slot->object));
		assert_int_equal(!(entry & PTE_WRITE), !(slot->rights & CORE_WRITE));
		assert_int_equal(!!(entry & CLOISTER_PTE_NO_EXECUTE),
				 !(slot->rights & CORE_EXECUTE));
	}
}

/* Returns how many mappings there are. */
static unsigned int compare(void)
{
	unsigned int count = 0, mappings = 0;

	for_each_record(record) {
		const struct capability *slot = slot_for(record);

		assert_int_equal(slot->type, record->type);
		assert_int_equal(slot->rights, record->rights);
		assert_int_equal(slot->size, record->size);
		assert_int_equal(physical_address(slot->object), record->address);
		if (record->original == record && record->type == CORE_SPACE)
			compare_entries(slot->object, PAGE_TABLE_SLOTS / 2);
		if (record->type == CORE_PAGE_TABLE)
			compare_entries(slot->object, PAGE_TABLE_SLOTS);
		mappings += record->type == CORE_MAPPING;
		count++;
	}
	assert_int_equal(count_tree(&caller.table[OWN_TABLE]) +
				 count_tree(&caller.table[OWN_MEMORY]),
			 count);
	kcb_check(&caller.kcb);
	return mappings;
}

static void test_calls_agree_with_the_model(void **state)
{
	static void (*const steps[])(void) = { try_retype, try_retype, try_retype, try_copy,
					       try_map,	   try_map,    try_unmap,  try_configure,
					       try_delete, try_revoke };
	unsigned int mappings_lost = 0;

	(void)state;
	for (unsigned int seed = 1; seed <= SEEDS; seed++) {
		srandom(seed);
		start_afresh();
		for (unsigned int step = 0, before = 0, after; step < STEPS;
		     step++, before = after) {
			translation_drops = 0;
			steps[pick(sizeof(steps) / sizeof(*steps))]();
			after = compare();
			assert_true(after >= before || translation_drops);
			mappings_lost += after < before;
		}
	}
	assert_true(mappings_lost > SEEDS && repeats > SEEDS); /* it has been to the hard places */
}

/* Each table holds the next one's original, and the last holds a copy of the first. */
static void test_nesting_is_limited_and_ends_in_steps(void **state)
{
	const uint64_t first = FIRST_SLOT;
	struct capability *table = &caller.table[first];
	unsigned int depth = 1;

	(void)state;
	start_afresh();
	assert_int_equal(INVOKE(RETYPE, OWN_MEMORY, CORE_TABLE, 2, OWN_TABLE, first), CORE_OK);
	for (;; depth++) {
		struct place next = { table->object, table };

		if (untyped_retype(&caller.table[OWN_MEMORY], CORE_TABLE, 2, next))
			break;
		assert_int_equal(capability_copy(&caller.table[first],
						 (struct place){ next.slot + 1, table },
						 CORE_ALL_RIGHTS, 0, 0),
				 CORE_OK);
		table = next.slot;
	}
	assert_int_equal(depth, CORE_MAX_DEPTH);
	repeats = 0;
	assert_int_equal(INVOKE(DELETE, first), CORE_OK);
	assert_null(caller.table[OWN_MEMORY].child);
	assert_true(repeats >= CORE_MAX_DEPTH / WORK_STEPS);
}

static void test_a_copy_covers_no_more_than_its_source(void **state)
{
	const uint64_t frame = FIRST_SLOT, part = frame + 1, other = frame + 2;

	(void)state;
	start_afresh();
	assert_int_equal(INVOKE(RETYPE, OWN_MEMORY, CORE_FRAME, 4 * PAGE_SIZE, OWN_TABLE, frame),
			 CORE_OK);
	assert_int_equal(INVOKE(COPY, frame, OWN_TABLE, part, CORE_READ, PAGE_SIZE, 2 * PAGE_SIZE),
			 CORE_OK);
	assert_ptr_equal(caller.table[part].object, direct(UNTYPED_START + PAGE_SIZE));
	AGREE(INVOKE(COPY, part, OWN_TABLE, other, CORE_READ, PAGE_SIZE, 2 * PAGE_SIZE), false);
	AGREE(INVOKE(COPY, part, OWN_TABLE, other, CORE_READ, -PAGE_SIZE, 2 * PAGE_SIZE), false);
	AGREE(INVOKE(COPY, part, OWN_TABLE, other, CORE_READ, 1, PAGE_SIZE), false);
	AGREE(INVOKE(COPY, OWN_TABLE, OWN_TABLE, other, CORE_READ, PAGE_SIZE, 1), false);
}

/* Returns whether a node's arrival on a CPU, which raises all of its interrupts, counts there. */
static bool counts_interrupts(const uint32_t *word)
{
	uint32_t before = *word;

	interrupt_announce(&(struct core_node){ .kcb = &caller.kcb }, true);
	kcb_check(&caller.kcb);
	return *word != before;
}

static void test_a_binding_needs_its_rights_and_ends_with_what_it_holds(void **state)
{
	const uint64_t frame = FIRST_SLOT, space = frame + 1, interrupt = frame + 2;
	const uint64_t kcb = frame + 3, address = PAGE_SIZE;
	const uint64_t revoked[] = { kcb, frame, OWN_MEMORY };

	(void)state;
	for (size_t i = 0; i < sizeof(revoked) / sizeof(*revoked); i++) {
		const uint32_t *word;

		start_afresh();
		AGREE(INVOKE(RETYPE, OWN_MEMORY, CORE_FRAME, PAGE_SIZE, OWN_TABLE, frame), true);
		AGREE(INVOKE(RETYPE, OWN_MEMORY, CORE_SPACE, 0, OWN_TABLE, space), true);
		AGREE(INVOKE(RETYPE, OWN_MEMORY, CORE_INTERRUPT, 0, OWN_TABLE, interrupt), true);
		AGREE(INVOKE(MAP, space, frame, 0, address | CORE_READ | CORE_WRITE, PAGE_SIZE,
			     OWN_MEMORY),
		      true);
		word = caller.table[frame].object;
		caller.thread.slots[THREAD_SPACE] = capability_clone(&caller.table[space]);
		caller.table[kcb] = (struct capability){ .type = CORE_KCB };
		assert_int_equal(INVOKE(BIND, interrupt, kcb, 0, address), CORE_ERROR_RIGHTS);

		caller.table[kcb].rights = CORE_READ;
		AGREE(INVOKE(BIND, interrupt, kcb, 0, address), true);
		assert_true(counts_interrupts(word));
		AGREE(INVOKE(REVOKE, revoked[i]), true);
		assert_false(counts_interrupts(word));
		assert_int_equal(caller.kcb.bound_lines, 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_calls_agree_with_the_model),
		cmocka_unit_test(test_nesting_is_limited_and_ends_in_steps),
		cmocka_unit_test(test_a_copy_covers_no_more_than_its_source),
		cmocka_unit_test(test_a_binding_needs_its_rights_and_ends_with_what_it_holds),
	};

	cell_memory = aligned_alloc(LARGE_PAGE_SIZE, MEMORY_SIZE);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
