/* SPDX-License-Identifier: GPL-2.0-only */
/* A cell file's `link` and `share` nodes, and the links that all of a config asks for. */
#ifndef TOOLS_LINK_CONFIG_H
#define TOOLS_LINK_CONFIG_H

#include <cloister/links.h>

#include "device_config.h"

#define MAX_SHARES	  8
#define MAX_USER_LINKS	  32
#define DEFAULT_LINK_SIZE MIB

struct share_config {
	char name[NODE_NAME_SIZE];
	char path[SERVED_PATH_SIZE];
	bool read_only;
};

struct user_link_config {
	char name[NODE_NAME_SIZE];
	char peer[CLOISTER_NAME_SIZE];
	char group[CLOISTER_LINK_NAME_SIZE];
	uint64_t size;
};

struct link_config {
	struct share_config shares[MAX_SHARES];
	struct user_link_config links[MAX_USER_LINKS];
	size_t share_count, link_count;
};

struct link_claims {
	struct cloister_link_claim items[CLOISTER_MAX_LINKS];
	size_t count;
};

/* link_config.c */

bool link_read(struct link_config *links, const void *tree, int node, struct error *error);
bool share_read(struct link_config *links, const void *tree, int node, struct error *error);
void link_config_write(const struct link_config *links, void *tree);
bool link_config_check(const struct config *config, struct error *error);
/* Makes the paths of served files and folders absolute. They need not exist. */
bool link_config_resolve(struct config *config, const char *folder, struct error *error);

/* Of a link, a group or a peer. */
bool link_name_set(char *field, size_t size, const char *text, struct error *error);
bool link_size_parse(const char *text, uint64_t *size, struct error *error);
bool value_to_peer(struct value value, char peer[CLOISTER_NAME_SIZE], struct error *error);
bool value_to_served_path(struct value value, const char *example, char path[SERVED_PATH_SIZE],
			  struct error *error);

/* link_claims.c */

/* The links that a new cell gets. Its nics have their MACs by now. */
void links_claim(const struct config *config, struct link_claims *claims);
struct cloister_link_claim user_link_claim(const struct user_link_config *link);
const char *protocol_name(uint32_t protocol);

#endif
