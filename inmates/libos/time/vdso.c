// SPDX-License-Identifier: BSD-2-Clause
/* The vDSO, through which a program reads the time with no system call. */
#include <sys/syscall.h>
#include <sys/time.h>

#include <cloister/core/program.h>

#include "time/clocks.h"

static uint64_t wall_time(void)
{
	return core_view->epoch + clock_now();
}

long __vdso_clock_gettime(long clock, struct timespec *time)
{
	long result = SYS_clock_gettime;

	if (clock_is_steady(clock) || clock_is_wall(clock)) {
		*time = to_timespec(clock_is_wall(clock) ? wall_time() : clock_now());
		return 0;
	}
	__asm__ volatile("syscall" : "+a"(result) : "D"(clock), "S"(time) : "rcx", "r11", "memory");
	return result;
}

long __vdso_gettimeofday(struct timeval *time, struct timezone *zone)
{
	if (time)
		*time = to_timeval(wall_time());
	if (zone)
		*zone = (struct timezone){ 0 };
	return 0;
}

time_t __vdso_time(time_t *result)
{
	time_t seconds = wall_time() / NANOSECONDS;

	if (result)
		*result = seconds;
	return seconds;
}
