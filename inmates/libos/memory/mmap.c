// SPDX-License-Identifier: BSD-2-Clause
/*
 * The calls that change the address space.
 *
 * Memory that the program asks to write is backed at once, so malloc() fails when the cell is full
 * and a busy program takes no faults. Stacks, files and MAP_NORESERVE are backed as they are used.
 *
 * A device's addresses are physical. So that a program can hand it pointers, huge pages that may
 * go anywhere are mapped at their physical addresses. So is what replaces a large reservation with
 * a hint, which is how DPDK gets its memory without huge pages.
 */
#include "files/file.h"
#include "memory/space.h"
#include "program/process.h"

#define PROTECTIONS  (PROT_READ | PROT_WRITE | PROT_EXEC)
#define LAZY_FLAGS   (MAP_NORESERVE | MAP_STACK | MAP_GROWSDOWN)
#define PLACED_FLAGS (MAP_FIXED | MAP_FIXED_NOREPLACE)
#define LOW_MAPPINGS 0x40000000ULL /* MAP_32BIT's are from here to twice this */
#define LOW_HINTS                                                                          \
	0x8000000000ULL	    /* DPDK's lie below this, and those of language runtimes above \
			     */
#define RESERVE (512 * KIB) /* so that stacks can grow and files open after malloc() has failed */

static bool in_space(uintptr_t start, uint64_t size)
{
	return start < SPACE_END && size <= SPACE_END - start;
}

static bool is_range(uintptr_t start, uint64_t size)
{
	return start % FRAME_SIZE == 0 && in_space(start, size);
}

/* The kernel maps nothing both writable and executable. */
static bool is_forbidden(int protection)
{
	return protection & PROT_WRITE && protection & PROT_EXEC;
}

static bool can_back(uint64_t size)
{
	return frames_have_room(size + RESERVE);
}

static uintptr_t end_of(uintptr_t start, uint64_t size)
{
	return align_up(start + size, FRAME_SIZE);
}

static bool is_large(const struct region *region)
{
	return region->contents && region->contents->large;
}

/* The lowest place where both the addresses and the large pages are free, or 0. */
static uintptr_t find_identity(uint64_t size)
{
	uintptr_t start = frames_find_large(0, size);

	while (start && regions_overlap(start, start + size))
		start = frames_find_large(region_from(start)->end, size);
	return start;
}

static long place_fixed(uintptr_t address, uint64_t size, uint64_t alignment, int flags)
{
	if (address % alignment)
		return -EINVAL;
	if (address < SPACE_START)
		return -EPERM;
	if (!in_space(address, size))
		return -ENOMEM;
	if (flags & MAP_FIXED_NOREPLACE && regions_overlap(address, address + size))
		return -EEXIST;
	return address;
}

static long place_freely(uintptr_t hint, uint64_t size, uint64_t alignment, int flags)
{
	uintptr_t start = align_down(hint, alignment);

	if (start >= SPACE_START && in_space(start, size) && !regions_overlap(start, start + size))
		return start;
	if (flags & MAP_32BIT) {
		start = regions_find_gap(LOW_MAPPINGS, size, alignment);
		return start + size <= 2 * LOW_MAPPINGS ? (long)start : -ENOMEM;
	}
	start = regions_find_gap(MAPPINGS_FROM, size, alignment);
	return in_space(start, size) ? (long)start : -ENOMEM;
}

/* Returns where the region goes, and says whether its pages are to be the ones at that address. */
static long place(struct region *region, uintptr_t address, uint64_t size, int flags,
		  bool *identity)
{
	uint64_t alignment = is_large(region) ? LARGE_SIZE : FRAME_SIZE;
	bool reserves = address && address < LOW_HINTS && size >= LARGE_SIZE &&
			!region->protection && region->backing == BACKING_PRIVATE &&
			!region->contents;
	uintptr_t start;

	if (flags & PLACED_FLAGS) {
		const struct region *old = region_at(address);

		*identity = old && old->backing == BACKING_IDENTITY && size <= old->end - address &&
			    address % LARGE_SIZE == 0 && region->offset % LARGE_SIZE == 0;
		return place_fixed(address, size, alignment, flags);
	}
	start = reserves || is_large(region) ? find_identity(size) : 0;
	if (!start)
		return place_freely(address, size, alignment, flags);
	if (reserves)
		region->backing = BACKING_IDENTITY;
	*identity = !reserves;
	return start;
}

/* Memory that has no pages yet becomes memory for devices. */
static void claim_identity(const struct region *region)
{
	struct contents *contents = region->contents;

	if (region->backing != BACKING_SHARED)
		return;
	if (!contents->pages.root)
		contents->large = true;
	for (uintptr_t at = region->start; contents->large && at < region->end; at += LARGE_SIZE)
		if (region_offset(region, at) < contents->size)
			contents_provide(contents, region_offset(region, at), at);
}

