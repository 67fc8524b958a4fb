// SPDX-License-Identifier: BSD-2-Clause
/* signalfd. It has no owner, and shows whichever thread looks at it that thread's own signals. */
#include <features.h> /* which the next one needs and does not include when freestanding */
#include <sys/signalfd.h>

#include "files/file.h"
#include "threads/thread.h"

struct signal_file {
	struct file file;
	struct list link;
	signal_set wanted;
};

static SHARED struct list all = EMPTY_LIST(all);
static SHARED struct lock all_lock; /* it comes before a file's guard */

static struct signal_file *signal_file_of(struct file *file)
{
	return OWNER_OF(file, struct signal_file, file);
}

void signalfds_notify(int number)
{
	lock_take(&all_lock);
	for_each_item(signals, &all, struct signal_file, link)
		if (signals->wanted & signal_bit(number))
			file_notify(&signals->file, READABLE);
	lock_give(&all_lock);
}

static struct signalfd_siginfo record_of(const siginfo_t *info)
{
	struct signalfd_siginfo record = { .ssi_signo = info->si_signo, .ssi_code = info->si_code };

	if (info->si_code == SI_TIMER) {
		record.ssi_tid = info->si_timerid;
		record.ssi_overrun = info->si_overrun;
	} else {
		record.ssi_pid = info->si_pid;
		record.ssi_uid = info->si_uid;
	}
	if (info->si_code > SI_USER) {
		record.ssi_status = info->si_status;
	} else {
		record.ssi_int = info->si_int;
		record.ssi_ptr = (uintptr_t)info->si_ptr;
	}
	return record;
}

static long read_signals(struct file *file, struct buffers *buffers, uint64_t offset)
{
	struct signalfd_siginfo record;
	siginfo_t info;
	long done = 0;

	(void)offset;
	if (buffers->left < sizeof(record))
		return -EINVAL;
	while (buffers->left >= sizeof(record) &&
	       signal_take(signal_file_of(file)->wanted, &info)) {
		record = record_of(&info);
		done += buffers_put(buffers, &record, sizeof(record));
	}
	return done ?: -EAGAIN;
}

static unsigned int signal_events(struct file *file)
{
	return signals_waiting() & signal_file_of(file)->wanted ? POLLIN : 0;
}

static void close_signals(struct file *file)
{
	lock_take(&all_lock);
	list_remove(&signal_file_of(file)->link);
	lock_give(&all_lock);
}

static const struct file_type signal_type = { .read = read_signals,
					      .events = signal_events,
					      .close = close_signals };

static long create(signal_set wanted, int flags)
{
	struct signal_file *signals = file_create(&signal_type, sizeof(*signals), O_RDWR | flags);

	if (signals) {
		signals->file.core = NULL;
		signals->wanted = wanted;
		lock_take(&all_lock);
		list_add_before(&all, &signals->link);
		lock_give(&all_lock);
	}
	return descriptor_add(signals, flags);
}

long sys_signalfd4(int descriptor, const signal_set *mask, size_t size, int flags)
{
	struct signal_file *signals;
	signal_set wanted;

	if (size != sizeof(*mask) || flags & ~(SFD_CLOEXEC | SFD_NONBLOCK))
		return -EINVAL;
	wanted = *mask & ~UNBLOCKABLE;
	if (descriptor == -1)
		return create(wanted, flags);
	signals = file_of_type(descriptor, &signal_type);
	if (!signals)
		return file_glimpse(descriptor) ? -EINVAL : -EBADF;
	signals->wanted = wanted;
	file_notify(&signals->file, READABLE);
	return descriptor;
}

long sys_signalfd(int descriptor, const signal_set *mask, size_t size)
{
	return sys_signalfd4(descriptor, mask, size, 0);
}
