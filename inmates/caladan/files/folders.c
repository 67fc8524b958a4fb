// SPDX-License-Identifier: BSD-2-Clause
/*
 * A folder is a list of its files, newest first. A large one also has a hash table of their names.
 * That is only a short cut: without the memory for it, the folder is slower and no less whole.
 */
#include <stdlib.h>
#include <string.h>

#include "../lib/checksum.h"
#include "internal.h"

#define FEW_FILES 8
#define SPARSE	  16

struct names {
	uint32_t size;
	struct node *buckets[];
};

static struct node **bucket_of(struct names *names, const char *name)
{
	return &names->buckets[crc_add(CRC_START, name, strlen(name)) % names->size];
}

static void add_name(struct names *names, struct node *node)
{
	struct node **bucket = bucket_of(names, node->file.name);

	node->next_in_bucket = *bucket;
	*bucket = node;
}

static void remove_name(struct names *names, const struct node *node)
{
	struct node **link = bucket_of(names, node->file.name);

	while (*link != node)
		link = &(*link)->next_in_bucket;
	*link = node->next_in_bucket;
}

static void fit_names(struct node *folder)
{
	uint32_t old_size = folder->names ? folder->names->size : FEW_FILES;
	uint32_t size =
		2 * folder->children + FEW_FILES + 1; /* odd, so that all of a hash counts */
	struct names *names;

	if (folder->children <= old_size && folder->children >= old_size / SPARSE)
		return;
	names = calloc(1, sizeof(*names) + size * sizeof(struct node *));
	if (!names)
		return;
	names->size = size;
	for (struct caladan_file *file = folder->file.first_child; file; file = file->next_sibling)
		add_name(names, node_of(file));
	free(folder->names);
	folder->names = names;
}

void caladan_node_link(struct node *node, struct caladan_file *folder)
{
	struct node *parent = node_of(folder);

	node->file.folder = folder;
	node->arrival = ++parent->arrivals;
	node->file.next_sibling = folder->first_child;
	if (folder->first_child)
		node_of(folder->first_child)->link = &node->file.next_sibling;
	node->link = &folder->first_child;
	folder->first_child = &node->file;
	if (parent->names)
		add_name(parent->names, node);
	parent->children++;
	fit_names(parent);
}

void caladan_node_unlink(struct node *node)
{
	struct node *parent = node_of(node->file.folder);

	*node->link = node->file.next_sibling;
	if (node->file.next_sibling)
		node_of(node->file.next_sibling)->link = node->link;
	node->file.folder = node->file.next_sibling = NULL;
	if (parent->names)
		remove_name(parent->names, node);
	parent->children--;
	fit_names(parent);
}

struct caladan_file *caladan_file_find(const struct caladan_file *folder, const char *name)
{
	struct names *names = container_of(folder, struct node, file)->names;
	struct caladan_file *file = folder->first_child;

	if (!names) {
		while (file && strcmp(file->name, name) != 0)
			file = file->next_sibling;
		return file;
	}
	for (struct node *node = *bucket_of(names, name); node; node = node->next_in_bucket)
		if (!strcmp(node->file.name, name))
			return &node->file;
	return NULL;
}
