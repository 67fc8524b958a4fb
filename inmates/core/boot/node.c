// SPDX-License-Identifier: GPL-2.0-only
/* Makes a node's KCB and its first program, with the kernel's own code for capabilities. */
#include <cloister/console.h>
#include <cloister/core/elf.h>
#include "boot.h"

#define PORT_COUNT 0x10000

/* The node that is being built. */
static struct {
	struct capability *memory; /* the root of all that is made for it */
	struct capability *table;
	uint64_t next_slot;
} built;

static void must(enum core_error error)
{
	if (error)
		panic("core-boot: the cell has too little memory for its nodes (error %d)", error);
}

static struct place place_at(uint64_t index)
{
	return (struct place){ (struct capability *)built.table->object + index, built.table };
}

static struct capability *make_at(uint64_t index, enum core_type type, uint64_t size)
{
	must(untyped_retype(built.memory, type, size, place_at(index)));
	return place_at(index).slot;
}

/* Init's own slots are at the end of its table, out of the library's way. */
static struct capability *make(enum core_type type, uint64_t size)
{
	return make_at(--built.next_slot, type, size);
}

static void give(uint64_t index, enum core_type type, uint8_t rights, uint64_t number,
		 uint64_t size)
{
	*place_at(index).slot = (struct capability){
		.type = type, .rights = rights, .number = number, .size = size
	};
}

static void give_span(uint64_t index, enum core_type type, uint8_t rights, struct span span)
{
	if (span.size)
		give(index, type, rights, (uintptr_t)direct(span.start), span.size);
}

static struct span share_of(struct span all, uint32_t number)
{
	uint64_t size = all.size / core_mailbox->node_count;

	size -= size % PAGE_SIZE;
	return (struct span){ all.start + number * size, size };
}

static void make_kcb(struct core_node *node, struct span memory)
{
	/* No program can name these, so none can end its own KCB. */
	struct {
		struct capability memory, table, kcb;
	} *roots = direct((uintptr_t)boot_allocate(sizeof(*roots)));

	built.memory = &roots->memory;
	built.table = &roots->table;
	built.next_slot = CORE_PROGRAM_SLOTS;
	*built.memory = (struct capability){ .type = CORE_UNTYPED,
					     .rights = CORE_ALL_RIGHTS,
					     .object = direct(memory.start),
					     .size = memory.size };
	must(untyped_retype(built.memory, CORE_KCB, 0,
			    (struct place){ &roots->kcb, built.memory }));
	must(untyped_retype(built.memory, CORE_TABLE, CORE_PROGRAM_SLOTS,
			    (struct place){ built.table, built.memory }));

	node->kcb = kernel.kcb = roots->kcb.object;
	node->spare = (char *)node->kcb + KCB_SIZE;
	kernel.kcb->version = KCB_VERSION;
	kernel.kcb->root = built.memory;
}

static void make_view(struct core_node *node, const struct layout *layout)
{
	struct capability *frame = make(CORE_FRAME, PAGE_SIZE);

	must(capability_copy(frame, place_at(CAP_VIEW), CORE_READ, 0, 0));
	node->view = frame->object;
	*node->view = (struct core_view){ .clock_scale = core_cell->clock_scale,
					  .clock_offset = layout->clock_offset,
					  .epoch = layout->epoch,
					  .node = node - core_cell->nodes,
					  .tsc_khz = cell.tsc_khz };
}

static void give_devices(uint32_t number, const struct core_info *info)
{
	give(CAP_PORTS, CORE_PORTS, CORE_ALL_RIGHTS, 0, PORT_COUNT);
	if (number == 0)
		give(CAP_UART_PIN, CORE_PIN, CORE_ALL_RIGHTS, CLOISTER_UART_PIN, 0);
	for (unsigned int slot = 0; slot < CLOISTER_PCI_SLOTS; slot++) {
		const struct core_function *function = &info->functions[slot];

		if (function->vendor)
			give(CAP_FUNCTION(slot), CORE_FUNCTION, CORE_ALL_RIGHTS, slot, 0);
		for (unsigned int bar = 0; bar < CLOISTER_BARS; bar++) {
			if (!function->bars[bar].size)
				continue;
			give_span(CAP_BAR(slot, bar), CORE_FRAME, CORE_READ | CORE_WRITE,
				  (struct span){ function->bars[bar].address,
						 function->bars[bar].size });
			place_at(CAP_BAR(slot, bar)).slot->flags = CAPABILITY_DEVICE;
		}
	}
}

