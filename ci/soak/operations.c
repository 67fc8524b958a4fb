// SPDX-License-Identifier: GPL-2.0-only
/*
 * The soak. Workers run random commands on the same few cells at once, and after each wait until
 * the cell has checked its data. Only a command that succeeds counts, and all of them change
 * something. After each round the cells are destroyed, and all has to be as it was at first.
 *
 * The seed fixes each worker's random numbers, but not how the workers interleave.
 */
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>
#include <cloister/nodes.h>

#include "soak.h"

#define WORKERS 3
#define ROUND	500 /* operations */

#define KILL_ODDS	 30 /* against a command's being killed */
#define KILL_WITHIN_MS	 100
#define DAEMON_KILL_ODDS 50
#define LINUX_REST_S	 3
#define MEMORY_STEPS	 6
#define WATCH_US	 500000
#define LINUX_CHECKSUM	 "cell exec linux -- md5sum /tmp/data"

/* Rounds differ in turn. The daemon lives through three of them, so that a leak in it shows. */
enum round_kind {
	ROUND_POOLED,
	ROUND_WITHOUT_POOLED_MEMORY,
	ROUND_WITH_LINUX,
	ROUND_KILLING_DAEMON, /* and root has two CPUs, which is slow in an emulator */
	ROUND_KINDS
};

static const struct cell_plan {
	const char *name;
	unsigned int least_mib;
	unsigned int odds; /* against being made, since enabling VFs takes seconds */
	bool has_nodes;
} plans[] = {
	{ "twins", 18, 1, true },  { "single", 14, 1, true }, { "served", 2, 1, false },
	{ "sealed", 2, 1, false }, { "nic", 2, 100, false },  { "drive", 8, 100, false },
};

#define IN(state) BIT(CLOISTER_STATE_##state)
#define ABSENT	  BIT(CLOISTER_STATE_FAILED + 1)
#define STILL	  (IN(LOADED) | IN(STOPPED))
#define PRESENT	  (IN(CREATED) | IN(RUNNING) | STILL)

enum verb {
	RUN,
	CREATE,
	LOAD,
	START,
	STOP,
	RESTART,
	DESTROY,
	MEMORY,
	CPUS,
	REPLACE,
	ROLLBACK,
	PLACE,
	LINK,
	VERBS
};

static const struct {
	const char *name;
	unsigned int weight;
	unsigned int states, core_states; /* in which it is tried: on any cell, and on core cells */
} verbs[VERBS] = {
	[RUN] = { "run", 6, ABSENT, 0 },
	[CREATE] = { "create", 2, ABSENT, 0 },
	[LOAD] = { "load", 2, PRESENT, 0 },
	[START] = { "start", 6, STILL, 0 },
	[STOP] = { "stop", 2, IN(RUNNING), 0 },
	[RESTART] = { "restart", 2, IN(RUNNING), 0 },
	[DESTROY] = { "destroy", 2, PRESENT, 0 },
	[MEMORY] = { "resize memory", 6, STILL, IN(RUNNING) },
	[CPUS] = { "resize CPUs", 4, STILL, IN(RUNNING) },
	[REPLACE] = { "replace", 6, 0, IN(RUNNING) },
	[ROLLBACK] = { "rollback", 2, 0, IN(RUNNING) },
	[PLACE] = { "park or unpark", 4, 0, IN(RUNNING) },
	[LINK] = { "link add or remove", 2, PRESENT, 0 },
};

/* What a worker may be told, since another has come first. Any other refusal is a fault. */
static const char *const fair_refusals[] = {
	"there is no cell",
	"already exists",
	"is already running",
	"and not running",
	"has no image yet",
	"was restarted meanwhile",
	"are free for",
	"is not free",
	"no kernel to roll back to",
	"is not parked",
	"cannot be parked on itself",
	"memory that it is using",
	"that it boots with",
	"so stop it to resize",
	"can only grow from",
	"so it cannot give",
	"with these programs take at least",
	"has no such link",
	"a link of that name",
};

static struct tally {
	unsigned int done, by_verb[VERBS];
	int64_t milliseconds[VERBS];
	unsigned int refused, unfair, killed, daemons_killed, checks, on_linux;
	unsigned int daemon_changes; /* odd while it is away */
} * tally;

#define COUNT_ONE(field) __atomic_add_fetch(&tally->field, 1, __ATOMIC_RELAXED)

static unsigned int random_below(unsigned int limit)
{
	return lrand48() % limit;
}

static enum verb choose_verb(const struct cell_plan *plan, unsigned int state)
{
	enum verb chosen = VERBS;
	unsigned int total = 0;

	for (enum verb verb = 0; verb < VERBS; verb++) {
		if (!(state &
		      (verbs[verb].states | (plan->has_nodes ? verbs[verb].core_states : 0))))
			continue;
		total += verbs[verb].weight;
		if (random_below(total) < verbs[verb].weight)
			chosen = verb;
	}
	return chosen;
}

