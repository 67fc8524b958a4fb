// SPDX-License-Identifier: GPL-2.0-only
/*
 * Opens the files and folders that workers serve. A cell may be able to change where a path leads,
 * through a share above it. So what was opened first is noted, and nothing else is ever served.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <unistd.h>

#include "disk.h"
#include "supervisor.h"

#define IDENTITY_SUFFIX ".identity"

/* Kept as a symbolic link's text, which is made whole or not at all. Empty for none. */
struct identity {
	char text[sizeof("ffffffffffffffff:ffffffffffffffff")];
};

static struct identity identity_of(const struct stat *status)
{
	bool device = S_ISBLK(status->st_mode);
	struct identity identity;

	snprintf(identity.text, sizeof(identity.text), "%lx:%lx",
		 device ? status->st_rdev : status->st_dev, device ? 0 : status->st_ino);
	return identity;
}

static bool has_identity(const struct served_cell *cell, const char *link,
			 const struct identity *identity)
{
	struct identity noted = { "" };

	return readlink(run_path(cell->serial, link, IDENTITY_SUFFIX).text, noted.text,
			sizeof(noted.text) - 1) > 0 &&
	       !strcmp(noted.text, identity->text);
}

static bool check_identity(const struct served_cell *cell, const char *link,
			   const struct stat *status, struct error *error)
{
	const struct identity identity = identity_of(status);

	if (!symlink(identity.text, run_path(cell->serial, link, IDENTITY_SUFFIX).text))
		return true;
	if (errno != EEXIST)
		return fail(error, "cannot write in %s: %s", DAEMON_CELLS, strerror(errno));
	return has_identity(cell, link, &identity) ||
	       fail(error,
		    "it has been replaced since the cell was made; put it back, or make the cell anew");
}

static bool explain_use(const struct supervisor *supervisor, const struct stat *status,
			struct error *error)
{
	const struct identity identity = identity_of(status);

	for (const struct served_cell *cell = supervisor->cells; cell; cell = cell->next)
		for (const struct service *service = cell->services; service;
		     service = service->next)
			if (service->worker && has_identity(cell, service->link.name, &identity))
				return fail(
					error,
					"cell \"%s\" has it as %s, and only a read-only file can be shared",
					cell->name.text, service->link.name);
	return fail(error, "root is using it; unmount it, or end the program that has it");
}

static bool check_disk_type(const struct stat *status, struct error *error)
{
	if (!S_ISREG(status->st_mode) && !S_ISBLK(status->st_mode))
		return fail(error, "this is neither a regular file nor a block device");
	if (S_ISREG(status->st_mode) && status->st_size < DISK_SECTOR)
		return fail(error,
			    "the file is too small for a disk; \"truncate -s 1G\" makes one");
	return true;
}

/* O_EXCL claims a block device, against mounts too. Files have only advisory locks. */
static bool open_disk(const struct supervisor *supervisor, const char *path, bool read_only,
		      int *file, struct stat *status, struct error *error)
{
	int flags = (read_only ? O_RDONLY : O_RDWR) | O_CLOEXEC | O_NOCTTY;

	if (stat(path, status))
		return fail(error, "%s", strerror(errno));
	if (!check_disk_type(status, error))
		return false;
	/* A pipe may have taken its place just now. */
	*file = open(path, flags | (S_ISBLK(status->st_mode) ? O_EXCL : O_NONBLOCK));
	if (*file < 0 && errno == EBUSY)
		return explain_use(supervisor, status, error);
	if (*file < 0 || fstat(*file, status) || fcntl(*file, F_SETFL, 0))
		return fail(error, "%s", strerror(errno));
	if (S_ISREG(status->st_mode) && flock(*file, (read_only ? LOCK_SH : LOCK_EX) | LOCK_NB))
		return errno == EWOULDBLOCK ? explain_use(supervisor, status, error)
					    : fail(error, "cannot lock it: %s", strerror(errno));
	return check_disk_type(status, error);
}

static int give_up(int file, const char *path, struct error *error)
{
	if (file >= 0)
		close(file);
	error_prefix(error, path);
	return -1;
}

int backing_open_disk(const struct supervisor *supervisor, const struct served_cell *cell,
		      const struct cloister_link *link, const char *path, struct error *error)
{
	struct stat status;
	int file = -1;

	if (open_disk(supervisor, path, link->flags & CLOISTER_LINK_READ_ONLY, &file, &status,
		      error) &&
	    check_identity(cell, link->name, &status, error))
		return file;
	return give_up(file, path, error);
}

int backing_peek_at_disk(const struct served_cell *cell, const char *link, const char *path,
			 struct error *error)
{
	struct stat status;
	struct identity identity;
	int file = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);

	if (file < 0 || fstat(file, &status)) {
		error_set(error, "%s", strerror(errno));
		return give_up(file, path, error);
	}
	identity = identity_of(&status);
	if (has_identity(cell, link, &identity))
		return file;
	error_set(error, "this is not the disk that the cell has");
	return give_up(file, path, error);
}

/* A mount of its own, attached nowhere, on which Linux enforces what the server does too. */
int backing_open_folder(const struct served_cell *cell, const struct cloister_link *link,
			const char *path, struct error *error)
{
	struct mount_attr limits = { .attr_set = MOUNT_ATTR_NODEV | MOUNT_ATTR_NOSUID |
						 MOUNT_ATTR_NOEXEC | MOUNT_ATTR_NOSYMFOLLOW,
				     .propagation = MS_PRIVATE };
	int tree = open_tree(AT_FDCWD, path, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE);
	struct stat status;

	if (link->flags & CLOISTER_LINK_READ_ONLY)
		limits.attr_set |= MOUNT_ATTR_RDONLY;
	if (tree < 0 || fstat(tree, &status) ||
	    mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &limits, sizeof(limits)))
		error_set(error, "%s", strerror(errno));
	else if (!S_ISDIR(status.st_mode))
		error_set(error, "this is not a folder");
	else if (check_identity(cell, link->name, &status, error))
		return tree;
	return give_up(tree, path, error);
}
