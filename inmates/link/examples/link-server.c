// SPDX-License-Identifier: BSD-2-Clause
/* A program for a core cell. It answers typed calls on a link, and sleeps between them. */
#include <errno.h>

#include <cloister/core/program.h>

#include "calculator.h"

static int multiply(void *context, const struct calculator_multiply_request *request,
		    struct calculator_multiply_reply *reply)
{
	(void)context;
	return __builtin_mul_overflow(request->a, request->b, &reply->product) ? -ERANGE : 0;
}

static void serve(struct link_end *end)
{
	static const struct calculator_server server = { .multiply = multiply };

	/* A client that takes no replies leaves no room for more, and then this sleeps too. */
	while (link_wait(end, LINK_ROOM, LINK_FOREVER) != LINK_GONE &&
	       link_wait(end, LINK_DATA, LINK_FOREVER) != LINK_GONE)
		link_served(end, calculator_serve(&end->ring, &server, NULL));
}

int main(int count, char **arguments)
{
	struct link_end end;

	(void)count, (void)arguments;
	while (link_open(&end, (struct link_query){ 0 }, LINK_FOREVER)) {
		printf("serving %s\n", end.about.peer);
		serve(&end);
		printf("%s is gone\n", end.about.peer);
		link_close(&end);
	}
	return 0;
}
