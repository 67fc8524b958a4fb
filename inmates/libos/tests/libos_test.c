// SPDX-License-Identifier: BSD-2-Clause
/* The library OS's memory, on a node that is an array, and what it makes of the user's files. */
#include <elf.h>
#include <setjmp.h>
#include <stdio.h>

#include <cmocka.h>

#include "files/file.h"
#include "memory/space.h"
#include "program/process.h"

#define MEMORY_END (64 * MIB)
#define HOLE	   ((struct span){ 40 * MIB, 44 * MIB })
#define ARENA	   0x200000000ULL /* the addresses that the fake page table covers */
#define PAGES	   1200		  /* more than a table of the page tree holds */
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define ANONYMOUS  (MAP_PRIVATE | MAP_ANONYMOUS)
#define UNMAPPED   (-1)

long sys_mmap(uintptr_t address, uint64_t size, int protection, int flags, int descriptor,
	      uint64_t offset);
long sys_munmap(uintptr_t start, uint64_t size);
long sys_mprotect(uintptr_t start, uint64_t size, int protection);
long sys_madvise(uintptr_t start, uint64_t size, int advice);
long sys_mremap(uintptr_t start, uint64_t size, uint64_t new_size, int flags, uintptr_t wanted);

static struct {
	gpa_t frame;
	int protection;
} page_table[PAGES];

static struct page {
	int protection;
	uint32_t word;
} model[PAGES];

bool node_map(uintptr_t address, gpa_t physical, uint64_t size, int protection, bool device)
{
	assert_false(device);
	for (uint64_t at = 0; at < size; at += FRAME_SIZE) {
		uint64_t page = (address + at - ARENA) / FRAME_SIZE;

		assert_false(physical + at >= HOLE.start && physical + at < HOLE.end);
		if (page < PAGES) {
			page_table[page].frame = physical + at;
			page_table[page].protection = protection;
		}
	}
	return true;
}

struct span node_borrow(uint64_t least, uint64_t wanted)
{
	(void)least, (void)wanted;
	return (struct span){ 0 };
}

void node_end_loan(gpa_t start)
{
	fail_msg("nothing was lent at %#lx", start);
}

uint64_t node_spare_bytes(void)
{
	return 0;
}

void node_enter_tables(unsigned int space)
{
	(void)space;
	memset(page_table, 0, sizeof(page_table));
}

void node_relax(unsigned int rounds)
{
	fail_msg("a lock is still held after %u rounds", rounds);
}

void node_unmap(unsigned int space, uintptr_t start, uintptr_t end)
{
	(void)space;
	for (uintptr_t at = MAX(start, ARENA); at < MIN(end, ARENA + PAGES * FRAME_SIZE);
	     at += FRAME_SIZE)
		page_table[(at - ARENA) / FRAME_SIZE].protection = 0;
}

struct core *this_core;
struct descriptors *own_descriptors = &(struct descriptors){ 0 };
struct process *current_process = &(struct process){ 0 };

struct file *file_fetch(int descriptor)
{
	(void)descriptor;
	return NULL;
}

long unsupported(int error, const char *pattern, ...)
{
	(void)pattern;
	return -error;
}

void give_up(const char *pattern, ...)
{
	fail_msg("%s", pattern);
	abort();
}

static unsigned int below(unsigned int limit)
{
	static unsigned int seed = 1;

	return (uint64_t)rand_r(&seed) * limit / (RAND_MAX + 1ULL);
}

static uintptr_t address_of(unsigned int page)
{
	return ARENA + page * FRAME_SIZE;
}

/* As the CPU would. NULL stands for a signal. */
static uint32_t *touch(unsigned int page, int access)
{
	if (!(page_table[page].protection & access) &&
	    space_fault(address_of(page), access) != FAULT_RESOLVED)
		return NULL;
	assert_true(page_table[page].protection & access);
	return frames_pointer(page_table[page].frame);
}

static void fill_model(unsigned int first, unsigned int count, int protection)
{
	while (count--)
		model[first++] = (struct page){ protection, 0 };
}

static bool model_covers(unsigned int first, unsigned int count)
{
	while (count && model[first + count - 1].protection != UNMAPPED)
		count--;
	return !count;
}

static void move_randomly(unsigned int first, unsigned int count)
{
	unsigned int new_count = 1 + below(2 * count), to = below(PAGES - new_count);
	long result = sys_mremap(address_of(first), count * FRAME_SIZE, new_count * FRAME_SIZE,
				 MREMAP_MAYMOVE | MREMAP_FIXED, address_of(to));
	bool uniform = model[first].protection != UNMAPPED;

	for (unsigned int page = first; page < first + count; page++)
		uniform &= model[page].protection == model[first].protection;
	if (!uniform || (to < first + count && first < to + new_count)) {
		assert_int_equal(result, uniform ? -EINVAL : -EFAULT);
		return;
	}
	assert_int_equal(result, address_of(to));
	fill_model(to, new_count, model[first].protection);
	memcpy(&model[to], &model[first], MIN(count, new_count) * sizeof(*model));
	fill_model(first, count, UNMAPPED);
}

