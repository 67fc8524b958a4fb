// SPDX-License-Identifier: GPL-2.0-only
/* Boot entries, which are load options (UEFI 2.10, 3.1.3) in variables called Boot####. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "efi.h"

#define ATTRIBUTES_SIZE	   sizeof(uint32_t) /* efivarfs puts them before a variable's value */
#define LOAD_OPTION_ACTIVE BIT(0)
#define MEDIA_DEVICE_PATH  0x04
#define MEDIA_FILE_PATH	   0x04
#define END_DEVICE_PATH	   0x7f
#define ENTRY_PREFIX	   EFI_VARIABLES "/Boot"
#define DIGIT		   "[0-9A-F]"

#define EFIBOOTMGR(error, ...) RUN("efibootmgr", error, "efibootmgr", "--quiet", __VA_ARGS__)

struct load_option {
	uint32_t attributes;
	uint16_t file_path_list_length;
} PACKED;

struct device_path_node {
	uint8_t type, subtype;
	uint16_t length;
} PACKED;

/* `name` includes the vendor's GUID. `value` is empty if there is no such variable. */
static void efi_read(const char *name, struct buffer *value)
{
	file_load(path_format(EFI_VARIABLES "/%s", name).text, value);
	buffer_drop(value, MIN(value->size, ATTRIBUTES_SIZE));
}

static void read_global(const char *name, struct buffer *value)
{
	efi_read(path_format("%s-" EFI_GLOBAL_GUID, name).text, value);
}

bool efi_secure_boot(void)
{
	struct buffer value = { 0 };
	bool on;

	read_global("SecureBoot", &value);
	on = *buffer_string(&value);
	buffer_free(&value);
	return on;
}

int efi_first_of(const char *variable)
{
	struct entry_list list = { 0 };
	int first;

	read_global(variable, &list.numbers);
	first = entry_at(&list, 0);
	buffer_free(&list.numbers);
	return first;
}

void efi_boot_order(struct entry_list *list)
{
	read_global("BootOrder", &list->numbers);
}

void efi_all_entries(struct entry_list *list)
{
	glob_t found = { 0 };

	glob(ENTRY_PREFIX DIGIT DIGIT DIGIT DIGIT "-" EFI_GLOBAL_GUID, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		uint16_t number =
			strtoul(found.gl_pathv[i] + strlen(ENTRY_PREFIX), NULL, HEXADECIMAL);

		buffer_append(&list->numbers, &number, sizeof(number));
	}
	globfree(&found);
}

/* 0 at the end. */
static uint16_t character_at(const char *at, const char *end)
{
	uint16_t character = 0;

	if (end - at >= (ptrdiff_t)sizeof(character))
		memcpy(&character, at, sizeof(character));
	return character;
}

static bool is_printable(uint16_t character)
{
	return character >= ' ' && character <= '~';
}

/* Appends UCS-2 text, and returns whether all of it is ASCII and fits. */
static bool append_text(struct path *text, const char *at, const char *end)
{
	size_t length = strlen(text->text);

	for (uint16_t next; (next = character_at(at, end)); at += sizeof(next)) {
		if (!is_printable(next) || length == sizeof(text->text) - 1)
			return false;
		text->text[length++] = (char)next;
	}
	return true;
}

/* A path may be spread over several nodes, with or without separators (UEFI 2.10, 10.3.5.4). */
static bool append_file_node(struct path *file, const char *at, const char *end)
{
	size_t length = strlen(file->text);
	bool separated = length && file->text[length - 1] == '\\';

	if (character_at(at, end) == '\\')
		at += sizeof(uint16_t);
	if (!separated && length < sizeof(file->text) - 1)
		file->text[length] = '\\';
	return append_text(file, at, end);
}

