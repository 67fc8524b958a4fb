// SPDX-License-Identifier: GPL-2.0-only
/* Image files. They are read whole: a mapping is slow on 9p, and faults if its file shrinks. */
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "image.h"
#include "units.h"

#define MAX_IMAGE_SIZE (3 * GIB)
#define ALWAYS_FITS    (16 * MIB) /* in the reserve that the driver leaves root */
#define COPIES	       2	  /* ours and the driver's */
#define AVAILABLE_KEY  "MemAvailable:"
#define OPEN_FLAGS     (O_RDONLY | O_CLOEXEC | O_NONBLOCK) /* a named pipe must not hold it up */

static bool join(char path[PATH_MAX], const char *folder, const char *name)
{
	return snprintf(path, PATH_MAX, "%s/%s", strcmp(folder, "/") ? folder : "", name) <
	       PATH_MAX;
}

/* A folder with an image's name, such as its sources, does not hide the installed image. */
static bool is_file(const char *path)
{
	struct stat status;

	return !stat(path, &status) && !S_ISDIR(status.st_mode);
}

bool image_resolve(char name[PATH_MAX], const char *folder, struct error *error)
{
	char absolute[PATH_MAX], beside[PATH_MAX], installed[PATH_MAX];
	bool use_installed;

	if (!*name || *name == '/')
		return true;
	if (!realpath(folder, absolute))
		return fail(error, "%s: %s", folder, strerror(errno));
	if (!join(beside, absolute, name))
		return fail(error, "the path is longer than the limit of %d bytes", PATH_MAX - 1);
	use_installed = !is_file(beside) && strncmp(name, "./", 2) != 0 &&
			join(installed, IMAGE_FOLDER, name) && is_file(installed);
	snprintf(name, PATH_MAX, "%s", use_installed ? installed : beside);
	return true;
}

/* What root can allocate without waking the OOM killer; no limit if Linux does not say. */
static uint64_t available_memory(void)
{
	FILE *file = fopen("/proc/meminfo", "re");
	uint64_t bytes = UINT64_MAX;
	char line[LINE_MAX];

	if (!file)
		return bytes;
	while (fgets(line, sizeof(line), file))
		if (!strncmp(line, AVAILABLE_KEY, strlen(AVAILABLE_KEY)))
			bytes = strtoull(line + strlen(AVAILABLE_KEY), NULL, DECIMAL) * KIB;
	fclose(file);
	return bytes;
}

static bool check_size(uint64_t size, struct error *error)
{
	if (!size)
		return fail(error, "the file is empty");
	if (size > MAX_IMAGE_SIZE)
		return fail(error, "its %s are too large to load into memory; the limit is %s",
			    size_format_rounded(size).text, size_format(MAX_IMAGE_SIZE).text);
	if (size > ALWAYS_FITS && size * COPIES > available_memory())
		return fail(error, "its %s are too large for root's free memory; free some first",
			    size_format_rounded(size).text);
	return true;
}

static bool read_exactly(int file, uint8_t *bytes, size_t size, struct error *error)
{
	while (size) {
		ssize_t got = read(file, bytes, size);

		if (got < 0)
			return fail(error, "%s", strerror(errno));
		if (!got)
			return fail(error, "the file was truncated while it was read; try again");
		bytes += got;
		size -= got;
	}
	return true;
}

static bool read_image(int file, struct image *image, struct error *error)
{
	struct stat status;
	uint8_t *bytes;

	if (fstat(file, &status))
		return fail(error, "%s", strerror(errno));
	if (!S_ISREG(status.st_mode))
		return fail(error, "this is not a regular file");
	if (!check_size(status.st_size, error))
		return false;
	bytes = allocate(status.st_size);
	if (!read_exactly(file, bytes, status.st_size, error)) {
		free(bytes);
		return false;
	}
	*image = (struct image){ bytes, status.st_size };
	return true;
}

/* `file` is what opening `path` has just returned. */
static bool take_file(int file, const char *path, struct image *image, struct error *error)
{
	bool done;

	if (file < 0 && errno == ENOENT)
		return fail(error, "%s: no such file; give its path, or the name of an image in %s",
			    path, IMAGE_FOLDER);
	if (file < 0)
		return fail(error, "%s: %s", path, strerror(errno));
	done = read_image(file, image, error);
	close(file);
	return done || fail_in(error, path);
}

bool image_open(const char *path, struct image *image, struct error *error)
{
	return take_file(open(path, OPEN_FLAGS), path, image, error);
}

bool image_open_real(const char *path, struct image *image, struct error *error)
{
	struct open_how how = { .flags = OPEN_FLAGS, .resolve = RESOLVE_NO_SYMLINKS };

	return take_file((int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how)), path, image,
			 error);
}

void image_close(struct image *image)
{
	free((void *)image->bytes);
	*image = (struct image){ 0 };
}