/* Sets the region's backing, and gives the caller a reference to its contents. */
static long find_backing(struct region *region, uint64_t size, int flags, int descriptor)
{
	struct file *file = flags & MAP_ANONYMOUS ? NULL : file_of(descriptor);
	bool shared = (flags & MAP_TYPE) != MAP_PRIVATE;
	int large_order = flags >> MAP_HUGE_SHIFT & MAP_HUGE_MASK;

	region->backing = shared || flags & MAP_HUGETLB ? BACKING_SHARED : BACKING_PRIVATE;
	if (!(flags & MAP_ANONYMOUS)) {
		if (!file)
			return -EBADF;
		if (!file_is_readable(file) ||
		    (shared && region->protection & PROT_WRITE && !file_is_writable(file)))
			return -EACCES;
		return file->type->map ? file->type->map(file, region, size) : -ENODEV;
	}
	if (flags & MAP_HUGETLB && large_order && 1ULL << large_order != LARGE_SIZE)
		return -EINVAL;
	region->offset = 0;
	if (region->backing == BACKING_PRIVATE)
		return 0;
	region->contents = contents_create(flags & MAP_HUGETLB);
	if (!region->contents)
		return -ENOMEM;
	region->contents->size = align_up(size, contents_page_size(region->contents));
	return 0;
}

static bool is_backed_at_once(const struct region *region, int flags)
{
	if (current_space->lock_future || flags & (MAP_POPULATE | MAP_LOCKED) || is_large(region) ||
	    region->backing == BACKING_DEVICE)
		return true;
	return flags & MAP_ANONYMOUS && region->protection & PROT_WRITE && !(flags & LAZY_FLAGS);
}

static long populate_or_remove(uintptr_t start, uintptr_t end)
{
	long result = space_populate(start, end);

	if (result)
		space_remove(start, end);
	return result;
}

static long map(struct region *region, uintptr_t address, uint64_t size, int flags)
{
	bool identity = false;
	long result;

	size = align_up(size, is_large(region) ? LARGE_SIZE : FRAME_SIZE);
	if (is_backed_at_once(region, flags) && region->protection && flags & MAP_ANONYMOUS &&
	    !(flags & MAP_FIXED) && !can_back(size))
		return -ENOMEM;
	result = place(region, address, size, flags, &identity);
	if (result < 0)
		return result;
	region->start = result;
	region->end = result + size;
	result = space_add(region);
	if (!result && identity)
		claim_identity(region);
	if (!result && is_backed_at_once(region, flags))
		result = populate_or_remove(region->start, region->end);
	return result ?: (long)region->start;
}

long sys_mmap(uintptr_t address, uint64_t size, int protection, int flags, int descriptor,
	      uint64_t offset)
{
	struct region region = { .protection = protection & PROTECTIONS,
				 .offset = offset,
				 .lodged = current_process->hidden };
	long result;

	if (!size || offset % FRAME_SIZE || !(flags & MAP_TYPE))
		return -EINVAL;
	if (size > SPACE_END)
		return -ENOMEM;
	if (offset > MAX_CONTENTS_SIZE)
		return -EOVERFLOW;
	if (is_forbidden(protection))
		return unsupported(EACCES, "memory that is both writable and executable");
	result = find_backing(&region, size, flags, descriptor);
	if (!result)
		result = map(&region, address, size, flags);
	contents_release(region.contents);
	return result;
}

long sys_munmap(uintptr_t start, uint64_t size)
{
	return size && is_range(start, size) ? space_remove(start, end_of(start, size)) : -EINVAL;
}

long sys_mprotect(uintptr_t start, uint64_t size, int protection)
{
	long result;

	if (start % FRAME_SIZE || protection & ~(PROTECTIONS | PROT_GROWSDOWN))
		return -EINVAL;
	if (!in_space(start, size))
		return -ENOMEM;
	if (is_forbidden(protection))
		return unsupported(EACCES, "memory that is both writable and executable");
	result = space_protect(start, end_of(start, size), protection & PROTECTIONS);
	return !result && current_space->lock_future ? space_populate(start, end_of(start, size))
						     : result;
}

/* Adds what would follow `head` in memory, at [start, end). */
static long add_tail(struct region head, uintptr_t start, uintptr_t end)
{
	bool anonymous = !head.contents && head.protection & PROT_WRITE;

	head.offset = region_offset(&head, head.end);
	head.start = start;
	head.end = end;
	if (anonymous && !can_back(end - start))
		return -ENOMEM;
	if (space_add(&head))
		return -ENOMEM;
	return anonymous ? populate_or_remove(start, end) : 0;
}

