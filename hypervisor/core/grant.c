// SPDX-License-Identifier: GPL-2.0-only
/* A grant pins the pages that it touches, so that they cannot become a third party's under it. */
#include <cloister/console.h>
#include "pci/pci.h"

static bool overlaps_another(const struct cell *cell, const struct cloister_grant *grant)
{
	for (const struct cloister_grant *other = cell->grants;
	     other < cell->grants + CLOISTER_MAX_GRANTS; other++)
		if (other->size &&
		    ranges_overlap((struct range){ other->to, other->to + other->size },
				   (struct range){ grant->to, grant->to + grant->size }))
			return true;
	return false;
}

static void map(struct cell *cell, const struct cloister_grant *grant, enum rights rights)
{
	paging_map(grant->slot ? &cell->dma[grant->slot] : &cell->nested, grant->to, grant->from,
		   grant->size, rights);
	if (grant->slot)
		function_flush(cell->functions[grant->slot]);
	else if (!rights)
		cell_flush_translations(cell);
}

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
	if (grant->slot && (grant->slot >= CLOISTER_PCI_SLOTS || !cell->functions[grant->slot]))
		return REFUSE(ARGUMENT, grant->slot);
	if (!space_is_free(cell, grant->to, grant->size) || overlaps_another(cell, grant) ||
	    (grant->slot &&
	     grant->to + grant->size > level_size(cell->dma[grant->slot].levels + 1)))
		return REFUSE(ADDRESS, grant->to);
	return space_check_room(cell, grant->size, LEVEL_FRAME);
}

result_t grant_add(struct cell *cell, const struct cloister_grant *grant)
{
	bool writable = grant->rights & CLOISTER_GRANT_WRITE;
	unsigned int index = 0;

	TRY(grant_check(cell, grant));
	while (cell->grants[index].size)
		if (++index == CLOISTER_MAX_GRANTS)
			return REFUSE(LIMIT, CLOISTER_MAX_GRANTS);

	cell->grants[index] = *grant;
	pages_pin(grant->from, grant->size, 1);
	map(cell, grant, writable ? RIGHTS_DATA : RIGHT_READ);
	if (grant->to == CLOISTER_CONSOLE_ADDRESS && grant->size == CLOISTER_CONSOLE_SIZE &&
	    writable)
		STORE(cell->console, grant->from);
	return RESULT_OK;
}

static void revoke(struct cell *cell, struct cloister_grant *grant)
{
	if (grant->to == CLOISTER_CONSOLE_ADDRESS)
		STORE(cell->console, 0);
	map(cell, grant, 0);
	pages_pin(grant->from, grant->size, -1);
	grant->size = 0;
}

result_t grant_revoke(struct cell *cell, gpa_t address)
{
	for (unsigned int index = 0; index < CLOISTER_MAX_GRANTS; index++) {
		if (cell->grants[index].size && cell->grants[index].to == address) {
			revoke(cell, &cell->grants[index]);
			return RESULT_OK;
		}
	}
	return REFUSE(ADDRESS, address);
}

void grants_revoke_all(struct cell *cell, unsigned int slot)
{
	for (unsigned int i = 0; i < CLOISTER_MAX_GRANTS; i++)
		if (cell->grants[i].size && cell->grants[i].slot == slot)
			revoke(cell, &cell->grants[i]);
}
