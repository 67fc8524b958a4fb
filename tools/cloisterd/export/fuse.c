// SPDX-License-Identifier: GPL-2.0-only
/* The view, as a file system. Linux keeps none of a cell's bytes or sizes, and follows no link. */
#define FUSE_USE_VERSION 31

#include <errno.h>
#include <fcntl.h>
#include <fuse3/fuse.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/resource.h>

#include "export.h"

#define DEVICE	    "/dev/fuse"
#define MOST_MEMORY (4 * GIB) /* a stopped cell's index of files is built here */
#define MOUNT_FLAGS (MS_RDONLY | MS_NODEV | MS_NOSUID | MS_NOEXEC | MS_NOSYMFOLLOW)

static struct live_source live;
static struct stored_source stored;
static struct fuse *fuse;

/* libfuse can load modules, which a static program cannot. It is never asked to. */
void *__wrap_dlopen(const char *path, int flags) /* NOLINT: the linker's name */
{
	(void)path, (void)flags;
	return NULL;
}

static struct source *present_source(void)
{
	static uint32_t changes;
	struct cloister_link link = { .peer_state = CLOISTER_PEER_RUNNING };

	ioctl(live.port->end.device, CLOISTER_LINK_DESCRIBE, &link);
	if (link.changes != changes)
		stored_source_forget(&stored);
	changes = link.changes;
	live.port->usage->requests++;
	port_charge_time(live.port);
	return link.peer_state == CLOISTER_PEER_STOPPED ? &stored.source : &live.source;
}

static struct view view = { .source = present_source };

static struct handle *handle_of(const struct fuse_file_info *file)
{
	return (struct handle *)(uintptr_t)file->fh;
}

static void *start(struct fuse_conn_info *connection, struct fuse_config *config)
{
	connection->want &= ~(FUSE_CAP_SPLICE_READ | FUSE_CAP_READDIRPLUS);
	config->direct_io = true;
	config->attr_timeout = config->negative_timeout = 0;
	return NULL;
}

static int describe(const char *path, struct stat *status, struct fuse_file_info *file)
{
	(void)file;
	return view_describe(&view, fuse_get_context()->pid, path, status);
}

struct listing {
	fuse_fill_dir_t fill;
	void *buffer;
};

static bool add_name(void *context, const char *name, mode_t type)
{
	const struct listing *listing = context;

	return !listing->fill(listing->buffer, name, &(struct stat){ .st_mode = type }, 0, 0);
}

static int list(const char *path, void *buffer, fuse_fill_dir_t fill, off_t offset,
		struct fuse_file_info *file, enum fuse_readdir_flags flags)
{
	struct listing listing = { fill, buffer };

	(void)offset, (void)file, (void)flags;
	add_name(&listing, ".", S_IFDIR);
	add_name(&listing, "..", S_IFDIR);
	return view_list(&view, path, add_name, &listing);
}

static int open_file(const char *path, struct fuse_file_info *file)
{
	struct handle *handle = NULL;
	int error = view_open(&view, fuse_get_context()->pid, path, &handle);

	file->fh = (uintptr_t)handle;
	return error;
}

static int read_file(const char *path, char *bytes, size_t size, off_t offset,
		     struct fuse_file_info *file)
{
	ssize_t done = view_read(&view, handle_of(file), bytes, size, offset);

	(void)path;
	live.port->usage->bytes_read += MAX(done, 0);
	return (int)done;
}

static int close_file(const char *path, struct fuse_file_info *file)
{
	(void)path;
	view_close(&view, handle_of(file));
	return 0;
}

static int read_link(const char *path, char *target, size_t size)
{
	struct fuse_file_info file = { 0 };
	int result = open_file(path, &file);

	if (result)
		return result;
	result = read_file(path, target, size - 1, 0, &file);
	close_file(path, &file);
	target[MAX(result, 0)] = '\0';
	return result < 0 ? result : *target ? 0 : -EIO;
}

/* Without allow_other, only root's processes get in. */
static bool mount_folder(const char *cell, int device, struct error *error)
{
	char folder[PATH_MAX], options[sizeof("fd=2147483647,rootmode=40000,user_id=0,group_id=0")];

	snprintf(folder, sizeof(folder), DAEMON_EXPORTS "/%s", cell);
	snprintf(options, sizeof(options), "fd=%d,rootmode=%o,user_id=0,group_id=0", device,
		 S_IFDIR);
	while (!umount2(folder, MNT_DETACH)) /* an earlier worker's */
		;
	mkdir(DAEMON_EXPORTS, S_IRWXU);
	mkdir(folder, S_IRUSR | S_IXUSR);
	return !mount(cell, folder, "fuse.cloister", MOUNT_FLAGS, options) ||
	       fail(error, "cannot mount %s: %s", folder, strerror(errno));
}

bool export_mount(const char *cell, struct port *port, int disk, struct error *error)
{
	static const struct fuse_operations operations = { .init = start,
							   .getattr = describe,
							   .readdir = list,
							   .readlink = read_link,
							   .open = open_file,
							   .read = read_file,
							   .release = close_file };
	static char *words[] = { "cloisterd", NULL };
	struct fuse_args arguments = FUSE_ARGS_INIT(1, words);
	int device = open(DEVICE, O_RDWR | O_CLOEXEC);
	char device_path[sizeof("/dev/fd/2147483647")];

	if (device < 0)
		return fail(error, "cannot open " DEVICE ": %s", strerror(errno));
	live_source_init(&live, port, EXPORT_PATIENCE_MS);
	stored_source_init(&stored, disk);
	setrlimit(RLIMIT_AS, &(struct rlimit){ MOST_MEMORY, MOST_MEMORY });
	/* libfuse takes a path of this form for a device that has been mounted for it. */
	snprintf(device_path, sizeof(device_path), "/dev/fd/%d", device);
	fuse = fuse_new(&arguments, &operations, sizeof(operations), NULL);
	if (!fuse || fuse_mount(fuse, device_path))
		return fail(error, "libfuse did not start");
	return mount_folder(cell, device, error);
}

void export_serve(void)
{
	fuse_loop(fuse);
}
