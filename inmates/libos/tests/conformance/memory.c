// SPDX-License-Identifier: BSD-2-Clause
/* Mappings and their faults. */
#include <sys/mman.h>

#include "conformance.h"

#define READ_WRITE (PROT_READ | PROT_WRITE)
#define ANONYMOUS  (MAP_PRIVATE | MAP_ANONYMOUS)

static void try_anonymous(void)
{
	char *area = (char *)MAKE(mmap(NULL, 4 * PAGE, READ_WRITE, ANONYMOUS, -1, 0));

	SHOW(area[0] + area[4 * PAGE - 1]);
	memset(area, 'a', 4 * PAGE);
	SHOW(mprotect(area + PAGE, PAGE, PROT_READ));
	show_fault("store to read-only", store_byte, area + PAGE + 5);
	show_fault("store beside it", store_byte, area + 2 * PAGE);
	SHOW(read(STDIN_FILENO, area + PAGE, 0));
	SHOW(getcwd(area + PAGE, PAGE) ? 0 : -1);
	SHOW(mprotect(area + PAGE, PAGE, PROT_NONE));
	show_fault("load from no access", load_byte, area + PAGE);
	SHOW(mprotect(area, 4 * PAGE, READ_WRITE));
	SHOW(area[PAGE]);
	SHOW(madvise(area + PAGE, PAGE, MADV_DONTNEED));
	SHOW(area[PAGE]);
	SHOW(area[PAGE - 1]);
	SHOW(munmap(area + 2 * PAGE, PAGE));
	show_fault("load from a hole", load_byte, area + 2 * PAGE);
	SHOW(mprotect(area, 4 * PAGE, PROT_READ));
	SHOW(mmap(area, PAGE, READ_WRITE, ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0));
	SHOW(mmap(area, PAGE, READ_WRITE, ANONYMOUS | MAP_FIXED, -1, 0) == area);
	SHOW(area[0]);
	SHOW(munmap(area + 1, PAGE));
	SHOW(munmap(area, 4 * PAGE));
	SHOW(mmap(NULL, 0, READ_WRITE, ANONYMOUS, -1, 0));
	SHOW(mmap(NULL, 1L << 50, READ_WRITE, ANONYMOUS, -1, 0));
	SHOW(mmap(NULL, PAGE, READ_WRITE, MAP_PRIVATE, -1, 0));
}

static void try_sparse_and_growing(void)
{
	const long vast = 1L << 36;
	char *area = (char *)MAKE(mmap(NULL, vast, PROT_NONE, ANONYMOUS | MAP_NORESERVE, -1, 0));
	char *middle = area + vast / 2, *moved, *end = sbrk(0);

	SHOW(mprotect(middle, PAGE, READ_WRITE));
	*middle = 7;
	SHOW(mremap(middle, PAGE, 3 * PAGE, 0));
	moved = (char *)MAKE(mremap(middle, PAGE, 300 * PAGE, MREMAP_MAYMOVE));
	SHOW(moved[0]);
	SHOW(moved[300 * PAGE - 1]);
	show_fault("load from where it was", load_byte, middle);
	SHOW(mremap(moved, 300 * PAGE, PAGE, 0) == moved);
	SHOW(munmap(area, vast));
	SHOW(sbrk(3 * PAGE) == end);
	show_fault("store below the break", store_byte, end + 3 * PAGE - 1);
	SHOW(brk(end));
}

static void try_mapped_file(void)
{
	int file = MAKE(memfd_create("shared", 0));
	char *shared, *private, byte = 0;

	SHOW(write(file, "xy", 2));
	SHOW(ftruncate(file, 2 * PAGE));
	shared = (char *)MAKE(mmap(NULL, 3 * PAGE, READ_WRITE, MAP_SHARED, file, 0));
	private = (char *)MAKE(mmap(NULL, PAGE, READ_WRITE, MAP_PRIVATE, file, 0));
	private[0] = 'p';
	shared[PAGE] = 's';
	SHOW(shared[0]);
	SHOW(private[1]);
	SHOW(pread(file, &byte, 1, PAGE));
	SHOW(byte);
	show_fault("load beyond the file", load_byte, shared + 2 * PAGE);
	SHOW(fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, PAGE, PAGE));
	SHOW(shared[PAGE]);
	SHOW(ftruncate(file, 1));
	SHOW(shared[1]);
	show_fault("load from what was cut off", load_byte, shared + PAGE);
	SHOW(close(file));
	SHOW(shared[0]);
	SHOW(munmap(shared, 3 * PAGE));
}

void try_memory(void)
{
	try_anonymous();
	try_sparse_and_growing();
	try_mapped_file();
}
