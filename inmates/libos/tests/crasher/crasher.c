// SPDX-License-Identifier: GPL-2.0-only
/* Faults in itself or in the C library, or feeds the watchdog once and hangs. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "../../../tests/common/mishaps.h"

static void raise_again(int number)
{
	signal(number, SIG_DFL);
	raise(number);
}

int main(int count, char **arguments)
{
	const char *deed = arguments[count - 1];

	if (!strcmp(deed, "library"))
		pthread_spin_lock((void *)NOWHERE); /* NOLINT(performance-no-int-to-ptr) */
	if (!strcmp(deed, "reported"))
		signal(SIGSEGV, raise_again);
	if (!strcmp(deed, "feed") && write(open("/dev/watchdog", O_WRONLY), "", 1) == 1)
		stuck();
	accomplice();
	return 0;
}
