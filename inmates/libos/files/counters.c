// SPDX-License-Identifier: BSD-2-Clause
/* eventfd and timerfd: a count that a read takes away. Any core may use an eventfd. */
#include <features.h> /* which the next one needs and does not include when freestanding */
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include "files/file.h"
#include "time/timer.h"

#define MAX_COUNT (UINT64_MAX - 1)

struct counter {
	struct file file;
	struct lock lock; /* of the count */
	uint64_t count;
	bool semaphore;
	clockid_t clock;
	struct timer timer;
};

static struct counter *counter_of(struct file *file)
{
	return OWNER_OF(file, struct counter, file);
}

/* Adds all of it, or with `saturates` what there is room for. */
static bool add(struct counter *counter, uint64_t amount, bool saturates)
{
	bool added;

	lock_take(&counter->lock);
	added = saturates || amount <= MAX_COUNT - counter->count;
	if (added)
		counter->count += MIN(amount, MAX_COUNT - counter->count);
	lock_give(&counter->lock);
	if (added)
		file_notify(&counter->file, READABLE);
	return added;
}

static long read_counter(struct file *file, struct buffers *buffers, uint64_t offset)
{
	struct counter *counter = counter_of(file);
	uint64_t taken;

	(void)offset;
	if (buffers->left < sizeof(taken))
		return -EINVAL;
	lock_take_exposed(&counter->lock);
	taken = counter->semaphore ? !!counter->count : counter->count;
	if (taken)
		buffers_put(buffers, &taken, sizeof(taken));
	counter->count -= taken;
	lock_give_exposed(&counter->lock);
	if (!taken)
		return -EAGAIN;
	file_notify(file, WRITABLE);
	return sizeof(taken);
}

static long write_eventfd(struct file *file, struct buffers *buffers, uint64_t offset)
{
	struct buffers unread = *buffers;
	uint64_t amount;

	(void)offset;
	if (buffers_get(&unread, &amount, sizeof(amount)) < sizeof(amount) || amount > MAX_COUNT)
		return -EINVAL;
	if (!add(counter_of(file), amount, false))
		return -EAGAIN;
	buffers->left = 0;
	return sizeof(amount);
}

static unsigned int eventfd_events(struct file *file)
{
	uint64_t count = counter_of(file)->count;

	return (count ? POLLIN : 0) | (count < MAX_COUNT ? POLLOUT : 0);
}

static const struct file_type eventfd_type = { .read = read_counter,
					       .write = write_eventfd,
					       .events = eventfd_events };

struct file *eventfd_of(int descriptor)
{
	return file_of_type(descriptor, &eventfd_type);
}

void eventfd_signal(struct file *file)
{
	add(counter_of(file), 1, true);
}

long sys_eventfd2(unsigned int count, int flags)
{
	struct counter *counter;

	if (flags & ~(EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE))
		return -EINVAL;
	counter = file_create(&eventfd_type, sizeof(*counter), O_RDWR | (flags & EFD_NONBLOCK));
	if (counter) {
		counter->file.core = NULL;
		counter->count = count;
		counter->semaphore = flags & EFD_SEMAPHORE;
	}
	return descriptor_add(counter, flags);
}

long sys_eventfd(unsigned int count)
{
	return sys_eventfd2(count, 0);
}

static void count_expiry(struct timer *timer, uint64_t times)
{
	add(OWNER_OF(timer, struct counter, timer), times, true);
}

/* Under the real-time kernel no alarm interrupts a program, so look at the clock. */
static long read_timerfd(struct file *file, struct buffers *buffers, uint64_t offset)
{
	timers_expire();
	return read_counter(file, buffers, offset);
}

static unsigned int timerfd_events(struct file *file)
{
	return counter_of(file)->count ? POLLIN : 0;
}

static void close_timerfd(struct file *file)
{
	timer_set(&counter_of(file)->timer, NEVER, 0);
}

static const struct file_type timerfd_type = { .read = read_timerfd,
					       .events = timerfd_events,
					       .close = close_timerfd };

long sys_timerfd_create(clockid_t clock, int flags)
{
	struct counter *counter;

	if (flags & ~(TFD_CLOEXEC | TFD_NONBLOCK) ||
	    (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC && clock != CLOCK_BOOTTIME))
		return -EINVAL;
	counter = file_create(&timerfd_type, sizeof(*counter), O_RDWR | flags);
	if (counter) {
		counter->clock = clock;
		counter->timer.expire = count_expiry;
	}
	return descriptor_add(counter, flags);
}

long sys_timerfd_gettime(int descriptor, struct itimerspec *value)
{
	const struct counter *counter = file_of_type(descriptor, &timerfd_type);

	if (!counter)
		return file_of(descriptor) ? -EINVAL : -EBADF;
	*value = timer_setting(&counter->timer);
	return 0;
}

long sys_timerfd_settime(int descriptor, int flags, const struct itimerspec *value,
			 struct itimerspec *old)
{
	struct counter *counter = file_of_type(descriptor, &timerfd_type);
	long result;

	if (!counter)
		return file_of(descriptor) ? -EINVAL : -EBADF;
	result = timer_change(&counter->timer, counter->clock, flags & TFD_TIMER_ABSTIME, *value,
			      old);
	if (!result)
		counter->count = 0;
	return result;
}
