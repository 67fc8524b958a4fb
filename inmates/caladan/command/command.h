/* SPDX-License-Identifier: GPL-2.0-only */
/* The `caladan` command. Only `restore` and `replay` write. */
#ifndef CALADAN_COMMAND_H
#define CALADAN_COMMAND_H

#include <caladan.h>
#include <json-c/json_object.h>

struct job {
	const char *path;
	bool json, raw;
	bool replace, partial, unordered; /* these five are for `replay` */
	double speed;
	unsigned int copies;
	json_object *rows; /* of `list` and `check` */
};

/* Each does its part for one log, and returns false if the command is to fail. */
bool list_log(struct job *job, const struct caladan_listing *listing, struct caladan_log *log);
bool check_log(struct job *job, const struct caladan_listing *listing, struct caladan_log *log);
bool dump_log(struct job *job, const struct caladan_listing *listing, struct caladan_log *log);

bool restore_log(const struct job *job, const char *name, const char *copy_path);
bool replay_trace(const struct job *job, const char *trace_path);

/* Prints caladan_error() on standard error, and returns false. */
bool complain(const struct job *job);
void print_json(json_object *value);

#endif
