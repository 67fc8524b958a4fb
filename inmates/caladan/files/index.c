// SPDX-License-Identifier: BSD-2-Clause
/* The files as they are in memory, and the count of what they need of the log. */
#include <stdlib.h>
#include <string.h>

#include "internal.h"

#define FIRST_CAPACITY 64

/* A piece counts twice: until it is cleaned, it may share the cost of an entry with others. */
static void account(struct caladan_files *files, const struct node *node, int64_t sign)
{
	uint64_t name = node->file.name ? strlen(node->file.name) : 0;

	files->live += sign * (ENTRY_COST + name + node->pieces.bytes +
			       2 * ENTRY_COST * node->pieces.count);
	files->piece_count += sign * node->pieces.count;
}

static bool grow_table(struct caladan_files *files, uint32_t number)
{
	uint32_t capacity = max(2 * (uint64_t)number, FIRST_CAPACITY);
	struct node **nodes = reallocarray(files->nodes, capacity, sizeof(struct node *));

	if (!nodes)
		return false;
	memset(nodes + files->capacity, 0, (capacity - files->capacity) * sizeof(struct node *));
	files->nodes = nodes;
	files->capacity = capacity;
	return true;
}

struct node *caladan_node_get(struct caladan_files *files, uint32_t number)
{
	struct node *node;

	if (number >= files->capacity && !grow_table(files, number))
		return NULL;
	if (files->nodes[number])
		return files->nodes[number];
	node = calloc(1, sizeof(*node));
	if (node) {
		node->file.number = number;
		node->birth = files->area->file_births++;
		account(files, node, 1);
	}
	files->nodes[number] = node;
	return node;
}

void caladan_node_free(struct caladan_files *files, struct node *node)
{
	account(files, node, -1);
	files->nodes[node->file.number] = NULL;
	files->first_free = min(files->first_free, node->file.number);
	free(node->names);
	free(node->pieces.items);
	free(node->file.name);
	free(node);
}

void caladan_node_name(struct caladan_files *files, struct node *node, char *name)
{
	account(files, node, -1);
	free(node->file.name);
	node->file.name = name;
	account(files, node, 1);
}

void caladan_node_resize(struct caladan_files *files, struct node *node, uint64_t size)
{
	account(files, node, -1);
	caladan_pieces_cut(&node->pieces, size, UINT64_MAX);
	node->file.size = size;
	account(files, node, 1);
}

void caladan_node_put(struct caladan_files *files, struct node *node, struct piece piece)
{
	uint64_t bytes = node->pieces.bytes, count = node->pieces.count;

	caladan_pieces_put(&node->pieces, piece);
	node->file.size = max(node->file.size, piece_end(&piece));
	count = node->pieces.count - count;
	files->live += node->pieces.bytes - bytes + 2 * ENTRY_COST * count;
	files->piece_count += count;
}

char *caladan_name_copy(const char *name, size_t length)
{
	char *copy = calloc(1, length + 1);

	return copy ? memcpy(copy, name, length) : NULL;
}

bool caladan_name_is_valid(const char *name, size_t length)
{
	return length <= CALADAN_MAX_FILE_NAME && !memchr(name, '/', length) &&
	       !memchr(name, '\0', length) && (length > 2 || memcmp(name, "..", length) != 0);
}
