/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Adds the link driver and the agent to an initramfs. They go into an archive of their own at its
 * end, which Linux unpacks after the others, whatever their compression. So nothing of the
 * distribution's is touched, and the agent runs first because `rdinit=` names it.
 */
#ifndef TOOLS_INITRAMFS_H
#define TOOLS_INITRAMFS_H

#include "buffer.h"
#include "image.h"

#define FOLDER_IN_INITRAMFS "/cloister"
#define AGENT_IN_INITRAMFS  FOLDER_IN_INITRAMFS "/agent"
#define DRIVER_IN_INITRAMFS FOLDER_IN_INITRAMFS "/cloister-link.ko"

/* What an earlier call has added is left out. */
void initramfs_add(const struct image *input, const struct image *agent, const struct image *driver,
		   struct buffer *output);
bool initramfs_has_agent(const char *path);

#endif
