/* SPDX-License-Identifier: GPL-2.0-only */
/* What the commands print. A report is filled in once, and comes out as JSON or as lines for
 * people. */
#ifndef TOOLS_OUTPUT_H
#define TOOLS_OUTPUT_H

#include <json-c/json_object.h>

#include "control.h"

struct report {
	json_object *json; /* NULL when each field is printed for people as it is added */
	int indent;
};

struct report report_begin(bool json);
/* An empty text is left out. */
void report_text(struct report *report, const char *key, const char *text);
/* A run of texts, each with its terminator. It is left out if there is none. */
void report_texts(struct report *report, const char *key, const struct buffer *texts);
void report_number(struct report *report, const char *key, uint64_t number);
void report_numbers(struct report *report, const char *key, const uint32_t *numbers, size_t count);
void report_size(struct report *report, const char *key, uint64_t bytes);
void report_cpus(struct report *report, const char *key, const struct cpu_set *cpus);
/* People see only the flags that are set. */
void report_flag(struct report *report, const char *key, bool flag);
/* Each text and number of the object. People see an array as lines. */
void report_fields(struct report *report, json_object *object);
/* A group of fields inside the report; it needs no report_end(). */
struct report report_group(struct report *report, const char *key);
void report_end(struct report *report);

/* Prints the value on one line, and frees it. */
void output_json(json_object *value);
/* Prints filtered text from a console or the log, and says if some was lost before it. */
void output_text(const struct buffer *text, uint64_t lost, bool json);
/* Prints on standard error where the program's time has gone. */
void output_timing(bool json);
bool output_flush(struct error *error);

#endif
