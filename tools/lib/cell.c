// SPDX-License-Identifier: GPL-2.0-only
/* Creates, loads and runs cells. */
#include <stdlib.h>
#include <string.h>

#include "cell.h"
#include "daemon.h"
#include "devices.h"
#include "explain.h"
#include "janitor.h"
#include "reach.h"
#include "routes.h"
#include "rules.h"
#include "resize.h"
#include "storage.h"
#include "timing.h"
#include "units.h"

static bool find_functions(struct control *control, struct cell *cell, struct error *error)
{
	struct inventory inventory = { 0 };
	bool done =
		!device_count(&cell->config.devices) || inventory_read(control, &inventory, error);

	memset(cell->functions, 0, sizeof(cell->functions));
	for (size_t i = 0; i < inventory.count; i++)
		if (inventory.functions[i].owner == cell->status.id)
			cell->functions[inventory.functions[i].slot] = inventory.functions[i].id;
	inventory_release(&inventory);
	return done;
}

static bool find_links(struct control *control, struct cell *cell, struct error *error)
{
	struct cloister_link_status *links;
	bool done = control_links(control, cell->config.name, &links, &cell->link_count, error);

	cell->link_count = MIN(cell->link_count, ARRAY_SIZE(cell->links));
	memcpy(cell->links, links, cell->link_count * sizeof(*links));
	free(links);
	return done;
}

bool cell_inspect(struct control *control, const struct topology *topology, const char *name,
		  struct cell *cell, struct error *error)
{
	if (!control_status(control, name, &cell->status, error))
		return false;
	cell->link_count = 0;
	cell->cpus = topology_cpus_of(topology, cell->status.id);
	if (cell_is_root(cell)) {
		cell->config = (struct config){ .name = ROOT_NAME, .kind = KIND_LINUX };
		return true;
	}
	if (control_config(control, name, &cell->config, error) &&
	    find_links(control, cell, error)) {
		rules_refresh(control, &cell->config);
		return find_functions(control, cell, error);
	}
	/* It may have been destroyed just now, which the caller learns from the status. */
	control_status(control, name, &cell->status, error);
	return false;
}

struct cell_name cell_name_of(struct control *control, uint32_t owner)
{
	struct cell_name *names, found = { "?" };
	struct cloister_status_request status;
	struct error ignored;
	size_t count;

	control_cells(control, &names, &count, &ignored);
	for (size_t i = 0; i < count; i++)
		if (control_status(control, names[i].text, &status, &ignored) && status.id == owner)
			found = names[i];
	free(names);
	return found;
}

bool check_cpu_is_free(struct control *control, const struct topology *topology, uint32_t number,
		       struct error *error)
{
	const struct cloister_cpu *cpu = topology_find(topology, number);
	struct cpu_set free_cpus;
	struct cpu_text others;

	if (cpu && cpu_is_free(cpu))
		return true;
	free_cpus = topology_free_cpus(topology);
	others = cpu_set_describe(&free_cpus);
	if (!cpu)
		return fail(error, "this machine has no CPU %u (free: %s)", number, others.text);
	if (cpu->owner == CLOISTER_ROOT_ID)
		return fail(error, "CPU %u is root's boot CPU, which it keeps (free: %s)", number,
			    others.text);
	return fail(error, "CPU %u belongs to cell \"%s\" (free: %s)", number,
		    cell_name_of(control, cpu->owner).text, others.text);
}

static bool choose_cpus(struct control *control, const struct config *config,
			struct cell_cpus *cpus, struct error *error)
{
	/* A child's parent has paid for just so many. */
	enum core_sharing whole = config->family.origin.generation ? EXACT_CORES : WHOLE_CORES;
	enum core_sharing sharing = config->share_cores ? SHARED_CORES : whole;

