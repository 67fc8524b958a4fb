// SPDX-License-Identifier: GPL-2.0-only
/* Prints reports, console text and notices. */
#include <errno.h>
#include <inttypes.h>
#include <json-c/linkhash.h>
#include <stdio.h>
#include <string.h>

#include "output.h"
#include "text.h"
#include "timing.h"
#include "units.h"

#define VALUE_COLUMN 20
#define INDENT	     2

/* People get the JSON key with spaces for its underscores. */
static void print_field(const struct report *report, const char *key, const char *value)
{
	struct buffer safe = { 0 };

	printf("%*s", report->indent, "");
	for (const char *at = key; *at; at++)
		putchar(*at == '_' ? ' ' : *at);
	text_escape(value, &safe);
	printf(":%*s%s\n", MAX(VALUE_COLUMN - report->indent - 1 - (int)strlen(key), 1), "",
	       buffer_string(&safe));
	buffer_free(&safe);
}

struct report report_begin(bool json)
{
	return (struct report){ .json = json ? json_object_new_object() : NULL };
}

void report_text(struct report *report, const char *key, const char *text)
{
	struct buffer valid = { 0 };

	if (!*text)
		return;
	if (!report->json) {
		print_field(report, key, text);
		return;
	}
	text_escape_invalid(text, &valid);
	json_object_object_add(report->json, key, json_object_new_string(valid.data));
	buffer_free(&valid);
}

void report_texts(struct report *report, const char *key, const struct buffer *texts)
{
	struct buffer line = { 0 };
	json_object *array;

	if (!texts->size)
		return;
	array = json_object_new_array();
	for (size_t at = 0; at < texts->size; at += strlen(texts->data + at) + 1) {
		json_object_array_add(array, json_object_new_string(texts->data + at));
		buffer_append_string(&line, at ? ", " : "");
		buffer_append_string(&line, texts->data + at);
	}
	if (report->json)
		json_object_object_add(report->json, key, json_object_get(array));
	else
		print_field(report, key, line.data);
	json_object_put(array);
	buffer_free(&line);
}

void report_number(struct report *report, const char *key, uint64_t number)
{
	char digits[sizeof("18446744073709551615")];

	if (report->json) {
		json_object_object_add(report->json, key, json_object_new_uint64(number));
		return;
	}
	snprintf(digits, sizeof(digits), "%" PRIu64, number);
	print_field(report, key, digits);
}

void report_numbers(struct report *report, const char *key, const uint32_t *numbers, size_t count)
{
	json_object *array = report->json ? json_object_new_array() : NULL;
	struct buffer text = { 0 };

	for (size_t i = 0; i < count; i++) {
		char item[sizeof(" 4294967295")];

		snprintf(item, sizeof(item), i ? " %u" : "%u", numbers[i]);
		buffer_append_string(&text, item);
		if (array)
			json_object_array_add(array, json_object_new_uint64(numbers[i]));
	}
	if (array)
		json_object_object_add(report->json, key, array);
	else if (count)
		report_text(report, key, text.data);
	buffer_free(&text);
}

void report_size(struct report *report, const char *key, uint64_t bytes)
{
	if (report->json)
		report_number(report, key, bytes);
	else
		print_field(report, key, size_format_rounded(bytes).text);
}

void report_cpus(struct report *report, const char *key, const struct cpu_set *cpus)
{
	json_object *array;

	if (!report->json) {
		print_field(report, key, cpu_set_describe(cpus).text);
		return;
	}
	array = json_object_new_array();
	for_each_cpu(cpu, cpus)
		json_object_array_add(array, json_object_new_uint64(cpu));
	json_object_object_add(report->json, key, array);
}

void report_flag(struct report *report, const char *key, bool flag)
{
	if (report->json)
		json_object_object_add(report->json, key, json_object_new_boolean(flag));
	else if (flag)
		print_field(report, key, "yes");
}

static void print_lines(const struct report *report, const char *key, json_object *lines)
{
	printf("%*s%s:\n", report->indent, "", key);
	for (size_t i = 0; i < json_object_array_length(lines); i++) {
		struct buffer safe = { 0 };

		text_escape(json_object_get_string(json_object_array_get_idx(lines, i)) ?: "",
			    &safe);
		printf("%*s| %s\n", report->indent + INDENT, "", buffer_string(&safe));
		buffer_free(&safe);
	}
}

void report_fields(struct report *report, json_object *object)
{
	json_object_object_foreach(object, key, value)
	{
		if (report->json)
			json_object_object_add(report->json, key, json_object_get(value));
		else if (json_object_is_type(value, json_type_array))
			print_lines(report, key, value);
		else
			print_field(report, key, json_object_get_string(value) ?: "");
	}
}

struct report report_group(struct report *report, const char *key)
{
	struct report group = report_begin(report->json);

	if (report->json)
		json_object_object_add(report->json, key, group.json);
	else
		printf("%*s%s:\n", report->indent, "", key);
	group.indent = report->indent + INDENT;
	return group;
}

void report_end(struct report *report)
{
	if (report->json)
		output_json(report->json);
	report->json = NULL;
}

void output_json(json_object *value)
{
	puts(json_object_to_json_string_ext(value, JSON_C_TO_STRING_SPACED |
							   JSON_C_TO_STRING_NOSLASHESCAPE));
	json_object_put(value);
}

void output_text(const struct buffer *text, uint64_t lost, bool json)
{
	struct report report = report_begin(json);

	if (json) {
		json_object_object_add(report.json, "text",
				       json_object_new_string(buffer_string(text)));
		report_number(&report, "lost", lost);
		report_end(&report);
		return;
	}
	if (lost)
		notice("%" PRIu64 " byte%s of earlier output had already been overwritten", lost,
		       plural(lost));
	fwrite(buffer_string(text), 1, text->size, stdout);
}

void output_timing(bool json)
{
	static const char *const names[TIMING_PARTS] = { [TIMING_OWN] = "own",
							 [TIMING_QUEUED] = "queued",
							 [TIMING_DEVICE] = "device",
							 [TIMING_FLUSH] = "flush" };
	uint64_t total = 0;

	timing_enter(TIMING_OWN);
	fputs(json ? "{ \"timing\": { " : "cloister: timing: ", stderr);
	for (enum timing_part part = 0; part <= TIMING_PARTS; part++) {
		bool is_last = part == TIMING_PARTS;
		const char *name = is_last ? "total" : names[part];
		uint64_t spent = is_last ? total : timing_spent(part);

		total += spent;
		if (json)
			fprintf(stderr, "\"%s_ns\": %" PRIu64 "%s", name, spent,
				is_last ? " } }\n" : ", ");
		else
			fprintf(stderr, "%s %.3f ms%s", name, (double)spent / NS_PER_MS,
				is_last ? "\n" : ", ");
	}
}

bool output_flush(struct error *error)
{
	if (fflush(stdout) || ferror(stdout))
		return fail(error, "cannot write the output: %s", strerror(errno));
	return true;
}
