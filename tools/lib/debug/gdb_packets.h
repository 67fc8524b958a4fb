/* SPDX-License-Identifier: GPL-2.0-only */
/* The framing of gdb's remote protocol, on standard input and output. */
#ifndef TOOLS_GDB_PACKETS_H
#define TOOLS_GDB_PACKETS_H

#include "buffer.h"

#define GDB_PACKET_SIZE 0x4000

struct gdb_line {
	struct buffer input;
	bool skips_acks;
};

/* Waits for the next. Returns false once gdb has gone. */
bool gdb_receive(struct gdb_line *line, struct buffer *packet);
/* The text has none of the characters that frame a packet. */
void gdb_send(const char *text);
/* For when the input is readable and the target runs: does gdb want it stopped, or has it gone? */
bool gdb_interrupts(struct gdb_line *line);

void hex_append(struct buffer *text, const void *bytes, size_t size);
/* The text is exactly that many bytes. */
bool hex_parse(const char *text, void *bytes, size_t size);

#endif
