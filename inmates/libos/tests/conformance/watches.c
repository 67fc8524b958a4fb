// SPDX-License-Identifier: BSD-2-Clause
/* inotify. */
#include <poll.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include "conformance.h"

#define CHANGES                                                                          \
	(IN_CREATE | IN_DELETE | IN_MOVE | IN_MODIFY | IN_CLOSE_WRITE | IN_DELETE_SELF | \
	 IN_MOVE_SELF)

static void show_events(int notifier)
{
	_Alignas(struct inotify_event) char bytes[PAGE];
	long size = read(notifier, bytes, sizeof(bytes));
	uint32_t cookie = 0;

	SHOW(size);
	for (long at = 0; at < size;) {
		const struct inotify_event *event = (void *)(bytes + at);

		printf("watch %d, %#x, <%s>, paired: %d\n", event->wd, event->mask,
		       event->len ? event->name : "", cookie && cookie == event->cookie);
		cookie = event->cookie;
		at += sizeof(*event) + event->len;
	}
}

void try_watches(void)
{
	int notifier = MAKE(inotify_init1(IN_NONBLOCK)), file;
	char byte;

	SHOW(inotify_add_watch(notifier, "watched", CHANGES));
	SHOW(mkdir("watched", 0700));
	SHOW(inotify_add_watch(notifier, "watched", 0));
	SHOW(inotify_add_watch(notifier, "watched", IN_CREATE));
	SHOW(inotify_add_watch(notifier, "watched", CHANGES));
	show_events(notifier);
	file = creat("watched/new", 0600);
	SHOW(write(file, "a", 1) + write(file, "b", 1));
	SHOW(close(file));
	SHOW(poll(&(struct pollfd){ notifier, POLLIN, 0 }, 1, 0));
	SHOW(read(notifier, &byte, 1));
	show_events(notifier);

	SHOW(inotify_add_watch(notifier, "watched/new", CHANGES | IN_ONLYDIR));
	SHOW(inotify_add_watch(notifier, "watched/new", CHANGES | IN_ATTRIB));
	SHOW(chmod("watched/new", 0400));
	SHOW(truncate("watched/new", 1));
	SHOW(rename("watched/new", "watched/a name of more than sixteen"));
	show_events(notifier);
	SHOW(inotify_add_watch(notifier, "watched/a name of more than sixteen", IN_DELETE_SELF));
	SHOW(unlink("watched/a name of more than sixteen"));
	SHOW(mkdir("watched/folder", 0700));
	show_events(notifier);
	SHOW(inotify_rm_watch(notifier, 1));
	SHOW(inotify_rm_watch(notifier, 1));
	SHOW(rmdir("watched/folder"));
	show_events(notifier);
	SHOW(close(notifier));
}