static bool parse_device_path(const char *at, const char *end, struct boot_entry *entry)
{
	struct device_path_node node;

	for (; end - at >= (ptrdiff_t)sizeof(node); at += node.length) {
		memcpy(&node, at, sizeof(node));
		if (node.length < sizeof(node) || node.length > end - at)
			return false;
		if (node.type == END_DEVICE_PATH)
			return true;
		if (node.type == MEDIA_DEVICE_PATH && node.subtype == MEDIA_FILE_PATH)
			entry->ascii &= append_file_node(&entry->loader.file, at + sizeof(node),
							 at + node.length);
	}
	return false;
}

bool boot_entry_parse(const struct buffer *value, struct boot_entry *entry)
{
	const char *at = buffer_string(value), *end = at + value->size, *options;
	struct load_option header;

	if (value->size < sizeof(header))
		return false;
	memcpy(&header, at, sizeof(header));
	*entry = (struct boot_entry){ .active = header.attributes & LOAD_OPTION_ACTIVE,
				      .ascii = true };
	at += sizeof(header);
	while (character_at(at, end)) /* the description */
		at += sizeof(uint16_t);
	if ((size_t)(end - at) < sizeof(uint16_t) + header.file_path_list_length)
		return false;
	at += sizeof(uint16_t);
	options = at + header.file_path_list_length;
	if (is_printable(character_at(options, end)))
		entry->ascii = append_text(&entry->loader.options, options, end);
	return parse_device_path(at, options, entry);
}

static struct path number_text(int number)
{
	return path_format("%04X", number);
}

bool boot_entry_read(int number, struct boot_entry *entry)
{
	struct buffer value = { 0 };
	bool done;

	read_global(path_format("Boot%04X", number).text, &value);
	done = boot_entry_parse(&value, entry);
	buffer_free(&value);
	return done;
}

static bool list_has(const struct entry_list *list, int number)
{
	for (size_t i = 0; i < entry_count(list); i++)
		if (entry_at(list, i) == number)
			return true;
	return false;
}

/* BootOrder may name an entry that is gone, whose number would put ours in the order. */
static int free_number(void)
{
	struct entry_list taken = { 0 };
	int number = 0;

	efi_boot_order(&taken);
	efi_all_entries(&taken);
	while (list_has(&taken, number))
		number++;
	buffer_free(&taken.numbers);
	return number;
}

bool boot_entry_create(const struct esp *esp, const char *label, const struct loader *loader,
		       int *number, struct error *error)
{
	struct partition partition;

	*number = free_number();
	return esp_partition(esp, &partition, error) &&
	       EFIBOOTMGR(error, "--create-only", "--bootnum", number_text(*number).text, "--label",
			  label, "--disk", partition.disk.text, "--part", partition.number.text,
			  "--loader", loader->file.text, *loader->options.text ? "--unicode" : NULL,
			  loader->options.text);
}

bool boot_entry_delete(int number, struct error *error)
{
	if (efi_first_of("BootNext") == number && !EFIBOOTMGR(error, "--delete-bootnext"))
		return false;
	return EFIBOOTMGR(error, "--bootnum", number_text(number).text, "--delete-bootnum");
}

bool boot_entry_make_next(int number, struct error *error)
{
	return EFIBOOTMGR(error, "--bootnext", number_text(number).text);
}

static bool move_in_order(int number, bool to_front, struct error *error)
{
	struct entry_list order = { 0 };
	struct buffer text = { 0 };
	struct path own = path_format(",%04X", number);
	bool done;

	efi_boot_order(&order);
	buffer_append_string(&text, to_front ? own.text : "");
	for (size_t i = 0; i < entry_count(&order); i++)
		if (entry_at(&order, i) != number)
			buffer_append_string(&text, path_format(",%04X", entry_at(&order, i)).text);
	buffer_append_string(&text, to_front ? "" : own.text);
	done = entry_at(&order, to_front ? 0 : entry_count(&order) - 1) == number ||
	       EFIBOOTMGR(error, "--bootorder", buffer_string(&text) + 1);
	buffer_free(&text);
	buffer_free(&order.numbers);
	return done;
}

bool boot_entry_make_first(int number, struct error *error)
{
	return move_in_order(number, true, error);
}

bool boot_entry_make_last(int number, struct error *error)
{
	return move_in_order(number, false, error);
}
