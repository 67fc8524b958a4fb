// SPDX-License-Identifier: GPL-2.0-only
/*
 * Resets the fake machine for each input, and checks it. Beyond the invariants, it follows a secret
 * that running cells write into each of their pages, and tries DMA through the IOMMU's caches.
 */
#define _GNU_SOURCE
#include <sys/mman.h>
#include <unistd.h>

#include "tests/checker/checker.h"
#include "tests/fuzzed.h"

#define RAM_END	 (FAKE_FIRST_PAGE + FAKE_PAGES * PAGE_SIZE)
#define RAM_SIZE (RAM_END - FAKE_RAM)
#define SECRET	 0x5ec2e75ec2e75ec2ULL

#define for_each_page(page) for (hpa_t page = FAKE_BUFFER; (page) < RAM_END; (page) += PAGE_SIZE)

const uint32_t fuzzed_functions[] = { FAKE_DISK,	FAKE_VF,	FAKE_PF,
				      FAKE_BRIDGE,	FAKE_FIRMWARES, FAKE_OTHER_BRIDGE,
				      FAKE_CONVENTIONAL };

/* On the heap, which fuzz_restore() leaves alone. Volatile, or clang would make them static. */
static struct image {
	void *variables;
	int memory;
} *volatile images;

static struct {
	const struct cell *author; /* of the secret that it may hold */
} pages[RAM_SIZE / PAGE_SIZE];
static bool was_running[CLOISTER_MAX_CELLS];
static uint64_t frames_written;

static uint64_t *secret_of(hpa_t address)
{
	return own_memory(ROUND_DOWN(address, PAGE_SIZE) + PAGE_SIZE - sizeof(uint64_t));
}

static void map_ram(hpa_t start, size_t size, int flags, int file)
{
	assert_ptr_equal(mmap(own_memory(start), size, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_FIXED | flags, file, 0),
			 start);
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*): the linker's names
void __wrap_page_zero(hpa_t page)
{
	assert_ptr_not_equal(owner_of_page(page), &hypervisor);
	frames_written++;
	map_ram(page, PAGE_SIZE, MAP_ANONYMOUS, -1);
}

/* Only root's calls open windows here. */
void *__wrap_window_open(enum window window, hpa_t address)
{
	const struct cell *owner = owner_of_page(address);

	assert_true(machine_is_ram(address, 1) && owner != &hypervisor && owner != &pool);
	if (owner->flags & CLOISTER_CELL_SEALED)
		assert_true(window == WINDOW_TO && !owner->running &&
			    *secret_of(address) != SECRET);
	frames_written += window == WINDOW_TO;
	return own_memory(address);
}

/* Root may have moved a BAR to where nothing answers. */
static uint64_t access_device(struct access access)
{
	assert_false(machine_is_ram(access.address, 1));
	return fake_pci_access(&access) || fake_iommu_access(&access) ? access.value : UINT64_MAX;
}

uint64_t __wrap_device_read(hpa_t address, unsigned int size)
{
	return access_device((struct access){ address, size, false, 0 });
}

void __wrap_device_write(hpa_t address, unsigned int size, uint64_t value)
{
	access_device((struct access){ address, size, true, value });
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl*)

void root_writes_config(uint32_t id, struct access write)
{
	write.address += machine_config_space(&machine, id);
	assert_true(root_bus_claims(write.address));
	root_bus_access(&root_cell, &write);
}

static int save_memory(void)
{
	static const uint8_t zeroes[FRAME_SIZE];
	int file = memfd_create("ram", 0);

	assert_int_equal(ftruncate(file, RAM_SIZE), 0);
	for (hpa_t at = FAKE_RAM; at < RAM_END; at += FRAME_SIZE)
		if (memcmp(own_memory(at), zeroes, FRAME_SIZE) != 0)
			assert_int_equal(pwrite(file, own_memory(at), FRAME_SIZE, at - FAKE_RAM),
					 FRAME_SIZE);
	munmap(own_memory(FAKE_RAM), RAM_SIZE);
	return file;
}

void machine_set_up(void (*prepare)(void))
{
	void *before_boot;

	images = calloc(2, sizeof(*images));
	before_boot = fuzz_save();
	for (int kind = IOMMU_VTD; kind <= IOMMU_AMDVI; kind++) {
		fuzz_restore(before_boot);
		fake_boot(kind);
		shareable = (struct shareable){ 3, 8, BIT(7), CLOISTER_BANDWIDTH_PERCENT, 100 };
		fake_cell(2);
		fake_cell(1)->flags = CLOISTER_CELL_SEALED;
		root_writes_config(FAKE_PF, (struct access){ FAKE_SRIOV + SRIOV_CONTROL, 2, true,
							     SRIOV_VF_ENABLE | SRIOV_VF_MEMORY });
		if (prepare)
			prepare();
		machine_check();
		images[kind - IOMMU_VTD] = (struct image){ fuzz_save(), save_memory() };
	}
	free(before_boot);
}

