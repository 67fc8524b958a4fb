/* SPDX-License-Identifier: BSD-2-Clause */
/* The file tree: one file system in memory, with the initrd, /dev, /proc and /sys in it. */
#ifndef LIBOS_TREE_H
#define LIBOS_TREE_H

#include <features.h> /* which the next one needs and does not include when freestanding */
#include <sys/inotify.h>

#include "files/file.h"
#include "memory/contents.h"
#include "program/process.h"

#define HUGE_PAGE_FOLDER "/dev/hugepages"

/* An inode has one name at most. */
struct inode {
	unsigned int references; /* its name is one */
	mode_t mode;
	uid_t user;
	gid_t group;
	uint64_t number;
	uint64_t modified;
	char *name;
	struct inode *parent; /* NULL once it is unlinked */
	struct list sibling;
	uint64_t position; /* among its siblings, for getdents() */
	unsigned int shared_locks, exclusive_locks;

	struct list children;	   /* of a folder, */
	bool large;		   /* whose files may be made of large pages */
	struct contents *contents; /* of a regular file */
	char *target;		   /* of a link */
	/* For a device, which returns a descriptor, or a file whose text is made when it is opened.
	 */
	long (*open)(struct inode *inode, int flags);
	void (*show)(struct contents *text);
	void (*aim)(struct inode *link); /* sets its target for the process that looks */
	unsigned int unit;		 /* which device of its kind */

	struct mount *mount; /* that keeps it, or NULL: see mounts.h */
	void *handle;
	bool listed;
};

struct place {
	struct inode *folder; /* NULL if it was not reached */
	struct inode *inode;
	char name[NAME_MAX + 1];
	bool must_be_folder; /* the path ends in a slash */
};

extern struct inode *tree_root;

void tree_init(void);
/* With -ENOENT the place may still name a folder in which it could be made. */
long tree_find(int base, const char *path, bool follow, struct place *place);
/* It has no name, and the caller has its reference. */
struct inode *inode_create(mode_t mode, bool large);
void inode_release(struct inode *inode);
/* Makes one at a place that is free. */
struct inode *tree_create(const struct place *place, mode_t mode);
struct inode *tree_create_link(const struct place *place, const char *target, size_t size);
/* Moves it there, in place of what was there. */
bool tree_rename(struct inode *inode, const struct place *place);
void tree_remove(struct inode *inode);
/* Writes the path into the end of `room`, and returns its length with the terminator. */
long inode_path(const struct inode *inode, char room[PATH_MAX]);
/* Returns a descriptor. */
long inode_open(struct inode *inode, int flags);
long inode_resize(struct inode *inode, uint64_t size);
void inode_unlock(struct file *file);
/*
 * Tells inotify of one IN_* change. A rename is IN_MOVED_FROM before it and IN_MOVED_TO after, and
 * an inode that is to lose its name has IN_DELETE_SELF.
 */
void inode_announce(const struct inode *inode, uint32_t change);

/* For the start. These make the folders on the way, replace what is there, and cannot fail. */
struct inode *tree_add(mode_t mode, const char *pattern, ...) PRINTF_LIKE(2, 3);
/* `modified` is in seconds since 1970, or 0 for now. */
void tree_add_original(const char *path, uint32_t mode, struct bytes data, uint32_t modified);
void tree_add_link(const char *path, const char *target);
/* Returns the contents of a new read-only file. */
struct contents *tree_add_text(const char *folder, const char *name);
void text_append(struct contents *text, const char *pattern, ...) PRINTF_LIKE(2, 3);

#endif
