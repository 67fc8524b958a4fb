// SPDX-License-Identifier: GPL-2.0-only
/* The linker's --wrap brings the calls here, so none reaches this machine's driver or daemon. */
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>

#include <cloister/links.h>
#include <cloister/nodes.h>

#include "fake_driver.h"
#include "resize.h"

#define BOOT_MEMORY    (256 * MIB)
#define THREADED_CPUS  8 /* the first ones, on a hybrid machine */
#define CLOCK_STEP_NS  (30 * NS_PER_US)
#define FEW_CHILDREN   3
#define STOCK_SIZE     (4 * KIB)
#define CONSOLE_LENGTH 3000
#define LONG_NAME      "a-name-that-leaves-little-room-for-those-of-its-children"

struct fake_driver driver;

static uint32_t last_id;
static struct config config;
static struct {
	bool has_begun;
	struct cpu_set gained, lost;
	uint64_t memory;
} resize;

static struct fake_cell *find(const char *name)
{
	for (size_t i = 0; i < driver.count; i++)
		if (!strcmp(driver.cells[i].name.text, name))
			return &driver.cells[i];
	return NULL;
}

static struct fake_cell *add(const char *name, enum kin kin, const struct origin *origin)
{
	struct fake_cell *cell = &driver.cells[driver.count++];

	assert_in_range(driver.count, 1, FAKE_CELLS);
	*cell = (struct fake_cell){ .kin = kin,
				    .id = last_id++,
				    .state = CLOISTER_STATE_RUNNING,
				    .starts = 1,
				    .is_kept = true,
				    .origin = *origin };
	snprintf(cell->name.text, sizeof(cell->name.text), "%s", name);
	driver.has_news = true;
	return cell;
}

/* With `config`, and a name below `above`'s if that is not NULL. */
static struct fake_cell *add_configured(const struct fake_cell *above, const char *name,
					enum kin kin)
{
	struct fake_cell *cell;
	int length = snprintf(config.name, sizeof(config.name), "%s%s",
			      above ? above->name.text : "", name);

	if ((size_t)length >= sizeof(config.name) || find(config.name))
		return NULL;
	cell = add(config.name, kin, &config.family.origin);
	cell->memory = config.memory;
	config_to_tree(&config, &cell->config);
	return cell;
}

static void configure_small_cell(const struct fake_cell *parent)
{
	config = (struct config){ .cpu_count = 1, .memory = CLOISTER_PAGE_SIZE };
	if (parent)
		config.family.origin = (struct origin){ parent->id,
							parent->starts,
							parent->origin.generation + 1,
							{ config.cpu_count, config.memory } };
}

/* Their names come as close to the family's as they can. */
static void add_strangers(void)
{
	static const char *const endings[] = { ".o", "2" };

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		const struct fake_cell *stranger;

		configure_small_cell(NULL);
		stranger = add_configured(driver.parent, endings[i], KIN_STRANGER);
		configure_small_cell(stranger);
		add_configured(stranger, ".db", KIN_STRANGER);
	}
}

static void add_parent(unsigned int shape)
{
	static const uint32_t cpus[PARENT_CPUS] = { 2, 3, 13, 14, 15 };

	config = (struct config){
		.kind = shape & SHAPE_CORE ? KIND_CORE : KIND_LINUX,
		.cpu_count = PARENT_CPUS,
		.memory = PARENT_MEMORY,
		.elastic.boot_memory = BOOT_MEMORY,
		.sealed = shape & SHAPE_SEALED,
		.share_cores = shape & SHAPE_SHARED,
		.family.children = shape & SHAPE_MANY_CHILDREN ? MAX_CHILDREN : FEW_CHILDREN,
		.family.origin.generation = shape & SHAPE_YOUNGEST ? MAX_GENERATIONS - 1 : 0,
	};
	driver.parent =
		add_configured(NULL, shape & SHAPE_LONG_NAME ? LONG_NAME : PARENT_NAME, KIN_PARENT);
	driver.parent->allowance = config.family.children;
	driver.parent->boot_cpu = cpus[shape & SHAPE_CORE ? 0 : PARENT_CPUS - 1];
	for (size_t i = 0; i < PARENT_CPUS; i++)
		driver.cpus[cpus[i]].owner = driver.parent->id;
}

