// SPDX-License-Identifier: GPL-2.0-only
/* The little of /etc that a C library reads. Cells are hostile, so they learn of no person. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gather.h"

#define FIRST_PERSON 1000 /* Debian Policy, 9.2.2 */
#define NOBODY	     65534

static bool is_system_id(unsigned int id)
{
	return id < FIRST_PERSON || id == NOBODY;
}

/* Each of these says whether to keep a line, and writes what is kept of it. */

static bool keep_user(const char *line, char kept[LINE_MAX])
{
	char name[NAME_MAX + 1];
	unsigned int user, group;

	return sscanf(line, "%255[^:]:%*[^:]:%u:%u:", name, &user, &group) == 3 &&
	       is_system_id(user) &&
	       snprintf(kept, LINE_MAX, "%s:x:%u:%u::/:/usr/sbin/nologin\n", name, user, group) > 0;
}

static bool keep_group(const char *line, char kept[LINE_MAX])
{
	char name[NAME_MAX + 1];
	unsigned int group;

	return sscanf(line, "%255[^:]:%*[^:]:%u:", name, &group) == 2 && is_system_id(group) &&
	       snprintf(kept, LINE_MAX, "%s:x:%u:\n", name, group) > 0;
}

/* The cell cannot reach a name server on root's loopback interface. */
static bool keep_name_server(const char *line, char kept[LINE_MAX])
{
	char key[NAME_MAX + 1], value[NAME_MAX + 1];

	return sscanf(line, "%255s %255s", key, value) == 2 && !strcmp(key, "nameserver") &&
	       strncmp(value, "127.", strlen("127.")) != 0 && strcmp(value, "::1") != 0 &&
	       snprintf(kept, LINE_MAX, "%s %s\n", key, value) > 0;
}

static void add_filtered(struct gathering *gathering, const char *path,
			 bool (*keep)(const char *line, char kept[LINE_MAX]))
{
	FILE *file = fopen(path, "re");
	struct buffer text = { 0 };
	char *line = NULL, kept[LINE_MAX];
	size_t room = 0;

	if (!file)
		return;
	while (getline(&line, &room, file) > 0)
		if (keep(line, kept))
			buffer_append_string(&text, kept);
	gather_text(gathering, path, &text);
	buffer_free(&text);
	free(line);
	fclose(file);
}

static void add_hosts(struct gathering *gathering)
{
	struct buffer text = { 0 };

	buffer_append_string(&text, "127.0.0.1 localhost\n::1 localhost\n127.0.1.1 ");
	buffer_append_string(&text, gathering->config->name);
	buffer_append_string(&text, "\n");
	gather_text(gathering, "/etc/hosts", &text);
	buffer_free(&text);
}

bool gather_etc(struct gathering *gathering, struct error *error)
{
	static const char *const copied[] = { "/etc/localtime", "/etc/services", "/etc/protocols" };
	char real[PATH_MAX];

	add_filtered(gathering, "/etc/passwd", keep_user);
	add_filtered(gathering, "/etc/group", keep_group);
	add_filtered(gathering, "/etc/resolv.conf", keep_name_server);
	add_hosts(gathering);
	for (size_t i = 0; i < ARRAY_SIZE(copied); i++)
		if (!access(copied[i], R_OK) && !gather_path(gathering, copied[i], real, error))
			return false;
	return true;
}