	cpus->set = config->cpu_list;
	for_each_cpu(cpu, &cpus->set)
		if (!check_cpu_is_free(control, cpus->topology, cpu, error))
			return fail_in(error, "cpu-list");
	if (!cpu_set_count(&cpus->set) &&
	    !topology_choose(cpus->topology, config->cpu_count, sharing, &cpus->set, error))
		return fail_in(error, "cpu-count");
	cpus->boot_cpu = cpu_set_next(&cpus->set, 0);
	return true;
}

/* The driver checks this too, but a cell's twin would first be told that its CPUs are busy. */
static bool check_name_is_free(struct control *control, const char *name, struct error *error)
{
	struct cloister_status_request status;

	if (!control_status(control, name, &status, error))
		return status.request.refusal == CLOISTER_REFUSAL_NO_CELL;
	status.request.refusal = CLOISTER_REFUSAL_NAME_TAKEN;
	explain_refusal(&status.request, 0, error);
	return false;
}

/* Without it, other cells lack only `cell exec` and a longer console. */
static bool needs_daemon(const struct config *config)
{
	return config->links.share_count || config->family.children ||
	       config->devices.storage_count > device_queue_count(&config->devices);
}

static bool check_daemon(const struct config *config, struct error *error)
{
	return !needs_daemon(config) || daemon_check(error) ||
	       fail_in(error, "this cell needs root's services");
}

static bool plan_reservation(struct control *control, struct placement *placement,
			     struct error *error)
{
	struct cloister_info_request info;

	return (!placement->cache && !placement->bandwidth) ||
	       (control_info(control, &info, error) &&
		placement_reserve(placement, &info.machine, bandwidth_of_one_cache, error));
}

/* The caller releases the topology, even on failure. */
static bool plan(struct control *control, struct config *config, struct topology *topology,
		 struct cell_cpus *cpus, struct error *error)
{
	cpus->topology = topology;
	return check_name_is_free(control, config->name, error) && check_daemon(config, error) &&
	       reach_check_cells(control, config, error) &&
	       plan_reservation(control, &config->placement, error) &&
	       control_topology(control, topology, error) &&
	       placement_aim(config, topology, error) &&
	       choose_cpus(control, config, cpus, error) && devices_claim(control, config, error);
}

static bool launch(struct control *control, const struct boot *boot, struct error *error)
{
	return control_load(control, boot, error) &&
	       control_act(control, CLOISTER_CELL_START, boot->config->name, error);
}

/* With nothing to boot, the cell is only created. */
static bool make(struct control *control, const struct config *config, const struct boot *boot,
		 const struct cpu_set *cpus, struct error *error)
{
	struct error ignored;
	bool made;

	if (!control_create(control, config, cpus, CLOISTER_CREATE_PROVISIONAL, error))
		return false;
	made = (!needs_daemon(config) || daemon_settle(config->name, error)) &&
	       rules_apply(control, config, error) && routes_add(control, config, error) &&
	       (!boot || launch(control, boot, error)) &&
	       control_act(control, CLOISTER_CELL_KEEP, config->name, error);
	if (!made) {
		control_act(control, CLOISTER_CELL_DESTROY, config->name, &ignored);
		routes_sweep(control);
	}
	if (!made && needs_daemon(config))
		daemon_settle("", &ignored); /* it lets go of the cell's files */
	daemon_nudge();
	return made;
}

/* The driver cannot undo what is done to a drive. */
static bool make_with_storage(struct control *control, struct config *config,
			      const struct boot *boot, const struct cpu_set *cpus,
			      struct error *error)
{
	struct error ignored; /* why it failed matters more than a failure to clear up */
	sigset_t signals;
	pid_t janitor;
	bool made;

	if (!device_queue_count(&config->devices))
		return make(control, config, boot, cpus, error);
	signals = signals_hold();
	janitor = janitor_hire(control, error);
	made = janitor && TIMED(TIMING_DEVICE, storage_prepare(control, config, error)) &&
	       make(control, config, boot, cpus, error);
	if (made || TIMED(TIMING_DEVICE, storage_sweep(&ignored)))
		janitor_dismiss(janitor);
	signals_release(&signals);
	return made;
}

