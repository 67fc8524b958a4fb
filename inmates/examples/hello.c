// SPDX-License-Identifier: BSD-2-Clause
/* The smallest useful inmate: says where it runs, and stops. */
#include <cloister/inmate.h>

#define KIB 1024

int main(void)
{
	printf("Hello from cell \"%s\": %u CPU%s at %u MHz, %lu KiB of RAM\n", cell_name(),
	       cpu_count(), cpu_count() == 1 ? "" : "s", cell.tsc_khz / 1000, memory_size() / KIB);
	if (*command_line())
		printf("Arguments: %s\n", command_line());
	return 0;
}