void machine_reset(void)
{
	uint8_t shape = take_number(1);
	const struct image *image = &images[shape % 2];

	fuzz_restore(image->variables);
	map_ram(FAKE_RAM, RAM_SIZE, 0, image->memory);
	if (shape & SHAPE_CRAMPED) {
		struct cell *cell = shape & SHAPE_ROOT ? &root_cell : cell_find(OPEN_CELL);

		cell->frames.end = cell->frames.next + FIELD(shape, SHAPE_FRAMES) * 2 * FRAME_SIZE;
	}
}

struct cell *function_owner(uint32_t id)
{
	const struct function *function = function_find(id);

	return function ? function->interrupts.owner : &root_cell;
}

static bool is_granted(const struct cell *cell, unsigned int slot, hpa_t address)
{
	for (const struct cloister_grant *grant = cell->grants;
	     grant < cell->grants + CLOISTER_MAX_GRANTS; grant++)
		if (grant->slot == slot && address - grant->from < grant->size)
			return true;
	return false;
}

static void try_dma(uint32_t id, uint64_t address)
{
	const struct cell *owner = function_owner(id);
	hpa_t to;

	if (fake_dma(id, address, &to) && machine_is_ram(to, 1))
		assert_true(owner != &pool &&
			    (owner_of_page(to) == owner ||
			     (owner != &root_cell &&
			      is_granted(owner, function_find(id)->placed.slot, to))));
}

static void follow_secret(hpa_t page)
{
	const struct cell *owner = owner_of_page(page);
	const struct cell **author = &pages[(page - FAKE_RAM) / PAGE_SIZE].author;
	bool runs = owner != &root_cell && owner->running;

	if (*author && *secret_of(page) != SECRET)
		*author = NULL;
	if (*author && owner != &pool) {
		assert_ptr_equal(owner, *author);
		assert_false(runs && !was_running[owner->id]); /* it was wiped before it started */
	}
	if (runs && !*author) {
		*secret_of(page) = SECRET;
		*author = owner;
	}
}

void machine_check(void)
{
	struct violation violation = invariants_check();

	if (violation.rule)
		fail_msg("broken at %#lx: %s", violation.where, violation.rule);
	for_each_page(page)
	{
		follow_secret(page);
		for (uint32_t id = 0; id < 2; id++) {
			try_dma(fuzzed_functions[id], page);
			try_dma(fuzzed_functions[id], page - FAKE_BUFFER);
		}
	}
	for (unsigned int id = 0; id <= FAKE_PAGES + 1; id++)
		was_running[id] = cell_find(id) && cell_find(id)->running;
	for (size_t i = 0; i < FAKE_CPUS; i++)
		cpus[2 * i].cpu->start.kind = START_NONE; /* it has started */
}

__attribute__((no_sanitize("address", "undefined"))) static uint64_t
mix(uint64_t digest, const void *bytes, size_t size)
{
	for (const uint64_t *word = bytes; size >= sizeof(*word); size -= sizeof(*word))
		digest = (digest << 7 | digest >> 57) * 31 + *word++;
	return digest;
}

/* A lock counts how often it was taken. */
static void forget_turns(lock_t *free_lock)
{
	assert_int_equal(free_lock->next_ticket, free_lock->serving);
	*free_lock = (lock_t){ 0 };
}

/* The invariants tie the tables to these. */
uint64_t machine_digest(void)
{
	uint64_t digest;

	iommu_collect_faults(); /* as a refused INFO does too */
	digest = mix(frames_written, &pool, sizeof(pool));

	for (unsigned int id = 0; id <= FAKE_PAGES + 1; id++) {
		if (!cell_find(id))
			continue;
		forget_turns(&cell_find(id)->stop_lock);
		digest = mix(digest, cell_find(id), sizeof(struct cell));
	}
	for (size_t i = 0; i < FAKE_CPUS; i++) {
		forget_turns(&cpus[2 * i].cpu->lock);
		digest = mix(digest, cpus[2 * i].cpu, sizeof(struct cpu));
	}
	for_each_page(page) digest = digest * 31 + own_address(owner_of_page(page));
	for (size_t i = 0; i < COUNT(fuzzed_functions); i++)
		digest = mix(digest + own_address(function_owner(fuzzed_functions[i])),
			     fake_config(fuzzed_functions[i], 0), FAKE_SRIOV + SRIOV_SIZE);
	return mix(digest + fake_interrupts.count + root_notify_vector, fake_classes,
		   sizeof(fake_classes));
}
