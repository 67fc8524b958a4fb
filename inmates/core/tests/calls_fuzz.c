// SPDX-License-Identifier: GPL-2.0-only
/*
 * Threads make any system calls on the kernel's own code, between faults and interrupts. No
 * capability may reach further than its parent, no two objects may overlap, and a refused call
 * changes nothing.
 */
#include <cloister/core-image.h>
#include <stdio.h>
#include <sys/mman.h>

#include "entry.h"
#include "fuzz.h"
#include "kernel.h"
#include "ring.h"

#define MEMORY	   0x40000000
#define FIRST_PAGE 2 /* after the cell's own data */
#define SPARE_PAGE 5
#define PAGES	   7
#define SLOTS	   18
#define FIRST_EDGE 0xf0
#define CALL_RIP   0x1002
#define AGAIN_RIP  0x1000
#define ARGUMENTS  6
#define MOST_STEPS 48

enum slot {
	TABLE,
	UNTYPED,
	SPACE,
	THREAD,
	FRAME,
	KCB, /* these come from the roots of the same number */
	PORTS,
	PIN,
	FUNCTION,
	BAR,
	FREE
};

enum event {
	FAULT = CORE_CALL_COUNT,
	INTERRUPT,
	STORE,
	EVENTS
};

const struct fuzz_limits fuzz_limits = { 256, 10000 };

/* a address, m address with rights, n number, s slot, z size */
static const char *const kinds[CORE_CALL_COUNT] = {
	[CORE_CALL_RETYPE] = "snzss",	  [CORE_CALL_COPY] = "sssnzz",
	[CORE_CALL_REVOKE] = "s",	  [CORE_CALL_DELETE] = "s",
	[CORE_CALL_IDENTIFY] = "s",	  [CORE_CALL_MAP] = "sszmzs",
	[CORE_CALL_UNMAP] = "saz",	  [CORE_CALL_CONFIGURE] = "ssss",
	[CORE_CALL_SET_PRIORITY] = "snn", [CORE_CALL_REFLECT] = "sa",
	[CORE_CALL_READ_CONTEXT] = "sa",  [CORE_CALL_WRITE_CONTEXT] = "sa",
	[CORE_CALL_START] = "s",	  [CORE_CALL_STOP] = "s",
	[CORE_CALL_YIELD] = "",		  [CORE_CALL_CALL] = "s",
	[CORE_CALL_RECEIVE] = "s",	  [CORE_CALL_REPLY] = "",
	[CORE_CALL_WAIT] = "ann",	  [CORE_CALL_WAKE] = "an",
	[CORE_CALL_BIND] = "ssna",	  [CORE_CALL_RING] = "snn",
	[CORE_CALL_PORT] = "snnn",	  [CORE_CALL_CONFIG] = "snnn",
	[CORE_CALL_OPEN_DMA] = "ssss",	  [CORE_CALL_EXIT] = "s",
};

char *cell_memory;

static struct {
	struct capability roots[FREE];
	kcb_t kcb;
	struct core_node node;
	struct core_view view;
	uint64_t now, open_windows, translation_drops;
} machine;

static struct census {
	uint64_t digest, threads, windows, mappings, bindings;
} census;

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)
void cpu_unload(void)
{
}

void cpu_drop_translations(void)
{
	machine.translation_drops++;
}

struct cloister_result cpu_hypercall(uint64_t call, uint64_t first, uint64_t second, uint64_t third,
				     uint64_t fourth)
{
	return (struct cloister_result){ 0 };
}

void device_route(const struct interrupt *interrupt, bool enabled)
{
	const struct capability *source = &interrupt->slots[INTERRUPT_SOURCE];

	assert_true(source->type == CORE_PIN || interrupt->index + MSIX_ENTRY_SIZE <= source->size);
}

void device_ring(uint32_t node, unsigned int doorbell)
{
	assert_int_equal(node, 0);
	machine.node.doorbells |= BIT(doorbell);
}

uint32_t device_port(uint16_t port, unsigned int bytes, bool write, uint32_t value)
{
	assert_true(
		range_within(port - machine.roots[PORTS].number, bytes, machine.roots[PORTS].size));
	return 0;
}

uint32_t device_config(unsigned int slot, unsigned int offset, unsigned int bytes, bool write,
		       uint32_t value)
{
	assert_true(slot == machine.roots[FUNCTION].number && offset % bytes == 0 &&
		    offset <= UINT8_MAX);
	return 0;
}

