// SPDX-License-Identifier: BSD-2-Clause
/*
 * Tables of descriptors. A call uses the file that it finds there without a reference, until it
 * sleeps or visits. So a descriptor's reference is given up only where no such call can be under
 * way: on the file's owner or, if it has none, after a look in on every core.
 */
#include <linux/close_range.h>
#include <sys/ioctl.h>

#include "files/file.h"
#include "threads/thread.h"

#define CHANGEABLE_FLAGS (O_APPEND | O_NONBLOCK)
#define FIRST_CAPACITY	 64
#define STANDARD_FILES	 3

struct array {
	struct array *outgrown;
	struct descriptor entries[];
};

struct descriptors *own_descriptors;

long sys_close(unsigned int descriptor);

static struct array *array_of(const struct descriptors *table)
{
	return table->entries ? OWNER_OF(table->entries, struct array, entries) : NULL;
}

static bool make_room(struct descriptors *table, unsigned int capacity)
{
	struct array *array = heap_take(sizeof(*array) + capacity * sizeof(*array->entries));

	if (!array)
		return false;
	array->outgrown = array_of(table);
	memcpy(array->entries, table->entries, table->capacity * sizeof(*array->entries));
	__atomic_store_n(&table->entries, array->entries, __ATOMIC_RELEASE);
	__atomic_store_n(&table->capacity, capacity, __ATOMIC_RELEASE);
	return true;
}

static struct descriptors *create_table(unsigned int capacity)
{
	struct descriptors *table = heap_take(sizeof(*table));

	if (table && make_room(table, capacity))
		return table;
	heap_give(table);
	return NULL;
}

struct descriptors *descriptors_create(struct file *standard)
{
	struct descriptors *table = create_table(FIRST_CAPACITY);

	for (unsigned int number = 0; table && number < STANDARD_FILES; number++)
		table->entries[number].file = file_hold(standard);
	return table;
}

struct descriptors *descriptors_copy(struct descriptors *table)
{
	struct descriptors *copy;

	lock_take(&table->lock);
	copy = create_table(table->capacity);
	for (unsigned int number = 0; copy && number < table->capacity; number++) {
		copy->entries[number] = table->entries[number];
		if (copy->entries[number].file)
			file_hold(copy->entries[number].file);
	}
	lock_give(&table->lock);
	return copy;
}

/* It is that of the current process, as that ends, or one that was never used. */
void descriptors_release(struct descriptors *table)
{
	if (!table)
		return;
	for (unsigned int number = 0; number < table->capacity; number++) {
		if (table == own_descriptors)
			sys_close(number);
		else
			file_release(table->entries[number].file);
	}
	for (struct array *array = array_of(table), *next; array; array = next) {
		next = array->outgrown;
		heap_give(array);
	}
	heap_give(table);
}

uint64_t descriptor_limit(void)
{
	return current_process->inherited.limits[RLIMIT_NOFILE].rlim_cur;
}

struct file *file_take(int descriptor)
{
	struct file *file = file_glimpse(descriptor);

	if (!file || file_is_at_hand(file))
		return file ? file_hold(file) : NULL;
	lock_take(&own_descriptors->lock);
	file = file_glimpse(descriptor);
	if (file)
		file_hold(file);
	lock_give(&own_descriptors->lock);
	return file;
}

/* For a file that has just been taken out of the table. */
static void let_go(struct file *file)
{
	const struct list *threads = &current_process->threads;
	struct core *start = this_core;

	if (!file)
		return;
	if (threads->next != threads->previous) {
		if (!file->core)
			cores_pass_by();
		file_visit(file);
	}
	if (file->inode) {
		file_visit(file);
		records_drop(file->inode);
	}
	file_release(file);
	thread_visit(start);
}

/* With the lock. It takes over the caller's reference, unless it fails. */
static long install(unsigned int number, struct file *file, int flags)
{
	struct descriptors *table = own_descriptors;

	if (number >= table->capacity && !make_room(table, 2 * number))
		return -ENOMEM;
	table->entries[number].close_on_exec = flags & O_CLOEXEC;
	__atomic_store_n(&table->entries[number].file, file, __ATOMIC_RELEASE);
	return number;
}

/* It takes over the caller's reference, even on failure. */
static long install_from(unsigned int number, struct file *file, int flags)
{
	struct descriptors *table = own_descriptors;
	long result;

	lock_take(&table->lock);
	while (file_glimpse(table->first_free))
		table->first_free++;
	for (number = MAX(number, table->first_free); file_glimpse(number);)
		number++;
	result = number < descriptor_limit() ? install(number, file, flags) : -EMFILE;
	lock_give(&table->lock);
	if (result < 0)
		file_release(file);
	return result;
}

