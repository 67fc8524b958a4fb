// SPDX-License-Identifier: BSD-2-Clause
/* The cell file, which the loader hands over as a PVH module. */
#include <libfdt.h>
#include <cloister/inmate/config.h>
#include <cloister/inmate/console.h>
#include <cloister/inmate/start.h>
#include <cloister/inmate/x86.h>

const void *config_tree(void)
{
	const struct pvh_module *modules = physical(cell.start_info->modules);

	for (uint32_t i = 0; i < cell.start_info->module_count; i++)
		if (modules[i].command_line &&
		    strcmp(physical(modules[i].command_line), CLOISTER_CONFIG_MODULE) == 0)
			return physical(modules[i].address);
	panic("the loader gave no %s module", CLOISTER_CONFIG_MODULE);
}

const char *config_string(const char *path, const char *property)
{
	const void *tree = config_tree();

	return fdt_stringlist_get(tree, fdt_path_offset(tree, path), property, 0, NULL);
}

const char *cell_name(void)
{
	return config_string("/", "label");
}
