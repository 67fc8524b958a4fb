// SPDX-License-Identifier: BSD-2-Clause
/* A bare inmate. It has link-server work out some factorials, and stops. */
#include <cloister/inmate.h>

#include "calculator.h"

#define LAST 10

/* A server that restarts has forgotten the call, which is then made again. */
static uint64_t multiply(struct link_end *end, uint64_t a, uint64_t b)
{
	const struct calculator_multiply_request request = { a, b };
	struct calculator_reply reply = { 0 };
	int result;

	do {
		result = link_sent(end, calculator_multiply(&end->ring, 0, &request));
		if (result > 0)
			result = link_wait(end, LINK_DATA, LINK_FOREVER);
		if (result > 0)
			result = link_received(end, calculator_next_reply(&end->ring, &reply));
	} while (result == LINK_RESTARTED);
	if (result <= 0 || reply.header.status)
		panic("%s gave no product", end->about.peer);
	return reply.multiply.product;
}

int main(void)
{
	struct link_end end;
	uint64_t factorial = 1;

	link_open(&end, (struct link_query){ .peer = "link-server" }, LINK_FOREVER);
	for (uint64_t number = 1; number <= LAST; number++) {
		factorial = multiply(&end, factorial, number);
		printf("%lu! = %lu\n", number, factorial);
	}
	return 0;
}