static long move(struct region region, uintptr_t to, uint64_t new_size)
{
	GUARD_MEMORY;
	uintptr_t from = region.start, size = region.end - region.start;
	long result = space_remove(to, to + new_size);

	if (!result && new_size > size)
		result = add_tail(region, to + size, to + new_size);
	if (result)
		return result;
	if (!regions_prepare(from, from + size) || !space_move_frames(from, to, size)) {
		space_remove(to, to + new_size);
		return -ENOMEM;
	}
	region.start = to;
	region.end = to + size;
	regions_add(&region);
	space_remove(from, from + size);
	return to;
}

long sys_mremap(uintptr_t start, uint64_t size, uint64_t new_size, int flags, uintptr_t wanted)
{
	const struct region *found = region_at(start);
	struct region region;
	long to;

	if (!size || !new_size || new_size > SPACE_END || !is_range(start, size) ||
	    flags & ~(MREMAP_MAYMOVE | MREMAP_FIXED) || flags == MREMAP_FIXED)
		return -EINVAL;
	size = align_up(size, FRAME_SIZE);
	new_size = align_up(new_size, FRAME_SIZE);
	if (!found || found->end - start < size || found->backing > BACKING_SHARED)
		return -EFAULT;
	if (flags & MREMAP_FIXED && wanted < start + size && start < wanted + new_size)
		return -EINVAL;
	region = *found;
	region.offset = region_offset(found, start);
	region.start = start;
	region.end = start + MIN(size, new_size);
	if (new_size < size && space_remove(region.end, start + size))
		return -ENOMEM;
	if (flags & MREMAP_FIXED)
		to = place_fixed(wanted, new_size, FRAME_SIZE, 0);
	else if (new_size <= size)
		return start;
	else if (in_space(start, new_size) && !regions_overlap(region.end, start + new_size))
		return add_tail(region, region.end, start + new_size) ?: (long)start;
	else
		to = flags & MREMAP_MAYMOVE ? place_freely(0, new_size, FRAME_SIZE, 0) : -ENOMEM;
	return to < 0 ? to : move(region, to, new_size);
}

long sys_brk(uintptr_t wanted)
{
	uintptr_t end = align_up(current_space->program_break, FRAME_SIZE),
		  new_end = align_up(wanted, FRAME_SIZE);
	struct region heap = { .protection = PROT_READ | PROT_WRITE };

	if (current_process->hidden || wanted < BREAK_START || wanted > MAPPINGS_FROM)
		return current_space->program_break;
	if (new_end > end && (regions_overlap(end, new_end) || add_tail(heap, end, new_end)))
		return current_space->program_break;
	if (new_end < end && space_remove(new_end, end))
		return current_space->program_break;
	current_space->program_break = wanted;
	return current_space->program_break;
}

static long check_mapped(uintptr_t start, uint64_t size)
{
	if (start % FRAME_SIZE)
		return -EINVAL;
	return in_space(start, size) && regions_cover(start, end_of(start, size)) ? 0 : -ENOMEM;
}

long sys_madvise(uintptr_t start, uint64_t size, int advice)
{
	long result = check_mapped(start, size);

	if (result)
		return result;
	if (advice == MADV_POPULATE_READ || advice == MADV_POPULATE_WRITE)
		return space_populate(start, end_of(start, size));
	if (advice == MADV_DONTNEED || advice == MADV_FREE)
		space_discard(start, end_of(start, size));
	else if (advice < 0 || advice > MADV_PAGEOUT || advice == MADV_REMOVE ||
		 advice == MADV_WIPEONFORK)
		return -EINVAL;
	return 0;
}

long sys_msync(uintptr_t start, uint64_t size)
{
	return check_mapped(start, size);
}

long sys_mincore(uintptr_t start, uint64_t size, unsigned char *resident)
{
	long result = check_mapped(start, size);

	for (uint64_t at = 0; !result && at < size; at += FRAME_SIZE)
		*resident++ = space_translate(start + at) != 0;
	return result;
}

/* Nothing is ever paged out, so to lock memory is to back it. */
long sys_munlock(uintptr_t address, uint64_t size)
{
	return check_mapped(align_down(address, FRAME_SIZE), size + address % FRAME_SIZE);
}

long sys_mlock(uintptr_t address, uint64_t size)
{
	return sys_munlock(address, size)
		       ?: space_populate(align_down(address, FRAME_SIZE), end_of(address, size));
}

long sys_mlockall(int flags)
{
	if (!flags || flags & ~(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT))
		return -EINVAL;
	if (flags & MCL_ONFAULT)
		return 0;
	if (flags & MCL_CURRENT && space_populate(0, SPACE_END))
		return -ENOMEM;
	current_space->lock_future = flags & MCL_FUTURE;
	return 0;
}

long sys_munlockall(void)
{
	current_space->lock_future = false;
	return 0;
}
