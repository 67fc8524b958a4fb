// SPDX-License-Identifier: GPL-2.0-only
/* "$text#checksum" (gdb's manual, E.1). A pipe damages nothing, so only gdb checks the sums. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "gdb_packets.h"

#define INTERRUPT     '\x03'
#define TRAILER_SIZE  3
#define BITS_IN_DIGIT 4

static const char digits[] = "0123456789abcdef";

static bool take_packet(struct buffer *input, struct buffer *packet)
{
	const char *start = input->size ? memchr(input->data, '$', input->size) : NULL, *end;

	buffer_drop(input, start ? (size_t)(start - input->data) : input->size);
	end = start ? memchr(input->data, '#', input->size) : NULL;
	if (!end || end + TRAILER_SIZE > input->data + input->size)
		return false;
	buffer_drop(packet, packet->size);
	buffer_append(packet, input->data + 1, end - input->data - 1);
	buffer_drop(input, end + TRAILER_SIZE - input->data);
	return true;
}

bool gdb_receive(struct gdb_line *line, struct buffer *packet)
{
	while (!take_packet(&line->input, packet))
		if (line->input.size > 2UL * GDB_PACKET_SIZE ||
		    buffer_read(&line->input, STDIN_FILENO) <= 0)
			return false;
	if (!line->skips_acks)
		putchar('+');
	return !fflush(stdout);
}

void gdb_send(const char *text)
{
	uint8_t sum = 0;

	for (const char *at = text; *at; at++)
		sum += *at;
	printf("$%s#%02x", text, sum);
	fflush(stdout);
}

bool gdb_interrupts(struct gdb_line *line)
{
	struct buffer *input = &line->input;
	bool gone = !memchr(buffer_string(input), INTERRUPT, input->size) &&
		    buffer_read(input, STDIN_FILENO) <= 0;
	bool asked = memchr(buffer_string(input), INTERRUPT, input->size);

	buffer_drop(input, input->size);
	return asked || gone;
}

void hex_append(struct buffer *text, const void *bytes, size_t size)
{
	for (const uint8_t *byte = bytes; size--; byte++)
		buffer_append(text, (char[]){ digits[*byte >> BITS_IN_DIGIT], digits[*byte & 0xf] },
			      2);
}

bool hex_parse(const char *text, void *bytes, size_t size)
{
	if (strspn(text, digits) != 2 * size || text[2 * size])
		return false;
	for (uint8_t *byte = bytes; size--; text += 2)
		*byte++ = (strchr(digits, text[0]) - digits) << BITS_IN_DIGIT |
			  (strchr(digits, text[1]) - digits);
	return true;
}
