// SPDX-License-Identifier: GPL-2.0-only
/* People write this line by hand, often on Windows, and a mistake here stops the boot. */
#include "uefi/command.h"

#define LAST_ASCII 0x7e

struct reader {
	const uint8_t *bytes;
	size_t count, width, at;
};

static uint16_t peek(const struct reader *reader)
{
	const uint8_t *bytes = reader->bytes + reader->at * reader->width;

	if (reader->at >= reader->count)
		return 0;
	return bytes[0] | (reader->width > 1 ? bytes[1] << 8 : 0);
}

static bool is_blank(uint16_t character)
{
	return character == ' ' || character == '\t';
}

static bool ends_line(uint16_t character)
{
	return !character || character == '\n' || character == '\r';
}

static void skip_to_command(struct reader *reader)
{
	static const uint8_t byte_order_mark[] = { 0xef, 0xbb, 0xbf };
	bool in_comment = false;

	while (reader->at < sizeof(byte_order_mark) && peek(reader) == byte_order_mark[reader->at])
		reader->at++;
	for (uint16_t next; (next = peek(reader)); reader->at++) {
		in_comment = !ends_line(next) && (in_comment || next == '#');
		if (!in_comment && !is_blank(next) && !ends_line(next))
			break;
	}
}

const char *command_parse(const void *text, size_t count, size_t width, struct command *command)
{
	struct reader reader = { text, count, width, 0 };
	size_t path_length = 0, options_length = 0;
	bool in_path = true, quoted = false;

	skip_to_command(&reader);
	for (uint16_t next; !ends_line(next = peek(&reader)); reader.at++) {
		if (path_length + options_length == MAX_COMMAND - 1)
			return "is longer than 4095 characters";
		if (width == 1 && next > LAST_ASCII)
			return "is not ASCII text";
		if (in_path && next == '"')
			quoted = !quoted;
		else if (in_path && is_blank(next) && !quoted)
			in_path = false;
		else if (in_path)
			command->path[path_length++] = next == '/' ? '\\' : next;
		else if (options_length || !is_blank(next))
			command->options[options_length++] = next;
	}
	while (options_length && is_blank(command->options[options_length - 1]))
		options_length--;
	command->path[path_length] = command->options[options_length] = 0;
	return command->path[0] == '\\'
		       ? NULL
		       : "does not start with a path such as \\EFI\\debian\\grubx64.efi";
}
