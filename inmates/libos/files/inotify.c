// SPDX-License-Identifier: BSD-2-Clause
/*
 * inotify. It tells of what the cell's own programs change in the tree in memory. Like the tree, it
 * is the home core's.
 */
#include <sys/ioctl.h>

#include "files/tree.h"

#define MAX_EVENTS 16384 /* as Linux's fs.inotify.max_queued_events */
#define NEVER_SENT (IN_ACCESS | IN_OPEN | IN_CLOSE_NOWRITE)

struct notifier {
	struct file file;
	struct list events;
	unsigned int event_count;
	int last_id;
};

struct watch {
	struct list link;
	struct notifier *notifier;
	struct inode *inode; /* with a reference */
	int id;
	uint32_t mask;
};

struct event {
	struct list link;
	struct inotify_event record; /* and its name */
};

static struct list watches = EMPTY_LIST(watches);

static struct notifier *notifier_of(struct file *file)
{
	return OWNER_OF(file, struct notifier, file);
}

static size_t size_of(const struct event *event)
{
	return sizeof(event->record) + event->record.len;
}

static bool repeats_the_last(const struct notifier *notifier, const struct event *event)
{
	const struct event *last = OWNER_OF(notifier->events.previous, struct event, link);

	return notifier->event_count && last->record.len == event->record.len &&
	       !memcmp(&last->record, &event->record, size_of(event));
}

static void tell(const struct watch *watch, uint32_t mask, uint32_t cookie, const char *name)
{
	struct notifier *notifier = watch->notifier;
	bool overflows = notifier->event_count >= MAX_EVENTS;
	size_t length = name && !overflows ? strlen(name) + 1 : 0;
	size_t room = align_up(length, sizeof(struct inotify_event));
	struct event *event = heap_take(sizeof(*event) + room);

	if (!event)
		return;
	event->record = overflows ? (struct inotify_event){ -1, IN_Q_OVERFLOW, 0, 0 }
				  : (struct inotify_event){ watch->id, mask, cookie, room };
	if (length)
		memcpy(event->record.name, name, length);
	if (repeats_the_last(notifier, event)) {
		heap_give(event);
		return;
	}
	list_add_before(&notifier->events, &event->link);
	notifier->event_count++;
	file_notify(&notifier->file, READABLE);
}

static void end_watch(struct watch *watch)
{
	tell(watch, IN_IGNORED, 0, NULL);
	list_remove(&watch->link);
	inode_release(watch->inode);
	heap_give(watch);
}

static void announce(const struct inode *watched, uint32_t mask, uint32_t cookie, const char *name)
{
	for_each_item(watch, &watches, struct watch, link) {
		bool wanted = watch->mask & mask & IN_ALL_EVENTS;

		if (watch->inode != watched)
			continue;
		if (wanted)
			tell(watch, mask, cookie, name);
		if (mask & IN_DELETE_SELF || (wanted && watch->mask & IN_ONESHOT))
			end_watch(watch);
	}
}

void inode_announce(const struct inode *inode, uint32_t change)
{
	static uint32_t renames;
	uint32_t kind = S_ISDIR(inode->mode) ? IN_ISDIR : 0;

	if (list_is_empty(&watches) || inode->mount)
		return;
	renames += change == IN_MOVED_FROM;
	if (inode->parent && inode->parent != inode && change != IN_DELETE_SELF)
		announce(inode->parent, change | kind, change & IN_MOVE ? renames : 0, inode->name);
	if (change == IN_MOVED_TO)
		announce(inode, IN_MOVE_SELF, 0, NULL);
	else if (change == IN_DELETE_SELF)
		announce(inode, change, 0, NULL);
	else if (!(change & (IN_CREATE | IN_DELETE | IN_MOVED_FROM)))
		announce(inode, change | kind, 0, NULL);
}

