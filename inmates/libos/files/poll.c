// SPDX-License-Identifier: BSD-2-Clause
/* poll() and select(), which is turned into it. */
#include <sys/select.h>

#include "files/file.h"
#include "threads/thread.h"

#define SELECT_SETS 3

/* For each of select()'s sets: what makes a descriptor ready. */
static const short set_events[SELECT_SETS] = { POLLIN | POLLHUP | POLLERR, POLLOUT | POLLERR,
					       POLLPRI };

static unsigned int events_of(int descriptor, unsigned int wanted)
{
	struct file *file = file_take(descriptor);
	unsigned int events = file ? file_events(file) & (wanted | ALWAYS_REPORTED) : POLLNVAL;

	file_release(file);
	return events;
}

static long scan(struct pollfd *entries, size_t count)
{
	long ready = 0;

	for (struct pollfd *entry = entries; entry < entries + count; entry++) {
		entry->revents = entry->fd < 0 ? 0 : events_of(entry->fd, entry->events);
		ready += entry->revents != 0;
	}
	return ready;
}

/* Returns whether it is still worth sleeping: another core may have been at work since the scan. */
static bool watch(struct sleeper *sleeper, struct pollfd entry)
{
	struct file *file = file_take(entry.fd);

	if (!file)
		return entry.fd < 0;
	sleeper_attach(sleeper, file, entry.events);
	file_release(file);
	return !(file_events(file) & (entry.events | ALWAYS_REPORTED));
}

/* A scan has just shown that the entries can be read. */
static long sleep_on(const struct pollfd *entries, size_t count, uint64_t deadline)
{
	struct sleeper *sleepers = heap_take(count * sizeof(*sleepers));
	bool quiet = true;
	long result;

	if (!sleepers)
		return -ENOMEM;
	for (size_t index = 0; quiet && index < count; index++)
		quiet = watch(&sleepers[index], entries[index]);
	result = quiet ? thread_sleep(deadline) : 0;
	for (size_t index = 0; index < count; index++)
		if (sleepers[index].file)
			sleeper_detach(&sleepers[index]);
	heap_give(sleepers);
	return result;
}

static long poll_until(struct pollfd *entries, size_t count, uint64_t deadline)
{
	long ready, slept = 0;

	if (count > descriptor_limit())
		return -EINVAL;
	services_poll(false);
	while (!(ready = scan(entries, count)) && !slept && (deadline || signal_is_pending()))
		slept = sleep_on(entries, count, deadline);
	return ready || slept == -ETIMEDOUT ? ready : slept;
}

long sys_poll(struct pollfd *entries, unsigned int count, int timeout)
{
	return poll_until(entries, count, deadline_from_milliseconds(timeout));
}

long sys_ppoll(struct pollfd *entries, unsigned int count, const struct timespec *timeout,
	       const signal_set *mask, size_t mask_size)
{
	uint64_t deadline;
	long result = deadline_from_timeout(timeout, &deadline)
			      ?: signals_block_temporarily(mask, mask_size);

	return result ?: poll_until(entries, count, deadline);
}

static bool is_member(const uint8_t *set, int descriptor)
{
	return set && isset(set, descriptor);
}

static size_t list_members(uint8_t *const *sets, int limit, struct pollfd *entries)
{
	size_t count = 0;

	for (int descriptor = 0; descriptor < limit; descriptor++) {
		entries[count] = (struct pollfd){ .fd = descriptor };
		for (int set = 0; set < SELECT_SETS; set++)
			if (is_member(sets[set], descriptor))
				entries[count].events |= set_events[set];
		count += entries[count].events != 0;
	}
	return count;
}

static long keep_ready(uint8_t *const *sets, const struct pollfd *entries, size_t count)
{
	long ready = 0;

	for (size_t index = 0; index < count; index++)
		if (entries[index].revents & POLLNVAL)
			return -EBADF;
	for (const struct pollfd *entry = entries; entry < entries + count; entry++) {
		for (int set = 0; set < SELECT_SETS; set++) {
			if (!is_member(sets[set], entry->fd))
				continue;
			if (entry->revents & set_events[set])
				ready++;
			else
				clrbit(sets[set], entry->fd);
		}
	}
	return ready;
}

static long select_until(int limit, uint8_t *const *sets, uint64_t deadline)
{
	struct pollfd entries[FD_SETSIZE];
	size_t count;
	long result;

	if (limit < 0 || limit > FD_SETSIZE)
		return -EINVAL;
	count = list_members(sets, limit, entries);
	result = poll_until(entries, count, deadline);
	return result < 0 ? result : keep_ready(sets, entries, count);
}

long sys_select(int limit, uint8_t *readers, uint8_t *writers, uint8_t *urgent,
		struct timeval *timeout)
{
	long duration = timeout ? from_timeval(timeout) : 0, result;
	uint64_t deadline = timeout ? deadline_after(duration) : NEVER;

	if (duration < 0)
		return duration;
	result = select_until(limit, (uint8_t *[]){ readers, writers, urgent }, deadline);
	if (timeout)
		*timeout = to_timeval(time_until(deadline));
	return result;
}

struct mask_argument {
	const signal_set *mask;
	size_t size;
};

long sys_pselect6(int limit, uint8_t *readers, uint8_t *writers, uint8_t *urgent,
		  struct timespec *timeout, const struct mask_argument *mask)
{
	uint64_t deadline;
	long result = deadline_from_timeout(timeout, &deadline);

	if (!result && mask)
		result = signals_block_temporarily(mask->mask, mask->size);
	if (result)
		return result;
	result = select_until(limit, (uint8_t *[]){ readers, writers, urgent }, deadline);
	if (timeout)
		*timeout = to_timespec(time_until(deadline));
	return result;
}
