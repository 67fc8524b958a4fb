/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads a core kernel's ELF file into the flat image that the driver takes. */
#ifndef TOOLS_KERNEL_H
#define TOOLS_KERNEL_H

#include <cloister/control.h>
#include <cloister/core-image.h>

#include "image.h"

#define DEFAULT_KERNEL "core-kernel"

struct kernel {
	struct cloister_kernel_header
		*header; /* and the rest of the image; NULL if there is none */
	size_t size;
};

struct build_id_text {
	char text[2 * CLOISTER_BUILD_ID_SIZE + 1];
};

/* On success the image has passed cloister_kernel_check(). */
bool kernel_flatten(const struct image *file, struct kernel *kernel, struct error *error);
bool kernel_open(const char *path, struct kernel *kernel, struct error *error);
void kernel_close(struct kernel *kernel);
struct build_id_text build_id_format(const uint8_t id[CLOISTER_BUILD_ID_SIZE]);

static inline struct cloister_array kernel_bytes(const struct kernel *kernel)
{
	return (struct cloister_array){ (uintptr_t)kernel->header, kernel->size };
}

#endif
