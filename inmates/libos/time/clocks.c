// SPDX-License-Identifier: BSD-2-Clause
/* The calls that read clocks, sleep, and set the interval timer. */
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>

#include "threads/thread.h"

/* The ids that clock_getcpuclockid() and pthread_getcpuclockid() make are negative. */
#define CPU_CLOCK_OF_THREAD 4
#define CPU_CLOCK_ID_SHIFT  3

static long read_clock(clockid_t clock)
{
	const struct thread *thread = current;

	if (clock_is_wall(clock))
		return node_epoch() + node_time();
	if (clock_is_steady(clock))
		return node_time();
	if (clock == CLOCK_PROCESS_CPUTIME_ID || (clock < 0 && !(clock & CPU_CLOCK_OF_THREAD)))
		return threads_busy_time();
	if (clock >= 0 && clock != CLOCK_THREAD_CPUTIME_ID)
		return -EINVAL;
	if (clock < 0 && ~(clock >> CPU_CLOCK_ID_SHIFT) != current->id) {
		thread_visit(HOME_CORE);
		thread = thread_find(~(clock >> CPU_CLOCK_ID_SHIFT));
	}
	return thread ? (long)thread_busy_time(thread) : -EINVAL;
}

long sys_clock_gettime(clockid_t clock, struct timespec *result)
{
	long time = read_clock(clock);

	if (time < 0)
		return time;
	*result = to_timespec(time);
	return 0;
}

long sys_clock_getres(clockid_t clock, struct timespec *result)
{
	if (read_clock(clock) < 0)
		return -EINVAL;
	if (result)
		*result = to_timespec(1);
	return 0;
}

long sys_gettimeofday(struct timeval *time, struct timezone *zone)
{
	if (time)
		*time = to_timeval(read_clock(CLOCK_REALTIME));
	if (zone)
		*zone = (struct timezone){ 0 };
	return 0;
}

long sys_time(time_t *result)
{
	time_t seconds = read_clock(CLOCK_REALTIME) / NANOSECONDS;

	if (result)
		*result = seconds;
	return seconds;
}

long sys_clock_nanosleep(clockid_t clock, int flags, const struct timespec *time,
			 struct timespec *remaining)
{
	long wanted = from_timespec(time), result;
	uint64_t deadline;

	if (wanted < 0 || !(clock_is_wall(clock) || clock_is_steady(clock)))
		return -EINVAL;
	deadline = flags & TIMER_ABSTIME ? deadline_at(clock, wanted) : deadline_after(wanted);
	do
		result = thread_sleep(deadline);
	while (!result);
	if (result == -ETIMEDOUT)
		return 0;
	if (remaining && !(flags & TIMER_ABSTIME))
		*remaining = to_timespec(time_until(deadline));
	return result;
}

long sys_nanosleep(const struct timespec *time, struct timespec *remaining)
{
	return sys_clock_nanosleep(CLOCK_MONOTONIC, 0, time, remaining);
}

long sys_getrusage(int who, struct rusage *usage)
{
	if (who != RUSAGE_SELF && who != RUSAGE_THREAD && who != RUSAGE_CHILDREN)
		return -EINVAL;
	*usage = (struct rusage){ 0 };
	if (who == RUSAGE_CHILDREN) {
		usage->ru_utime = to_timeval(current_process->children_time);
		return 0;
	}
	usage->ru_utime =
		to_timeval(who == RUSAGE_SELF ? threads_busy_time() : thread_busy_time(current));
	usage->ru_maxrss = (frames_total_bytes() - frames_free_bytes()) / KIB;
	return 0;
}

long sys_times(struct tms *times)
{
	if (times)
		*times = (struct tms){ .tms_utime = threads_busy_time() / (NANOSECONDS / HZ) };
	return node_time() / (NANOSECONDS / HZ);
}

long sys_getitimer(int which, struct itimerval *value)
{
	if (which != ITIMER_REAL)
		return -EINVAL;
	value->it_interval = to_timeval(current_process->real_timer.period);
	value->it_value = to_timeval(timer_remaining(&current_process->real_timer));
	return 0;
}

long sys_setitimer(int which, const struct itimerval *value, struct itimerval *old)
{
	long first = value ? from_timeval(&value->it_value) : 0;
	long period = value ? from_timeval(&value->it_interval) : 0;

	if (which == ITIMER_VIRTUAL || which == ITIMER_PROF)
		return first ? unsupported(EINVAL, "a timer of CPU time") : 0;
	if (which != ITIMER_REAL || first < 0 || period < 0)
		return -EINVAL;
	if (old)
		sys_getitimer(which, old);
	timer_set(&current_process->real_timer, first ? deadline_after(first) : NEVER,
		  first ? period : 0);
	return 0;
}

long sys_alarm(unsigned int seconds)
{
	uint64_t left = timer_remaining(&current_process->real_timer);

	timer_set(&current_process->real_timer,
		  seconds ? deadline_after(seconds * NANOSECONDS) : NEVER, 0);
	return left ? MAX((left + NANOSECONDS / 2) / NANOSECONDS, 1) : 0;
}
