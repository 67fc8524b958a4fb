/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the command and cloisterd share: a socket, and a folder for each cell that outlives the
 * daemon. A cell's folder holds its kept console and, for each served link, a file of state.
 */
#ifndef TOOLS_DAEMON_H
#define TOOLS_DAEMON_H

#include <sys/un.h>

#include "control.h"

#define DAEMON_FOLDER  "/run/cloister"
#define DAEMON_SOCKET  DAEMON_FOLDER "/daemon"
#define DAEMON_CELLS   DAEMON_FOLDER "/cells"
#define DAEMON_EXPORTS DAEMON_FOLDER "/exports"

#define STATE_SUFFIX  ".state"
#define STATE_VERSION 2
#define AGENT_SOCKET  "agent.socket"

struct run_path {
	char text[sizeof(DAEMON_CELLS) + CLOISTER_NAME_SIZE + NAME_MAX];
};

/* The daemon's work on one link, over all its restarts. A state file begins with this. */
struct usage {
	uint32_t version, protocol;
	uint64_t cpu_ns, requests, bytes_read, bytes_written;
	uint64_t latency_ns, latency_reports; /* the cell's last report, and how many it has made */
};

/* What follows the first frame of a served disk's state file. */
struct disk_state {
	/* Linux reports lost writes once, and then calls the pages clean. */
	uint32_t lost_writes;
	struct cloister_disk_limits limits; /* the command writes these, at any time */
};

/* The packet on DAEMON_SOCKET. The answer is a sentence, which is empty if all is well. */
struct daemon_request {
	uint32_t wants_answer;
	char cell[CLOISTER_NAME_SIZE];
};

/* The folder of the cell with that serial, or with `name` and `suffix` a file in it. */
struct run_path run_path(uint64_t serial, const char *name, const char *suffix);
bool usage_read(const char *path, struct usage *usage);

/* These two return a socket of packets, or -1 with errno. */
int socket_connect(const char *path);
int socket_listen(const char *path);

/* Fails, with the remedy, unless the daemon runs. */
bool daemon_check(struct error *error);
/* Returns once the daemon has caught up with all cells. Fails if it cannot serve this one. */
bool daemon_settle(const char *cell, struct error *error);
/* Tells the daemon, if there is one, that there is a new cell. */
void daemon_nudge(void);

#endif
