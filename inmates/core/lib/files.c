// SPDX-License-Identifier: BSD-2-Clause
/* Finds files among the cell's boot modules, and in its initrd. */
#include <cpio.h>
#include <cloister/core/program.h>

#define NEWC_MAGIC     "07070" /* and then 1, or 2 with checksums */
#define NEWC_TRAILER   "TRAILER!!!"
#define NEWC_ALIGNMENT 4
#define NEWC_DIGITS    8
#define FILE_TYPE_MASK 0170000

struct newc_header {
	char magic[6];
	char inode[NEWC_DIGITS], mode[NEWC_DIGITS], owner[2][NEWC_DIGITS];
	char links[NEWC_DIGITS], time[NEWC_DIGITS], size[NEWC_DIGITS];
	char devices[4][NEWC_DIGITS], name_size[NEWC_DIGITS], check[NEWC_DIGITS];
};

_Static_assert(sizeof(struct newc_header) == 110, "cpio's new ASCII format");

static struct file find_module(const char *prefix, const char *name, unsigned int number)
{
	size_t length = strlen(prefix);

	for (uint32_t i = 0; i < core_info->module_count; i++) {
		const struct core_module *module = &core_info->modules[i];
		const char *line = &core_info->names[module->name];

		if (!strncmp(line, prefix, length) && !strcmp(line + length, name) && !number--)
			return (struct file){ (const void *)(CORE_FILES_ADDRESS + module->offset),
					      module->size };
	}
	return (struct file){ 0 };
}

struct file module_find(const char *name, unsigned int number)
{
	return find_module("", name, number);
}

static uint64_t field(const char digits[NEWC_DIGITS])
{
	char text[NEWC_DIGITS + 1] = "";

	memcpy(text, digits, NEWC_DIGITS);
	return (uint32_t)strtoul(text, NULL, 16);
}

static uint64_t padded(uint64_t position)
{
	return (position + NEWC_ALIGNMENT - 1) / NEWC_ALIGNMENT * NEWC_ALIGNMENT;
}

static const char *without_root(const char *name)
{
	while (name[0] == '/' || (name[0] == '.' && name[1] == '/'))
		name++;
	return name;
}

/* Returns its header, or NULL at the end. */
static const struct newc_header *read_entry(struct file archive, uint64_t *position,
					    struct archive_entry *entry)
{
	const char *bytes = archive.bytes;
	const struct newc_header *header;
	uint64_t name = *position + sizeof(*header), name_size, data;

	if (name > archive.size)
		return NULL;
	header = (const struct newc_header *)&bytes[*position];
	name_size = field(header->name_size);
	data = padded(name + name_size);
	if (memcmp(header->magic, NEWC_MAGIC, strlen(NEWC_MAGIC)) != 0 || !name_size ||
	    data + field(header->size) > archive.size || bytes[name + name_size - 1] ||
	    !strcmp(&bytes[name], NEWC_TRAILER))
		return NULL;

	*entry = (struct archive_entry){ without_root(&bytes[name]),
					 field(header->mode),
					 { &bytes[data], field(header->size) },
					 field(header->time) };
	*position = padded(data + entry->file.size);
	return header;
}

static bool same_file(const struct newc_header *one, const struct newc_header *other)
{
	return !memcmp(one->inode, other->inode, sizeof(one->inode)) &&
	       !memcmp(one->devices, other->devices, sizeof(one->devices));
}

/* Of a file's hard links, only the last has the contents. */
bool archive_next(struct file archive, uint64_t *position, struct archive_entry *entry)
{
	const struct newc_header *header = read_entry(archive, position, entry), *later;
	struct archive_entry link;

	if (!header || (entry->mode & FILE_TYPE_MASK) != C_ISREG || field(header->links) < 2)
		return header;
	for (uint64_t at = *position;
	     !entry->file.size && (later = read_entry(archive, &at, &link));)
		if (same_file(header, later))
			entry->file = link.file;
	return true;
}

struct file file_find(const char *name)
{
	struct file initrd = module_find(CLOISTER_INITRD_MODULE, 0);
	struct archive_entry entry;
	uint64_t position = 0;

	while (archive_next(initrd, &position, &entry))
		if ((entry.mode & FILE_TYPE_MASK) == C_ISREG &&
		    !strcmp(entry.name, without_root(name)))
			return entry.file;
	return find_module(CLOISTER_FILE_MODULE, name, 0);
}
