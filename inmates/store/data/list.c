// SPDX-License-Identifier: GPL-2.0-only
/* A ring of pointers to elements. Slots outside the list are NULL. */
#include "base/memory.h"
#include "data/list.h"

#define MIN_CAPACITY 4
#define SPARSE	     8

struct element {
	uint32_t length;
	char bytes[];
};

static struct element **slot_of(const struct list *list, int64_t index)
{
	return &list->slots[(uint64_t)index & (list->capacity - 1)];
}

static size_t ring_size(size_t capacity)
{
	return capacity * sizeof(struct element *);
}

static size_t capacity_for(size_t length)
{
	size_t capacity = MIN_CAPACITY;

	while (capacity < length)
		capacity *= 2;
	return capacity;
}

static void move_to_ring(struct list *list, struct element **slots, size_t capacity)
{
	struct list old = *list;

	list->slots = memset(slots, 0, ring_size(capacity));
	list->capacity = capacity;
	for (int64_t index = list->first; index < list->end; index++)
		*slot_of(list, index) = *slot_of(&old, index);
	data_free(old.slots, ring_size(old.capacity));
}

static void replace(struct element **slot, struct element *element)
{
	if (*slot)
		data_free(*slot, sizeof(**slot) + (*slot)->length);
	*slot = element;
}

bool list_has(const struct list *list, int64_t index)
{
	return *slot_of(list, index);
}

struct bytes list_at(const struct list *list, int64_t index)
{
	const struct element *element = *slot_of(list, index);

	return element ? bytes_at(element->bytes, element->length) : bytes_of("");
}

size_t list_growth(const struct list *list, size_t length)
{
	return length > list->capacity ? ring_size(capacity_for(length)) : 0;
}

void list_set(struct list *list, int64_t index, struct bytes value)
{
	struct element *element = data_allocate(sizeof(*element) + value.length);
	int64_t first, end;
	size_t growth;

	element->length = value.length;
	memcpy(element->bytes, value.data, value.length);
	if (!list_length(list))
		list->first = list->end = index;
	first = MIN(list->first, index);
	end = MAX(list->end, index + 1);
	growth = list_growth(list, end - first);
	if (growth)
		move_to_ring(list, data_allocate(growth), capacity_for(end - first));
	list->first = first;
	list->end = end;
	replace(slot_of(list, index), element);
}

void list_keep(struct list *list, int64_t first, int64_t end)
{
	while (list_length(list) && list->first < first)
		replace(slot_of(list, list->first++), NULL);
	while (list_length(list) && list->end > end)
		replace(slot_of(list, --list->end), NULL);

	if (!list_length(list)) {
		data_free(list->slots, ring_size(list->capacity));
		*list = (struct list){};
	} else if (list_length(list) < list->capacity / SPARSE) {
		size_t capacity = capacity_for(2 * list_length(list));
		struct element **slots = data_try_allocate(ring_size(capacity));

		if (slots)
			move_to_ring(list, slots, capacity);
	}
}
