// SPDX-License-Identifier: BSD-2-Clause
/* Calls the adder, and keeps the same total, so a lost or repeated message shows at once. */
#include "example.h"

#define BURST 20

int main(int count, char **arguments)
{
	uint64_t total = 0, next_report = 0;

	(void)count, (void)arguments;
	for (uint64_t calls = 1;; calls++) {
		struct core_message message = { .words = { scramble(calls), 0, ~calls, total } };
		struct core_message expected = { .words = { total + scramble(calls), calls, ~calls,
							    total } };

		must(core_call(CAP_COMMON, &message), "cannot call");
		if (memcmp(message.words, expected.words, sizeof(expected.words)) != 0)
			FAILED("call %lu was answered as call %lu", calls, message.words[1]);
		total = message.words[0];

		if (calls % BURST == 0) {
			sleep_until(clock_now() + REST_NS);
			report_survival();
		}
		if (time_to_report(&next_report))
			printf("node %u: calls %lu\n", core_view->node, calls);
	}
}
