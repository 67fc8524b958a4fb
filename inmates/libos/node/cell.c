// SPDX-License-Identifier: BSD-2-Clause
/* The cell's files, console and clock. */
#include "node/internal.h"

static struct bytes bytes_of(struct file file)
{
	return (struct bytes){ file.bytes, file.size };
}

uint32_t node_number(void)
{
	return core_view->node;
}

const char *node_image_name(void)
{
	return program_name();
}

const char *node_arguments(void)
{
	return program_arguments();
}

struct bytes node_image(void)
{
	char module[sizeof(CLOISTER_FILE_MODULE) + PATH_MAX];

	format_string(module, sizeof(module), CLOISTER_FILE_MODULE "%s", program_name());
	return bytes_of(module_find(module, 0));
}

struct bytes node_nic_driver(void)
{
	return bytes_of(module_find(CLOISTER_NIC_MODULE, 0));
}

const void *node_config(void)
{
	return module_find(CLOISTER_CONFIG_MODULE, 0).bytes;
}

void node_for_each_file(void (*visit)(const char *name, uint32_t mode, struct bytes data,
				      uint32_t modified))
{
	static const char *const modules[] = { CLOISTER_GATHERED_MODULE, CLOISTER_INITRD_MODULE };
	struct archive_entry entry;

	for (size_t index = 0; index < COUNT_OF(modules); index++) {
		struct file archive = module_find(modules[index], 0);

		for (uint64_t at = 0; archive.bytes && archive_next(archive, &at, &entry);)
			visit(entry.name, entry.mode, bytes_of(entry.file), entry.modified);
	}
}

void node_print(const char *text, size_t size)
{
	console_write(text, size);
}

void node_exit(int status)
{
	stop_cell(status);
}

uint64_t node_time(void)
{
	return clock_now();
}

uint64_t node_epoch(void)
{
	return core_view->epoch;
}

uint32_t node_tsc_khz(void)
{
	return core_view->tsc_khz;
}
