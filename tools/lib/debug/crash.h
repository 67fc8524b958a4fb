/* SPDX-License-Identifier: GPL-2.0-only */
/* Works out why and where a cell failed. All of its texts are safe to show. */
#ifndef TOOLS_CRASH_H
#define TOOLS_CRASH_H

#include "control.h"
#include "symbols.h"

#define CAUSE_SIZE  160
#define CRASH_LINES 20

struct crash {
	struct cloister_failure failure;
	struct buffer console; /* its end, filtered */

	char cause[CAUSE_SIZE]; /* a few words, the same whenever it fails in this way */
	const char *part;	/* "kernel", "driver", "library OS", "program", or "" */
	char file[CLOISTER_CRASH_FILE_SIZE];
	struct symbol symbol; /* without a name, its offset is the address, or is in the file */
	struct error sentence;
	struct buffer last_lines; /* of the console, each with a terminator */
};

struct place_text {
	char text[SYMBOL_SIZE + sizeof("+0x0123456789abcdef")];
};

/* The first gets all that is needed from the driver, and the second makes sense of it. */
void crash_gather(struct control *control, const struct config *config,
		  const struct cloister_failure *failure, struct crash *crash);
void crash_diagnose(const struct config *config, struct crash *crash);
/* Diagnoses the cell's latest failure. If that was a start that failed, there is only a sentence.
 */
void crash_of_status(struct control *control, const struct config *config,
		     const struct cloister_status_request *status, struct crash *crash);
void crash_free(struct crash *crash);
/* "main+0x1c", a bare number, or "". */
struct place_text crash_place(const struct crash *crash);
/* Whether the cell's own account is of what ended it. */
bool failure_has_account(const struct cloister_failure *failure);

/* linux_panic.c: fills in what the console's text tells of a panic, if anything. */
void linux_panic_read(const char *console, struct crash *crash);

#endif
