// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads Linux's last words, as kernel/panic.c and arch/x86/kernel/dumpstack.c print them. Only the
 * kernel itself knows its symbols, since it lies at a new address after each boot.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "crash.h"

#define PANIC	      "Kernel panic - not syncing: "
#define OOPS	      " [#" /* and how many there have been */
#define KERNEL_RIP    "RIP: 0010:"
#define PANIC_FRAME   "panic+0x"
#define LONGEST_OOPS  8192
#define NAME_LETTERS  "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
#define PLAIN_LETTERS NAME_LETTERS " !\"#$%&'()*+,/:;<=>?@[]"

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static const char *find_last(const char *text, const char *end, const char *wanted)
{
	const char *last = NULL;

	for (; (text = strstr(text, wanted)) && text < end; text++)
		last = text;
	return last;
}

/* "name+0x1c/0x40 [module]" */
static bool read_frame(const char *frame, struct crash *crash)
{
	int length = (int)strspn(frame, NAME_LETTERS);
	char *rest;

	if (!length || !starts_with(frame + length, "+0x"))
		return false;
	snprintf(crash->symbol.name, sizeof(crash->symbol.name), "%.*s", length, frame);
	crash->symbol.offset = strtoull(frame + length + 1, &rest, HEXADECIMAL);
	rest += strcspn(rest, " \n");
	if (starts_with(rest, " [")) {
		rest += strlen(" [");
		crash->part = "driver";
		snprintf(crash->file, sizeof(crash->file), "%.*s", (int)strspn(rest, NAME_LETTERS),
			 rest);
	}
	return true;
}

static const char *after_time_stamp(const char *line)
{
	if (*line == '[')
		line += strcspn(line, "]\n");
	return line + strspn(line, "] ");
}

/* A frame with a question mark is only a guess, and reads as none. */
static void read_caller_of_panic(const char *text, struct crash *crash)
{
	text = strstr(text, PANIC_FRAME);
	while (text && (text = strchr(text, '\n'))) {
		const char *frame = after_time_stamp(++text);

		if (!starts_with(frame, PANIC_FRAME) && read_frame(frame, crash))
			return;
	}
}

void linux_panic_read(const char *console, struct crash *crash)
{
	const char *panic = find_last(console, strchr(console, '\0'), PANIC);
	const char *reason = panic ? panic + strlen(PANIC) : "", *oops, *rip;
	bool kills = starts_with(reason, "Attempted to kill");

	crash->part = "kernel";
	snprintf(crash->cause, sizeof(crash->cause), "kernel panic%s%.*s%s", panic ? " (" : "",
		 (int)MIN(strspn(reason, PLAIN_LETTERS), CAUSE_SIZE - sizeof("kernel panic ()")),
		 reason, panic ? ")" : "");
	if (!panic)
		return;
	oops = kills || starts_with(reason, "Fatal exception") ? find_last(console, panic, OOPS)
							       : NULL;
	rip = oops && panic - oops < LONGEST_OOPS ? strstr(oops, KERNEL_RIP) : NULL;
	if (rip && rip < panic)
		read_frame(rip + strlen(KERNEL_RIP), crash);
	else if (kills)
		crash->part = "program";
	else
		read_caller_of_panic(panic, crash);
}
