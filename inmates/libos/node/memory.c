// SPDX-License-Identifier: BSD-2-Clause
/*
 * Each range of the node's memory becomes one frame capability, mapped whole in a window. What is
 * left untyped is for page tables and the kernel's other objects, which no device can be given.
 * Nodes that run one program get the same frames, the pool, ready made.
 */
#include "memory/space.h"
#include "node/internal.h"

#define WINDOW_ADDRESS 0x7d0000000000ULL
/* A page table and its capabilities take a 64th of the memory that they map. */
#define KERNEL_SHARE   48
#define KERNEL_MINIMUM (3 * MIB)

struct source {
	cap_t frame;
	struct span span;
};

static struct span spans[CORE_MEMORY_RANGES];
static cap_t span_frames[CORE_MEMORY_RANGES];
static size_t span_count;

/* A free one has an empty span. */
static struct loan {
	cap_t untyped;
	struct source source;
} loans[MAX_LOANS];

static bool holds(struct span span, gpa_t address)
{
	return address >= span.start && address < span.end;
}

static struct source source_of(cap_t frame)
{
	struct core_identity identity = core_identify(frame);

	return (struct source){ frame, { identity.address, identity.address + identity.size } };
}

/* With an address of 0, a free one. */
static struct loan *loan_at(gpa_t address)
{
	struct loan *loan = loans;

	while (address ? !holds(loan->source.span, address) : loan->source.span.end != 0)
		loan++;
	return loan;
}

static struct source memory_at(gpa_t address)
{
	size_t index = 0;

	if (frames_is_borrowed(address))
		return loan_at(address)->source;
	while (index + 1 < span_count && !holds(spans[index], address))
		index++;
	return (struct source){ span_frames[index], spans[index] };
}

static struct source device_at(gpa_t address)
{
	for (unsigned int slot = 0; slot < CLOISTER_PCI_SLOTS; slot++)
		for (unsigned int bar = 0; bar < CLOISTER_BARS; bar++) {
			const struct core_function *function = &core_info->functions[slot];

			if (address - function->bars[bar].address < function->bars[bar].size)
				return source_of(CAP_BAR(slot, bar));
		}
	return source_of(address < CLOISTER_CONSOLE_ADDRESS ? CAP_LINKS : CAP_GRANTS);
}

struct span node_grants(void)
{
	return source_of(CAP_GRANTS).span;
}

static struct span unused_part(cap_t untyped)
{
	struct core_identity identity = core_identify(untyped);
	gpa_t end = identity.address + identity.size;

	return (struct span){ end - identity.unused, end };
}

/* Takes all of the range but `kept` bytes, and returns how many of those it did not have. */
static uint64_t take_range(cap_t untyped, uint64_t kept)
{
	struct span unused = unused_part(untyped);
	struct span span = { align_up(unused.start, LARGE_SIZE), 0 };
	uint64_t size;

	if (span.start + kept + LARGE_SIZE > unused.end)
		return kept - MIN(kept, unused.end - unused.start);
	span.end = align_down(unused.end - kept, LARGE_SIZE);
	size = span.end - span.start;
	must(slot_allocate(&span_frames[span_count]), "taking a slot");
	must(core_retype(untyped, CORE_FRAME, size, CAP_TABLE, span_frames[span_count]),
	     "taking the node's memory");
	spans[span_count++] = span;
	return 0;
}

static void take_own_memory(void)
{
	uint64_t kept = KERNEL_MINIMUM;

	for (cap_t untyped = CAP_MEMORY; untyped < CAP_MEMORY + CORE_MEMORY_RANGES; untyped++)
		kept += core_identify(untyped).unused / KERNEL_SHARE;
	for (cap_t untyped = CAP_MEMORY; untyped < CAP_MEMORY + CORE_MEMORY_RANGES; untyped++)
		kept = take_range(untyped, kept);
}

static void join_pool(void)
{
	for (cap_t frame = CAP_POOL; frame < CAP_POOL + CORE_MEMORY_RANGES; frame++) {
		if (core_identify(frame).type == CORE_FRAME) {
			span_frames[span_count] = frame;
			spans[span_count++] = source_of(frame).span;
		}
	}
	if (!node_number())
		memcpy((void *)CORE_SHARED_ADDRESS, shared_start, shared_end - shared_start);
	if (!library_map((struct mapping){ CAP_SHARED, 0, (uintptr_t)shared_start,
					   shared_end - shared_start, CORE_READ | CORE_WRITE }))
		needed(NULL);
}