void driver_begin(unsigned int shape)
{
	driver = (struct fake_driver){ .shape = shape, .block_size = LINUX_BLOCK_SIZE };
	last_id = CLOISTER_ROOT_ID;
	resize.has_begun = false;
	for (uint32_t i = 0; i < FAKE_CPUS; i++) {
		bool is_threaded = shape & SHAPE_HYBRID && i < THREADED_CPUS;

		driver.cpus[i] = (struct cloister_cpu){
			.number = i,
			.apic_id = i,
			.core = is_threaded ? i / 2 : i,
			.efficient = shape & SHAPE_HYBRID && !is_threaded,
			.node_memory = TIB,
		};
	}
	add(ROOT_NAME, KIN_STRANGER, &(struct origin){ 0 });
	add_parent(shape);
	add_strangers();
}

void driver_end(void)
{
	while (driver.count)
		buffer_free(&driver.cells[--driver.count].config);
}

uint32_t driver_cpus_of(const struct fake_cell *cell)
{
	uint32_t count = 0;

	for (size_t i = 0; i < FAKE_CPUS; i++)
		count += driver.cpus[i].owner == cell->id;
	return count;
}

static bool is_orphan(const struct fake_cell *cell)
{
	for (const struct fake_cell *other = driver.cells; other < cell; other++)
		if (other->id == cell->origin.parent_serial)
			return other->starts != cell->origin.parent_starts ||
			       other->state != CLOISTER_STATE_RUNNING;
	return true;
}

struct fake_cell *driver_child(const char *name)
{
	char full[2 * CLOISTER_NAME_SIZE];
	struct fake_cell *cell;

	snprintf(full, sizeof(full), "%s.%.*s", driver.parent->name.text, CLOISTER_CHILD_NAME_SIZE,
		 name);
	cell = find(full);
	return cell && cell->kin == KIN_CHILD ? cell : NULL;
}

size_t driver_child_count(void)
{
	size_t count = 0;

	for (size_t i = 0; i < driver.count; i++)
		count += driver.cells[i].kin == KIN_CHILD && !is_orphan(&driver.cells[i]);
	return count;
}

void driver_destroy(struct fake_cell *cell)
{
	for (size_t i = 0; i < FAKE_CPUS; i++)
		if (driver.cpus[i].owner == cell->id)
			driver.cpus[i].owner = CLOISTER_ROOT_ID;
	buffer_free(&cell->config);
	memmove(cell, cell + 1, (driver.cells + --driver.count - cell) * sizeof(*cell));
	driver.has_news = true;
}

void driver_add_grandchild(struct fake_cell *child)
{
	struct fake_cell *grandchild;

	if (child->allowance < 2 || child->state != CLOISTER_STATE_RUNNING ||
	    child->memory <= CLOISTER_PAGE_SIZE)
		return;
	configure_small_cell(child);
	grandchild = add_configured(child, ".g", KIN_GRANDCHILD);
	if (grandchild)
		child->memory -= grandchild->memory;
}

void driver_check_family(uint64_t uploads)
{
	uint64_t cpus = 0, allowance = 0;
	uint64_t memory = uploads / CLOISTER_PAGE_SIZE * CLOISTER_PAGE_SIZE;

	for (const struct fake_cell *cell = driver.cells; cell < driver.cells + driver.count;
	     cell++) {
		if (cell->kin == KIN_STRANGER)
			continue;
		cpus += driver_cpus_of(cell);
		memory += cell->memory + cell->images - MIN(cell->images, cell->free_images);
		allowance += cell->kin == KIN_CHILD ? cell->allowance : 0;
	}
	assert_in_range(cpus, 1, PARENT_CPUS);
	assert_in_range(memory, BOOT_MEMORY, PARENT_MEMORY);
	assert_in_range(allowance, 0, driver.parent->allowance);
}

