// SPDX-License-Identifier: BSD-2-Clause
/*
 * The cell's end of the export. It runs on a timer of the program's, and not in its loop or on a
 * bell: so a request to the program pays nothing for it, and root cannot set its pace.
 */
#include <caladan/export.h>
#include <cloister/link-end.h>
#include <stdlib.h>

#include "../lib/error.h"
#include "../lib/util.h"
#include "names.h"

#define SHORTEST_REST_US 100
#define LONGEST_REST_US	 100000
#define REST_GROWTH	 4 /* each rest in vain is followed by one that is longer by this share */

struct caladan_export {
	struct link_end end;
	struct caladan_names names;
	struct cloister_export_request request;
	bool has_request;
	uint64_t rest_us;
};

int caladan_export_open(struct caladan_area *area, struct caladan_export **opened)
{
	struct caladan_export *export = aligned_alloc(_Alignof(*export), sizeof(*export));
	uint64_t size;
	void *buffer;
	int error;

	if (!export)
		return fail_memory();
	if (!link_open(&export->end, (struct link_query){ .name = CLOISTER_EXPORT_LINK }, 0)) {
		free(export);
		return fail(ENOENT, "the cell exports nothing, or does so already");
	}
	export->has_request = false;
	export->rest_us = SHORTEST_REST_US;
	buffer = link_buffers(&export->end, &size);
	if (export->end.about.protocol != CLOISTER_PROTOCOL_EXPORT ||
	    size < CLOISTER_EXPORT_BUFFER_SIZE)
		error = fail(ENOENT, "the link \"" CLOISTER_EXPORT_LINK "\" has another use");
	else
		error = caladan_names_open(&export->names, area, buffer);
	if (!error) {
		*opened = export;
		return 0;
	}
	link_close(&export->end);
	free(export);
	return error;
}

void caladan_export_close(struct caladan_export *export)
{
	caladan_names_close(&export->names);
	link_close(&export->end);
	free(export);
}

uint64_t caladan_export_serve(struct caladan_export *export)
{
	struct link_end *end = &export->end;
	struct cloister_export_reply reply;

	if (!export->has_request &&
	    link_received(end, cloister_export_next_request(&end->ring, &export->request)) <= 0) {
		export->rest_us =
			min(export->rest_us + export->rest_us / REST_GROWTH, LONGEST_REST_US);
		return export->rest_us;
	}
	export->has_request = !caladan_names_answer(&export->names, &export->request, &reply);
	/* Root waits for one reply at a time, so there is room. */
	if (!export->has_request)
		link_sent(end, cloister_call_send(&end->ring, reply.header, &reply.header + 1,
						  sizeof(reply) - sizeof(reply.header)));
	return export->rest_us = SHORTEST_REST_US;
}