static void spell_memory(struct buffer *line, const struct cell_plan *plan, uint64_t present)
{
	unsigned int mib;

	do
		mib = plan->least_mib + 2 * random_below(MEMORY_STEPS);
	while (mib * MIB == present);
	add_text(line, "cell resize %s --memory %uM", plan->name, mib);
	if (mib * MIB > present && !random_below(4) && plan != plans)
		add_text(line, " --from %s", plans->name);
}

static void spell_place(struct buffer *line, const char *name)
{
	struct cloister_node nodes[2];
	struct cloister_list_request list = { .items = { (uintptr_t)nodes, ARRAY_SIZE(nodes) } };
	unsigned int node = random_below(2);
	struct error error;

	if (!control_call(&control, CLOISTER_NODES, name, &list.request, &error) ||
	    list.items.count < 2)
		return;
	if (nodes[0].cpu == nodes[1].cpu)
		add_text(line, "node unpark %s %u", name, !nodes[0].host);
	else
		add_text(line, "node park %s %u --on %u", name, node, !node);
}

static void spell_link(struct buffer *line, const char *name)
{
	const char *peer = plans[random_below(ARRAY_SIZE(plans))].name;
	struct cloister_link_status *links;
	struct error error;
	size_t count;

	control_links(&control, name, &links, &count, &error);
	while (count && strcmp(links[count - 1].end.name, name) != 0)
		count--;
	if (count)
		add_text(line, "link remove %s %s", name, name);
	else
		add_text(line, "link add %s %s --name %s --size 64K", name,
			 strcmp(peer, name) != 0 ? peer : ROOT_NAME, name);
	free(links);
}

/* May leave the line empty. */
static void spell(struct buffer *line, enum verb verb, const struct cell_plan *plan,
		  const struct cloister_status_request *status)
{
	static const char *const kernels[] = { "core-kernel", "core-kernel-debug" };
	const char *name = plan->name;

	if (verb == RUN || verb == CREATE)
		add_text(line, "cell %s %s.dts", verbs[verb].name, name);
	else if (verb == MEMORY)
		spell_memory(line, plan, status->memory);
	else if (verb == CPUS)
		add_text(line, "cell resize %s --cpu-count %u", name,
			 status->info.cpus == 1 ? 2 : 1);
	else if (verb == REPLACE)
		add_text(line, "kernel replace %s %s", name, kernels[random_below(2)]);
	else if (verb == ROLLBACK)
		add_text(line, "kernel rollback %s", name);
	else if (verb == PLACE)
		spell_place(line, name);
	else if (verb == LINK)
		spell_link(line, name);
	else
		add_text(line, "cell %s %s", verbs[verb].name, name);
}

static void judge_refusal(const struct command *command, bool daemon_was_away)
{
	COUNT_ONE(refused);
	if (daemon_was_away && command->status == EXIT_FAILURE &&
	    strstr(command->said.text, "cloisterd"))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(fair_refusals); i++)
		if (command->status == EXIT_FAILURE && strstr(command->said.text, fair_refusals[i]))
			return;
	COUNT_ONE(unfair);
	fprintf(stderr, "\"%s\" has failed: %s", command->line, command->said.text);
}

static bool carry_out(const char *line, enum verb verb, bool may_kill)
{
	unsigned int daemon_changes = tally->daemon_changes;
	int64_t began = now_ms();
	struct command command;

	command_start(&command, line, false);
	if (may_kill && !random_below(KILL_ODDS) &&
	    !command_ends_within(&command, (int)random_below(KILL_WITHIN_MS)))
		kill(command.process, SIGKILL);
	command_finish(&command);
	if (command.status == KILLED) {
		COUNT_ONE(killed);
	} else if (command.status) {
		judge_refusal(&command,
			      daemon_changes % 2 || daemon_changes != tally->daemon_changes);
	} else {
		COUNT_ONE(done);
		COUNT_ONE(by_verb[verb]);
		__atomic_add_fetch(&tally->milliseconds[verb], now_ms() - began, __ATOMIC_RELAXED);
	}
	return !command.status;
}

static void operate(void)
{
	const struct cell_plan *plan = &plans[random_below(ARRAY_SIZE(plans))];
	struct cloister_status_request status;
	struct buffer line = { 0 };
	struct error error;
	bool exists = control_status(&control, plan->name, &status, &error);
	enum verb verb = choose_verb(plan, exists ? BIT(status.state) : ABSENT);

	if (verb == VERBS)
		give_up("cell \"%s\" has failed", plan->name);
	if (exists || !random_below(plan->odds))
		spell(&line, verb, plan, &status);
	if (line.size) {
		carry_out(line.data, verb, true);
		if (cell_await_check(plan->name))
			COUNT_ONE(checks);
	}
	buffer_free(&line);
}

