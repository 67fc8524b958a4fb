// SPDX-License-Identifier: GPL-2.0-only
/* The format is in Linux's Documentation/driver-api/early-userspace/buffer-format.rst. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cpio.h"

#define MAGIC	       "070701"
#define MAGIC_WITH_SUM "070702"
#define TRAILER	       "TRAILER!!!"
#define ALIGNMENT      4
#define FIELD_DIGITS   8

struct header {
	char magic[sizeof(MAGIC) - 1];
	char inode[FIELD_DIGITS], mode[FIELD_DIGITS], owner_links_time[4][FIELD_DIGITS];
	char file_size[FIELD_DIGITS], devices[4][FIELD_DIGITS];
	char name_size[FIELD_DIGITS], sum[FIELD_DIGITS];
};

_Static_assert(sizeof(struct header) == 110, "newc");

struct member {
	const char *name;
	uint64_t mode;
	struct image file;
	uint64_t next; /* the offset of the one after it */
};

static bool read_field(const char field[FIELD_DIGITS], uint64_t *value)
{
	char digits[FIELD_DIGITS + 1] = { 0 };

	memcpy(digits, field, FIELD_DIGITS);
	*value = strtoull(digits, NULL, HEXADECIMAL);
	return strspn(digits, "0123456789abcdefABCDEF") == FIELD_DIGITS;
}

static const struct header *header_at(const struct image *archive, uint64_t offset)
{
	const struct header *header;

	if (offset + sizeof(*header) > archive->size)
		return NULL;
	header = (const struct header *)(archive->bytes + offset);
	if (memcmp(header->magic, MAGIC, sizeof(header->magic)) != 0 &&
	    memcmp(header->magic, MAGIC_WITH_SUM, sizeof(header->magic)) != 0)
		return NULL;
	return header;
}

/* Steps to the member after this one. Returns false if there is no whole one. */
static bool advance(const struct image *archive, struct member *member)
{
	const struct header *header = header_at(archive, member->next);
	uint64_t name_size, file_size, name_end;

	if (!header || !read_field(header->mode, &member->mode) ||
	    !read_field(header->name_size, &name_size) ||
	    !read_field(header->file_size, &file_size))
		return false;
	name_end = member->next + sizeof(*header) + name_size;
	member->name = (const char *)(header + 1);
	member->file = (struct image){ archive->bytes + roundup(name_end, ALIGNMENT), file_size };
	member->next = roundup(roundup(name_end, ALIGNMENT) + file_size, ALIGNMENT);
	return name_size && member->next <= archive->size && !member->name[name_size - 1];
}

bool cpio_check(const struct image *archive, struct error *error)
{
	struct member member = { 0 };

	if (!header_at(archive, 0))
		return fail(
			error,
			"this is not an uncompressed cpio archive of the newc format; make it with \"cpio -o -H newc\"");
	while (advance(archive, &member))
		if (!strcmp(member.name, TRAILER))
			return true;
	return fail(error, "the archive is truncated or damaged; copy or make it again");
}

static const char *without_root(const char *name)
{
	while (name[0] == '/' || (name[0] == '.' && name[1] == '/'))
		name++;
	return name;
}

struct image cpio_find(const struct image *archive, const char *name)
{
	struct member member = { 0 };

	while (advance(archive, &member) && strcmp(member.name, TRAILER) != 0)
		if (S_ISREG(member.mode) && !strcmp(without_root(member.name), without_root(name)))
			return member.file;
	return (struct image){ 0 };
}

bool cpio_holds(const struct image *archive, const char *name)
{
	return cpio_find(archive, name).bytes;
}

static void append_padded(struct buffer *archive, const void *bytes, size_t size)
{
	static const char padding[ALIGNMENT];

	buffer_append(archive, bytes, size);
	buffer_append(archive, padding, -archive->size % ALIGNMENT);
}

void cpio_append(struct buffer *archive, const char *name, const struct stat *status,
		 const void *bytes, size_t size)
{
	char header[sizeof(struct header) + 1];

	snprintf(header, sizeof(header), MAGIC "%08x%08x%016x%08x%08x%08x%032x%08x%08x", 0,
		 status->st_mode, 0, 1, (uint32_t)status->st_mtime, (uint32_t)size, 0,
		 (uint32_t)strlen(name) + 1, 0);
	buffer_append_string(archive, header);
	append_padded(archive, name, strlen(name) + 1);
	append_padded(archive, bytes, size);
}

void cpio_end(struct buffer *archive)
{
	cpio_append(archive, TRAILER, &(struct stat){ 0 }, "", 0);
}
