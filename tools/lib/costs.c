// SPDX-License-Identifier: GPL-2.0-only
/* The cell `primitive-costs` measures them, and prints a line for each. */
#include <errno.h>
#include <fcntl.h>
#include <json-c/json_tokener.h>
#include <json-c/json_util.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cell.h"
#include "costs.h"
#include "daemon.h"
#include "watch.h"

#define KEPT_COSTS    DAEMON_FOLDER "/costs.json"
#define PATIENCE_MS   (120L * MS_PER_SECOND)
#define MAX_FILE_SIZE (64 * KIB)
#define UTF8_MARK     "\xef\xbb\xbf"

const char *const exit_names[CLOISTER_EXIT_COUNT] = {
#define EXIT_NAME(id, name) [CLOISTER_EXIT_##id] = (name),
	CLOISTER_EXIT_REASONS(EXIT_NAME)
#undef EXIT_NAME
};

/* A rare exit that nothing times takes the slow path and does little there, as WBINVD does. */
static void take_figures(const char *console, struct costs *costs)
{
	for (size_t i = CLOISTER_EXIT_COUNT; i--;) {
		char label[sizeof("cost instruction ")];
		const char *line;

		snprintf(label, sizeof(label), "cost %s ", exit_names[i]);
		line = strstr(console, label);
		costs->each[i] = line ? strtod(line + strlen(label), NULL)
				      : costs->each[CLOISTER_EXIT_INSTRUCTION];
	}
}

static bool await_figures(struct control *control, const char *name, struct costs *costs,
			  struct error *error)
{
	struct watch watch;
	bool done = watch_begin(&watch, control, name, error) &&
		    watch_until_stopped(&watch, now_ms() + PATIENCE_MS, error) == WAIT_DONE &&
		    watch_read(&watch, error);

	if (done)
		take_figures(buffer_string(&watch.text), costs);
	watch_end(&watch);
	return done;
}

static void keep(const struct costs *costs)
{
	json_object *object = costs_to_json(costs);

	mkdir(DAEMON_FOLDER, S_IRWXU);
	if (!json_object_to_file(KEPT_COSTS ".new", object))
		rename(KEPT_COSTS ".new", KEPT_COSTS);
	json_object_put(object);
}

bool costs_measure(struct costs *costs, struct error *error)
{
	struct config config = { .name = "cloister-costs",
				 .cpu_count = 1,
				 .memory = CLOISTER_PAGE_SIZE,
				 .image = IMAGE_FOLDER "/primitive-costs" };
	struct cloister_info_request info;
	struct control control;
	bool done;

	if (!control_open(&control, CONTROL_CHANGE, error))
		return false;
	*costs = (struct costs){ .unit = "cycles" };
	done = control_info(&control, &info, error) && cell_run_briefly(&control, &config, error) &&
	       await_figures(&control, config.name, costs, error);
	costs->per_second = (double)info.machine.tsc_khz * MS_PER_SECOND;
	if (done)
		keep(costs);
	control_close(&control);
	return done || fail_in(error, "cannot measure this machine's costs");
}

bool costs_of_this_machine(struct costs *costs, struct error *error)
{
	return costs_read(KEPT_COSTS, costs, error) || costs_measure(costs, error);
}

static bool take_number(json_object *object, const char *key, double *number, struct error *error)
{
	json_object *value = json_object_object_get(object, key);

	*number = json_object_get_double(value);
	return ((json_object_is_type(value, json_type_int) ||
		 json_object_is_type(value, json_type_double)) &&
		isfinite(*number) && *number >= 0) ||
	       fail(error, "\"%s\" must be there, as a number that is not negative", key);
}

static bool from_json(json_object *object, struct costs *costs, struct error *error)
{
	const char *unit = json_object_get_string(json_object_object_get(object, "unit"));

	if (!unit || !is_name(unit, sizeof(costs->unit)))
		return fail(error, "\"unit\" must be there, as a word such as \"cycles\"");
	snprintf(costs->unit, sizeof(costs->unit), "%s", unit);
	for (size_t i = 0; i < CLOISTER_EXIT_COUNT; i++)
		if (!take_number(json_object_object_get(object, "costs"), exit_names[i],
				 &costs->each[i], error))
			return fail_in(error, "costs");
	return take_number(object, "per_second", &costs->per_second, error) &&
	       (costs->per_second > 0 || fail(error, "\"per_second\" is 0"));
}

static bool parse(const char *text, struct costs *costs, struct error *error)
{
	enum json_tokener_error flaw;
	json_object *object = json_tokener_parse_verbose(
		strncmp(text, UTF8_MARK, strlen(UTF8_MARK)) ? text : text + strlen(UTF8_MARK),
		&flaw);
	bool done =
		object ? from_json(object, costs, error)
		       : fail(error,
			      "this is not JSON in UTF-8 (%s); \"cloister costs --json\" writes such a file",
			      json_tokener_error_desc(flaw));

	json_object_put(object);
	return done;
}

bool costs_read(const char *path, struct costs *costs, struct error *error)
{
	int file = open(path, O_RDONLY | O_CLOEXEC);
	struct buffer text = { 0 };
	bool done = ((file >= 0 && buffer_read_all(&text, file, MAX_FILE_SIZE)) ||
		     fail(error, "%s", strerror(errno))) &&
		    (text.size <= MAX_FILE_SIZE ||
		     fail(error, "this is larger than the limit of 64 KiB")) &&
		    parse(buffer_string(&text), costs, error);

	if (file >= 0)
		close(file);
	buffer_free(&text);
	return done || fail_in(error, path);
}

json_object *costs_to_json(const struct costs *costs)
{
	json_object *object = json_object_new_object(), *each = json_object_new_object();

	json_object_object_add(object, "unit", json_object_new_string(costs->unit));
	json_object_object_add(object, "per_second", json_object_new_double(costs->per_second));
	for (size_t i = 0; i < CLOISTER_EXIT_COUNT; i++)
		json_object_object_add(each, exit_names[i], json_object_new_double(costs->each[i]));
	json_object_object_add(object, "costs", each);
	return object;
}
