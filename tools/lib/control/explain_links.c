// SPDX-License-Identifier: GPL-2.0-only
/* Sentences for the refusals that are about links. */
#include "explain.h"
#include "units.h"

#define LINK_ADDRESSES (CLOISTER_CONSOLE_ADDRESS - CLOISTER_FIRST_LINK)

bool explain_link_refusal(const struct cloister_request *request,
			  const struct cloister_link_claim *claims, size_t count,
			  struct error *error)
{
	const struct cloister_link_claim *claim = claims + MIN(request->detail, count);

	if (request->detail >= count)
		return false;
	switch (request->refusal) {
	case CLOISTER_REFUSAL_NO_LINK:
		error_set(error, "cell \"%s\" has no such link; \"cloister link list\" shows them",
			  request->cell);
		break;
	case CLOISTER_REFUSAL_LINK_NAME_TAKEN:
	case CLOISTER_REFUSAL_PEER_NAME_TAKEN:
		error_set(error, "cell \"%s\" already has a link of that name; choose another",
			  request->refusal == CLOISTER_REFUSAL_LINK_NAME_TAKEN ? request->cell
									       : claim->peer);
		break;
	case CLOISTER_REFUSAL_LINKS_FULL:
	case CLOISTER_REFUSAL_PEER_FULL:
		error_set(
			error,
			"cell \"%s\" has no room for it: a cell can have %d links of %s in all, counting ended ones that it still uses",
			request->refusal == CLOISTER_REFUSAL_LINKS_FULL ? request->cell
									: claim->peer,
			CLOISTER_MAX_LINKS, size_format(LINK_ADDRESSES).text);
		break;
	case CLOISTER_REFUSAL_NO_LINK_MEMORY:
		error_set(error, "root cannot spare %s for this link; ask for less, or free some",
			  size_format(claim->size).text);
		break;
	case CLOISTER_REFUSAL_NO_BELLS:
		error_set(error, "the machine's limit of %d links is reached; remove one first",
			  CLOISTER_MAX_BELLS / 2 - 1);
		break;
	default:
		return false;
	}
	error_prefix(error, claim->name);
	return true;
}
