/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What a cell can ask of cloisterd, over its link of CLOISTER_PROTOCOL_REQUESTS. Replies come in
 * order. A reply's `why` is a sentence for people, and goes with a status other than 0.
 *
 * `latency` tells the balancer of the cell's tail latency since its last report.
 *
 * A child cell is made by `begin`, then `upload` for each piece of its image and initrd, in order,
 * and then `run`. Its CPUs and memory come out of the caller's, and go back when it is destroyed.
 * So does the memory for what is uploaded: ENOMEM if the caller cannot spare that.
 */
#pragma once

#include <cloister/link.h>
#include <cloister/typed-calls.h>

#define CLOISTER_REQUESTS_LINK	      "requests"
#define CLOISTER_CHILD_NAME_SIZE      16 /* with the terminator, like the next two */
#define CLOISTER_CHILD_ARGUMENTS_SIZE 1024
#define CLOISTER_WHY_SIZE	      256
#define CLOISTER_UPLOAD_SIZE	      16000
#define CLOISTER_CHILD_TEXT_SIZE      1024

enum cloister_child_kind {
	CLOISTER_CHILD_BARE,
	CLOISTER_CHILD_LINUX,
	CLOISTER_CHILD_CORE,
	CLOISTER_CHILD_DATAPLANE,
};

enum cloister_child_part {
	CLOISTER_CHILD_IMAGE,
	CLOISTER_CHILD_INITRD,
	CLOISTER_CHILD_PARTS,
};

enum cloister_child_state {
	CLOISTER_CHILD_RUNNING,
	CLOISTER_CHILD_STOPPED,
	CLOISTER_CHILD_FAILED,
};

struct cloister_child {
	char name[CLOISTER_CHILD_NAME_SIZE]; /* root sees PARENT.NAME */
	uint64_t memory;
	uint64_t boot_memory; /* as in a cell file; 0 for all of it */
	uint32_t cpu_count;
	uint32_t kind;	   /* enum cloister_child_kind */
	uint32_t children; /* how many it may have in turn, out of its parent's allowance */
	uint32_t state;	   /* enum cloister_child_state, in replies */
};

// clang-format off
#define CLOISTER_REQUESTS_CALLS(CALL, p) \
	CALL(p, 1, latency, (uint64_t nanoseconds;), ()) \
	CALL(p, 2, begin, (), ()) \
	CALL(p, 3, upload, (uint32_t part, size; uint8_t bytes[CLOISTER_UPLOAD_SIZE];), ()) \
	CALL(p, 4, run, \
	     (struct cloister_child child; char arguments[CLOISTER_CHILD_ARGUMENTS_SIZE];), \
	     (char why[CLOISTER_WHY_SIZE];)) \
	CALL(p, 5, destroy, (char name[CLOISTER_CHILD_NAME_SIZE];), (char why[CLOISTER_WHY_SIZE];)) \
	CALL(p, 6, list, (uint64_t index;), (struct cloister_child child;)) \
	CALL(p, 7, console, (char name[CLOISTER_CHILD_NAME_SIZE]; uint64_t position;), \
	     (uint64_t position; uint32_t size, state; char text[CLOISTER_CHILD_TEXT_SIZE];))
// clang-format on

CLOISTER_DECLARE_CALLS(cloister_requests, CLOISTER_REQUESTS_CALLS)
