// SPDX-License-Identifier: GPL-2.0-only
/* A grant pins the pages that it touches, so that they cannot become a third party's under it. */
#include <cloister/console.h>
#include "core/grant.h"
#include "core/pages.h"
#include "core/space.h"

static result_t grant_check(const struct cell *cell, const struct cloister_grant *grant)
{
	if (grant->rights & ~(uint64_t)CLOISTER_GRANT_WRITE)
		return REFUSE(ARGUMENT, grant->rights);
	if (!grant->size || (grant->from | grant->to | grant->size) % FRAME_SIZE)
		return REFUSE(ARGUMENT, grant->size);
	if (grant->size > CLOISTER_MAX_GRANT)
		return REFUSE(LIMIT, CLOISTER_MAX_GRANT);
	if (!pages_are_roots(grant->from, grant->size))
		return REFUSE(PAGE_OWNER, grant->from);
	if (!space_is_free(cell, grant->to, grant->size))
		return REFUSE(ADDRESS, grant->to);
	return space_check_room(cell, grant->size, LEVEL_FRAME);
}

result_t grant_add(struct cell *cell, const struct cloister_grant *grant)
{
	result_t result = grant_check(cell, grant);
	bool writable = grant->rights & CLOISTER_GRANT_WRITE;
	unsigned int slot = 0;

	if (result.error)
		return result;
	while (cell->grants[slot].size)
		if (++slot == CLOISTER_MAX_GRANTS)
			return REFUSE(LIMIT, CLOISTER_MAX_GRANTS);

	cell->grants[slot] = *grant;
	pages_pin(grant->from, grant->size, 1);
	space_map(cell, grant->to, grant->from, grant->size, writable ? RIGHTS_DATA : RIGHT_READ);
	if (grant->to == CLOISTER_CONSOLE_ADDRESS && grant->size == CLOISTER_CONSOLE_SIZE &&
	    writable)
		STORE(cell->console, grant->from);
	return RESULT_OK;
}

static void revoke(struct cell *cell, struct cloister_grant *grant)
{
	if (grant->to == CLOISTER_CONSOLE_ADDRESS)
		STORE(cell->console, 0);
	space_unmap(cell, grant->to, grant->size);
	cell_flush_translations(cell);
	pages_pin(grant->from, grant->size, -1);
	grant->size = 0;
}

result_t grant_revoke(struct cell *cell, gpa_t address)
{
	for (unsigned int slot = 0; slot < CLOISTER_MAX_GRANTS; slot++) {
		if (cell->grants[slot].size && cell->grants[slot].to == address) {
			revoke(cell, &cell->grants[slot]);
			return RESULT_OK;
		}
	}
	return REFUSE(ADDRESS, address);
}

void grants_revoke_all(struct cell *cell)
{
	for (unsigned int slot = 0; slot < CLOISTER_MAX_GRANTS; slot++)
		if (cell->grants[slot].size)
			revoke(cell, &cell->grants[slot]);
}
