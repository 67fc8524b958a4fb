// SPDX-License-Identifier: GPL-2.0-only
/* Reads what an ELF file says that it needs. Any offset or size in it may be a lie. */
#include <stdio.h>
#include <string.h>

#include "cpio.h"
#include "gather_object.h"

static Elf_Data *read_part(Elf *elf, uint64_t offset, uint64_t size, Elf_Type type)
{
	return offset <= INT64_MAX ? elf_getdata_rawchunk(elf, (int64_t)offset, size, type) : NULL;
}

static const char *string_in(const Elf_Data *data, uint64_t offset)
{
	const char *start = data && offset < data->d_size ? (char *)data->d_buf + offset : NULL;

	return start && memchr(start, 0, data->d_size - offset) ? start : NULL;
}

const char *object_string(const struct object *object, uint64_t offset)
{
	return string_in(object->strings, offset);
}

bool object_next_entry(const struct object *object, int64_t tag, int *index, uint64_t *value)
{
	GElf_Dyn entry;

	while (object->dynamic && gelf_getdyn(object->dynamic, (*index)++, &entry) &&
	       entry.d_tag != DT_NULL) {
		*value = entry.d_un.d_val;
		if (entry.d_tag == tag)
			return true;
	}
	return false;
}

const char *object_text(const struct object *object, int64_t tag)
{
	uint64_t offset;

	return object_next_entry(object, tag, &(int){ 0 }, &offset) ? object_string(object, offset)
								    : NULL;
}

/* It goes by segments, as the loader does: a file need have no sections. */
static void read_segments(struct object *object)
{
	uint64_t address, size;
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(object->elf, i, &segment); i++) {
		if (segment.p_type == PT_DYNAMIC)
			object->dynamic = read_part(object->elf, segment.p_offset, segment.p_filesz,
						    ELF_T_DYN);
		if (segment.p_type == PT_INTERP)
			object->interpreter = string_in(read_part(object->elf, segment.p_offset,
								  segment.p_filesz, ELF_T_BYTE),
							0);
	}
	if (!object_next_entry(object, DT_STRTAB, &(int){ 0 }, &address) ||
	    !object_next_entry(object, DT_STRSZ, &(int){ 0 }, &size))
		return;
	for (int i = 0; gelf_getphdr(object->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
			object->strings =
				read_part(object->elf, segment.p_offset + address - segment.p_vaddr,
					  size, ELF_T_BYTE);
}

static void read_elf(struct object *object)
{
	GElf_Ehdr header;

	elf_version(EV_CURRENT);
	object->elf = elf_memory((char *)object->file.bytes, object->file.size);
	if (gelf_getehdr(object->elf, &header) && header.e_ident[EI_CLASS] == ELFCLASS64 &&
	    header.e_machine == EM_X86_64 &&
	    (header.e_type == ET_EXEC || header.e_type == ET_DYN)) {
		read_segments(object);
		return;
	}
	elf_end(object->elf);
	object->elf = NULL;
}

bool object_open(const struct gathering *gathering, const struct object *loader, const char *path,
		 struct object *object, struct error *error)
{
	struct image member = cpio_find(gathering->initrd, path);

	*object = (struct object){ loader, loader ? loader->depth + 1 : 0,
				   .in_initrd = member.bytes };
	snprintf(object->path, sizeof(object->path), "%s%s", *path == '/' ? "" : "/", path);
	if (member.bytes) /* libelf wants it aligned */
		object->file =
			(struct image){ memcpy(allocate(member.size), member.bytes, member.size),
					member.size };
	else if (!image_open(object->path, &object->file, error))
		return false;
	read_elf(object);
	return true;
}

void object_close(struct object *object)
{
	elf_end(object->elf);
	image_close(&object->file);
}

static bool is_script(const struct image *file)
{
	return file->size >= strlen(SCRIPT_MAGIC) &&
	       !memcmp(file->bytes, SCRIPT_MAGIC, strlen(SCRIPT_MAGIC));
}

bool program_has_needs(const struct image *file)
{
	struct object object = { .file = *file };
	bool dynamic;

	read_elf(&object);
	dynamic = object.interpreter;
	elf_end(object.elf);
	return dynamic || is_script(file);
}
