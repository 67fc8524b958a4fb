/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Files and folders in one of an area's logs. Their bytes stay on the disk, and only an index of
 * them is in memory.
 *
 * After a crash the files are as they were at some moment since the last sync: changes are kept in
 * the order in which they were made, and only a write can be cut short. Any call may wait for the
 * disk. Errors are as in caladan.h.
 */
#pragma once

#include <caladan.h>
#include <sys/types.h>

#define CALADAN_FILES_LOG      "cloister-files"
#define CALADAN_FILES_MIN_SIZE (4 << 20) /* of that log */
#define CALADAN_MAX_FILES      (1 << 20)
#define CALADAN_MAX_FILE_NAME  255
#define CALADAN_MAX_FILE_SIZE  (1ULL << 46)

struct caladan_files;

/* Only to be read. It lasts while it has a name or is held. */
struct caladan_file {
	uint32_t number; /* 0 is the top folder; one that has ended is given out again */
	uint32_t mode;	 /* S_IFREG, S_IFDIR, or S_IFLNK with its target as its bytes */
	uint64_t size;
	uint64_t modified; /* nanoseconds since 1970 */
	char *name;
	struct caladan_file *folder; /* NULL for the top, and once it is removed */
	struct caladan_file *first_child, *next_sibling;
};

/*
 * Reads the whole log. With CALADAN_CREATE a missing one is made in the largest free space. Poll
 * the area only through caladan_files_poll() until the files are closed.
 */
int caladan_files_open(struct caladan_area *area, unsigned int flags,
		       struct caladan_files **opened);
/* Syncs first, and frees them even if that fails. */
int caladan_files_close(struct caladan_files *files);

struct caladan_file *caladan_files_top(struct caladan_files *files);
struct caladan_file *caladan_file_find(const struct caladan_file *folder, const char *name);
/* Keeps a file's bytes, even if it is removed, until it is released. */
void caladan_file_hold(struct caladan_file *file);
void caladan_file_release(struct caladan_files *files, struct caladan_file *file);

int caladan_file_create(struct caladan_files *files, struct caladan_file *folder, const char *name,
			uint32_t mode, struct caladan_file **created);
/* In one step, in place of the file or the empty folder that has the name. */
int caladan_file_rename(struct caladan_files *files, struct caladan_file *file,
			struct caladan_file *folder, const char *name);
int caladan_file_remove(struct caladan_files *files, struct caladan_file *file);
int caladan_file_resize(struct caladan_files *files, struct caladan_file *file, uint64_t size);
/* Sets its permissions and its time. */
int caladan_file_change(struct caladan_files *files, struct caladan_file *file, uint32_t mode,
			uint64_t modified);

/* These return how many bytes they have moved. What was never written reads as zeroes. */
ssize_t caladan_file_read(struct caladan_files *files, struct caladan_file *file, uint64_t offset,
			  void *bytes, size_t size);
ssize_t caladan_file_write(struct caladan_files *files, struct caladan_file *file, uint64_t offset,
			   const void *bytes, size_t size);

/* Waits until all changes so far are durable. */
int caladan_files_sync(struct caladan_files *files);
/* The same without waiting: poll until caladan_files_reached() gives 1, or an error, for the mark.
 */
uint64_t caladan_files_mark(struct caladan_files *files);
int caladan_files_reached(const struct caladan_files *files, uint64_t mark);
/* As caladan_poll(). */
bool caladan_files_poll(struct caladan_files *files);

/* In bytes. */
void caladan_files_space(const struct caladan_files *files, uint64_t *total, uint64_t *available);
