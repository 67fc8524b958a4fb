// SPDX-License-Identifier: BSD-2-Clause
/* Tells root how the program died: in which file, and with what registers. */
#include <cloister/inmate/watchdog.h>

#include "files/tree.h"
#include "memory/space.h"
#include "threads/thread.h"

static struct inode *next_in_tree(struct inode *inode)
{
	if (S_ISDIR(inode->mode) && !list_is_empty(&inode->children))
		return OWNER_OF(inode->children.next, struct inode, sibling);
	for (; inode != tree_root; inode = inode->parent)
		if (inode->sibling.next != &inode->parent->children)
			return OWNER_OF(inode->sibling.next, struct inode, sibling);
	return NULL;
}

static void name_file(struct cloister_crash *crash)
{
	static char path[PATH_MAX];
	const struct region *region = region_at(crash->place);
	struct inode *inode = region && region->contents ? tree_root : NULL;
	long length;

	while (inode && inode->contents != region->contents)
		inode = next_in_tree(inode);
	length = inode ? inode_path(inode, path) : 0;
	if (length <= 0)
		return;
	format_string(crash->file, sizeof(crash->file), "%s", path + sizeof(path) - length);
	crash->place = region_offset(region, crash->place);
	crash->place_is_offset = true;
	if (region->contents->original == node_nic_driver().start)
		crash->part = CLOISTER_PART_DRIVER;
}

void crash_note_signal(int number, const struct fault *fault)
{
	struct cloister_crash *crash = cloister_claim_crash(cell_vitals(), CLOISTER_MISHAP_SIGNAL);

	if (!crash)
		return;
	crash->number = number;
	crash->node = node_number();
	crash->place = fault->instruction;
	crash->address = fault->address;
	name_file(crash);
	cloister_note_registers(cell_vitals(), &current->registers, fault->page_table);
	current_space->references++; /* the cell is about to stop, and a dump needs it */
}

void crash_note_own(unsigned int vector, uintptr_t instruction, uintptr_t address)
{
	struct cloister_crash *crash =
		cloister_claim_crash(cell_vitals(), CLOISTER_MISHAP_EXCEPTION);

	if (!crash)
		return;
	crash->part = CLOISTER_PART_LIBOS;
	crash->number = vector;
	crash->place = instruction;
	crash->address = address;
}
