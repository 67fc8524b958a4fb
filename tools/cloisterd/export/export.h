/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Shows a cell's logs, queues and files in root. The answers come from the cell while it runs, and
 * from its disk while it does not, and neither is trusted. Failures are negative errnos.
 */
#ifndef CLOISTERD_EXPORT_H
#define CLOISTERD_EXPORT_H

#include <sys/stat.h>

#include <caladan/device.h>

#include "../../../inmates/caladan/export/names.h"
#include "../port.h"

#define EXPORT_PATIENCE_MS 10000 /* for each of the cell's answers */

/* Where answers come from. `bytes` is root's own copy of the buffer that goes with the last. */
struct source {
	int (*ask)(struct source *source, struct cloister_export_request *request,
		   struct cloister_export_reply *reply);
	uint8_t bytes[CLOISTER_EXPORT_BUFFER_SIZE];
};

/* live.c */

struct live_source {
	struct source source;
	struct port *port;
	int64_t patience_ms;
	uint64_t tag;
	bool is_owed; /* the answer to that tag has not come in time */
};

void live_source_init(struct live_source *live, struct port *port, int64_t patience_ms);

/* stored.c */

struct stored_source {
	struct source source;
	struct caladan_device device;
	struct caladan_request *ended;
	struct caladan_area *area; /* NULL until it is asked */
	struct caladan_files *files;
	struct caladan_names names;
};

void stored_source_init(struct stored_source *stored, int disk);
/* The disk may have changed. */
void stored_source_forget(struct stored_source *stored);

/* view.c */

struct view {
	struct source *(*source)(void); /* the one to ask now */
	struct handle *handles;
	/* The last log that a process has asked about. */
	struct {
		char path[CLOISTER_EXPORT_PATH_SIZE];
		pid_t process;
		int64_t until;
		struct cloister_export_facts facts;
	} last;
};

int view_describe(struct view *view, pid_t process, const char *path, struct stat *status);
/* `add` returns false if it has no room. */
int view_list(struct view *view, const char *path,
	      bool (*add)(void *context, const char *name, mode_t type), void *context);
int view_open(struct view *view, pid_t process, const char *path, struct handle **opened);
/* Gives fewer bytes only at the end. */
ssize_t view_read(struct view *view, struct handle *handle, void *bytes, size_t size,
		  uint64_t offset);
void view_close(struct view *view, struct handle *handle);

/* fuse.c */

/* Mounts the cell's folder. That takes privileges, and serving it does not. */
bool export_mount(const char *cell, struct port *port, int disk, struct error *error);
void export_serve(void);

#endif
