/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Gathers the files of root's that a dataplane cell's program needs into a cpio archive. Files are
 * only read: nothing of the program's is ever run in root.
 */
#ifndef TOOLS_GATHER_H
#define TOOLS_GATHER_H

#include <sys/stat.h>

#include "buffer.h"
#include "config.h"
#include "image.h"

#define MAX_GATHERED_FILES 100000

/* All zeroes but for the first two is an empty one. */
struct gathering {
	const struct config *config;
	const struct image *initrd; /* whose files are not looked for in root */
	struct buffer archive;
	size_t count;
	uint32_t stamp;	       /* changes when any ELF file among them does */
	void *paths;	       /* a tsearch() tree of what is in the archive, */
	void *examined;	       /* of the ELF files whose needs have been seen to, */
	void *libraries;       /* of the names that have been found, */
	void *usual_libraries; /* and of those that were with no RPATH or RUNPATH */
	struct buffer loader_cache;
};

uint32_t file_stamp(uint32_t stamp, const struct stat *status);
/* Whether a program takes more than its own file: it is dynamically linked, or a script. */
bool program_has_needs(const struct image *file);
/* A program, in root or in the initrd, with its interpreter and libraries. */
bool gather_program(struct gathering *gathering, const char *path, struct error *error);
/* What the config's `files` names, and then the part of /etc that a C library reads. */
bool gather_files(struct gathering *gathering, struct error *error);
void gathering_free(struct gathering *gathering);

/* For the files that do the gathering. */

/* Returns false if the set had the text already. */
bool set_add(void **set, const char *text);
bool set_has(void *const *set, const char *text);
/* Adds what is at the path, with the folders and links on the way, and gives its real path. */
bool gather_path(struct gathering *gathering, const char *path, char real[PATH_MAX],
		 struct error *error);
/* If the file is a program or a library, adds what that needs. */
bool gather_needs(struct gathering *gathering, const char *path, struct error *error);
/* Does nothing if the archive has that path already. */
void gather_text(struct gathering *gathering, const char *path, const struct buffer *text);
bool gather_etc(struct gathering *gathering, struct error *error);

#endif
