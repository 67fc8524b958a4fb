// SPDX-License-Identifier: GPL-2.0-only
/* Gathers accounts from the driver, from cloisterd's files and from root's network interfaces. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "daemon.h"
#include "figures.h"
#include "pci.h"
#include "resize.h"

#define ANSWER_MS 500 /* for a Linux cell's own figures */

const struct figure_row figure_rows[FIGURE_COUNT] = {
	[FIGURE_CPUS] = { "cpus", UNIT_NONE, false, "CPUs that the cell has." },
	[FIGURE_MEMORY] = { "memory", UNIT_BYTES, false, "Memory that the cell has." },
	[FIGURE_USED_MEMORY] = { "used_memory", UNIT_BYTES, false,
				 "Memory that a Linux cell says it uses." },
	[FIGURE_OWNED_CPU] = { "owned_cpu", UNIT_NANOSECONDS, true,
			       "Time for which the cell has had each of its CPUs." },
	[FIGURE_BUSY_CPU] = { "busy_cpu", UNIT_NANOSECONDS, true,
			      "Time for which a Linux cell says that its CPUs were busy." },
	[FIGURE_SERVICE_CPU] = { "service_cpu", UNIT_NANOSECONDS, true,
				 "Time of root's CPUs that cloisterd has spent on the cell." },
	[FIGURE_REQUESTS] = { "requests", UNIT_NONE, true, "Requests that cloisterd has served." },
	[FIGURE_DISK_READ] = { "disk_read", UNIT_BYTES, true, "Read from served disks." },
	[FIGURE_DISK_WRITTEN] = { "disk_written", UNIT_BYTES, true, "Written to served disks." },
	[FIGURE_SHARE_READ] = { "share_read", UNIT_BYTES, true, "Read from shared folders." },
	[FIGURE_SHARE_WRITTEN] = { "share_written", UNIT_BYTES, true,
				   "Written to shared folders." },
	[FIGURE_NET_RECEIVED] = { "net_received", UNIT_BYTES, true,
				  "Received over Ethernet links from root." },
	[FIGURE_NET_SENT] = { "net_sent", UNIT_BYTES, true, "Sent over Ethernet links to root." },
	[FIGURE_CONSOLE] = { "console", UNIT_BYTES, true, "Console text that cloisterd has read." },
	[FIGURE_EXITS] = { "exits", UNIT_NONE, true, "Exits to the hypervisor." },
	[FIGURE_RESIZES] = { "resizes", UNIT_NONE, true, "Changes of its CPUs or memory." },
	[FIGURE_STARTS] = { "starts", UNIT_NONE, true, "Starts and reboots." },
	[FIGURE_LATENCY] = { "tail_latency", UNIT_NANOSECONDS, false,
			     "The tail latency that the cell last reported." },
};

static void add(struct account *account, enum figure figure, uint64_t amount)
{
	account->known |= BIT(figure);
	account->figures[figure] += amount;
}

static void add_usage(struct account *account, const struct usage *usage)
{
	add(account, FIGURE_SERVICE_CPU, usage->cpu_ns);
	add(account, FIGURE_REQUESTS, usage->requests);
	if (usage->protocol == CLOISTER_PROTOCOL_DISK) {
		add(account, FIGURE_DISK_READ, usage->bytes_read);
		add(account, FIGURE_DISK_WRITTEN, usage->bytes_written);
	} else if (usage->protocol == CLOISTER_PROTOCOL_SHARE) {
		add(account, FIGURE_SHARE_READ, usage->bytes_read);
		add(account, FIGURE_SHARE_WRITTEN, usage->bytes_written);
	} else if (usage->protocol == CLOISTER_PROTOCOL_NONE) {
		add(account, FIGURE_CONSOLE, usage->bytes_written);
	}
	if (usage->latency_reports)
		add(account, FIGURE_LATENCY, usage->latency_ns);
}

static void add_services(struct account *account)
{
	struct usage usage = { 0 };
	glob_t states;

	add_usage(account, &usage);
	if (!glob(run_path(account->serial, "*", STATE_SUFFIX).text, 0, NULL, &states))
		for (size_t i = 0; i < states.gl_pathc; i++)
			if (usage_read(states.gl_pathv[i], &usage))
				add_usage(account, &usage);
	globfree(&states);
}

static uint64_t interface_count(const char *interface, const char *file)
{
	return strtoull(interface_text(interface, file).text, NULL, DECIMAL);
}

static void add_network(struct control *control, struct account *account)
{
	struct cloister_link_status *links;
	struct error ignored;
	size_t count;

	control_links(control, account->name.text, &links, &count, &ignored);
	for (const struct cloister_link_status *link = links; link < links + count; link++) {
		if (!*link->interface)
			continue;
		add(account, FIGURE_NET_RECEIVED,
		    interface_count(link->interface, "statistics/tx_bytes"));
		add(account, FIGURE_NET_SENT,
		    interface_count(link->interface, "statistics/rx_bytes"));
	}
	free(links);
}

static void add_time(struct control *control, struct account *account)
{
	struct cloister_usage_request usage;
	struct error ignored;

	if (!cell_usage(control, account->name.text, ANSWER_MS, &usage, &ignored))
		return;
	add(account, FIGURE_OWNED_CPU, usage.owned_cpu_ns);
	add(account, FIGURE_RESIZES, usage.resizes);
	if (usage.has_figures) {
		add(account, FIGURE_BUSY_CPU, usage.busy_cpu_ns);
		add(account, FIGURE_USED_MEMORY, usage.used_memory);
	}
}

/* Returns false for a cell that has gone meanwhile. */
static bool read_account(struct control *control, const struct topology *topology,
			 const struct cell_name *name, struct account *account)
{
	struct cloister_status_request status;
	struct error ignored;
	struct cpu_set cpus;

	if (!control_status(control, name->text, &status, &ignored))
		return false;
	*account =
		(struct account){ .name = *name, .serial = status.serial, .state = status.state };
	cpus = topology_cpus_of(topology, status.id);
	add(account, FIGURE_CPUS, cpu_set_count(&cpus));
	add(account, FIGURE_MEMORY, status.memory);
	for (size_t i = 0; i < CLOISTER_EXIT_COUNT; i++)
		add(account, FIGURE_EXITS, status.info.exits[i]);
	if (status.id == CLOISTER_ROOT_ID)
		return true;
	add(account, FIGURE_STARTS, status.starts);
	add_time(control, account);
	add_services(account);
	add_network(control, account);
	return true;
}

bool accounts_read(struct control *control, struct accounts *accounts, struct error *error)
{
	struct topology topology = { 0 };
	struct cell_name *names;
	size_t count;
	bool done = control_cells(control, &names, &count, error) &&
		    control_topology(control, &topology, error);

	*accounts = (struct accounts){ .cells = allocate(count * sizeof(*accounts->cells)),
				       .taken_ns = clock_ns(CLOCK_MONOTONIC) };
	for (size_t i = 0; i < count && done; i++)
		accounts->count += read_account(control, &topology, &names[i],
						&accounts->cells[accounts->count]);
	topology_release(&topology);
	free(names);
	return done;
}