static int refuse(struct cloister_request *request, enum cloister_refusal refusal)
{
	request->refusal = refusal;
	errno = EINVAL;
	return -1;
}

static int give_list(void *request, const void *items, size_t count, size_t size)
{
	struct cloister_array *array = &((struct cloister_list_request *)request)->items;

	memcpy((void *)array->address, items, MIN(array->count, count) * size);
	array->count = count;
	return 0;
}

static int list_cells(void *request)
{
	struct cell_name names[FAKE_CELLS];

	for (size_t i = 0; i < driver.count; i++)
		names[i] = driver.cells[i].name;
	return give_list(request, names, driver.count, sizeof(*names));
}

static struct cpu_set cpus_of(struct cloister_array array, uint32_t owner)
{
	const uint32_t *numbers = (const uint32_t *)array.address;
	struct cpu_set set = { 0 };

	for (size_t i = 0; i < array.count; i++) {
		assert_in_range(numbers[i], 1, FAKE_CPUS - 1);
		assert_int_equal(driver.cpus[numbers[i]].owner, owner);
		cpu_set_add(&set, numbers[i]);
	}
	return set;
}

static void move_cpus(const struct cpu_set *cpus, uint32_t owner)
{
	for (uint32_t i = 0; i < FAKE_CPUS; i++)
		if (cpu_set_has(cpus, i))
			driver.cpus[i].owner = owner;
	for (size_t i = 0; !(driver.shape & SHAPE_SHARED) && i + 1 < FAKE_CPUS; i++)
		if (driver.cpus[i].core == driver.cpus[i + 1].core)
			assert_int_equal(driver.cpus[i].owner, driver.cpus[i + 1].owner);
}

static void check_birth(const struct cloister_create_request *request)
{
	const struct cloister_link_claim *links = (const void *)request->links.address;
	const char *name = request->request.cell;
	size_t length = strlen(driver.parent->name.text);

	assert_memory_equal(name, driver.parent->name.text, length);
	assert_int_equal(name[length++], CHILD_SEPARATOR);
	assert_in_range(strlen(name + length), 1, CLOISTER_CHILD_NAME_SIZE - 1);
	for (const char *at = name + length; *at; at++)
		assert_true(isalnum((unsigned char)*at) || *at == '-' || *at == '_');
	assert_false(request->functions.count || request->ports.count);
	assert_int_equal(!(request->flags & CLOISTER_CREATE_SEALED),
			 !(driver.shape & SHAPE_SEALED));
	for (size_t i = 0; i < request->links.count; i++)
		assert_true(links[i].protocol == CLOISTER_PROTOCOL_CONTROL ||
			    links[i].protocol == CLOISTER_PROTOCOL_AGENT ||
			    links[i].protocol == CLOISTER_PROTOCOL_REQUESTS);
	assert_string_equal(config.name, name);
	assert_int_equal(config.family.origin.generation, driver.parent->origin.generation + 1);
	assert_in_range(config.family.origin.generation + !!config.family.children, 1,
			MAX_GENERATIONS);
}

static int create(struct cloister_create_request *request)
{
	const struct cpu_set cpus = cpus_of(request->cpus, CLOISTER_ROOT_ID);
	struct buffer tree = { 0 };
	struct fake_cell *cell;
	struct error error;

	if (find(request->request.cell))
		return refuse(&request->request, CLOISTER_REFUSAL_NAME_TAKEN);
	buffer_append(&tree, (void *)request->config.address, request->config.count);
	assert_true(config_from_tree(&tree, &config, &error));
	check_birth(request);
	cell = add(config.name, KIN_CHILD, &config.family.origin);
	assert_false(is_orphan(cell));
	cell->state = CLOISTER_STATE_CREATED;
	cell->is_kept = false;
	cell->config = tree;
	cell->memory = request->memory;
	cell->allowance = 1 + config.family.children;
	/* A part of a page of uploads, and a page for the boot's tables. */
	cell->free_images = 2 * CLOISTER_PAGE_SIZE;
	if (kind_has_nodes(config.kind))
		cell->free_images += STOCK_SIZE + request->cpus.count * CLOISTER_MAX_KERNEL_SIZE;
	move_cpus(&cpus, cell->id);
	driver_check_family(0);
	return 0;
}

