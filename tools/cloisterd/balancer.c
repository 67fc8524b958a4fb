// SPDX-License-Identifier: GPL-2.0-only
/*
 * Moves CPUs between each cell that reports its tail latency and the batch cell that its config
 * names. A move is a process of its own, so that a cell that is stuck holds up only its own pair.
 */
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "balance.h"
#include "cell.h"
#include "resize.h"
#include "supervisor.h"
#include "units.h"
#include "worker.h"

#include <cloister/link-requests.h>

#define BEAT_MS		     100
#define REST_AFTER_FAILED_MS 10000

/* Every cell has one, so that its config is read only once. */
struct watched {
	struct watched *next;
	struct cell_name name;
	uint64_t serial;
	struct balance_config config;
	bool share_cores, seen;

	struct balance policy;
	uint64_t reports;
	int64_t due_ms;
	pid_t mover;
};

struct balancer {
	struct control control;
	struct watched *cells;
};

static struct watched *find(const struct balancer *balancer, const char *name)
{
	struct watched *cell = balancer->cells;

	while (cell && strcmp(cell->name.text, name) != 0)
		cell = cell->next;
	return cell;
}

static void watch(struct balancer *balancer, const struct cell_name *name)
{
	static struct config config;
	struct watched *cell = find(balancer, name->text);
	struct cloister_status_request status;
	struct error ignored;

	if (!control_status(&balancer->control, name->text, &status, &ignored))
		return;
	if (!cell || cell->serial != status.serial) {
		cell = allocate(sizeof(*cell));
		*cell = (struct watched){ balancer->cells, *name, status.serial, .seen = true };
		balancer->cells = cell;
		if (control_config(&balancer->control, name->text, &config, &ignored)) {
			cell->config = config.elastic.balance;
			cell->share_cores = config.share_cores;
		}
	}
	cell->seen = true;
}

static void forget_unseen(struct balancer *balancer)
{
	for (struct watched **place = &balancer->cells, *cell; (cell = *place);) {
		if (cell->seen) {
			cell->seen = false;
			place = &cell->next;
		} else {
			*place = cell->next;
			free(cell);
		}
	}
}

static void survey(struct balancer *balancer)
{
	struct cell_name *names;
	struct error ignored;
	size_t count;

	control_cells(&balancer->control, &names, &count, &ignored);
	for (size_t i = 1; i < count; i++)
		watch(balancer, &names[i]);
	free(names);
	forget_unseen(balancer);
}

/* How many CPUs go at a time: a whole core, unless both cells share cores. */
static uint32_t step_between(const struct topology *topology, const struct watched *one,
			     const struct watched *other)
{
	uint32_t largest = 1;

	for (size_t i = 0; !(one->share_cores && other->share_cores) && i < topology->count; i++) {
		uint32_t threads = 0;

		for (size_t j = 0; j < topology->count; j++)
			threads += topology->cpus[j].core == topology->cpus[i].core;
		largest = MAX(largest, threads);
	}
	return largest;
}

/* The CPUs of a cell that runs, or else 0. */
static uint32_t count_cpus(struct control *control, const struct watched *cell)
{
	struct cloister_status_request status;
	struct error ignored;

	return control_status(control, cell->name.text, &status, &ignored) &&
			       status.serial == cell->serial &&
			       status.state == CLOISTER_STATE_RUNNING
		       ? status.info.cpus
		       : 0;
}

/* Returns the heir's new count, or 0 if either cell's limits forbid the move. */
static uint32_t plan_move(struct control *control, const struct watched *donor,
			  const struct watched *heir)
{
	uint32_t donors = count_cpus(control, donor), heirs = count_cpus(control, heir), step;
	struct topology topology = { 0 };
	struct error ignored;

	if (!heirs || !donor->config.min_cpu_count ||
	    !control_topology(control, &topology, &ignored))
		return 0;
	step = step_between(&topology, donor, heir);
	topology_release(&topology);
	return donors >= donor->config.min_cpu_count + step &&
			       heirs + step <= heir->config.max_cpu_count
		       ? heirs + step
		       : 0;
}

/* With a file of its own, which the driver ties the resize to. */
static int carry_out(const struct resize *resize)
{
	struct control control;
	struct error error;

	closefrom(STDERR_FILENO + 1); /* it may outlive the daemon, whose lock is among these */
	if (control_open(&control, CONTROL_LOOK, &error) && cell_resize(&control, resize, &error))
		return EXIT_SUCCESS;
	notice("cannot move a CPU from \"%s\" to \"%s\": %s", resize->donor, resize->cell,
	       error.text);
	return EXIT_FAILURE;
}

static void start_move(struct balancer *balancer, struct watched *cell, enum balance_move move)
{
	const struct watched *batch = find(balancer, cell->config.batch);
	const struct watched *donor = move == BALANCE_GROW ? batch : cell;
	const struct watched *heir = move == BALANCE_GROW ? cell : batch;
	struct resize resize = { .timeout_ms = DEFAULT_RESIZE_TIMEOUT_MS };

	if (!batch || batch == cell)
		return;
	resize.cell = heir->name.text;
	resize.donor = donor->name.text;
	resize.cpu_count = plan_move(&balancer->control, donor, heir);
	if (!resize.cpu_count)
		return;
	cell->mover = fork();
	if (!cell->mover)
		_exit(carry_out(&resize));
	cell->mover = MAX(cell->mover, 0);
}

/* A cell that reports nothing keeps what it has. */
static void attend(struct balancer *balancer, struct watched *cell)
{
	enum balance_move move;
	struct usage usage;
	uint32_t cpus;

	if (!*cell->config.batch || cell->mover || now_ms() < cell->due_ms)
		return;
	cpus = count_cpus(&balancer->control, cell);
	if (!cpus ||
	    !usage_read(run_path(cell->serial, CLOISTER_REQUESTS_LINK, STATE_SUFFIX).text,
			&usage) ||
	    usage.latency_reports == cell->reports)
		return;
	cell->reports = usage.latency_reports;
	/* A beat early, so that a cell that reports once a period has every report taken. */
	cell->due_ms = now_ms() + (int64_t)(cell->config.period_ns / NS_PER_MS) - BEAT_MS;
	move = balance_decide(&cell->policy, &cell->config, cpus, usage.latency_ns);
	if (move != BALANCE_STAY)
		start_move(balancer, cell, move);
}

static void reap_movers(struct balancer *balancer)
{
	pid_t mover;
	int status;

	while ((mover = waitpid(-1, &status, WNOHANG)) > 0) {
		for (struct watched *cell = balancer->cells; cell; cell = cell->next) {
			if (cell->mover != mover)
				continue;
			cell->mover = 0;
			if (status)
				cell->due_ms = now_ms() + REST_AFTER_FAILED_MS;
		}
	}
}

bool balancer_run(struct error *error)
{
	struct balancer balancer = { 0 };
	struct control news;

	if (!control_open(&balancer.control, CONTROL_LOOK, error) ||
	    !control_open(&news, CONTROL_LOOK, error))
		return false;
	survey(&balancer);
	for (;;) {
		struct pollfd changed = { .fd = news.device, .events = POLLIN };
		struct cloister_status_request status;

		poll(NULL, 0, BEAT_MS);
		/* Asking for any status tells the driver that we have heard. */
		if (poll(&changed, 1, 0) > 0 && control_status(&news, ROOT_NAME, &status, error))
			survey(&balancer);
		reap_movers(&balancer);
		for (struct watched *cell = balancer.cells; cell; cell = cell->next)
			attend(&balancer, cell);
	}
}
