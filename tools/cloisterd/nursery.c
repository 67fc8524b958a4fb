// SPDX-License-Identifier: GPL-2.0-only
/*
 * A child's images are hostile, and can name further files, as a program names its libraries. So
 * they are read by a confined process whose root holds only them and Cloister's own stock images.
 * It leaves a plan, which is the boot's segments with offsets for their addresses.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "children.h"
#include "confine.h"

#define CORE_KERNEL    IMAGE_FOLDER "/core-kernel"
#define MAX_PLAN_SIZE  (2 * MAX_UPLOADS)
#define READER_MEMORY  (MAX_PLAN_SIZE + 4 * MAX_UPLOADS)
#define READER_SECONDS 60
#define TABLES_SIZE    MIB /* what a boot adds to its images */

static const char *const part_names[CLOISTER_CHILD_PARTS] = { "/image", "/initrd" };
static const char *const stock_images[] = { CORE_BOOT_IMAGE, CORE_KERNEL, IMAGE_FOLDER "/libos" };

struct plan {
	struct error error; /* empty if the rest is valid */
	struct cloister_entry entry;
	struct cloister_boot_tables tables;
	uint32_t segment_count, node_count;
	struct cloister_segment segments[CLOISTER_MAX_SEGMENTS];
	struct cloister_array kernels[CLOISTER_MAX_NODES];
	uint64_t size, room; /* of `bytes`: what is used, and what more may be */
	uint8_t bytes[MAX_PLAN_SIZE];
};

static int open_in(const struct nursery *nursery, const char *path, int flags)
{
	return openat(nursery->folder, path + strlen("/"), flags | O_CLOEXEC, S_IRUSR | S_IWUSR);
}

void nursery_end(struct nursery *nursery)
{
	if (nursery->folder >= 0)
		close(nursery->folder);
	if (nursery->plan)
		munmap(nursery->plan, sizeof(struct plan));
	*nursery = (struct nursery){ .folder = -1 };
}

