/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Folders whose files are kept elsewhere. The tree's inodes below one are only a cache: each step
 * of a path asks the mount again. An operation that has to wait holds up the core, so that nothing
 * changes the tree under it; only `sync` may sleep.
 */
#pragma once

#include <sys/statfs.h>

#include "files/tree.h"

struct facts {
	uint64_t number, size, modified;
	mode_t mode;
	void *handle;				      /* the mount's own, for `inode->handle` */
	long (*open)(struct inode *inode, int flags); /* of a device */
};

enum attribute {
	ATTRIBUTE_SIZE,
	ATTRIBUTE_MODE,
	ATTRIBUTE_TIME,
};

struct mounted_file {
	struct file file;
	uint64_t handle; /* the mount's own */
	bool is_open, syncs;
};

/* Only `find` and `list` must be there. Without `create` nothing can be changed. */
struct mount_type {
	long (*find)(struct inode *folder, const char *name, struct facts *facts);
	/* Calls mount_listed() for each name. */
	long (*list)(struct inode *folder);
	long (*read_link)(struct inode *link, char *target, size_t size);
	/* An inode has taken the handle, and then let go of it. */
	void (*hold)(struct inode *inode);
	void (*release)(struct inode *inode);

	/* `target` is NULL but for a symbolic link. */
	long (*create)(struct inode *folder, const char *name, mode_t mode, const char *target);
	long (*remove)(struct inode *inode);
	long (*rename)(struct inode *inode, struct inode *folder, const char *name);
	/* `file` is NULL if the call named a path. */
	long (*change)(struct inode *inode, struct mounted_file *file, enum attribute what,
		       uint64_t value);
	long (*space)(struct inode *inode, struct statfs *status);

	long (*open)(struct mounted_file *file);
	void (*close)(struct mounted_file *file);
	long (*describe)(struct mounted_file *file, struct facts *facts);
	/* These may move fewer bytes, and abandon the call at a bad address. */
	long (*read)(struct mounted_file *file, uint64_t offset, void *bytes, size_t size);
	long (*write)(struct mounted_file *file, uint64_t offset, const void *bytes, size_t size);
	long (*sync)(struct mounted_file *file);
};

/* A mount's own structure starts with this. */
struct mount {
	const struct mount_type *type;
	struct inode *top;
	unsigned int device;
};

/* Mounts what the cell file gives: /storage, a folder for each share, and the links' files. */
void mounts_init(const void *config);
void mount_at(struct mount *mount, const struct mount_type *type, const char *path);
long mount_listed(struct inode *folder, const char *name, const struct facts *facts);

/* What the calls do in a mounted folder. */

/* Brings the folder's child of that name, or all of them, up to date. */
long mount_look_up(struct inode *folder, const char *name);
long mount_list(struct inode *folder);
/* Fills in `place->inode`. */
long mount_create(struct place *place, mode_t mode, const char *target);
long mount_remove(struct inode *inode);
long mount_rename(struct inode *inode, const struct place *place);
long mount_change(struct inode *inode, struct file *file, enum attribute what, uint64_t value);
long mount_space(struct inode *inode, struct statfs *status);
long mount_open(struct inode *inode, int flags);
/* Whether it is a file or folder of a mount's. The next four need that. */
bool file_is_mounted(const struct file *file);
long mount_describe(struct file *file);
long mount_truncate(struct file *file, uint64_t size);
long mount_sync(struct file *file);
/* Syncs if it was opened so. The file may have been closed by the time that either returns. */
long mount_finish_write(struct file *file);

void storage_mount(void);
/* Makes all of /storage durable, without sleeping. */
void storage_flush(void);
void share_mount(const char *name);
void link_files_mount(void);
