/* SPDX-License-Identifier: BSD-2-Clause */
/* A trace file: a header, and then events. Documentation/traces.md says what each means. */
#pragma once

#include <caladan.h>

#define TRACE_MAGIC   "CALTRAC\n"
#define TRACE_VERSION 1

struct trace_header {
	char magic[sizeof(TRACE_MAGIC) - 1];
	uint32_t version, reserved;
	uint64_t area_size;
};

enum trace_type {
	TRACE_CHECK = 1, /* size: the CRC-32C of all before it */
	TRACE_END,	 /* the same, and the last */
	TRACE_BEGIN,	 /* the starting state is complete */
	TRACE_CREATE,	 /* as TRACE_OPEN, and a struct trace_log follows */
	TRACE_OPEN,	 /* position: its tail; size: of its buffer */
	TRACE_CLOSE,
	TRACE_REMOVE,
	TRACE_APPEND,
	TRACE_READ,
	TRACE_TRIM,
	TRACE_DROP,
	TRACE_SYNC,
	TRACE_DURABLE, /* no call: all before this position has become so */
	TRACE_TYPES
};

struct trace_event {
	uint64_t time; /* in nanoseconds since TRACE_BEGIN */
	uint64_t position;
	uint32_t size;
	uint8_t type, log;
	uint8_t unpolled; /* 1 if an append or a trim was still waiting for a poll */
	uint8_t reserved;
};

struct trace_log {
	char name[CALADAN_NAME_SIZE];
	uint64_t size;
	uint32_t kind, reserved[3];
};

_Static_assert(sizeof(struct trace_header) == 24 && sizeof(struct trace_event) == 24 &&
		       sizeof(struct trace_log) == 120,
	       "the format is frozen");
