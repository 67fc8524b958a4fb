/* SPDX-License-Identifier: GPL-2.0-only */
/* Plays a trace's requests on many connections, each when it is due and may go. */
#ifndef STORE_TOOL_PLAYER_H
#define STORE_TOOL_PLAYER_H

#include "report.h"
#include "tool/sender.h"

struct results {
	struct pace pace;
	struct histogram reads, writes, lag;
	uint64_t held; /* requests that waited for another connection's */
	uint64_t errors;
	char *first_error;
};

/* Makes @seats connections for each copy, and lends the first until player_play(). */
struct sender *player_connect(const char *address, unsigned int seats,
			      const struct options *options);
void player_play(const struct trace_file *trace, const struct options *options,
		 struct results *results);

#endif
