// SPDX-License-Identifier: GPL-2.0-only
/*
 * Preloaded into QEMU, so that a machine starts with rubbish in its RAM as a real one may. One
 * small pattern is mapped over and over, copy-on-write, so only the pages that the machine writes
 * cost the host anything.
 */
#define _GNU_SOURCE
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PATTERN_BYTE 0xa5
#define PATTERN_SIZE (8UL << 20)
#define SMALLEST_RAM (64UL << 20) /* smaller blocks are ROMs and frame buffers */

/* How mmap_activate() in QEMU's util/mmap-alloc.c maps a block of RAM. */
#define RAM_PROTECTION (PROT_READ | PROT_WRITE)
#define RAM_FLAGS      (MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS)

static void *kernel_mmap(void *address, size_t size, int protection, int flags, int file,
			 off64_t offset)
{
	return (void *)syscall(SYS_mmap, address, size, protection, flags, file, offset);
}

static int fill_with_pattern(int file)
{
	void *pattern;

	if (ftruncate(file, PATTERN_SIZE))
		return -1;
	pattern = kernel_mmap(NULL, PATTERN_SIZE, RAM_PROTECTION, MAP_SHARED, file, 0);
	if (pattern == MAP_FAILED)
		return -1;
	memset(pattern, PATTERN_BYTE, PATTERN_SIZE);
	return munmap(pattern, PATTERN_SIZE);
}

static int tile(uint8_t *ram, size_t size, int file)
{
	for (size_t done = 0; done < size; done += PATTERN_SIZE) {
		size_t part = size - done < PATTERN_SIZE ? size - done : PATTERN_SIZE;

		if (kernel_mmap(ram + done, part, RAM_PROTECTION, MAP_FIXED | MAP_PRIVATE, file,
				0) == MAP_FAILED)
			return -1;
	}
	return 0;
}

static void *map_dirty(void *address, size_t size)
{
	int file = memfd_create("dirty-ram", MFD_CLOEXEC);

	if (file < 0)
		return MAP_FAILED;
	if (fill_with_pattern(file) || tile(address, size, file))
		address = MAP_FAILED;
	close(file);
	return address;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
void *mmap64(void *address, size_t size, int protection, int flags, int file, off64_t offset)
{
	if (size >= SMALLEST_RAM && protection == RAM_PROTECTION && flags == RAM_FLAGS)
		return map_dirty(address, size);
	return kernel_mmap(address, size, protection, flags, file, offset);
}
