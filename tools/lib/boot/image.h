/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds and reads the files that a cell boots from. */
#ifndef TOOLS_IMAGE_H
#define TOOLS_IMAGE_H

#include "error.h"
#include "path.h"

struct image {
	const uint8_t *bytes; /* NULL if there is none */
	size_t size;
};

/*
 * Replaces a name by its absolute path in `folder`, or else among the installed images. If it is
 * in neither, the path is the one in `folder`, and image_open() says where it was looked for.
 */
bool image_resolve(char name[PATH_MAX], const char *folder, struct error *error);
bool image_open(const char *path, struct image *image, struct error *error);
/* Refuses a path that has a symbolic link anywhere in it. */
bool image_open_real(const char *path, struct image *image, struct error *error);
void image_close(struct image *image);

#endif
