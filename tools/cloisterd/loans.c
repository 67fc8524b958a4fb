// SPDX-License-Identifier: GPL-2.0-only
/*
 * A parent pays for its children by shrinking, before they are made, so root is never short of
 * anything on their account. It grows again by what the ledger says, and never by more.
 */
#include "children.h"
#include "resize.h"
#include "units.h"

static const struct ledger_page *ledger_read(const struct ledger *ledger)
{
	return &ledger->pages[ledger->current];
}

static void ledger_write(struct ledger *ledger, struct ledger_page page)
{
	ledger->pages[!ledger->current] = page;
	kill_barrier();
	ledger->current = !ledger->current;
	kill_barrier();
}

/* Root may have resized the parent too, so no more counts than was asked for. */
static uint64_t lent_after(uint64_t lent, uint64_t before, uint64_t wanted, uint64_t now)
{
	uint64_t reached = MIN(MAX(now, MIN(before, wanted)), MAX(before, wanted));

	return lent + before - MIN(reached, lent + before);
}

/* Enters the last resize, however far it got, and tells what the parent has now. */
static bool balance_ledger(struct parent *parent, struct resources *own, struct error *error)
{
	struct ledger_page page = *ledger_read(parent->ledger);
	struct cloister_status_request status;
	struct resources lent;

	if (!control_status(&parent->control, parent->name, &status, error))
		return false;
	*own = (struct resources){ status.info.cpus, status.memory };
	if (!page.before.cpus)
		return true;
	lent.cpus = lent_after(page.lent.cpus, page.before.cpus, page.wanted.cpus, own->cpus);
	lent.memory =
		lent_after(page.lent.memory, page.before.memory, page.wanted.memory, own->memory);
	ledger_write(parent->ledger, (struct ledger_page){ .lent = lent });
	return true;
}

/* The size that leaves `needed` over, in the blocks that the parent deals in. */
static bool choose_memory(struct parent *parent, uint64_t whole, uint64_t needed, uint64_t *memory,
			  struct error *error)
{
	uint64_t block = parent->config.kind == KIND_LINUX ? LINUX_BLOCK_SIZE : CLOISTER_PAGE_SIZE;
	struct cloister_usage_request usage;

	*memory = whole;
	if (!needed)
		return true;
	if (!cell_usage(&parent->control, parent->name, 0, &usage, error))
		return false;
	*memory = (whole - MIN(whole, needed)) / block * block;
	return (*memory && *memory >= usage.boot_memory) ||
	       fail(error,
		    "its children would have %s, and this cell can spare %s: what it has beyond its boot-memory",
		    size_format(needed).text,
		    size_format(whole - MIN(whole, roundup(usage.boot_memory, block))).text);
}

static bool resize_parent(struct parent *parent, struct resources own, struct resources wanted,
			  struct error *error)
{
	const struct resize resize = { .cell = parent->name,
				       .cpu_count = wanted.cpus == own.cpus ? 0 : wanted.cpus,
				       .memory = wanted.memory == own.memory ? 0 : wanted.memory,
				       .timeout_ms = DEFAULT_RESIZE_TIMEOUT_MS,
				       .is_exact = true };
	struct error ignored;
	bool done;

	if (!resize.cpu_count && !resize.memory)
		return true;
	ledger_write(parent->ledger,
		     (struct ledger_page){ ledger_read(parent->ledger)->lent, own, wanted });
	done = cell_resize(&parent->control, &resize, error);
	return balance_ledger(parent, &own, done ? error : &ignored) && done;
}

bool loans_settle(struct parent *parent, struct resources needed, struct error *error)
{
	struct resources own, lent, wanted;

	if (!balance_ledger(parent, &own, error))
		return false;
	lent = ledger_read(parent->ledger)->lent;
	if (needed.cpus >= own.cpus + lent.cpus)
		return fail(error, "this cell has no CPU to spare; it must keep one");
	wanted.cpus = own.cpus + lent.cpus - needed.cpus;
	if (!choose_memory(parent, own.memory + lent.memory, needed.memory, &wanted.memory,
			   error) ||
	    !resize_parent(parent, own, wanted, error))
		return false;
	lent = ledger_read(parent->ledger)->lent;
	return (lent.cpus >= needed.cpus && lent.memory >= needed.memory) ||
	       fail(error, "this cell has not given up all that its children need");
}
