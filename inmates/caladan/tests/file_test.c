// SPDX-License-Identifier: GPL-2.0-only
/* The back end for Linux files, when a write fails. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "support.h"

static int caches_dropped;

/* Stands in for the C library's. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int posix_fadvise(int file, off_t offset, off_t size, int advice)
{
	caches_dropped += file >= 0 && !offset && !size && advice == POSIX_FADV_DONTNEED;
	return 0;
}

TEST(the_page_cache_is_dropped_at_opening_and_after_a_failed_write)
{
	const struct caladan_options options = { .flags = CALADAN_CREATE };
	char path[] = "/tmp/caladan-XXXXXX";
	struct caladan_area *area;
	struct caladan_log *log;
	struct rlimit usual;
	int error;

	assert_ok(close(mkstemp(path)));
	assert_ok(caladan_open(path, CALADAN_CREATE, 1 << 20, &area));
	unlink(path);
	assert_ok(caladan_log_open(area, "journal", &options, &log));
	assert_ok(caladan_append_copy(log, "a", 1, 0, NULL, NULL));
	assert_int_equal(caches_dropped, 1);

	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &usual);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 0, usual.rlim_max });
	error = caladan_sync(log);
	setrlimit(RLIMIT_FSIZE, &usual);
	assert_int_equal(error, -EFBIG);
	assert_int_equal(caches_dropped, 2);
	caladan_close(area);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_page_cache_is_dropped_at_opening_and_after_a_failed_write),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
