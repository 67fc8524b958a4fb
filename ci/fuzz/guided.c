// SPDX-License-Identifier: GPL-2.0-only
/*
 * libFuzzer's entry. Seeds go to the folder FUZZ_CORPUS, and the run ends after FUZZ_SECONDS of
 * CPU time, where libFuzzer's own limit would count the time that it waited for a busy host.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "fuzz.h"

#define NAME_LENGTH 4096

int LLVMFuzzerRunDriver(int *argc, char ***argv, int (*run)(const uint8_t *, size_t));

void fuzz_keep_seed(const uint8_t *bytes, size_t size)
{
	const char *corpus = getenv("FUZZ_CORPUS");
	static unsigned int count;
	char path[NAME_LENGTH];
	FILE *file;

	if (!corpus)
		return;
	snprintf(path, sizeof(path), "%s/seed-%u", corpus, count++);
	file = fopen(path, "w");
	assert_non_null(file);
	assert_int_equal(fwrite(bytes, 1, size, file), size);
	assert_int_equal(fclose(file), 0);
}

/* On SIGUSR1, libFuzzer prints its figures and exits. */
static void end_after(const char *seconds)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1 };
	struct itimerspec time = { .it_value.tv_sec = strtol(seconds ?: "0", NULL, 0) };
	timer_t timer;

	assert_int_equal(timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer), 0);
	assert_int_equal(timer_settime(timer, 0, &time, NULL), 0);
}

static int run(const uint8_t *bytes, size_t size)
{
	fuzz_run(bytes, size);
	return 0;
}

int main(int argc, char **argv)
{
	char longest[NAME_LENGTH], *arguments[argc + 3], **list = arguments;

	snprintf(longest, sizeof(longest), "-max_len=%zu", fuzz_limits.longest_input);
	arguments[0] = argv[0];
	arguments[1] = longest;
	arguments[2] = "-len_control=0"; /* the limits are low already */
	for (int i = 1; i <= argc; i++)
		arguments[i + 2] = argv[i];
	argc += 2;
	fuzz_start();
	end_after(getenv("FUZZ_SECONDS"));
	return LLVMFuzzerRunDriver(&argc, &list, run);
}
