// SPDX-License-Identifier: BSD-2-Clause
/* Passes a numbered message round all nodes, through channels. Each node runs one of these. */
#include "example.h"

enum {
	DOORBELL_IN,
	DOORBELL_OUT
};

int main(int count, char **arguments)
{
	struct channel *channels = (struct channel *)CORE_SHARED_ADDRESS; /* one into each node */
	uint32_t node = core_view->node, nodes = core_info->node_count;
	struct channel_message message = { 0 };
	struct channel_port in, out;
	uint64_t next_report = 0;

	(void)count, (void)arguments;
	must(channel_open(&in, &channels[node], false, DOORBELL_IN), "cannot listen");
	must(channel_open(&out, &channels[(node + 1) % nodes], true, DOORBELL_OUT),
	     "cannot connect");
	if (node == nodes - 1)
		must(channel_send(&out, &message, CORE_FOREVER), "cannot start");

	for (uint64_t laps = 0;; laps++) {
		if (channel_receive(&in, &message, clock_now() + LOST_AFTER_NS))
			FAILED("a doorbell was lost");
		if (message.words[0]++ != laps * nodes + node)
			FAILED("message %lu came in lap %lu", message.words[0] - 1, laps);
		if (node == 0)
			sleep_until(clock_now() + REST_NS);
		must(channel_send(&out, &message, CORE_FOREVER), "cannot send");
		report_survival();
		if (time_to_report(&next_report))
			printf("node %u: laps %lu\n", node, laps);
	}
}
