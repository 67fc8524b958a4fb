// SPDX-License-Identifier: GPL-2.0-only
/* Describes the machine, in words that stay the same if a cell is made again in the same way. */
#include <glob.h>
#include <zlib.h>
#include <cloister/links.h>
#include <cloister/nodes.h>

#include "daemon.h"
#include "drive.h"
#include "soak.h"

#define NAMESPACES 4
#define SETTLE_MS  30000
#define QUIET_US   300000 /* longer than the daemon's beat, and than the driver's sweep of links */

static size_t count_files(const char *pattern)
{
	glob_t found;
	size_t count = glob(pattern, GLOB_NOSORT, NULL, &found) ? 0 : found.gl_pathc;

	globfree(&found);
	return count;
}

static void describe_links(struct buffer *text, const char *name)
{
	struct cloister_link_status *links;
	struct error error;
	size_t count;

	control_links(&control, name, &links, &count, &error);
	for (size_t i = 0; i < count; i++)
		add_text(text, "  link %s to %s, which is in state %u\n", links[i].end.name,
			 links[i].end.peer, links[i].end.peer_state);
	free(links);
}

static void describe_nodes(struct buffer *text, const char *name)
{
	struct cloister_node nodes[CLOISTER_MAX_NODES];
	struct cloister_list_request list = { .items = { (uintptr_t)nodes, ARRAY_SIZE(nodes) } };
	struct error error;

	if (control_call(&control, CLOISTER_NODES, name, &list.request, &error))
		for (size_t i = 0; i < list.items.count; i++)
			add_text(text, "  node on %u with %s\n", nodes[i].host,
				 nodes[i].kernel_name);
}

static void describe_cell(struct buffer *text, const char *name)
{
	static uint8_t config[CLOISTER_MAX_COPY];
	struct cloister_list_request list = { .items = { (uintptr_t)config, sizeof(config) } };
	struct cloister_status_request status;
	struct error error;

	if (!control_status(&control, name, &status, &error) ||
	    !control_call(&control, CLOISTER_CELL_CONFIG, name, &list.request, &error)) {
		add_text(text, "%s: %s\n", name, error.text);
		return;
	}
	add_text(text, "%s: state %u, %u starts, %u CPUs, %lu pages, config %lx\n", name,
		 status.state, status.starts, status.info.cpus, status.info.pages,
		 crc32(0, config, MIN(list.items.count, sizeof(config))));
	describe_nodes(text, name);
	describe_links(text, name);
}

static void describe_cells(struct buffer *text)
{
	struct cloister_info_request info;
	struct cell_name *names;
	struct error error;
	size_t count;

	if (!control_info(&control, &info, &error) ||
	    !control_cells(&control, &names, &count, &error))
		give_up("%s", error.text);
	add_text(text, "%u cells; the pool has %lu CPUs and %lu pages; %ld CPUs are online\n",
		 info.machine.cells, info.machine.pool_cpus, info.machine.pool_pages,
		 sysconf(_SC_NPROCESSORS_ONLN));
	for (size_t i = 0; i < count; i++)
		describe_cell(text, names[i].text);
	free(names);
}

static void describe_drive(struct buffer *text)
{
	static struct drive drive;
	struct nvme_ctrl_list users;
	struct error error;
	uint32_t id;

	if (!*drive.name.text && !(drive_find("nvme0", &id) && drive_open(id, &drive, &error)))
		give_up("cannot open the drive");
	add_text(text, "the drive has %u VFs, probed: %u; users of its namespaces:",
		 pci_number(drive.id, "sriov_numvfs"),
		 pci_number(drive.id, "sriov_drivers_autoprobe"));
	for (uint32_t namespace = 1; namespace <= NAMESPACES; namespace ++)
		add_text(text, " %d",
			 drive_list_users(&drive, namespace, &users, &error) ? users.num : -1);
	add_text(text, "\n");
}

static void describe_daemon(struct buffer *text)
{
	static pid_t daemon;
	char pattern[LINE_SIZE];
	struct buffer children = { 0 };
	size_t workers = 0;
	FILE *list;

	if (!daemon || kill(daemon, 0))
		daemon = daemon_process();
	snprintf(pattern, sizeof(pattern), "/proc/%d/task/%d/children", daemon, daemon);
	list = fopen(pattern, "re");
	if (list) {
		buffer_read_all(&children, fileno(list), MIB);
		fclose(list);
	}
	for (size_t i = 0; i < children.size; i++)
		workers += children.data[i] == ' ';
	buffer_free(&children);
	snprintf(pattern, sizeof(pattern), "/proc/%d/fd/*", daemon);
	add_text(text, "the daemon has %zu descriptors, %zu workers and %zu folders\n",
		 count_files(pattern), workers, count_files(DAEMON_CELLS "/*"));
}

void snapshot_take(struct buffer *snapshot)
{
	buffer_free(snapshot);
	describe_cells(snapshot);
	add_text(snapshot, "the hypervisor has %lu pages of tables and %lu pins\n",
		 checked_call(CHECKED_CALL_READ, CHECKED_TABLE_PAGES, 0),
		 checked_call(CHECKED_CALL_READ, CHECKED_PINS, 0));
	add_text(snapshot, "the drivers hold %lu allocations\n", number_read(PROBE("held")));
	add_text(snapshot, "the NIC has %lu VFs\n",
		 number_read("/sys/class/net/eth0/device/sriov_numvfs"));
	describe_drive(snapshot);
	describe_daemon(snapshot);
}

/* Whoever clears up after a killed command holds the lock meanwhile. */
void snapshot_settled(struct buffer *snapshot)
{
	struct buffer last = { 0 };
	struct error error;

	snapshot_take(snapshot);
	do {
		buffer_free(&last);
		buffer_append_string(&last, snapshot->data);
		usleep(QUIET_US);
		control_lock(&control, &error);
		control_unlock(&control);
		snapshot_take(snapshot);
	} while (strcmp(last.data, snapshot->data) != 0);
	buffer_free(&last);
}

size_t snapshot_await(const struct buffer *const *choices, size_t count, const char *after)
{
	int64_t deadline = now_ms() + SETTLE_MS;
	static struct buffer now;

	for (useconds_t pause = GLANCE_US;; pause = MIN(2 * pause, QUIET_US)) {
		snapshot_take(&now);
		for (size_t i = 0; i < count; i++)
			if (!strcmp(choices[i]->data, now.data))
				return i;
		if (now_ms() > deadline)
			break;
		usleep(pause);
	}
	for (size_t i = 0; i < count; i++)
		fprintf(stderr, "Right would be:\n%s", choices[i]->data);
	give_up("after %s, things are:\n%s", after, now.data);
}
