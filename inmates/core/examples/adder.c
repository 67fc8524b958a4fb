// SPDX-License-Identifier: BSD-2-Clause
/* Serves its siblings: adds what they send to a total, and answers with that and a count of calls.
 */
#include "example.h"

int main(int count, char **arguments)
{
	struct core_message message = { 0 };
	uint64_t total = 0;

	(void)count, (void)arguments;
	for (uint64_t calls = 1;; calls++) {
		must(core_receive(CAP_COMMON, &message), "cannot receive");
		total += message.words[0];
		message.words[0] = total;
		message.words[1] = calls;
	}
}
