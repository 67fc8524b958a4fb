// SPDX-License-Identifier: GPL-2.0-only
/* Makes and ends a cell's children. Their configs are made here, from a few checked numbers. */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cell.h"
#include "children.h"
#include "units.h"

/* Each birth takes a CPU from Linux, which pauses all of root for a moment. */
#define BIRTH_INTERVAL_MS  1000
#define REPAY_INTERVAL_MS  1000
#define UPLOAD_PATIENCE_MS 30000 /* for the next piece */
#define NOTHING_OWED	   INT64_MAX

_Static_assert((int)CLOISTER_CHILD_LINUX == KIND_LINUX && (int)CLOISTER_CHILD_CORE == KIND_CORE &&
		       (int)CLOISTER_CHILD_DATAPLANE == KIND_DATAPLANE,
	       "one numbering");

bool parent_open(struct parent *parent, const char *name, struct ledger *ledger,
		 struct error *error)
{
	parent->name = name;
	parent->ledger = ledger;
	parent->nursery.folder = -1;
	return control_open(&parent->control, CONTROL_LOOK, error) &&
	       control_open(&parent->news, CONTROL_LOOK, error) &&
	       control_config(&parent->control, name, &parent->config, error);
}

static enum cloister_child_state child_state(uint32_t state)
{
	if (state == CLOISTER_STATE_RUNNING)
		return CLOISTER_CHILD_RUNNING;
	return state == CLOISTER_STATE_FAILED ? CLOISTER_CHILD_FAILED : CLOISTER_CHILD_STOPPED;
}

static bool describe_child(struct parent *parent, const struct cell_name *name, struct child *child)
{
	const char *separator = strrchr(name->text, CHILD_SEPARATOR);
	size_t length = strlen(parent->name);
	struct cloister_status_request status;
	struct config config;
	struct error ignored;

	if (separator != name->text + length || strncmp(name->text, parent->name, length) != 0 ||
	    !control_config(&parent->control, name->text, &config, &ignored) ||
	    !config.family.origin.generation ||
	    !control_status(&parent->control, name->text, &status, &ignored))
		return false;
	*child = (struct child){ .name = *name,
				 .description = { .memory = status.memory,
						  .cpu_count = status.info.cpus,
						  .kind = config.kind,
						  .children = config.family.children,
						  .state = child_state(status.state) },
				 .loan = config.family.origin.loan };
	snprintf(child->description.name, sizeof(child->description.name), "%s", separator + 1);
	return true;
}

/* Of a cell not known as a child: it is a stranger, has gone, or is part of a child's loan. */
static bool costs_nothing(struct parent *parent, struct cell_name name)
{
	size_t length = strlen(parent->name);
	struct cloister_status_request status;
	struct config config;
	struct error ignored;

	if (strncmp(name.text, parent->name, length) != 0 || name.text[length] != CHILD_SEPARATOR)
		return true;
	if (!control_config(&parent->control, name.text, &config, &ignored))
		return !control_status(&parent->control, name.text, &status, &ignored) &&
		       status.request.refusal == CLOISTER_REFUSAL_NO_CELL;
	*strrchr(name.text, CHILD_SEPARATOR) = '\0';
	return !config.family.origin.generation ||
	       (name.text[length] &&
		control_status(&parent->control, name.text, &status, &ignored));
}

size_t children_list(struct parent *parent, struct child children[MAX_CHILDREN], bool *is_whole)
{
	size_t count, found = 0;
	struct cell_name *names;
	struct error ignored;

	family_end_orphans(&parent->control);
	*is_whole = control_cells(&parent->control, &names, &count, &ignored);
	for (size_t i = 0; i < count && found < MAX_CHILDREN; i++) {
		if (describe_child(parent, &names[i], &children[found]))
			found++;
		else
			*is_whole &= costs_nothing(parent, names[i]);
	}
	free(names);
	return found;
}

/* `taken` is their share of the parent's allowance. */
static bool add_up_children(struct parent *parent, struct resources *loans, uint32_t *taken,
			    struct error *error)
{
	struct child children[MAX_CHILDREN];
	bool is_whole;
	size_t count = children_list(parent, children, &is_whole);