int nursery_begin(struct nursery *nursery)
{
	int context = fsopen("tmpfs", FSOPEN_CLOEXEC), status;

	nursery_end(nursery);
	if (context < 0)
		return -errno;
	if (!fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		nursery->folder = fsmount(context, FSMOUNT_CLOEXEC, 0);
	status = nursery->folder < 0 ? -errno : 0;
	close(context);
	return status;
}

int nursery_add(struct nursery *nursery, enum cloister_child_part part, const void *bytes,
		size_t size)
{
	int file, status = 0;

	if (nursery->folder < 0)
		return -ESTALE;
	file = open_in(nursery, part_names[part], O_WRONLY | O_CREAT | O_APPEND);
	nursery->size += size;
	if (nursery->size > MAX_UPLOADS)
		status = -EFBIG;
	else if (write(file, bytes, size) != (ssize_t)size)
		status = -ENOSPC;
	close(file);
	return status;
}

uint64_t nursery_cost(const struct nursery *nursery)
{
	return nursery->size / CLOISTER_PAGE_SIZE * CLOISTER_PAGE_SIZE;
}

static bool has_part(const struct nursery *nursery, enum cloister_child_part part)
{
	return !faccessat(nursery->folder, part_names[part] + strlen("/"), F_OK, 0);
}

bool nursery_describe(const struct nursery *nursery, struct config *config, struct error *error)
{
	if (!has_part(nursery, CLOISTER_CHILD_IMAGE))
		return fail(error, "no image has been sent, or cloisterd has restarted since");
	snprintf(config->image, PATH_MAX, "%s", part_names[CLOISTER_CHILD_IMAGE]);
	if (has_part(nursery, CLOISTER_CHILD_INITRD))
		snprintf(config->initrd, PATH_MAX, "%s", part_names[CLOISTER_CHILD_INITRD]);
	if (kind_has_nodes(config->kind))
		snprintf(config->kernel, PATH_MAX, CORE_KERNEL);
	return true;
}

/* Returns their size. One that cannot be copied is reported as missing, by whatever needs it. */
static uint64_t add_stock_images(const struct nursery *nursery)
{
	char folder[] = IMAGE_FOLDER "/";
	uint64_t size = 0;

	for (char *slash = folder; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdirat(nursery->folder, folder + strlen("/"), S_IRWXU);
	}
	for (size_t i = 0; i < ARRAY_SIZE(stock_images); i++) {
		int from = open(stock_images[i], O_RDONLY | O_CLOEXEC);
		int to = open_in(nursery, stock_images[i], O_WRONLY | O_CREAT);

		for (ssize_t sent; (sent = sendfile(to, from, NULL, MAX_UPLOADS)) > 0;)
			size += sent;
		close(from);
		close(to);
	}
	return size;
}

static bool for_each_array(struct plan *plan,
			   bool (*visit)(struct plan *plan, struct cloister_array *array))
{
	bool done = plan->segment_count <= ARRAY_SIZE(plan->segments) &&
		    plan->node_count <= ARRAY_SIZE(plan->kernels) &&
		    visit(plan, &plan->tables.madt.bytes);

	for (uint32_t i = 0; done && i < plan->segment_count; i++)
		done = visit(plan, &plan->segments[i].bytes);
	for (uint32_t i = 0; done && i < plan->node_count; i++)
		done = visit(plan, &plan->kernels[i]);
	return done;
}

static bool take_room(struct plan *plan, const struct cloister_array *array)
{
	if (array->count > plan->room)
		return false;
	plan->room -= array->count;
	return true;
}

static bool pack(struct plan *plan, struct cloister_array *array)
{
	if (!take_room(plan, array))
		return false;
	memcpy(plan->bytes + plan->size, (const void *)array->address, array->count);
	array->address = plan->size;
	plan->size += array->count;
	return true;
}

static bool unpack(struct plan *plan, struct cloister_array *array)
{
	if (array->address > sizeof(plan->bytes) ||
	    array->count > sizeof(plan->bytes) - array->address || !take_room(plan, array))
		return false;
	array->address += (uintptr_t)plan->bytes;
	return true;
}

static bool write_plan(const struct nursery *nursery, const struct config *config,
		       const struct cell_cpus *cpus, struct plan *plan)
{
	const struct rlimit memory = { READER_MEMORY, READER_MEMORY };
	const struct boot *boot;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	alarm(READER_SECONDS);
	setrlimit(RLIMIT_AS, &memory);
	if (!confine_to_root(nursery->folder, &plan->error))
		return false;
	closefrom(STDERR_FILENO + 1);
	if (!confine(CONFINE_TO_IMAGES, 0, &plan->error))
		return false;
	boot = boot_prepare(config, cpus, &plan->error);
	if (!boot)
		return false;
	plan->entry = boot->entry;
	plan->tables = boot->tables;
	plan->segment_count = boot->layout.segment_count;
	plan->node_count = boot->core.node_count;
	memcpy(plan->segments, boot->layout.segments, sizeof(plan->segments));
	memcpy(plan->kernels, boot->core.by_node, sizeof(plan->kernels));
	return for_each_array(plan, pack) ||
	       fail(&plan->error, "the images load more than was sent");
}

static struct boot *boot_from_plan(const struct plan *plan, const struct config *config)
{
	struct boot *boot = allocate(sizeof(*boot));

	boot->config = config;
	config_to_tree(config, &boot->config_tree);
	boot->entry = plan->entry;
	boot->tables = plan->tables;
	boot->layout.segment_count = plan->segment_count;
	boot->core.node_count = plan->node_count;
	memcpy(boot->layout.segments, plan->segments, sizeof(plan->segments));
	memcpy(boot->core.by_node, plan->kernels, sizeof(plan->kernels));
	return boot;
}

struct boot *nursery_prepare(void *context, const struct config *config,
			     const struct cell_cpus *cpus, struct error *error)
{
	struct plan *plan = mmap(NULL, sizeof(*plan), PROT_READ | PROT_WRITE,
				 MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	struct nursery *nursery = context;
	/* The driver keeps the plan's bytes, and the parent has paid only for what it sent. */
	uint64_t room = nursery->size + TABLES_SIZE;
	pid_t reader = -1;
	int status;

	if (plan != MAP_FAILED) {
		nursery->plan = plan;
		if (kind_has_nodes(config->kind))
			room += add_stock_images(nursery) +
				config_node_count(config) * CLOISTER_MAX_KERNEL_SIZE;
		plan->room = MIN(room, sizeof(plan->bytes));
		reader = fork();
	}
	if (!reader)
		_exit(write_plan(nursery, config, cpus, plan) ? EXIT_SUCCESS : EXIT_FAILURE);
	if (reader < 0 || waitpid(reader, &status, 0) < 0) {
		error_set(error, "cannot read the images: %s", strerror(errno));
		return NULL;
	}
	plan->room = room; /* the reader may have been taken over */
	if (!status && for_each_array(plan, unpack))
		return boot_from_plan(plan, config);
	error_set(error, "%.*s", CLOISTER_WHY_SIZE,
		  *plan->error.text ? plan->error.text : "the images could not be read");
	return NULL;
}