static void give_common_things(const struct layout *layout)
{
	const struct span console = { CLOISTER_CONSOLE_ADDRESS, CLOISTER_CONSOLE_SIZE };
	const struct span grants = { CLOISTER_GRANTS_ADDRESS,
				     CLOISTER_IOAPIC_ADDRESS - CLOISTER_GRANTS_ADDRESS };

	give(CAP_KCB, CORE_KCB, CORE_ALL_RIGHTS, CORE_DIRECT_MAP, 0);
	give_span(CAP_INFO, CORE_FRAME, CORE_READ, layout->info);
	give_span(CAP_FILES, CORE_FRAME, CORE_READ | CORE_EXECUTE, layout->files);
	give_span(CAP_CONSOLE, CORE_FRAME, CORE_READ | CORE_WRITE, console);
	give_span(CAP_GRANTS, CORE_FRAME, CORE_READ | CORE_WRITE, grants);
	give_span(CAP_SHARED, CORE_FRAME, CORE_READ | CORE_WRITE, layout->shared);
	for (unsigned int range = 0; range < CORE_MEMORY_RANGES; range++)
		give_span(CAP_POOL + range, CORE_FRAME, CORE_ALL_RIGHTS, layout->pool[range]);
	give_span(CAP_ROSTER, CORE_FRAME, CORE_READ | CORE_WRITE, layout->roster);
}

static void give_links(void)
{
	give_span(CAP_LINKS, CORE_FRAME, CORE_READ | CORE_WRITE,
		  (struct span){ CLOISTER_LINKS_START,
				 CLOISTER_CONSOLE_ADDRESS - CLOISTER_LINKS_START });
	for (unsigned int pin = 0; pin < CLOISTER_LINK_PINS; pin++)
		give(CAP_LINK_PINS + pin, CORE_PIN, CORE_ALL_RIGHTS, CLOISTER_FIRST_LINK_PIN + pin,
		     0);
}

static void map(struct capability *frame, uint64_t address, uint64_t rights)
{
	must(space_map(&(struct map_request){ .space = place_at(CAP_SPACE).slot,
					      .frame = frame,
					      .untyped = built.memory,
					      .address = address,
					      .size = frame->size,
					      .rights = rights }));
}

/* Returns its entry. The image was built with core-boot, and is trusted. */
static uint64_t load_init(void)
{
	static const struct core_standard_mapping standard[] = { CORE_STANDARD_MAPPINGS };
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)init_image;
	const Elf64_Phdr *segments = (const Elf64_Phdr *)(init_image + header->e_phoff);

	make_at(CAP_SPACE, CORE_SPACE, 0);
	for (unsigned int i = 0; i < header->e_phnum; i++) {
		struct segment_pages pages = segment_pages(&segments[i]);
		struct capability *frame;

		if (segments[i].p_type != PT_LOAD || !pages.size)
			continue;
		frame = make(CORE_FRAME, pages.size);
		memcpy((char *)frame->object + pages.skip, init_image + segments[i].p_offset,
		       segments[i].p_filesz);
		map(frame, pages.address, pages.rights);
	}
	for (unsigned int i = 0; i < ARRAY_SIZE(standard); i++)
		map(place_at(standard[i].frame).slot, standard[i].address, standard[i].rights);
	map(make(CORE_FRAME, CORE_STACK_SIZE), CORE_STACK_ADDRESS, CORE_READ | CORE_WRITE);
	map(make(CORE_FRAME, PAGE_SIZE), CORE_ARGUMENTS_ADDRESS, CORE_READ);
	return header->e_entry;
}

static void start_init(uint64_t entry)
{
	struct core_context context = initial_context(entry, CORE_STACK_ADDRESS + CORE_STACK_SIZE);
	struct capability *holder = make_at(CAP_THREAD, CORE_THREAD, 0);
	struct thread *thread = holder->object;

	must(capability_copy(built.table, place_at(CAP_TABLE), CORE_ALL_RIGHTS, 0, 0));
	must(capability_copy(built.table, (struct place){ &thread->slots[THREAD_TABLE], holder },
			     CORE_ALL_RIGHTS, 0, 0));
	must(capability_copy(place_at(CAP_SPACE).slot,
			     (struct place){ &thread->slots[THREAD_SPACE], holder },
			     CORE_ALL_RIGHTS, 0, 0));
	must(thread_write_context(thread, &context));
	thread->priority = thread->ceiling = CORE_PRIORITIES - 1;
	thread_make_ready(kernel.kcb, thread);
}

void build_node(uint32_t number, const struct layout *layout)
{
	struct core_node *node = &core_cell->nodes[number];

	kernel.steps_left = UINT32_MAX;
	make_kcb(node, share_of(layout->memory[0], number));
	make_view(node, layout);
	give_common_things(layout);
	give_links();
	give_devices(number, physical(layout->info.start));
	start_init(load_init());
	make_at(CAP_MEMORY, CORE_UNTYPED,
		built.memory->size - ALIGN_UP(built.memory->used, PAGE_SIZE));
	give_span(CAP_MEMORY + 1, CORE_UNTYPED, CORE_ALL_RIGHTS,
		  share_of(layout->memory[1], number));
}