	for (size_t i = 0; i < count; i++) {
		loans->cpus += children[i].loan.cpus;
		loans->memory += children[i].loan.memory;
		*taken += 1 + children[i].description.children;
	}
	return is_whole ||
	       fail(error, "root cannot tell just now what this cell's children have; try again");
}

/* It is tried again if root cannot spare it just now, or the parent does not take it. */
static bool repay(struct parent *parent, struct error *error)
{
	struct resources loans = { .memory = nursery_cost(&parent->nursery) };
	uint32_t taken = 0;
	bool done = add_up_children(parent, &loans, &taken, error) &&
		    loans_settle(parent, loans, error);

	parent->next_repayment = done ? NOTHING_OWED : now_ms() + REPAY_INTERVAL_MS;
	return done;
}

int child_upload(struct parent *parent, enum cloister_child_part part, const void *bytes,
		 size_t size)
{
	uint64_t paid = nursery_cost(&parent->nursery);
	int status = nursery_add(&parent->nursery, part, bytes, size);
	struct error ignored;

	if (!status && nursery_cost(&parent->nursery) > paid && !repay(parent, &ignored))
		status = -ENOMEM;
	if (status)
		child_abandon(parent);
	parent->upload_ends = now_ms() + UPLOAD_PATIENCE_MS;
	return status;
}

void child_abandon(struct parent *parent)
{
	nursery_end(&parent->nursery);
	parent->next_repayment = MIN(parent->next_repayment, now_ms() + REPAY_INTERVAL_MS);
}

int parent_attend(struct parent *parent)
{
	struct pollfd news = { .fd = parent->news.device, .events = POLLIN };
	struct cloister_status_request status;
	struct error ignored;

	if (poll(&news, 1, 0) > 0) {
		control_status(&parent->news, ROOT_NAME, &status, &ignored);
		if (parent->next_repayment == NOTHING_OWED)
			parent->next_repayment = 0;
	}
	if (parent->nursery.size && now_ms() >= parent->upload_ends)
		child_abandon(parent);
	if (now_ms() >= parent->next_repayment)
		repay(parent, &ignored);
	return parent->next_repayment == NOTHING_OWED && !parent->nursery.size ? -1
									       : REPAY_INTERVAL_MS;
}

static bool name_child(const struct parent *parent, const char name[CLOISTER_CHILD_NAME_SIZE],
		       char full[CLOISTER_NAME_SIZE], struct error *error)
{
	if (!memchr(name, '\0', CLOISTER_CHILD_NAME_SIZE) || strchr(name, CHILD_SEPARATOR) ||
	    !is_name(name, CLOISTER_CHILD_NAME_SIZE))
		return fail(error, "a child's name is up to %d letters, digits, \"-\" and \"_\"",
			    CLOISTER_CHILD_NAME_SIZE - 1);
	return snprintf(full, CLOISTER_NAME_SIZE, "%s%c%s", parent->name, CHILD_SEPARATOR, name) <
		       CLOISTER_NAME_SIZE ||
	       fail(error, "together with its parent's, the name is too long");
}

bool child_find(struct parent *parent, const char name[CLOISTER_CHILD_NAME_SIZE],
		struct child *child, struct error *error)
{
	struct cell_name full;

	return name_child(parent, name, full.text, error) &&
	       (describe_child(parent, &full, child) ||
		fail(error, "this cell has no child \"%s\"", name));
}

static bool check_request(const struct parent *parent,
			  const struct cloister_requests_run_request *request, uint32_t taken,
			  struct error *error)
{
	const struct family_config *family = &parent->config.family;
	const struct cloister_child *child = &request->child;

