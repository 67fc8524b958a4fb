// SPDX-License-Identifier: GPL-2.0-only
/* Prints how many bytes of registers, other than zeroes, root has from a cell's first failure. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include <cloister/debug.h>

int main(int argc, char **argv)
{
	struct cloister_failure failures[CLOISTER_KEPT_FAILURES];
	struct cloister_list_request list = { .items = { (uintptr_t)failures,
							 CLOISTER_KEPT_FAILURES } };
	const uint8_t *bytes = (const uint8_t *)&failures->crash.frame;
	unsigned int count = 0;

	snprintf(list.request.cell, sizeof(list.request.cell), "%s", argv[argc - 1]);
	if (ioctl(open("/dev/cloister", O_RDWR), CLOISTER_CELL_FAILURES, &list) ||
	    !list.items.count)
		err(1, "no failure");
	for (size_t i = 0; i < sizeof(failures->crash.frame); i++)
		count += !!bytes[i];
	printf("%u\n", count);
	return 0;
}
