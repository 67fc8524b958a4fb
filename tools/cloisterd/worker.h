/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Workers: the processes that hear from cells. Each is this program run afresh, so that it holds
 * nothing but the files that it is given. It dies with the daemon.
 */
#ifndef CLOISTERD_WORKER_H
#define CLOISTERD_WORKER_H

#include "children.h"

#define WORKER_OPTION "--worker"

/* -1 for one that its role does not need. */
struct worker_files {
	int link, state;
	int backing; /* a disk, a folder or a listening socket */
};

/* Returns the process once it is confined, or else 0. `cell` and `link` are for people too. */
pid_t worker_start(const char *role, const char *cell, const char *link,
		   const struct worker_files *files, struct error *error);
void worker_stop(pid_t worker);
/* Workers inherit this file, and so its lock lasts until the last of them is dead. */
void workers_hold(int lock);
int worker_main(const char *role, const char *cell);

/* relay.c and requests.c. Like port_serve(), they return when the link is gone. */

void relay_serve(struct port *port, int listener);
/* `parent` is NULL unless the cell may have children. */
void requests_serve(struct port *port, struct parent *parent);

/* balancer.c: it returns only if it cannot begin. */

bool balancer_run(struct error *error);

#endif
