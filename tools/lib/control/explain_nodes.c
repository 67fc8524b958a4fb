// SPDX-License-Identifier: GPL-2.0-only
/* Sentences for the refusals that are about core cells. */
#include "explain.h"

static bool explain_cell(uint32_t refusal, const char *cell, uint32_t detail, struct error *error)
{
	switch (refusal) {
	case CLOISTER_REFUSAL_NO_NODE:
		error_set(error, "there is no such node: cell \"%s\" has %u, numbered from 0", cell,
			  detail);
		return true;
	case CLOISTER_REFUSAL_SEALED:
		error_set(
			error,
			"cell \"%s\" is sealed, so root can neither replace its kernel nor move its nodes",
			cell);
		return true;
	case CLOISTER_REFUSAL_RESTARTED:
		error_set(error, "cell \"%s\" was restarted meanwhile; try again", cell);
		return true;
	case CLOISTER_REFUSAL_NOT_BOOTED:
		error_set(error, "cell \"%s\" has not booted after %u seconds; " SEE_CONSOLE, cell,
			  detail);
		return true;
	case CLOISTER_REFUSAL_NO_PREVIOUS:
		error_set(error,
			  "there is no kernel to roll back to, since none has been replaced");
		return true;
	case CLOISTER_REFUSAL_CPU_HAS_NODE:
		error_set(error,
			  "CPU %u runs a node already; to share it, use \"cloister node park\"",
			  detail);
		return true;
	default:
		return false;
	}
}

static bool explain_node(uint32_t refusal, uint32_t node, struct error *error)
{
	switch (refusal) {
	case CLOISTER_REFUSAL_NO_ANSWER:
		error_set(error,
			  "the kernel of node %u does not answer; try again, or restart the cell",
			  node);
		return true;
	case CLOISTER_REFUSAL_NOT_UNDERSTOOD:
		error_set(error, "the kernel of node %u refused the request; " SEE_CONSOLE, node);
		return true;
	case CLOISTER_REFUSAL_KCB_VERSION:
		error_set(
			error,
			"this kernel takes no KCB version that the kernel of node %u can hand over; \"cloister kernel check\" lists them",
			node);
		return true;
	case CLOISTER_REFUSAL_HOST_VERSION:
		error_set(
			error,
			"the kernel of node %u has another KCB version; give both nodes the same kernel first",
			node);
		return true;
	case CLOISTER_REFUSAL_NO_HOSTING:
		error_set(
			error,
			"node %u would have to run parked nodes under a kernel that cannot; give each a CPU, or use another kernel",
			node);
		return true;
	case CLOISTER_REFUSAL_OWN_HOST:
		error_set(error, "node %u cannot be parked on itself, or on a node that it hosts",
			  node);
		return true;
	case CLOISTER_REFUSAL_CPU_DEAD:
		error_set(error, "the new CPU would not start, so node %u stays where it is", node);
		return true;
	case CLOISTER_REFUSAL_KERNEL_DECLINED:
		error_set(error, "the new kernel refused the KCB of node %u", node);
		return true;
	case CLOISTER_REFUSAL_KERNEL_FAULTED:
		error_set(error, "the new kernel faulted on node %u", node);
		return true;
	case CLOISTER_REFUSAL_KERNEL_HUNG:
		error_set(error, "the new kernel hung on node %u", node);
		return true;
	default:
		return false;
	}
}

bool explain_node_refusal(const struct cloister_request *request, struct error *error)
{
	return explain_cell(request->refusal, request->cell, request->detail, error) ||
	       explain_node(request->refusal, request->detail, error);
}