static void read_linux_checksum(struct command *command)
{
	command_start(command, LINUX_CHECKSUM, false);
	command_finish(command);
	if (command->status)
		give_up("the Linux cell cannot read its data: %s", command->said.text);
}

/* Its file is written while it is large, so that each shrinking has to move some of that. */
static void resize_linux(unsigned int until)
{
	struct command first, now;
	bool large = true;

	commands_run("cell resize linux --memory 384M;"
		     "cell exec linux -- dd if=/dev/urandom of=/tmp/data bs=1M count=4");
	read_linux_checksum(&first);
	while (tally->done < until) {
		if (carry_out(large ? "cell resize linux --memory 256M --timeout 60"
				    : "cell resize linux --memory 384M --timeout 60",
			      MEMORY, false)) {
			large = !large;
			COUNT_ONE(on_linux);
		}
		read_linux_checksum(&now);
		if (strcmp(first.said.text, now.said.text) != 0)
			give_up("the Linux cell's data has changed");
		COUNT_ONE(checks);
		sleep(LINUX_REST_S);
	}
}

static _Noreturn void work(unsigned int worker, enum round_kind kind, unsigned int until)
{
	if (worker == WORKERS)
		resize_linux(until);
	while (tally->done < until) {
		operate();
		if (!worker && kind == ROUND_KILLING_DAEMON && !random_below(DAEMON_KILL_ODDS)) {
			COUNT_ONE(daemon_changes);
			daemon_replace();
			COUNT_ONE(daemon_changes);
			COUNT_ONE(daemons_killed);
		}
	}
	exit(EXIT_SUCCESS);
}

static void set_pool(enum round_kind kind)
{
	struct buffer line = { 0 };

	add_text(&line, "pool set --cpu-count %d --memory %s",
		 get_nprocs_conf() - (kind == ROUND_KILLING_DAEMON ? 2 : 1),
		 kind == ROUND_WITHOUT_POOLED_MEMORY ? "0" : "64M");
	commands_run(line.data);
	buffer_free(&line);
}

static void run_round(enum round_kind kind, unsigned int until)
{
	unsigned int workers = WORKERS + (kind == ROUND_WITH_LINUX);
	int status;

	set_pool(kind);
	if (kind == ROUND_WITH_LINUX)
		commands_run("cell run linux.dts;cell wait linux --for ready --timeout 110");
	for (unsigned int worker = 0; worker < workers; worker++) {
		long seed = lrand48();

		if (!fork()) {
			srand48(seed);
			work(worker, kind, until);
		}
	}
	while (workers) {
		usleep(WATCH_US);
		cells_must_not_have_failed();
		for (; workers && waitpid(-1, &status, WNOHANG) > 0; workers--)
			if (status)
				give_up("a worker has given up, after %u operations", tally->done);
	}
	destroy_cells();
	cells_must_not_have_failed();
}

static void report(void)
{
	for (enum verb verb = 0; verb < VERBS; verb++)
		printf("%8u %s, in %ld ms each\n", tally->by_verb[verb], verbs[verb].name,
		       tally->milliseconds[verb] / MAX(tally->by_verb[verb], 1));
	printf("%8u of those on Linux\n%8u refusals\n%8u commands killed\n%8u daemons killed\n"
	       "%8u checks of a cell's data awaited\n%8lu checks of the invariants\n",
	       tally->on_linux, tally->refused, tally->killed, tally->daemons_killed, tally->checks,
	       checked_call(CHECKED_CALL_READ, CHECKED_CHECKS, 0));
}

void soak(uint64_t seed, unsigned int operations)
{
	struct buffer first = { 0 };
	const struct buffer *expected = &first;
	int64_t began = now_ms();

	tally = mmap(NULL, sizeof(*tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	if (tally == MAP_FAILED)
		give_up("cannot share memory: %m");
	srand48((long)seed);
	set_pool(ROUND_POOLED);
	snapshot_settled(&first);
	for (unsigned int round = 0; tally->done < operations; round++) {
		struct sysinfo system;

		run_round(round % ROUND_KINDS, MIN(tally->done + ROUND, operations));
		set_pool(ROUND_POOLED);
		snapshot_await(&expected, 1, "a round");
		sysinfo(&system);
		printf("%u operations in %ld s; root has %llu KiB free, and its tables %lu frames\n",
		       tally->done, (now_ms() - began) / MS_PER_SECOND,
		       system.freeram * system.mem_unit / KIB,
		       checked_call(CHECKED_CALL_READ, CHECKED_ROOT_FRAMES, 0));
	}
	report();
	buffer_free(&first);
	if (tally->unfair)
		give_up("%u commands have failed for no good reason", tally->unfair);
}
