// SPDX-License-Identifier: GPL-2.0-only
/* The properties of parents and children, and the end of orphans. */
#include <libfdt.h>
#include <stdlib.h>
#include <string.h>

#include "control.h"

bool read_children(struct config *config, struct value value, struct error *error)
{
	return value_to_count(value, MAX_CHILDREN, &config->family.children, error);
}

void write_children(const struct config *config, struct buffer *value)
{
	fdt32_t count = cpu_to_fdt32(config->family.children);

	if (count)
		buffer_append(value, &count, sizeof(count));
}

bool read_origin(struct config *config, struct value value, struct error *error)
{
	if (value.size != sizeof(config->family.origin))
		return fail(error, ORIGIN_REFUSAL);
	memcpy(&config->family.origin, value.bytes, value.size);
	return true;
}

void write_origin(const struct config *config, struct buffer *value)
{
	if (config->family.origin.generation)
		buffer_append(value, &config->family.origin, sizeof(config->family.origin));
}

static bool is_orphan(struct control *control, struct cell_name name)
{
	char *separator = strrchr(name.text, CHILD_SEPARATOR);
	struct cloister_status_request parent;
	const struct origin *origin;
	struct config config;
	struct error ignored;

	if (!separator || !control_config(control, name.text, &config, &ignored))
		return false;
	origin = &config.family.origin;
	if (!origin->generation)
		return false;
	*separator = '\0';
	if (!control_status(control, name.text, &parent, &ignored))
		return parent.request.refusal == CLOISTER_REFUSAL_NO_CELL;
	return parent.serial != origin->parent_serial || parent.starts != origin->parent_starts ||
	       parent.state != CLOISTER_STATE_RUNNING;
}

/* The driver lists a parent before its children, so one pass reaches all generations. */
void family_end_orphans(struct control *control)
{
	struct cell_name *names;
	struct error ignored;
	size_t count;

	control_cells(control, &names, &count, &ignored);
	for (size_t i = 0; i < count; i++)
		if (is_orphan(control, names[i]))
			control_act(control, CLOISTER_CELL_DESTROY, names[i].text, &ignored);
	free(names);
}