void node_take_memory(void)
{
	static SHARED bool frames_are_ready;
	bool pooled = node_peer_count() > 1;

	(pooled ? join_pool : take_own_memory)();
	needed(span_count ? spans : NULL);
	for (size_t index = 0; index < span_count; index++)
		if (!library_map((struct mapping){ span_frames[index], 0,
						   WINDOW_ADDRESS + spans[index].start,
						   spans[index].end - spans[index].start,
						   CORE_READ | CORE_WRITE | CORE_LARGE }))
			needed(NULL);
	tables_init();
	frames_window = WINDOW_ADDRESS;
	if (!pooled || !node_number()) {
		frames_init(spans, span_count, WINDOW_ADDRESS);
		__atomic_store_n(&frames_are_ready, true, __ATOMIC_RELEASE);
	}
	while (!__atomic_load_n(&frames_are_ready, __ATOMIC_ACQUIRE))
		sleep_until(clock_now() + NS_PER_MS);
}

/* A loan is one node's, so a program that runs on several could not use it. */
uint64_t node_spare_bytes(void)
{
	return node_peer_count() > 1 ? 0 : core_identify(CAP_KCB).unused;
}

static bool map_loan(struct loan *loan, uint64_t size)
{
	struct source source;
	cap_t frame;

	if (slot_allocate(&frame) || core_retype(loan->untyped, CORE_FRAME, size, CAP_TABLE, frame))
		return false;
	source = source_of(frame);
	if (!library_map((struct mapping){ frame, 0, WINDOW_ADDRESS + source.span.start, size,
					   CORE_READ | CORE_WRITE | CORE_LARGE }))
		return false;
	loan->source = source;
	return true;
}

struct span node_borrow(uint64_t least, uint64_t wanted)
{
	uint64_t size = MIN(wanted, node_spare_bytes());
	struct loan *loan = loan_at(0);

	if (size < least || slot_allocate(&loan->untyped))
		return (struct span){ 0 };
	while (core_retype(CAP_KCB, CORE_UNTYPED, size, CAP_TABLE, loan->untyped)) {
		if (size == least)
			return (struct span){ 0 };
		size = MAX(least, align_down(size / 2, LARGE_SIZE));
	}
	if (!map_loan(loan, size))
		core_delete(loan->untyped);
	return loan->source.span;
}

void node_end_loan(gpa_t start)
{
	struct loan *loan = loan_at(start);

	library_forget(loan->source.frame);
	core_delete(loan->untyped);
	*loan = (struct loan){ 0 };
}

bool memory_copy_part(gpa_t start, uint64_t size, cap_t slot)
{
	struct source source = memory_at(start);

	return !core_copy_part(source.frame, CAP_TABLE, slot, CORE_READ | CORE_WRITE,
			       start - source.span.start, size);
}

/* The range lies within one large page's addresses. */
static bool map_piece(uintptr_t address, gpa_t physical, uint64_t size, uint64_t rights,
		      struct source source)
{
	struct mapping mapping = { source.frame, physical - source.span.start, address, size,
				   rights };

	if (size == LARGE_SIZE && physical % LARGE_SIZE == 0)
		mapping.rights |= CORE_LARGE;
	return address < SPACE_END ? tables_map(mapping) : library_map(mapping);
}

bool node_map(uintptr_t address, gpa_t physical, uint64_t size, int protection, bool device)
{
	uint64_t rights = CORE_READ | (protection & PROT_WRITE ? CORE_WRITE : 0) |
			  (protection & PROT_EXEC ? CORE_EXECUTE : 0);

	for (uint64_t done = 0, step; done < size; done += step) {
		struct source source =
			device ? device_at(physical + done) : memory_at(physical + done);

		step = MIN(size - done, LARGE_SIZE - (address + done) % LARGE_SIZE);
		step = MIN(step, source.span.end - (physical + done)); /* BARs may touch */
		if (!map_piece(address + done, physical + done, step, rights, source))
			return false;
	}
	return true;
}