/* Any other address would put the worker's own memory into the child. */
static void keep_image(struct fake_cell *cell, struct cloister_array bytes)
{
	assert_true(reader_plan_holds(bytes));
	cell->images += bytes.count;
}

static int load(struct fake_cell *cell, struct cloister_load_request *request)
{
	const struct cloister_segment *segments = (const void *)request->segments.address;
	const struct cloister_array *kernels = (const void *)request->kernels.address;

	assert_true(cell->kin == KIN_CHILD && !cell->is_kept);
	assert_in_range(request->segments.count, 0, CLOISTER_MAX_SEGMENTS);
	assert_in_range(request->kernels.count, 0, CLOISTER_MAX_NODES);
	assert_int_equal(request->config.count, cell->config.size);
	assert_memory_equal((void *)request->config.address, cell->config.data, cell->config.size);
	keep_image(cell, request->tables.madt.bytes);
	for (size_t i = 0; i < request->segments.count; i++)
		keep_image(cell, segments[i].bytes);
	for (size_t i = 0; i < request->kernels.count; i++)
		keep_image(cell, kernels[i]);
	driver_check_family(0);
	return request->segments.count ? 0 : refuse(&request->request, CLOISTER_REFUSAL_NONE);
}

static int begin_resize(struct cloister_resize_request *request)
{
	assert_false(resize.has_begun || *request->heir);
	if (request->memory && request->memory < BOOT_MEMORY)
		return refuse(&request->request, CLOISTER_REFUSAL_FIXED_MEMORY);
	resize.has_begun = true;
	resize.gained = cpus_of(request->gained, CLOISTER_ROOT_ID);
	resize.lost = cpus_of(request->lost, driver.parent->id);
	resize.memory = request->memory ?: driver.parent->memory;
	return 0;
}

static int finish_resize(struct cloister_request *request)
{
	struct fake_cell *parent = driver.parent;
	unsigned int at_stake = (cpu_set_count(&resize.lost) ? TEMPER_KEEPS_CPUS : 0) |
				(cpu_set_count(&resize.gained) ? TEMPER_DECLINES_CPUS : 0) |
				(resize.memory < parent->memory ? TEMPER_KEEPS_MEMORY : 0) |
				(resize.memory > parent->memory ? TEMPER_DECLINES_MEMORY : 0);
	unsigned int refused = at_stake & driver.temper;

	assert_true(resize.has_begun);
	resize.has_begun = false;
	if (!(refused & TEMPER_KEEPS_CPUS))
		move_cpus(&resize.lost, CLOISTER_ROOT_ID);
	if (!(refused & TEMPER_DECLINES_CPUS))
		move_cpus(&resize.gained, parent->id);
	if (!(refused & (TEMPER_KEEPS_MEMORY | TEMPER_DECLINES_MEMORY)))
		parent->memory = resize.memory;
	driver_check_family(0);
	memcpy(request->cell, parent->name.text, sizeof(request->cell));
	return refused ? refuse(request, CLOISTER_REFUSAL_KEEPS_MEMORY) : 0;
}

static int tell_status(const struct fake_cell *cell, struct cloister_status_request *status)
{
	status->serial = status->id = cell->id;
	status->state = cell->state;
	status->starts = cell->starts;
	status->boot_cpu = cell->boot_cpu;
	status->memory = cell->memory;
	status->info.cpus = driver_cpus_of(cell);
	if (cell->id == CLOISTER_ROOT_ID)
		driver.has_news = false;
	return 0;
}

static int read_console(const struct fake_cell *cell, struct cloister_text_request *request)
{
	assert_int_equal(cell->kin, KIN_CHILD);
	request->position = MIN(request->position, CONSOLE_LENGTH);
	request->bytes.count = MIN(request->bytes.count, CONSOLE_LENGTH - request->position);
	request->position += request->bytes.count;
	memset((void *)request->bytes.address, 'c', request->bytes.count);
	return 0;
}