static void drop_event(struct notifier *notifier, struct event *event)
{
	list_remove(&event->link);
	notifier->event_count--;
	heap_give(event);
}

static long read_events(struct file *file, struct buffers *buffers, uint64_t offset)
{
	struct notifier *notifier = notifier_of(file);
	long done = 0;

	(void)offset;
	for_each_item(event, &notifier->events, struct event, link) {
		if (size_of(event) > buffers->left)
			return done ?: -EINVAL;
		done += buffers_put(buffers, &event->record, size_of(event));
		drop_event(notifier, event);
	}
	return done ?: -EAGAIN;
}

static unsigned int notifier_events(struct file *file)
{
	return notifier_of(file)->event_count ? READABLE : 0;
}

static long control_notifier(struct file *file, unsigned int request, void *argument)
{
	if (request != FIONREAD)
		return -ENOTTY;
	*(int *)argument = 0;
	for_each_item(event, &notifier_of(file)->events, struct event, link)
		*(int *)argument += size_of(event);
	return 0;
}

static void close_notifier(struct file *file)
{
	struct notifier *notifier = notifier_of(file);

	for_each_item(watch, &watches, struct watch, link)
		if (watch->notifier == notifier)
			end_watch(watch);
	for_each_item(event, &notifier->events, struct event, link)
		drop_event(notifier, event);
}

static const struct file_type notifier_type = { .read = read_events,
						.events = notifier_events,
						.control = control_notifier,
						.close = close_notifier };

long sys_inotify_init1(int flags)
{
	struct notifier *notifier;

	if (flags & ~(IN_CLOEXEC | IN_NONBLOCK))
		return -EINVAL;
	notifier = file_create(&notifier_type, sizeof(*notifier), O_RDONLY | flags);
	if (notifier)
		list_init(&notifier->events);
	return descriptor_add(notifier, flags);
}

long sys_inotify_init(void)
{
	return sys_inotify_init1(0);
}

static long add_watch(struct notifier *notifier, struct inode *inode, uint32_t mask)
{
	struct watch *added;

	for_each_item(watch, &watches, struct watch, link) {
		if (watch->notifier != notifier || watch->inode != inode)
			continue;
		if (mask & IN_MASK_CREATE)
			return -EEXIST;
		watch->mask = mask | (mask & IN_MASK_ADD ? watch->mask : 0);
		return watch->id;
	}
	added = heap_take(sizeof(*added));
	if (!added)
		return -ENOMEM;
	*added = (struct watch){ { 0 }, notifier, inode, ++notifier->last_id, mask };
	inode->references++;
	list_add_before(&watches, &added->link);
	return added->id;
}

long sys_inotify_add_watch(int descriptor, const char *path, uint32_t mask)
{
	struct place place;
	long result = tree_find(AT_FDCWD, path, !(mask & IN_DONT_FOLLOW), &place);
	struct notifier *notifier = file_of_type(descriptor, &notifier_type);

	if (!notifier || !(mask & IN_ALL_EVENTS))
		return file_glimpse(descriptor) ? -EINVAL : -EBADF;
	if (result || (mask & IN_ONLYDIR && !S_ISDIR(place.inode->mode)))
		return result ?: -ENOTDIR;
	if (place.inode->mount)
		return unsupported(EOPNOTSUPP, "inotify in a share or on /storage");
	if (!(mask & IN_ALL_EVENTS & ~NEVER_SENT))
		return unsupported(EOPNOTSUPP, "inotify of opening and reading");
	return add_watch(notifier, place.inode, mask);
}

long sys_inotify_rm_watch(int descriptor, int id)
{
	const struct notifier *notifier = file_of_type(descriptor, &notifier_type);

	for_each_item(watch, &watches, struct watch, link) {
		if (notifier && watch->notifier == notifier && watch->id == id) {
			end_watch(watch);
			return 0;
		}
	}
	return file_glimpse(descriptor) ? -EINVAL : -EBADF;
}
