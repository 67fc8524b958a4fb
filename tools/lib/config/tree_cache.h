/* SPDX-License-Identifier: GPL-2.0-only */
/* What dtc has made of recent cell files, since starting it takes longer than starting a cell. */
#ifndef TREE_CACHE_H
#define TREE_CACHE_H

#include "buffer.h"

/* Appends the tree that was kept for exactly this text, if there is one. */
bool tree_cache_find(const struct buffer *source, struct buffer *tree);

/* Does nothing unless the caller may manage cells here. */
void tree_cache_keep(const struct buffer *source, const struct buffer *tree);

#endif
