// SPDX-License-Identifier: GPL-2.0-only
/* Image files. They are mapped, so that the driver's copy is the only one made. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "image.h"

void path_folder(const char *path, char folder[PATH_MAX])
{
	const char *slash = strrchr(path, '/');

	if (slash)
		snprintf(folder, PATH_MAX, "%.*s", (int)MAX(slash - path, 1), path);
	else
		snprintf(folder, PATH_MAX, ".");
}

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

static bool map(int file, struct image *image, struct error *error)
{
	struct stat status;
	void *bytes;

	if (fstat(file, &status))
		return fail(error, "%s", strerror(errno));
	if (!S_ISREG(status.st_mode))
		return fail(error, "this is not a regular file");
	if (!status.st_size)
		return fail(error, "the file is empty");
	bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
	if (bytes == MAP_FAILED)
		return fail(error, "cannot map the file: %s", strerror(errno));
	*image = (struct image){ bytes, status.st_size };
	return true;
}

bool image_open(const char *path, struct image *image, struct error *error)
{
	/* Opening a named pipe must not wait for a writer. */
	int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	bool mapped;

	if (file < 0 && errno == ENOENT)
		return fail(error, "%s: no such file; give its path, or the name of an image in %s",
			    path, IMAGE_FOLDER);
	if (file < 0)
		return fail(error, "%s: %s", path, strerror(errno));
	mapped = map(file, image, error);
	close(file);
	return mapped || fail_in(error, path);
}

void image_close(struct image *image)
{
	if (image->bytes)
		munmap((void *)image->bytes, image->size);
	*image = (struct image){ 0 };
}
