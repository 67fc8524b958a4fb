// SPDX-License-Identifier: GPL-2.0-only
/* Sentences for the refusals that are about resizing. */
#include <inttypes.h>

#include "explain.h"
#include "units.h"

#define NEEDS_DRIVER "its initramfs has to load cloister-link"

bool explain_resize_refusal(const struct cloister_request *request, struct error *error)
{
	const char *cell = request->cell;
	uint64_t detail = request->detail;

	switch (request->refusal) {
	case CLOISTER_REFUSAL_RESIZING:
		error_set(error, "cell \"%s\" is being resized already; try again", cell);
		return true;
	case CLOISTER_REFUSAL_NOT_ELASTIC:
		error_set(error,
			  "cell \"%s\" is neither a Linux nor a core cell, so stop it to resize it",
			  cell);
		return true;
	case CLOISTER_REFUSAL_NO_LISTENER:
		error_set(error, "cell \"%s\" does not listen to root; " NEEDS_DRIVER, cell);
		return true;
	case CLOISTER_REFUSAL_SILENT:
		error_set(
			error,
			"cell \"%s\" has not answered in %g seconds; it may be busy or stuck, and " NEEDS_DRIVER,
			cell, (double)detail / MS_PER_SECOND);
		return true;
	case CLOISTER_REFUSAL_FIXED_MEMORY:
		error_set(
			error,
			"cell \"%s\" cannot give back the %s that it boots with; stop it first, or set a smaller boot-memory in its file",
			cell, size_format(detail).text);
		return true;
	case CLOISTER_REFUSAL_NO_LENDING:
		error_set(
			error,
			"the kernel of node 0 of cell \"%s\" cannot resize memory; replace it, or stop the cell first",
			cell);
		return true;
	case CLOISTER_REFUSAL_KEEPS_CPU:
		error_set(error, "cell \"%s\" will not give back CPU %" PRIu64, cell, detail);
		return true;
	case CLOISTER_REFUSAL_KEEPS_MEMORY:
		error_set(error, "cell \"%s\" will not give back memory that it is using", cell);
		return true;
	case CLOISTER_REFUSAL_DECLINES_CPU:
		error_set(error, "cell \"%s\" could not start CPU %" PRIu64 "; " SEE_CONSOLE, cell,
			  detail);
		return true;
	case CLOISTER_REFUSAL_DECLINES_MEMORY:
		error_set(error, "cell \"%s\" could not take in the memory; " SEE_CONSOLE, cell);
		return true;
	default:
		return false;
	}
}