bool cell_create(struct control *control, struct config *config, struct error *error)
{
	struct topology topology = { 0 };
	struct cell_cpus cpus;
	bool done = plan(control, config, &topology, &cpus, error) &&
		    make_with_storage(control, config, NULL, &cpus.set, error);

	topology_release(&topology);
	return done;
}

bool cell_run_with(struct control *control, struct config *config, const struct preparer *preparer,
		   struct error *error)
{
	struct topology topology = { 0 };
	struct boot *boot = NULL;
	struct cell_cpus cpus;
	bool done;

	if (plan(control, config, &topology, &cpus, error))
		boot = preparer ? preparer->prepare(preparer->context, config, &cpus, error)
				: boot_prepare(config, &cpus, error);
	done = boot && make_with_storage(control, config, boot, &cpus.set, error);
	boot_free(boot);
	topology_release(&topology);
	return done;
}

bool cell_run(struct control *control, struct config *config, struct error *error)
{
	return cell_run_with(control, config, NULL, error);
}

bool cell_run_briefly(struct control *control, struct config *config, struct error *error)
{
	struct topology topology = { 0 };
	struct cell_cpus cpus;
	struct boot *boot = plan(control, config, &topology, &cpus, error)
				    ? boot_prepare(config, &cpus, error)
				    : NULL;
	bool done =
		boot &&
		control_create(control, config, &cpus.set, CLOISTER_CREATE_PROVISIONAL, error) &&
		launch(control, boot, error);

	boot_free(boot);
	topology_release(&topology);
	return done;
}

static bool apply_changes(struct config *config, const struct load_changes *changes,
			  struct error *error)
{
	if (changes->initrd &&
	    !(config_set_text(config->initrd, PATH_MAX, changes->initrd, error) &&
	      image_resolve(config->initrd, ".", error)))
		return fail_in(error, "initrd");
	if (changes->image && !(config_set_text(config->image, PATH_MAX, changes->image, error) &&
				program_resolve(config, ".", error)))
		return fail_in(error, "image");
	if (changes->arguments && !config_set_text(config->arguments, sizeof(config->arguments),
						   changes->arguments, error))
		return fail_in(error, "arguments");
	programs_choose(config);
	return true;
}

bool cell_reload(struct control *control, const struct topology *topology, const struct cell *cell,
		 uint64_t room, struct error *error)
{
	struct cell_cpus cpus = { topology, cell->cpus, cell->status.boot_cpu };
	struct config config = cell->config;
	struct cloister_usage_request usage;
	uint64_t shown;
	struct boot *boot;
	bool done;

	if (!cell_usage(control, config.name, 0, &usage, error))
		return false;
	/* What it has gained while running stays memory that it can give back. */
	shown = MIN(usage.boot_memory ?: config.elastic.boot_memory ?: MAX_SIZE, cell->status.memory);
	config.memory = MIN(shown, room);
	config.elastic.boot_memory = MIN(config.elastic.boot_memory, config.memory);
	boot = boot_prepare(&config, &cpus, error);
	if (!boot)
		return false;
	boot->tables.memory = shown;
	done = control_load(control, boot, error);
	boot_free(boot);
	return done;
}

static bool load(struct control *control, const struct topology *topology, struct cell *cell,
		 const struct load_changes *changes, struct error *error)
{
	if (cell_is_root(cell))
		return fail(error, "the root cell cannot be loaded");
	return apply_changes(&cell->config, changes, error) &&
	       reach_check_cells(control, &cell->config, error) &&
	       cell_reload(control, topology, cell, cell->status.memory, error);
}

bool cell_load(struct control *control, const char *name, const struct load_changes *changes,
	       struct error *error)
{
	struct topology topology = { 0 };
	struct cell cell;
	bool done = control_topology(control, &topology, error) &&
		    cell_inspect(control, &topology, name, &cell, error) &&
		    load(control, &topology, &cell, changes, error);

	topology_release(&topology);
	return done;
}