	if (child->kind > CLOISTER_CHILD_DATAPLANE)
		return fail(error, "there is no such kind of cell");
	if (!child->cpu_count || child->cpu_count > MAX_CPUS || !child->memory ||
	    child->memory > MAX_SIZE)
		return fail(error, "a child needs some CPUs and memory, out of its parent's");
	if (!memchr(request->arguments, '\0', sizeof(request->arguments)))
		return fail(error, "the arguments are too long");
	if ((uint64_t)taken + 1 + child->children > family->children)
		return fail(error, "this cell may have %u child cell%s in all, and has taken %u",
			    family->children, plural(family->children), taken);
	if (child->children && family->origin.generation + 1 >= MAX_GENERATIONS)
		return fail(error, "children nest at most %d deep", MAX_GENERATIONS);
	return true;
}

static uint32_t threads_per_core(struct parent *parent, uint32_t cpu)
{
	struct topology topology = { 0 };
	struct error ignored;
	uint32_t count = 0;

	if (!parent->config.share_cores && control_topology(&parent->control, &topology, &ignored))
		for (size_t i = 0; i < topology.count && topology_find(&topology, cpu); i++)
			count += topology.cpus[i].core == topology_find(&topology, cpu)->core;
	topology_release(&topology);
	return count ?: 1;
}

/* The round trip gives it every check that a cell file gets. */
static bool check_config(struct config *config, struct error *error)
{
	struct buffer tree = { 0 };
	bool valid;

	config_to_tree(config, &tree);
	valid = config_from_tree(&tree, config, error);
	buffer_free(&tree);
	return valid;
}

static bool make_config(struct parent *parent, const struct cloister_requests_run_request *request,
			struct config *config, struct error *error)
{
	const struct cloister_child *child = &request->child;
	struct cloister_status_request status;

	if (!control_status(&parent->control, parent->name, &status, error))
		return false;
	*config = (struct config){
		.kind = child->kind,
		.cpu_count = roundup(child->cpu_count, threads_per_core(parent, status.boot_cpu)),
		.memory = roundup(child->memory, CLOISTER_PAGE_SIZE),
		.share_cores = parent->config.share_cores,
		.sealed = parent->config.sealed,
		.family.children = child->children,
	};
	config->elastic.boot_memory =
		roundup(MIN(child->boot_memory, child->memory), CLOISTER_PAGE_SIZE);
	config->family.origin = (struct origin){ status.serial,
						 status.starts,
						 parent->config.family.origin.generation + 1,
						 { config->cpu_count, config->memory } };
	/* The driver keeps the images for a restart. */
	config->family.origin.loan.memory += nursery_cost(&parent->nursery);
	snprintf(config->arguments, sizeof(config->arguments), "%s", request->arguments);
	return name_child(parent, child->name, config->name, error) &&
	       nursery_describe(&parent->nursery, config, error) && check_config(config, error);
}

static bool give_birth(struct parent *parent, struct config *config, struct resources loans,
		       struct error *error)
{
	bool done;

	poll(NULL, 0, (int)MAX(parent->next_birth - now_ms(), 0));
	loans.cpus += config->cpu_count;
	loans.memory += config->family.origin.loan.memory;
	done = loans_settle(parent, loans, error) && control_lock(&parent->control, error) &&
	       cell_run_with(&parent->control, config,
			     &(struct preparer){ nursery_prepare, &parent->nursery }, error);
	control_unlock(&parent->control);
	parent->next_birth = now_ms() + BIRTH_INTERVAL_MS;
	return done;
}

bool child_run(struct parent *parent, const struct cloister_requests_run_request *request,
	       struct error *error)
{
	struct resources loans = { 0 };
	struct config config;
	struct error ignored;
	uint32_t taken = 0;
	bool done = add_up_children(parent, &loans, &taken, error) &&
		    check_request(parent, request, taken, error) &&
		    make_config(parent, request, &config, error) &&
		    give_birth(parent, &config, loans, error);

	nursery_end(&parent->nursery);
	if (!done)
		repay(parent, &ignored);
	return done;
}

bool child_destroy(struct parent *parent, const struct child *child, struct error *error)
{
	return control_act(&parent->control, CLOISTER_CELL_DESTROY, child->name.text, error) &&
	       (repay(parent, error) ||
		fail_in(error, "the child is gone, but what it had comes back later"));
}