static int serve_for_cell(struct fake_cell *cell, unsigned long code, void *request)
{
	struct cloister_usage_request *usage = request;

	switch (code) {
	case CLOISTER_CELL_STATUS:
		return tell_status(cell, request);
	case CLOISTER_CELL_CONFIG:
		return give_list(request, cell->config.data, cell->config.size, 1);
	case CLOISTER_LINKS:
	case CLOISTER_NODES:
		return give_list(request, "", 0, 1);
	case CLOISTER_CELL_USAGE:
		usage->boot_memory = BOOT_MEMORY;
		usage->block_size = driver.block_size;
		return 0;
	case CLOISTER_CONSOLE_READ:
		return read_console(cell, request);
	case CLOISTER_RESIZE_BEGIN:
		assert_int_equal(cell->kin, KIN_PARENT);
		return begin_resize(request);
	case CLOISTER_CELL_LOAD:
		return load(cell, request);
	case CLOISTER_CELL_DESTROY:
		assert_true(cell->kin == KIN_CHILD ||
			    (cell->kin == KIN_GRANDCHILD && is_orphan(cell)));
		driver_destroy(cell);
		return 0;
	default:
		assert_true(code == CLOISTER_CELL_START || code == CLOISTER_CELL_KEEP);
		assert_true(cell->kin == KIN_CHILD && !cell->is_kept);
		cell->state = CLOISTER_STATE_RUNNING;
		cell->is_kept = code == CLOISTER_CELL_KEEP;
		return 0;
	}
}

/* Clearing up after a failed birth is spared, since that would be a second fault. */
static bool is_to_fail(const struct fake_cell *cell, unsigned long code)
{
	return !(code == CLOISTER_CELL_DESTROY && cell && !cell->is_kept) && driver.until_fault &&
	       !--driver.until_fault;
}

int __wrap_ioctl(int file, unsigned long code, struct cloister_request *request)
{
	struct fake_cell *cell;

	(void)file;
	if (code == CLOISTER_LINK_ARM || code == CLOISTER_LINK_RING)
		return 0;
	cell = find(request->cell);
	if (is_to_fail(cell, code))
		return refuse(request, CLOISTER_REFUSAL_NONE);
	switch (code) {
	case CLOISTER_CPUS:
		return give_list(request, driver.cpus, FAKE_CPUS, sizeof(*driver.cpus));
	case CLOISTER_CELLS:
	case CLOISTER_SHARERS: /* too many do no harm */
		return list_cells(request);
	case CLOISTER_CELL_CREATE:
		return create((void *)request);
	case CLOISTER_RESIZE_FINISH:
		return finish_resize(request);
	default:
		return cell ? serve_for_cell(cell, code, request)
			    : refuse(request, CLOISTER_REFUSAL_NO_CELL);
	}
}

int __real_open(const char *path, int flags, mode_t mode);

int __wrap_open(const char *path, int flags, mode_t mode)
{
	int file;

	if (reader_open(path, &file))
		return file;
	return strcmp(path, CLOISTER_DEVICE) ? __real_open(path, flags, mode)
					     : memfd_create("driver", 0);
}

int __wrap_poll(struct pollfd *files, nfds_t count, int timeout)
{
	if (!count) {
		assert_in_range(timeout, 0, MS_PER_SECOND);
		driver.now_ns += timeout * NS_PER_MS;
		return 0;
	}
	return count == 1 && !timeout ? driver.has_news : driver.sleep(files, count, timeout);
}

uint64_t __wrap_clock_ns(clockid_t clock)
{
	(void)clock;
	return driver.now_ns += CLOCK_STEP_NS;
}

int64_t __wrap_now_ms(void)
{
	return (int64_t)(driver.now_ns / NS_PER_MS);
}

bool __wrap_daemon_check(struct error *error)
{
	(void)error;
	return true;
}

bool __wrap_daemon_settle(const char *cell, struct error *error)
{
	(void)cell, (void)error;
	return true;
}

void __wrap_daemon_nudge(void)
{
}

void __wrap_routes_sweep(struct control *control)
{
	(void)control;
}
