// SPDX-License-Identifier: GPL-2.0-only
/* Damaged areas, and damaged files in a sound one. The input's first byte says which. */
#include <sys/random.h>

#include "area.h"

const struct fuzz_limits fuzz_limits = { 400, 500 };

/* The same salt each time, so that an input does the same each time. */
ssize_t getrandom(void *buffer, size_t length, __attribute__((unused)) unsigned int flags)
{
	memset(buffer, 'r', length);
	return (ssize_t)length;
}

void fuzz_set_up(void)
{
}

void fuzz_make_seeds(void)
{
	log_seeds();
	files_seeds();
}

void fuzz_one(void)
{
	(take_number(1) == PART_FILES ? files_fuzz : log_fuzz)();
}