bool device_set_dma(unsigned int slot, gpa_t start, uint64_t size, bool open)
{
	machine.open_windows += open ? 1 : -1;
	return true;
}
// NOLINTEND(misc-unused-parameters)

void kernel_panic(const char *pattern, ...)
{
	va_list arguments;

	va_start(arguments, pattern);
	vfprintf(stderr, pattern, arguments);
	va_end(arguments);
	abort();
}

void fuzz_set_up(void)
{
	cell_memory = mmap((void *)MEMORY, PAGES * LARGE_PAGE_SIZE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	assert_ptr_equal(cell_memory, MEMORY);
}

#define SEED_CALL(name, ...) SEED(CORE_CALL_##name, ##__VA_ARGS__)
#define ONE_FRAME	     0x41

void fuzz_make_seeds(void)
{
	SEED_CALL(RETYPE, UNTYPED, CORE_THREAD, 0, TABLE, FREE);
	SEED_CALL(RETYPE, UNTYPED, CORE_ENDPOINT, 0, TABLE, FREE + 1);
	SEED_CALL(CONFIGURE, FREE, TABLE, SPACE, FREE + 1);
	SEED_CALL(WRITE_CONTEXT, FREE, 1);
	SEED_CALL(START, FREE);
	SEED_CALL(RECEIVE, FREE + 1);
	SEED_CALL(CALL, FREE + 1);
	SEED_CALL(REPLY);
	SEED_CALL(WAIT, 1, 0, 2);
	SEED(FAULT, INTERRUPT, 0, INTERRUPT, 0);
	SEED_CALL(REVOKE, UNTYPED);
	seed_end();

	SEED_CALL(RETYPE, UNTYPED, CORE_INTERRUPT, 0, TABLE, FREE);
	SEED_CALL(RETYPE, UNTYPED, CORE_FRAME, ONE_FRAME + 1, TABLE, FREE + 1);
	SEED_CALL(COPY, FREE + 1, TABLE, FREE + 2, CORE_ALL_RIGHTS, ONE_FRAME, ONE_FRAME);
	SEED_CALL(MAP, SPACE, FREE + 2, 0, 2, CORE_READ | CORE_WRITE, ONE_FRAME, UNTYPED);
	SEED_CALL(BIND, FREE, PIN, 0, 2);
	SEED(INTERRUPT, 0);
	SEED_CALL(UNMAP, SPACE, 2, ONE_FRAME);
	SEED_CALL(PORT, PORTS, 8, 2, 1);
	seed_end();

	SEED_CALL(RETYPE, KCB, CORE_UNTYPED, 0x81, TABLE, FREE);
	SEED_CALL(RETYPE, FREE, CORE_FRAME, 0x81, TABLE, FREE + 1);
	SEED_CALL(OPEN_DMA, FUNCTION, FREE + 1, TABLE, FREE + 2);
	SEED_CALL(MAP, SPACE, FREE + 1, 0, 4, CORE_READ | CORE_LARGE, 0x81, UNTYPED);
	SEED_CALL(RETYPE, UNTYPED, CORE_TABLE, 4, TABLE, FREE + 3);
	SEED_CALL(RETYPE, UNTYPED, CORE_SPACE, 0, FREE + 3, 0);
	SEED_CALL(DELETE, FREE);
	SEED_CALL(DELETE, TABLE);
	seed_end();
}

static void give_root(struct place place, enum slot slot, enum core_type type, uint64_t number,
		      uint64_t size)
{
	machine.roots[slot] = (struct capability){ .type = type,
						   .rights = CORE_ALL_RIGHTS,
						   .flags = slot == BAR ? CAPABILITY_DEVICE : 0,
						   .number = number,
						   .size = size };
	place.slot += slot;
	capability_copy(&machine.roots[slot], place, CORE_ALL_RIGHTS, 0, 0);
}

static void start_first_thread(struct capability *slots)
{
	struct thread *thread = slots[THREAD].object;

	capability_copy(&slots[TABLE],
			(struct place){ &thread->slots[THREAD_TABLE], &slots[THREAD] },
			CORE_ALL_RIGHTS, 0, 0);
	capability_copy(&slots[SPACE],
			(struct place){ &thread->slots[THREAD_SPACE], &slots[THREAD] },
			CORE_ALL_RIGHTS, 0, 0);
	assert_int_equal(space_map(&(struct map_request){ &slots[SPACE], &slots[FRAME],
							  &machine.roots[UNTYPED], 0, PAGE_SIZE,
							  PAGE_SIZE, CORE_READ | CORE_WRITE }),
			 CORE_OK);
	thread->ceiling = CORE_PRIORITIES - 1;
	thread_make_ready(kernel.kcb, thread);
}

/* As core-boot does. */
static void build_node(void)
{
	struct capability *memory = &machine.roots[UNTYPED], *table = &machine.roots[TABLE], *slots;

	madvise(cell_memory, PAGES * LARGE_PAGE_SIZE, MADV_DONTNEED);
	memset(&machine, 0, sizeof(machine));
	machine.kcb.version = KCB_VERSION;
	machine.node = (struct core_node){ .kcb = &machine.kcb,
					   .view = &machine.view,
					   .next = &machine.node };
	kernel = (struct kernel){ &machine.node, &machine.node, &machine.kcb,
				  .steps_left = WORK_STEPS };
	core_mailbox->node_count = 1;
	core_cell->spare.first = core_cell->spare.clean = SPARE_PAGE;
	core_cell->spare.end = PAGES;

	*memory = (struct capability){ .type = CORE_UNTYPED,
				       .rights = CORE_ALL_RIGHTS,
				       .object = direct(FIRST_PAGE * LARGE_PAGE_SIZE),
				       .size = (SPARE_PAGE - FIRST_PAGE) * LARGE_PAGE_SIZE };
	untyped_retype(memory, CORE_TABLE, SLOTS - 1, (struct place){ table, memory });
	slots = table->object;
	capability_copy(table, (struct place){ slots, table }, CORE_ALL_RIGHTS, 0, 0);
	untyped_retype(memory, CORE_SPACE, 0, (struct place){ &slots[SPACE], table });
	untyped_retype(memory, CORE_THREAD, 0, (struct place){ &slots[THREAD], table });
	untyped_retype(memory, CORE_FRAME, PAGE_SIZE, (struct place){ &slots[FRAME], table });
	start_first_thread(slots);
	untyped_retype(memory, CORE_UNTYPED, 2 * LARGE_PAGE_SIZE,
		       (struct place){ &slots[UNTYPED], table });
	give_root((struct place){ slots, table }, KCB, CORE_KCB, MEMORY, 0);
	give_root((struct place){ slots, table }, PORTS, CORE_PORTS, 8, 8);
	give_root((struct place){ slots, table }, PIN, CORE_PIN, 4, 0);
	give_root((struct place){ slots, table }, FUNCTION, CORE_FUNCTION, 1, 0);
	give_root((struct place){ slots, table }, BAR, CORE_FRAME, MEMORY + BIT(32), 2 * PAGE_SIZE);
}

static uint64_t bytes_of(const struct capability *capability)
{
	return capability->size * (capability->type == CORE_TABLE ? sizeof(*capability) : 1);
}

static void count(uint64_t value)
{
	census.digest = census.digest * 31 + value;
}

static void check_entry(const struct capability *mapping)
{
	uint64_t entry = *mapping->entry;

	assert_int_equal(entry & PTE_ADDRESS, physical_address(mapping->object));
	assert_int_equal(!(entry & PTE_WRITE), !(mapping->rights & CORE_WRITE));
	assert_true(mapping->type == CORE_PAGE_TABLE || !(entry & PTE_WRITE) ||
		    entry & CLOISTER_PTE_NO_EXECUTE);
	census.mappings++;
}

/* New children come first, and objects are made from the bottom up. */
static void check_tree(const struct capability *parent)
{
	uint64_t end = parent->number + bytes_of(parent);

	count((uintptr_t)parent + parent->number + parent->rights + parent->size);
	census.threads += parent->type == CORE_THREAD && parent->flags & CAPABILITY_ORIGINAL;
	census.windows += parent->type == CORE_DMA_WINDOW;
	if (parent->flags & CAPABILITY_BINDING)
		census.bindings += ((const struct interrupt *)parent->data)->word != NULL;
	else if (parent->type == CORE_MAPPING || parent->type == CORE_PAGE_TABLE)
		check_entry(parent);
	for (const struct capability *child = parent->child; child; child = child->sibling) {
		assert_true(*child->link == child && child->depth > parent->depth &&
			    child->type != CORE_EMPTY);
		if (!(child->flags & CAPABILITY_BORROWED))
			assert_true(!(child->rights & ~parent->rights) &&
				    child->number >= parent->number &&
				    child->number + bytes_of(child) <= end);
		if (parent->type == CORE_UNTYPED)
			end = child->number;
		check_tree(child);
	}
}

static void check_node(void)
{
	uint64_t mappings = census.mappings;

	census = (struct census){ 0 };
	for (enum slot root = UNTYPED; root < FREE; root++)
		check_tree(&machine.roots[root]);
	kcb_check(&machine.kcb);
	for_each_thread(thread, machine.kcb.threads, RING_ALL) {
		assert_true(thread->registers.cs == USER_CODE &&
			    thread->registers.rflags & RFLAGS_IF);
		count(thread->state << 16 | thread->priority << 8 | thread->ceiling);
		count(thread->reflector + thread->fs_base);
		census.threads--;
	}
	assert_int_equal(census.threads, 0);
	assert_int_equal(census.windows, machine.open_windows);
	assert_int_equal(census.bindings,
			 INTERRUPT_SLOTS * __builtin_popcountll(machine.kcb.bound_lines));
	assert_true(census.mappings >= mappings || machine.translation_drops);
	machine.translation_drops = 0;
}

static uint64_t take_value(char kind)
{
	static const uint64_t edges[] = { UINT64_MAX,	  -PAGE_SIZE,
					  BIT(32),	  BIT(63),
					  CORE_USER_END,  BIT(39),
					  CORE_MAX_SLOTS, CORE_USER_END - PAGE_SIZE };
	uint64_t choice = take_number(1), low = choice % 64;

	if (kind == 'm') {
		uint64_t rights = take_number(1) % (2 * CORE_LARGE);

		return choice % 4 * PAGE_SIZE + low / 4 % 4 * LARGE_PAGE_SIZE +
		       choice / 64 * BIT(30) + rights;
	}
	if (choice >= FIRST_EDGE)
		return choice == UINT8_MAX ? take_number(sizeof(uint64_t)) : edges[choice % 8];
	if (kind == 'a')
		return choice % 4 * PAGE_SIZE + low / 4 % 4 * LARGE_PAGE_SIZE +
		       low / 16 * sizeof(uint16_t);
	if (kind == 'z')
		return choice < 64    ? low
		       : choice < 128 ? low * PAGE_SIZE
				      : low % 4 * LARGE_PAGE_SIZE;
	return kind == 's' ? choice % SLOTS : choice;
}

static void take_call(enum core_call call, struct core_registers *registers)
{
	uint64_t *arguments[ARGUMENTS] = { &registers->rdi, &registers->rsi, &registers->rdx,
					   &registers->r10, &registers->r8,  &registers->r9 };

	registers->rax = call;
	for (size_t i = 0; kinds[call][i]; i++)
		*arguments[i] = take_value(kinds[call][i]);
}

/* A call that the kernel has rewound is made again, whatever the input says. */
static void make_call(enum core_call call)
{
	struct core_registers *registers = &kernel.current->registers;
	bool again = registers->rip == AGAIN_RIP && registers->rax < CORE_CALL_COUNT, makes_frame;
	uint64_t before = census.digest;

	if (!again)
		take_call(call, registers);
	call = registers->rax;
	makes_frame = call == CORE_CALL_RETYPE && registers->rsi == CORE_FRAME;
	registers->rip = CALL_RIP;
	call_dispatch(call);
	check_node();
	if (registers->rip != CALL_RIP)
		return;
	if (makes_frame && !registers->rax) /* it comes zeroed, and may be filled with anything */
		assert_int_equal((*(uint64_t *)direct(registers->rsi))--, 0);
	if (registers->rax && call != CORE_CALL_MAP && call != CORE_CALL_UNMAP)
		assert_int_equal(census.digest, before);
}

static void store(void)
{
	uint64_t *word = space_pointer(take_number(sizeof(uint16_t)), sizeof(*word), CORE_WRITE);
	uint64_t value = take_value('n');

	if (word)
		*word = value;
}

static void interrupt(void)
{
	interrupt_deliver_line(take_number(1) % CORE_INTERRUPTS);
	interrupt_deliver_doorbells();
	wait_expire(&machine.node, ++machine.now);
	thread_preempt(false);
}

void fuzz_one(void)
{
	build_node();
	census.mappings = 0;
	check_node();
	for (int left = MOST_STEPS; left && fuzz_input.left; left--) {
		unsigned int event = take_number(1) % EVENTS;

		if (!kernel.current && first_ready(kernel.kcb))
			thread_dispatch(first_ready(kernel.kcb));
		if (kernel.current && event < CORE_CALL_COUNT) {
			make_call(event);
			continue;
		}
		if (!kernel.current || event == INTERRUPT)
			interrupt();
		else if (event == FAULT)
			message_fault();
		else
			store();
		check_node();
	}
}