static void change_randomly(void)
{
	static const int protections[] = { PROT_NONE, PROT_READ, READ_WRITE, READ_WRITE };
	unsigned int count = 1 + below(below(4) ? 20 : PAGES / 2 - 1), first = below(PAGES - count);
	int protection = protections[below(COUNT_OF(protections))];
	int flags = ANONYMOUS | MAP_FIXED | (below(2) ? MAP_NORESERVE : 0);
	bool covered = model_covers(first, count);
	uintptr_t start = address_of(first), size = count * FRAME_SIZE;

	switch (below(6)) {
	case 0:
		assert_int_equal(sys_munmap(start, size), 0);
		fill_model(first, count, UNMAPPED);
		break;
	case 1:
		assert_int_equal(sys_mprotect(start, size, protection), covered ? 0 : -ENOMEM);
		while (covered && count--)
			model[first++].protection = protection;
		break;
	case 2:
		assert_int_equal(sys_madvise(start, size, MADV_DONTNEED), covered ? 0 : -ENOMEM);
		while (covered && count--)
			model[first++].word = 0;
		break;
	case 3:
		move_randomly(first, count);
		break;
	default:
		assert_int_equal(sys_mmap(start, size, protection, flags, -1, 0), start);
		fill_model(first, count, protection);
	}
}

static void use_randomly(void)
{
	unsigned int page = below(PAGES);
	int access = below(2) ? PROT_READ : PROT_WRITE;
	uint32_t *word = touch(page, access);

	assert_int_equal(!!word,
			 model[page].protection != UNMAPPED && model[page].protection & access);
	if (word)
		assert_int_equal(*word, model[page].word);
	if (word && access == PROT_WRITE)
		*word = model[page].word = 1 + below(INT_MAX);
}

static void mappings_follow_their_model(void **state)
{
	uint64_t before = frames_free_bytes();

	(void)state;
	fill_model(0, PAGES, UNMAPPED);
	for (int step = 0; step < 3000; step++) {
		change_randomly();
		for (int use = 0; use < 50; use++)
			use_randomly();
	}
	assert_int_equal(sys_munmap(0, SPACE_END), 0);
	assert_null(region_from(0));
	assert_true(before - frames_free_bytes() <=
		    16 * FRAME_SIZE); /* the heap and the tree's top */
}

static void change_and_use(int steps)
{
	while (steps--) {
		change_randomly();
		for (int use = 0; use < 200; use++)
			use_randomly();
	}
}

static void a_fork_is_a_snapshot_on_both_sides(void **state)
{
	static struct page at_fork[PAGES], of_parent[PAGES];
	struct space *parent = current_space;
	uint64_t before = frames_free_bytes();

	(void)state;
	fill_model(0, PAGES, UNMAPPED);
	for (int round = 0; round < 20; round++) {
		struct space *child;

		change_and_use(20);
		memcpy(at_fork, model, sizeof(model));
		child = space_fork();
		change_and_use(5);
		memcpy(of_parent, model, sizeof(model));
		memcpy(model, at_fork, sizeof(model));
		space_enter(child);
		change_and_use(5);
		memcpy(model, of_parent, sizeof(model));
		space_enter(parent);
		space_release(child);
	}
	assert_int_equal(sys_munmap(0, SPACE_END), 0);
	assert_true(before - frames_free_bytes() <= 32 * FRAME_SIZE); /* the counts of sharers */
}

static void full_memory_is_refused_and_comes_back(void **state)
{
	uint64_t before = frames_free_bytes(), taken = 0;

	(void)state;
	assert_int_equal(sys_mmap(0, MEMORY_END, READ_WRITE, ANONYMOUS, -1, 0), -ENOMEM);
	while (sys_mmap(0, MIB, READ_WRITE, ANONYMOUS, -1, 0) > 0)
		taken += MIB;
	assert_in_range(before - taken, 0, 2 * MIB);
	assert_int_equal(sys_mmap(0, LARGE_SIZE, READ_WRITE, ANONYMOUS | MAP_HUGETLB, -1, 0),
			 -ENOMEM);
	assert_int_equal(sys_munmap(0, SPACE_END), 0);
	assert_in_range(before - frames_free_bytes(), 0, 4 * FRAME_SIZE);
	assert_int_equal(sys_mmap(0, 1, READ_WRITE | PROT_EXEC, ANONYMOUS, -1, 0), -EACCES);
}