long descriptor_add(void *file, int flags)
{
	return file ? install_from(0, file, flags) : -ENOMEM;
}

long descriptor_check_room(void)
{
	unsigned int number = __atomic_load_n(&own_descriptors->first_free, __ATOMIC_RELAXED);

	while (file_glimpse(number))
		number++;
	return number < descriptor_limit() ? 0 : -EMFILE;
}

long sys_close(unsigned int descriptor)
{
	struct descriptors *table = own_descriptors;
	struct file *file;

	lock_take(&table->lock);
	file = file_glimpse(descriptor);
	if (file) {
		table->entries[descriptor].file = NULL;
		table->first_free = MIN(table->first_free, descriptor);
	}
	lock_give(&table->lock);
	let_go(file);
	return file ? 0 : -EBADF;
}

static long set_close_on_exec(int descriptor, bool closes)
{
	bool open;

	lock_take(&own_descriptors->lock);
	open = file_glimpse(descriptor);
	if (open)
		own_descriptors->entries[descriptor].close_on_exec = closes;
	lock_give(&own_descriptors->lock);
	return open ? 0 : -EBADF;
}

long sys_close_range(unsigned int first, unsigned int last, unsigned int flags)
{
	if (first > last || flags & ~CLOSE_RANGE_CLOEXEC)
		return -EINVAL;
	for (unsigned int number = first; number <= last && number < own_descriptors->capacity;
	     number++)
		(void)(flags ? set_close_on_exec(number, true) : sys_close(number));
	return 0;
}

void descriptors_close_for_exec(void)
{
	for (unsigned int number = 0; number < own_descriptors->capacity; number++)
		if (own_descriptors->entries[number].close_on_exec)
			sys_close(number);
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

static long duplicate(int descriptor, unsigned int lowest, int flags)
{
	struct file *file = file_take(descriptor);

	return file ? install_from(lowest, file, flags) : -EBADF;
}

long sys_dup(int descriptor)
{
	return duplicate(descriptor, 0, 0);
}

long sys_dup3(int descriptor, int number, int flags)
{
	struct file *file, *old;
	long result;

	if (descriptor == number || flags & ~O_CLOEXEC)
		return -EINVAL;
	file = (unsigned int)number < descriptor_limit() ? file_take(descriptor) : NULL;
	if (!file)
		return -EBADF;
	lock_take(&own_descriptors->lock);
	old = file_glimpse(number);
	result = install(number, file, flags);
	lock_give(&own_descriptors->lock);
	let_go(result < 0 ? file : old);
	return result;
}

long sys_dup2(int descriptor, int number)
{
	if (descriptor == number)
		return file_glimpse(descriptor) ? number : -EBADF;
	return sys_dup3(descriptor, number, 0);
}

static long change_flags(int descriptor, int cleared, int set)
{
	struct file *file = file_take(descriptor);
	int flags;

	if (!file)
		return -EBADF;
	flags = file->flags;
	if (cleared)
		file->flags = (flags & ~cleared) | (set & cleared);
	file_release(file);
	return cleared ? 0 : flags;
}

long sys_fcntl(int descriptor, int command, uintptr_t argument)
{
	if (!file_glimpse(descriptor))
		return -EBADF;
	switch (command) {
	case F_DUPFD:
	case F_DUPFD_CLOEXEC:
		if ((unsigned int)argument >= descriptor_limit())
			return -EINVAL;
		return duplicate(descriptor, argument, command == F_DUPFD ? 0 : O_CLOEXEC);
	case F_GETFD:
		return own_descriptors->entries[descriptor].close_on_exec;
	case F_SETFD:
		return set_close_on_exec(descriptor, argument & FD_CLOEXEC);
	case F_GETFL:
		return change_flags(descriptor, 0, 0);
	case F_SETFL:
		return change_flags(descriptor, CHANGEABLE_FLAGS, argument);
	case F_GETLK:
	case F_SETLK:
	case F_SETLKW:
		return records_control(descriptor, command, (struct flock *)argument);
	case F_SETOWN: /* no SIGIO is ever sent */
		return 0;
	default:
		return unsupported(EINVAL, "the fcntl command %d", command);
	}
}

long sys_ioctl(int descriptor, unsigned int request, void *argument)
{
	struct file *file;

	if (request == FIOCLEX || request == FIONCLEX)
		return set_close_on_exec(descriptor, request == FIOCLEX);
	if (request == FIONBIO)
		return change_flags(descriptor, O_NONBLOCK, *(int *)argument ? O_NONBLOCK : 0);
	file = file_of(descriptor);
	if (!file || request == FIOASYNC)
		return file ? 0 : -EBADF;
	return file->type->control ? file->type->control(file, request, argument) : -ENOTTY;
}
