// SPDX-License-Identifier: GPL-2.0-only
/* Talks to /dev/cloister. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "control.h"
#include "explain.h"
#include "pci.h"
#include "timing.h"

#define FIRST_LIST_SIZE 2048 /* bytes; enough for most lists to take one request */
#define MAX_READ_SIZE	MIB  /* a cell that never stops writing must not hold its reader */

bool control_lock(struct control *control, struct error *error)
{
	return !TIMED(TIMING_QUEUED, flock(control->device, LOCK_EX)) ||
	       fail(error, "cannot lock %s: %s", CLOISTER_DEVICE, strerror(errno));
}

bool control_open(struct control *control, enum control_access access, struct error *error)
{
	control->device = open(CLOISTER_DEVICE, O_RDWR | O_CLOEXEC);
	if (control->device < 0) {
		explain_no_device(errno, error);
		return false;
	}
	if (access == CONTROL_CHANGE && !control_lock(control, error)) {
		control_close(control);
		return false;
	}
	return true;
}

void control_unlock(struct control *control)
{
	flock(control->device, LOCK_UN);
}

void control_close(struct control *control)
{
	if (control->device >= 0)
		close(control->device);
	control->device = -1;
}

bool control_call(struct control *control, unsigned long code, const char *cell,
		  struct cloister_request *request, struct error *error)
{

	*request = (struct cloister_request){ 0 };
	if (cell && !config_set_text(request->cell, sizeof(request->cell), cell, error))
		return fail_in(error, "the cell's name");
	if (!TIMED(TIMING_DEVICE, ioctl(control->device, code, request)))
		return true;
	explain_refusal(request, errno, error);
	return false;
}

/* The caller frees `items`, even on failure. */
static bool list(struct control *control, unsigned long code, const char *cell, size_t item_size,
		 void **items, size_t *count, struct error *error)
{
	struct cloister_list_request request = { .items.count = FIRST_LIST_SIZE / item_size };
	size_t room;

	*items = NULL;
	*count = 0;
	do {
		room = request.items.count;
		free(*items);
		*items = allocate(room * item_size);
		request.items.address = (uintptr_t)*items;
		if (!control_call(control, code, cell, &request.request, error))
			return false;
	} while (request.items.count > room);
	*count = request.items.count;
	return true;
}

bool control_info(struct control *control, struct cloister_info_request *info, struct error *error)
{
	*info = (struct cloister_info_request){ 0 };
	return control_call(control, CLOISTER_INFO, NULL, &info->request, error);
}

bool control_topology(struct control *control, struct topology *topology, struct error *error)
{
	void *cpus;
	bool done = list(control, CLOISTER_CPUS, NULL, sizeof(*topology->cpus), &cpus,
			 &topology->count, error);

	topology->cpus = cpus;
	if (!done)
		topology_release(topology);
	return done;
}

bool control_cells(struct control *control, struct cell_name **names, size_t *count,
		   struct error *error)
{
	void *items;
	bool done = list(control, CLOISTER_CELLS, NULL, sizeof(**names), &items, count, error);

	*names = items;
	return done;
}

bool control_functions(struct control *control, struct cloister_function_status **functions,
		       size_t *count, struct error *error)
{
	void *items;
	bool done =
		list(control, CLOISTER_FUNCTIONS, NULL, sizeof(**functions), &items, count, error);

	*functions = items;
	return done;
}

bool control_failures(struct control *control, const char *name, struct cloister_failure **failures,
		      size_t *count, struct error *error)
{
	void *items;
	bool done = list(control, CLOISTER_CELL_FAILURES, name, sizeof(**failures), &items, count,
			 error);

	*failures = items;
	return done;
}

bool control_links(struct control *control, const char *name, struct cloister_link_status **links,
		   size_t *count, struct error *error)
{
	void *items;
	bool done = list(control, CLOISTER_LINKS, name, sizeof(**links), &items, count, error);

	*links = items;
	return done;
}

bool control_change_link(struct control *control, unsigned long code, const char *name,
			 const struct cloister_link_claim *claim, struct error *error)
{
	struct cloister_link_request request = { .claim = *claim };

	if (control_call(control, code, name, &request.request, error))
		return true;
	explain_link_refusal(&request.request, claim, 1, error);
	return false;
}

static struct cloister_array array_of(const struct buffer *buffer, size_t item_size)
{
	return (struct cloister_array){ (uintptr_t)buffer->data, buffer->size / item_size };
}

struct cloister_array control_cpu_array(const struct cpu_set *cpus, struct buffer *storage)
{
	for_each_cpu(cpu, cpus)
		buffer_append(storage, &cpu, sizeof(cpu));
	return array_of(storage, sizeof(uint32_t));
}

bool control_set_pool(struct control *control, const struct cpu_set *cpus, uint64_t memory,
		      struct error *error)
{
	struct buffer numbers = { 0 };
	struct cloister_pool_request request = { .cpus = control_cpu_array(cpus, &numbers),
						 .memory = memory };
	bool done = control_call(control, CLOISTER_POOL_SET, NULL, &request.request, error);