static void device_memory_lies_at_its_physical_address(void **state)
{
	const uint64_t size = 5 * MIB;
	long image = sys_mmap(4 * MIB, FRAME_SIZE, PROT_READ, ANONYMOUS | MAP_FIXED, -1, 0);
	long huge = sys_mmap(0, size, READ_WRITE, ANONYMOUS | MAP_HUGETLB, -1, 0);
	long reserved = sys_mmap(ARENA, size, PROT_NONE, ANONYMOUS, -1, 0);

	(void)state;
	assert_int_equal(huge, image + LARGE_SIZE);
	assert_int_equal(
		sys_mmap(reserved, size, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
		reserved);
	for (uint64_t at = 0; at < size; at += FRAME_SIZE) {
		assert_int_equal(space_translate(huge + at), huge + at);
		assert_int_equal(space_translate(reserved + at), reserved + at);
	}
	assert_int_equal(sys_munmap(0, SPACE_END), 0);
	assert_int_equal(frames_find_large(0, 30 * MIB), LARGE_SIZE);
}

static void contents_behave_as_an_array(void **state)
{
	static uint8_t original[3 * FRAME_SIZE + 5], bytes[9 * FRAME_SIZE], seen[sizeof(bytes)];
	struct contents *contents = contents_create(false);

	(void)state;
	memcpy(bytes, memset(original, 'o', sizeof(original)), sizeof(original));
	contents->original = original;
	contents->size = contents->original_size = sizeof(original);
	for (int step = 0; step < 500; step++) {
		size_t start = below(sizeof(bytes)), size = below(sizeof(bytes) - start);
		bool writes = below(3);

		memset(&bytes[start], writes ? step : 0, size);
		if (writes)
			assert_int_equal(contents_write(contents, start, &bytes[start], size),
					 size);
		else
			assert_true(contents_erase(contents, start, start + size));
		contents_read(contents, 0, seen, sizeof(seen));
		assert_memory_equal(seen, bytes, sizeof(bytes));
	}
	contents_release(contents);
}

static void arguments_are_split_as_by_a_shell(void **state)
{
	static const struct {
		const char *line;
		int count;
		char words[24];
	} cases[] = {
		{ " \t\r\n", 0, "" },
		{ " -l 0  -- x\r\n", 4,
		  "-l\0"
		  "0\0--\0x" },
		{ "'a b' \"\" c\\ d", 3, "a b\0\0c d" },
		{ "a\"'\\\"\\x\"'\\'", 1, "a'\"\\x\\" },
		{ "$HOME * \\", 3, "$HOME\0*\0\\" },
		{ "it's", -1, "its" },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		char *line = strdup(cases[i].line);
		size_t size = 0;

		assert_int_equal(words_split(line), cases[i].count);
		for (int word = 0; word < cases[i].count; word++)
			size += strlen(cases[i].words + size) + 1;
		assert_memory_equal(line, cases[i].words, size);
		free(line);
	}
}

struct small_executable {
	Elf64_Ehdr header;
	Elf64_Phdr segment;
};

static const struct small_executable sound = {
	{ { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64 },
	  ET_EXEC,
	  EM_X86_64,
	  .e_entry = 4 * MIB,
	  .e_phoff = sizeof(Elf64_Ehdr),
	  .e_phentsize = sizeof(Elf64_Phdr),
	  .e_phnum = 1 },
	{ PT_LOAD, PF_R | PF_X, 0, 4 * MIB, .p_filesz = sizeof(sound), .p_memsz = sizeof(sound) },
};

static const char *flaw_of(const void *bytes, size_t size)
{
	struct contents contents = { .size = size, .original = bytes, .original_size = size };
	struct executable executable;

	return executable_read(&contents, &executable);
}

#define ASSERT_FLAW(field, value, words)                                            \
	do {                                                                        \
		struct small_executable file = sound;                               \
		file.field = value;                                                 \
		assert_non_null(strstr(flaw_of(&file, sizeof(file)) ?: "", words)); \
	} while (0)

static void flawed_executables_are_named(void **state)
{
	(void)state;
	assert_null(flaw_of(&sound, sizeof(sound)));
	for (size_t size = 0; size < sizeof(sound); size++) {
		uint8_t *start = memcpy(malloc(size ?: 1), &sound, size);

		assert_non_null(flaw_of(start, size));
		free(start);
	}
	ASSERT_FLAW(header.e_machine, EM_AARCH64, "x86-64");
	ASSERT_FLAW(header.e_type, ET_REL, "not an executable");
	ASSERT_FLAW(header.e_phoff, UINT64_MAX, "truncated");
	ASSERT_FLAW(segment.p_offset, -FRAME_SIZE, "truncated");
	ASSERT_FLAW(segment.p_vaddr, CORE_IMAGE_ADDRESS, "not a Linux program");
	ASSERT_FLAW(segment.p_memsz, UINT64_MAX, "not a Linux program");
	ASSERT_FLAW(segment.p_flags, PF_W | PF_X, "writable and executable");
}

int main(void)
{
	const struct span spans[] = { { LARGE_SIZE, HOLE.start }, { HOLE.end, MEMORY_END } };
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(mappings_follow_their_model),
		cmocka_unit_test(a_fork_is_a_snapshot_on_both_sides),
		cmocka_unit_test(device_memory_lies_at_its_physical_address),
		cmocka_unit_test(full_memory_is_refused_and_comes_back),
		cmocka_unit_test(contents_behave_as_an_array),
		cmocka_unit_test(arguments_are_split_as_by_a_shell),
		cmocka_unit_test(flawed_executables_are_named),
	};

	frames_init(spans, COUNT_OF(spans),
		    (uintptr_t)mmap(NULL, MEMORY_END, READ_WRITE, ANONYMOUS, -1, 0));
	space_enter(space_create());
	return cmocka_run_group_tests(tests, NULL, NULL);
}
