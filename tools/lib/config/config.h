/* SPDX-License-Identifier: GPL-2.0-only */
/* A cell's config: read from a cell file, and kept by the driver as a flattened device tree. */
#ifndef TOOLS_CONFIG_H
#define TOOLS_CONFIG_H

#include <limits.h>

#include <cloister/control.h>

#include "care_config.h"
#include "cpu_set.h"
#include "device_config.h"
#include "family.h"
#include "link_config.h"
#include "elastic_config.h"
#include "node_config.h"
#include "placement.h"

#define ROOT_NAME	 "root"
#define CELL_FILE	 "cell-file"
#define NAME_PUNCTUATION "-_."
#define ARGUMENTS_SIZE	 8192 /* with the terminator */

enum cell_kind {
	KIND_BARE,
	KIND_LINUX,
	KIND_CORE,
	KIND_DATAPLANE,
	KIND_UNKNOWN, /* of a cell whose config cannot be read */
};

/* A text that was not given is empty. */
struct config {
	char name[CLOISTER_NAME_SIZE];
	enum cell_kind kind;
	uint32_t cpu_count;
	struct cpu_set cpu_list; /* empty if the tool chooses */
	bool share_cores, sealed;
	uint64_t memory;
	char image[PATH_MAX], initrd[PATH_MAX];
	/*
	 * A program has a name in the initrd and a path outside it. `image` is the one in use, and
	 * this is the other, kept for when the initrd changes. A cell file cannot set it.
	 */
	char other_image[PATH_MAX];
	char arguments[ARGUMENTS_SIZE];
	char environment[ARGUMENTS_SIZE]; /* strings, one after the other */
	size_t environment_size;
	char files[ARGUMENTS_SIZE]; /* likewise, each SOURCE or SOURCE:DESTINATION */
	size_t files_size;
	bool all_cpus;
	char kernel[PATH_MAX];
	char cell_file[PATH_MAX]; /* that it was read from, and that cannot set this */
	struct placement placement;
	struct node_config nodes;
	struct elastic_config elastic;
	struct device_config devices;
	struct link_config links;
	struct family_config family;
	struct cloister_care care;
};

/* Reads and checks a cell file, and makes its paths absolute. The images need not exist. */
bool config_read(const char *path, struct config *config, struct error *error);
/* Reads what config_to_tree() made. */
bool config_from_tree(const struct buffer *tree, struct config *config, struct error *error);
void config_to_tree(const struct config *config, struct buffer *tree);
const char *kind_name(enum cell_kind kind);
/* Could it name a cell or a link, and fit into `size` bytes? */
bool is_name(const char *text, size_t size);
/* Ignores letter case, and spaces around `text`. */
bool is_word(const char *text, const char *word);
bool config_set_name(struct config *config, const char *name, struct error *error);
/* Copies a text into one of the config's, unless it is too long. */
bool config_set_text(char *field, size_t size, const char *text, struct error *error);

struct file_entry {
	char source[PATH_MAX], destination[PATH_MAX]; /* the second is empty for the same path */
};

struct file_entry file_entry_parse(const char *text);
bool read_files(struct config *config, struct value value, struct error *error);
void write_files(const struct config *config, struct buffer *value);
/* Makes the sources absolute. */
bool files_resolve(struct config *config, const char *folder, struct error *error);

static inline uint32_t config_node_count(const struct config *config)
{
	return config->elastic.node_count ?: config->cpu_count;
}

static inline bool kind_has_nodes(enum cell_kind kind)
{
	return kind == KIND_CORE || kind == KIND_DATAPLANE;
}

#endif