	buffer_free(&numbers);
	return done;
}

bool control_create(struct control *control, const struct config *config,
		    const struct cpu_set *cpus, uint64_t flags, struct error *error)
{
	struct buffer numbers = { 0 }, tree = { 0 };
	struct cloister_create_request request = {
		.cpus = control_cpu_array(cpus, &numbers),
		.memory = config->memory,
		.reservation = config->placement.reservation,
		.flags = flags | (config->placement.has_node ? CLOISTER_CREATE_LOCAL_MEMORY : 0) |
			 (config->sealed ? CLOISTER_CREATE_SEALED : 0) |
			 (config->links.share_count ? CLOISTER_CREATE_SHARER : 0) |
			 (kind_has_nodes(config->kind) ? CLOISTER_CREATE_USER_BELLS : 0),
		.functions = { (uintptr_t)config->devices.claims, config->devices.claim_count },
		.ports = { (uintptr_t)config->devices.ports, config->devices.port_count },
		.high_window = pci_high_window(),
		.care = config->care,
	};
	struct link_claims claims;
	bool done;

	config_to_tree(config, &tree);
	request.config = array_of(&tree, 1);
	links_claim(config, &claims);
	request.links = (struct cloister_array){ (uintptr_t)claims.items, claims.count };
	done = control_call(control, CLOISTER_CELL_CREATE, config->name, &request.request, error);
	if (!done)
		explain_link_refusal(&request.request, claims.items, claims.count, error);
	buffer_free(&tree);
	buffer_free(&numbers);
	return done;
}

bool control_load(struct control *control, const struct boot *boot, struct error *error)
{
	struct cloister_load_request request = {
		.segments = { (uintptr_t)boot->layout.segments, boot->layout.segment_count },
		.config = array_of(&boot->config_tree, 1),
		.entry = boot->entry,
		.kernels = { (uintptr_t)boot->core.by_node, boot->core.node_count },
		.tables = boot->tables,
		.image_stamp = boot->stamp,
	};

	return control_call(control, CLOISTER_CELL_LOAD, boot->config->name, &request.request,
			    error);
}

bool control_act(struct control *control, unsigned long action, const char *name,
		 struct error *error)
{
	struct cloister_request request;

	return control_call(control, action, name, &request, error);
}

bool control_status(struct control *control, const char *name,
		    struct cloister_status_request *status, struct error *error)
{
	*status = (struct cloister_status_request){ 0 };
	return control_call(control, CLOISTER_CELL_STATUS, name, &status->request, error);
}

bool control_config(struct control *control, const char *name, struct config *config,
		    struct error *error)
{
	struct buffer tree = { 0 };
	void *bytes;
	bool done = list(control, CLOISTER_CELL_CONFIG, name, 1, &bytes, &tree.size, error);

	tree.data = bytes;
	if (done && !config_from_tree(&tree, config, error))
		done = fail_in(error, name);
	buffer_free(&tree);
	return done;
}

bool control_read_once(struct control *control, struct text_reader *reader, size_t most,
		       struct buffer *bytes, struct error *error)
{
	char chunk[CLOISTER_MAX_COPY];
	struct cloister_text_request request = {
		.bytes = { (uintptr_t)chunk, MIN(most, sizeof(chunk)) },
		.position = reader->position,
	};

	if (!control_call(control, reader->cell ? CLOISTER_CONSOLE_READ : CLOISTER_LOG,
			  reader->cell, &request.request, error))
		return false;
	buffer_append(bytes, chunk, request.bytes.count);
	reader->position = request.position;
	reader->lost += request.lost;
	return true;
}

bool control_read(struct control *control, struct text_reader *reader, struct buffer *bytes,
		  struct error *error)
{
	size_t first = bytes->size, before;

	reader->lost = 0;
	do {
		before = bytes->size;
		if (!control_read_once(control, reader, SIZE_MAX, bytes, error))
			return false;
	} while (bytes->size > before && bytes->size - first < MAX_READ_SIZE);
	return true;
}

bool control_type(struct control *control, const char *name, struct buffer *keys,
		  struct error *error)
{
	struct cloister_text_request request = { .bytes = array_of(keys, 1) };

	if (!control_call(control, CLOISTER_CONSOLE_WRITE, name, &request.request, error))
		return false;
	buffer_drop(keys, request.bytes.count);
	return true;
}

bool control_check_configs(struct control *control, enum which_cells which,
			   bool (*check)(const void *context, const struct config *config,
					 struct error *error),
			   const void *context, struct error *error)
{
	struct config config;
	struct error ignored;
	size_t count;
	void *items;
	bool holds = list(control, which == ALL_CELLS ? CLOISTER_CELLS : CLOISTER_SHARERS, NULL,
			  sizeof(struct cell_name), &items, &count, error);
	struct cell_name *names = items;

	for (size_t i = 1; holds && i < count; i++)
		holds = !control_config(control, names[i].text, &config, &ignored) ||
			check(context, &config, error);
	free(names);
	return holds;
}
