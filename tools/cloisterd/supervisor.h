/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The daemon's first process. It gives each served link a worker, and keeps consoles. It takes all
 * that it knows from the driver and from DAEMON_CELLS, and looks into nothing that a cell wrote.
 */
#ifndef CLOISTERD_SUPERVISOR_H
#define CLOISTERD_SUPERVISOR_H

#include <sys/stat.h>

#include <cloister/links.h>

#include "daemon.h"

struct service {
	struct service *next;
	struct cloister_link link; /* the cell's end */
	pid_t worker;		   /* 0 for none, and then `trouble` says why */
	struct error trouble;
};

struct served_cell {
	struct served_cell *next;
	struct cell_name name;
	uint64_t serial;
	bool is_current; /* the driver has just listed it */
	struct service *services;
	struct text_reader console;
	struct usage console_usage;
	uint64_t failures_seen;
	bool without_symbols;
};

struct supervisor {
	/* Open only while there are cells, so that the driver can be unloaded. */
	struct control control;
	struct control news;
	struct served_cell *cells; /* the oldest first */
	pid_t balancer;		   /* 0 unless a cell can report its latency */
	bool is_behind;		   /* something has changed, or is to be tried again */
};

/* supervisor.c */

bool supervise(int listener, struct error *error);

/* cells.c */

void cells_catch_up(struct supervisor *supervisor);
/* Removes what is left of cells that went while no daemon ran. */
void cells_sweep_folders(const struct supervisor *supervisor);
/* Returns the most that any cell has written since the last time. */
size_t cells_keep_consoles(struct supervisor *supervisor);

/* crashes.c */

void crashes_catch_up(struct supervisor *supervisor, struct served_cell *cell, uint64_t failures);

/* services.c. The first returns false if any is to be tried again. */

bool services_catch_up(struct supervisor *supervisor, struct served_cell *cell);
/* Starts or stops the balancer, as the cells need. */
bool services_keep_balancer(struct supervisor *supervisor);
void services_stop(struct served_cell *cell);
void services_note_end(struct supervisor *supervisor, pid_t worker, int status);

/* backing.c: these return a file, or -1. */

int backing_open_disk(const struct supervisor *supervisor, const struct served_cell *cell,
		      const struct cloister_link *link, const char *path, struct error *error);
int backing_open_folder(const struct served_cell *cell, const struct cloister_link *link,
			const char *path, struct error *error);
/* For reading, beside the worker that serves it. */
int backing_peek_at_disk(const struct served_cell *cell, const char *link, const char *path,
			 struct error *error);

/* exports.c */

/* Returns a file that reads the storage while its cell does not run, or -1. */
int exports_open_disk(struct supervisor *supervisor, const struct served_cell *cell,
		      const struct storage_config *storage, struct error *error);
/* Removes the mounts that no worker serves. */
void exports_sweep(const struct supervisor *supervisor);

/* namespaces.c */

/* Attaches the namespace to root unless root has it, and finds its block device. */
bool namespace_borrow(uint64_t serial, const char *link, const char *parent, uint32_t namespace,
		      char path[PATH_MAX], struct error *error);
/* Detaches all that were attached for that cell. */
void namespaces_return(uint64_t serial);

#endif
