// SPDX-License-Identifier: GPL-2.0-only
/*
 * The cells by name, oldest first. Only whole cells are here. Cells come and go under pool_lock, so
 * a name that is free stays free while that is held.
 */
#include "cell.h"
#include <linux/ctype.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

static DEFINE_MUTEX(registry_lock);

/* Names end up in logs, terminals and paths. */
static bool is_valid_name(const char *name)
{
	for (const char *letter = name; *letter; letter++) {
		if (!isascii(*letter) || !isgraph(*letter) || *letter == '/')
			return false;
	}
	return *name && *name != '.';
}

int registry_check_name(struct cloister_request *request)
{
	struct cell *namesake;

	if (!is_valid_name(request->cell))
		return -EINVAL;
	namesake = registry_find(request->cell);
	if (namesake)
		cell_put(namesake);
	if (namesake || !strcmp(request->cell, ROOT_NAME))
		return refuse(request, CLOISTER_REFUSAL_NAME_TAKEN, 0);
	if (estate->cell_count == CLOISTER_MAX_CELLS)
		return refuse(request, CLOISTER_REFUSAL_TOO_MANY_CELLS, CLOISTER_MAX_CELLS - 1);
	return 0;
}

void registry_add(struct cell *cell)
{
	kref_get(&cell->references);
	mutex_lock(&registry_lock);
	/* From the clock, so that none comes again after this module is reloaded. */
	estate->last_cell_serial = max(estate->last_cell_serial + 1, ktime_get_boottime_ns());
	cell->serial = estate->last_cell_serial;
	list_add_tail(&cell->link, &estate->cells);
	estate->cell_count++;
	mutex_unlock(&registry_lock);
}

/* The caller has a reference to the cell. */
void registry_remove(struct cell *cell)
{
	mutex_lock(&registry_lock);
	list_del(&cell->link);
	estate->cell_count--;
	mutex_unlock(&registry_lock);
	cell_put(cell);
}

static struct cell *find(bool (*matches)(const struct cell *cell, const void *key), const void *key)
{
	struct cell *cell, *found = NULL;

	mutex_lock(&registry_lock);
	list_for_each_entry(cell, &estate->cells, link) {
		if (matches(cell, key)) {
			kref_get(&cell->references);
			found = cell;
			break;
		}
	}
	mutex_unlock(&registry_lock);
	return found;
}

static bool has_name(const struct cell *cell, const void *name)
{
	return !strcmp(cell->name, name);
}

static bool is_provisional_for(const struct cell *cell, const void *client)
{
	return cell->provisional_for == client;
}

static bool is_newest(const struct cell *cell, const void *unused)
{
	return list_is_last(&cell->link, &estate->cells);
}

struct cell *registry_find_newest(void)
{
	return find(is_newest, NULL);
}

struct cell *registry_find(const char *name)
{
	return find(has_name, name);
}

struct cell *registry_find_provisional(const struct client *client)
{
	return find(is_provisional_for, client);
}

void registry_keep(struct cell *cell)
{
	mutex_lock(&registry_lock);
	cell->provisional_for = NULL;
	mutex_unlock(&registry_lock);
}

void registry_visit(void (*visit)(struct cell *cell))
{
	struct cell *cell;

	mutex_lock(&registry_lock);
	list_for_each_entry(cell, &estate->cells, link)
		visit(cell);
	mutex_unlock(&registry_lock);
}

int registry_list(struct cloister_list_request *list, bool only_sharers)
{
	char(*names)[CLOISTER_NAME_SIZE];
	const struct cell *cell;
	unsigned long uncopied;
	size_t total = 0;

	/* By way of a copy, since a fault in the caller's memory can take any time. */
	mutex_lock(&registry_lock);
	names = kvcalloc(estate->cell_count, sizeof(*names), GFP_KERNEL);
	if (names) {
		strscpy(names[total++], ROOT_NAME, sizeof(*names));
		list_for_each_entry(cell, &estate->cells, link) {
			if (cell->is_sharer || !only_sharers)
				strscpy(names[total++], cell->name, sizeof(*names));
		}
	}
	mutex_unlock(&registry_lock);
	if (!names)
		return -ENOMEM;

	uncopied = copy_to_user(u64_to_user_ptr(list->items.address), names,
				min_t(u64, total, list->items.count) * sizeof(*names));
	kvfree(names);
	list->items.count = total;
	return uncopied ? -EFAULT : 0;
}
