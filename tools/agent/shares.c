// SPDX-License-Identifier: GPL-2.0-only
/* Mounts each share at SHARES_FOLDER/NAME. Linux loads the 9p modules from the cell's own root. */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent.h"

#define SHARE_PREFIX "share"
#define FOLDER_MODE  0755
/*
 * The cell's kernel checks permissions, and keeps a file's pages only while it is open. Larger
 * messages would need more contiguous memory than a busy kernel has.
 */
#define OPTIONS "version=9p2000.L,access=client,cache=mmap,noxattr,msize=131072,trans=fd"

static void mount_share(int links, const char *name)
{
	char place[sizeof(SHARES_FOLDER "/") + NAME_MAX], options[2 * sizeof(OPTIONS)];
	int device = openat(links, name, O_RDWR | O_CLOEXEC);
	struct cloister_link link;
	struct statx status;

	snprintf(place, sizeof(place), SHARES_FOLDER "/%s", name);
	snprintf(options, sizeof(options), OPTIONS ",rfdno=%d,wfdno=%d", device, device);
	if (!ioctl(device, CLOISTER_LINK_DESCRIBE, &link) &&
	    link.protocol == CLOISTER_PROTOCOL_SHARE) {
		mkdir(SHARES_FOLDER, FOLDER_MODE);
		mkdir(place, FOLDER_MODE);
		if (statx(AT_FDCWD, place, 0, 0, &status) ||
		    (!(status.stx_attributes & STATX_ATTR_MOUNT_ROOT) &&
		     mount(name, place, "9p",
			   MS_NODEV | MS_NOSUID |
				   (link.flags & CLOISTER_LINK_READ_ONLY ? MS_RDONLY : 0),
			   options)))
			complain("cannot mount %s, which needs the modules 9p and 9pnet_fd: %m",
				 place);
	}
	if (device >= 0)
		close(device);
}

/* In a process of its own, since the agent must keep no root file system busy. */
void mount_shares(const struct system *system)
{
	pid_t child = fork();
	DIR *links;

	if (child) {
		waitpid(child, NULL, 0);
		return;
	}
	links = fdopendir(open_links(system));
	umask(0);
	if (links && enter_current_root(system))
		for (const struct dirent *entry; (entry = readdir(links));)
			if (!strncmp(entry->d_name, SHARE_PREFIX, strlen(SHARE_PREFIX)))
				mount_share(dirfd(links), entry->d_name);
	_exit(0);
}
