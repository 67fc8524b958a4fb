// SPDX-License-Identifier: GPL-2.0-only
/* Watches the cells check their data. */
#include <cloister/nodes.h>

#include "soak.h"

#define STOP_TEXT	 " stops ("
#define LOOK_US		 40000
#define LOOKS_PER_STATUS 4

static size_t count_nodes(const char *name)
{
	struct cloister_list_request list = { 0 };
	struct error error;

	return control_call(&control, CLOISTER_NODES, name, &list.request, &error)
		       ? list.items.count
		       : 0;
}

static bool shows_check(const char *console, size_t nodes)
{
	char line[LINE_SIZE];

	for (size_t node = 0; node < nodes; node++) {
		snprintf(line, sizeof(line), "node %zu is whole", node);
		if (!strstr(console, line))
			return false;
	}
	return nodes || strstr(console, "tick") || strstr(console, "waiting");
}

static bool runs_on(const struct cloister_status_request *first)
{
	struct cloister_status_request status;
	struct error error;

	return control_status(&control, first->request.cell, &status, &error) &&
	       status.state == CLOISTER_STATE_RUNNING && status.serial == first->serial &&
	       status.starts == first->starts;
}

bool cell_await_check(const char *name)
{
	int64_t deadline = now_ms() + PATIENCE_MS;
	struct cloister_status_request first;
	struct text_reader reader = { name, 0, 0 };
	size_t nodes = count_nodes(name);
	struct buffer console = { 0 };
	struct error error;
	bool same_run = true;

	if (!control_status(&control, name, &first, &error) ||
	    first.state != CLOISTER_STATE_RUNNING)
		return false;
	reader.position = first.console_start;
	/* The others check for ever, and storage-probe once. */
	if (strcmp(name, "drive") != 0) {
		control_read(&control, &reader, &console, &error);
		buffer_free(&console);
	}
	/* A status costs a check of the invariants, and a console does not. */
	for (unsigned int look = 1; same_run && !shows_check(buffer_string(&console), nodes);
	     look++) {
		if (now_ms() > deadline)
			give_up("cell \"%s\" hangs, and has since said: %s", name,
				buffer_string(&console));
		usleep(LOOK_US);
		same_run = control_read(&control, &reader, &console, &error) &&
			   (look % LOOKS_PER_STATUS || runs_on(&first));
		nodes = nodes ?: count_nodes(name);
	}
	buffer_free(&console);
	return same_run;
}

/* The log, unlike a cell's state, outlasts whatever another command does next. */
void cells_must_not_have_failed(void)
{
	static struct text_reader reader;
	static struct buffer log;
	static bool watching;
	struct error error;

	if (!control_read(&control, &reader, &log, &error))
		give_up("%s", error.text);
	if (watching && reader.lost)
		give_up("some of the hypervisor's log went unread");
	for (char *end; (end = strchr(buffer_string(&log), '\n'));) {
		const char *stop;

		*end = '\0';
		stop = strstr(log.data, STOP_TEXT);
		if (watching && (stop ? strtoul(stop + strlen(STOP_TEXT), NULL, DECIMAL) !=
						 CLOISTER_STOP_REQUESTED
				      : !strstr(log.data, " starts on ")))
			give_up("the hypervisor says: %s", log.data);
		buffer_drop(&log, end + 1 - log.data);
	}
	watching = true;
}
