// SPDX-License-Identifier: GPL-2.0-only
/* Serves <cloister/link-requests.h>. To a cell that may have no children, those calls are unknown.
 */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "children.h"
#include "worker.h"

struct requests {
	struct port *port;
	struct parent *parent;
};

static int latency(void *context, const struct cloister_requests_latency_request *request,
		   struct cloister_requests_latency_reply *reply)
{
	struct usage *usage = ((struct requests *)context)->port->usage;

	(void)reply;
	usage->latency_ns = request->nanoseconds;
	__atomic_add_fetch(&usage->latency_reports, 1, __ATOMIC_RELEASE);
	return 0;
}

static struct parent *parent_of(void *context)
{
	return ((struct requests *)context)->parent;
}

static int refuse(char why[CLOISTER_WHY_SIZE], const struct error *error)
{
	snprintf(why, CLOISTER_WHY_SIZE, "%.*s", CLOISTER_WHY_SIZE - 1, error->text);
	return -EINVAL;
}

static int begin(void *context, const struct cloister_requests_begin_request *request,
		 struct cloister_requests_begin_reply *reply)
{
	(void)request, (void)reply;
	child_abandon(parent_of(context));
	return nursery_begin(&parent_of(context)->nursery);
}

static int upload(void *context, const struct cloister_requests_upload_request *request,
		  struct cloister_requests_upload_reply *reply)
{
	(void)reply;
	if (request->part >= CLOISTER_CHILD_PARTS || request->size > sizeof(request->bytes))
		return -EINVAL;
	return child_upload(parent_of(context), request->part, request->bytes, request->size);
}

static int run(void *context, const struct cloister_requests_run_request *request,
	       struct cloister_requests_run_reply *reply)
{
	struct error error;

	return child_run(parent_of(context), request, &error) ? 0 : refuse(reply->why, &error);
}

static int destroy(void *context, const struct cloister_requests_destroy_request *request,
		   struct cloister_requests_destroy_reply *reply)
{
	struct child child;
	struct error error;

	if (child_find(parent_of(context), request->name, &child, &error) &&
	    child_destroy(parent_of(context), &child, &error))
		return 0;
	return refuse(reply->why, &error);
}

static int list(void *context, const struct cloister_requests_list_request *request,
		struct cloister_requests_list_reply *reply)
{
	struct child children[MAX_CHILDREN];
	bool ignored;

	if (request->index >= children_list(parent_of(context), children, &ignored))
		return -ENOENT;
	reply->child = children[request->index].description;
	return 0;
}

static int console(void *context, const struct cloister_requests_console_request *request,
		   struct cloister_requests_console_reply *reply)
{
	struct parent *parent = parent_of(context);
	struct buffer text = { 0 };
	struct text_reader reader;
	struct error ignored;
	struct child child;

	if (!child_find(parent, request->name, &child, &ignored))
		return -ENOENT;
	reader = (struct text_reader){ .cell = child.name.text, .position = request->position };
	if (!control_read_once(&parent->control, &reader, sizeof(reply->text), &text, &ignored))
		return -ENOENT;
	memcpy(reply->text, text.data, text.size);
	reply->size = text.size;
	reply->position = reader.position;
	reply->state = child.description.state;
	buffer_free(&text);
	return 0;
}

static enum progress step(void *context)
{
	static const struct cloister_requests_server for_any = { .latency = latency };
	static const struct cloister_requests_server for_parents = { latency, begin, upload, run,
								     destroy, list,  console };
	struct requests *requests = context;

	return cloister_requests_serve(&requests->port->end.ring,
				       requests->parent ? &for_parents : &for_any, requests);
}

static int attend(void *context)
{
	return parent_attend(parent_of(context));
}

void requests_serve(struct port *port, struct parent *parent)
{
	struct requests requests = { port, parent };

	port_serve(port, &(struct server){ .step = step,
					   .context = &requests,
					   .attend = parent ? attend : NULL,
					   .news = parent ? parent->news.device : -1 });
}
