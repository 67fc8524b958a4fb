// SPDX-License-Identifier: BSD-2-Clause
/* The life of an open file, and the table of descriptors. */
#include <sys/file.h>
#include <sys/ioctl.h>

#include "files/tree.h"
#include "threads/thread.h"

#define KEPT_FLAGS	 (O_ACCMODE | O_PATH | CHANGEABLE_FLAGS)
#define CHANGEABLE_FLAGS (O_APPEND | O_NONBLOCK)
#define FIRST_CAPACITY	 64

struct descriptor {
	struct file *file;
	bool close_on_exec;
};

struct rlimit descriptor_limit = { 65536, MAX_DESCRIPTORS };

static struct descriptor *descriptors;
static unsigned int capacity, first_free; /* none below it is free */

void *file_create(const struct file_type *type, size_t size, int flags)
{
	struct file *file = heap_take(size);

	if (file) {
		*file = (struct file){ .type = type,
				       .core = this_core,
				       .references = 1,
				       .flags = flags & KEPT_FLAGS };
		list_init(&file->watchers);
	}
	return file;
}

void file_release(struct file *file)
{
	if (!file || --file->references)
		return;
	file_notify(file, POLLNVAL);
	if (file->type->close)
		file->type->close(file);
	if (file->inode) {
		inode_unlock(file);
		inode_release(file->inode);
	}
	heap_give(file);
}

unsigned int file_events(struct file *file)
{
	return file->type->events ? file->type->events(file) : READABLE | WRITABLE;
}

void file_notify(struct file *file, unsigned int events)
{
	for_each_item(watcher, &file->watchers, struct watcher, link)
		if (events & (watcher->events | ALWAYS_REPORTED | POLLNVAL))
			watcher->notify(watcher, events);
}

static void wake_sleeper(struct watcher *watcher, unsigned int events)
{
	(void)events;
	thread_wake(OWNER_OF(watcher, struct sleeper, watcher)->thread);
}

void sleeper_attach(struct sleeper *sleeper, struct file *file, unsigned int events)
{
	*sleeper = (struct sleeper){ { .events = events, .notify = wake_sleeper }, current, file };
	file->references++;
	list_add_before(&file->watchers, &sleeper->watcher.link);
}

bool sleeper_detach(struct sleeper *sleeper)
{
	bool open = sleeper->file->references > 1;

	list_remove(&sleeper->watcher.link);
	file_release(sleeper->file);
	return open;
}

long file_wait(struct file *file, unsigned int events)
{
	struct sleeper sleeper;
	uint64_t patience;
	long result;

	if (file->flags & O_NONBLOCK)
		return -EAGAIN;
	patience = file->type->patience ? file->type->patience(file, events) : 0;
	sleeper_attach(&sleeper, file, events);
	result = thread_sleep(patience ? deadline_after(patience) : NEVER);
	if (!sleeper_detach(&sleeper))
		return -EBADF;
	if (result == -EINTR && !patience)
		return -ERESTARTABLE;
	return result == -ETIMEDOUT ? -EAGAIN : result;
}

struct file *file_of(int descriptor)
{
	return (unsigned int)descriptor < capacity ? descriptors[descriptor].file : NULL;
}

void *file_of_type(int descriptor, const struct file_type *type)
{
	struct file *file = file_of(descriptor);

	return file && file->type == type ? file : NULL;
}

static long install(unsigned int number, struct file *file, int flags)
{
	struct file *old = file_of(number);

	if (number >= capacity) {
		unsigned int wanted = MAX(2 * number, FIRST_CAPACITY);
		void *grown = heap_grow(descriptors, wanted * sizeof(*descriptors));

		if (!grown)
			return -ENOMEM;
		descriptors = grown;
		capacity = wanted;
	}
	file->references++;
	descriptors[number] = (struct descriptor){ file, flags & O_CLOEXEC };
	file_release(old);
	return number;
}

static long install_from(unsigned int number, struct file *file, int flags)
{
	while (file_of(first_free))
		first_free++;
	for (number = MAX(number, first_free); file_of(number);)
		number++;
	return number < descriptor_limit.rlim_cur ? install(number, file, flags) : -EMFILE;
}

long descriptor_add(void *file, int flags)
{
	long result = file ? install_from(0, file, flags) : -ENOMEM;

	file_release(file);
	return result;
}

long sys_close(unsigned int descriptor)
{
	struct file *file = file_of(descriptor);

	if (!file)
		return -EBADF;
	descriptors[descriptor].file = NULL;
	first_free = MIN(first_free, descriptor);
	file_release(file);
	return 0;
}

long descriptor_add_pair(void *first, void *second, int flags, int *numbers)
{
	long one = descriptor_add(first, flags), other = descriptor_add(second, flags);

	if (one < 0 || other < 0) {
		sys_close(one);
		sys_close(other);
		return MIN(one, other);
	}
	numbers[0] = one;
	numbers[1] = other;
	return 0;
}

long sys_dup(int descriptor)
{
	return file_of(descriptor) ? install_from(0, file_of(descriptor), 0) : -EBADF;
}

long sys_dup3(int descriptor, int number, int flags)
{
	if (descriptor == number || flags & ~O_CLOEXEC)
		return -EINVAL;
	if (!file_of(descriptor) || (unsigned int)number >= descriptor_limit.rlim_cur)
		return -EBADF;
	return install(number, file_of(descriptor), flags);
}

long sys_dup2(int descriptor, int number)
{
	if (descriptor == number)
		return file_of(descriptor) ? number : -EBADF;
	return sys_dup3(descriptor, number, 0);
}

long sys_fcntl(int descriptor, int command, uintptr_t argument)
{
	struct file *file = file_of(descriptor);

	if (!file)
		return -EBADF;
	switch (command) {
	case F_DUPFD:
	case F_DUPFD_CLOEXEC:
		if ((unsigned int)argument >= descriptor_limit.rlim_cur)
			return -EINVAL;
		return install_from(argument, file, command == F_DUPFD ? 0 : O_CLOEXEC);
	case F_GETFD:
		return descriptors[descriptor].close_on_exec;
	case F_SETFD:
		descriptors[descriptor].close_on_exec = argument & FD_CLOEXEC;
		return 0;
	case F_GETFL:
		return file->flags;
	case F_SETFL:
		file->flags = (file->flags & ~CHANGEABLE_FLAGS) | (argument & CHANGEABLE_FLAGS);
		return 0;
	case F_GETLK: /* a process's record locks never stand in its own way */
		((struct flock *)argument)->l_type = F_UNLCK;
		return 0;
	case F_SETLK:
	case F_SETLKW:
		return 0;
	default:
		return -EINVAL;
	}
}

long sys_ioctl(int descriptor, unsigned int request, void *argument)
{
	struct file *file = file_of(descriptor);

	if (!file)
		return -EBADF;
	if (request == FIOCLEX || request == FIONCLEX)
		return sys_fcntl(descriptor, F_SETFD, request == FIOCLEX);
	if (request == FIONBIO)
		return sys_fcntl(descriptor, F_SETFL,
				 (file->flags & ~O_NONBLOCK) | (*(int *)argument ? O_NONBLOCK : 0));
	return file->type->control ? file->type->control(file, request, argument) : -ENOTTY;
}
