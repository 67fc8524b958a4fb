/* SPDX-License-Identifier: GPL-2.0-only */
/* Takes privileges from this process, for good. */
#ifndef CLOISTERD_CONFINE_H
#define CLOISTERD_CONFINE_H

#include <linux/capability.h>

#include "error.h"

#define CAPABILITY(name) (1ULL << CAP_##name)
/* With these a share's server acts for any of the cell's users. It cannot set a set-uid bit. */
#define FILE_CAPABILITIES (CAPABILITY(CHOWN) | CAPABILITY(DAC_OVERRIDE) | CAPABILITY(FOWNER))

/* What it may do besides sleeping, ringing a link's bell and ending. */
enum confinement {
	CONFINE_TO_LINK,
	CONFINE_TO_DISK,    /* read and write the files that it has */
	CONFINE_TO_FOLDER,  /* work on files beneath its root */
	CONFINE_TO_CLIENTS, /* accept connections and talk on them */
	CONFINE_TO_IMAGES,  /* read files beneath its root, and allocate */
	CONFINE_TO_EXPORT,  /* answer FUSE, read the disk that it has, and allocate */
};

/* Neither this process nor a program that it runs can get others. */
bool keep_capabilities(uint64_t capabilities, struct error *error);
bool confine_to_root(int folder, struct error *error);
/* Any other system call kills the process. */
bool confine(enum confinement confinement, uint64_t capabilities, struct error *error);

#endif
