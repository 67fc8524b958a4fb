/* SPDX-License-Identifier: BSD-2-Clause */
/* The requests of /dev/cloister with which root learns why a cell failed, and looks inside one. */
#ifndef CLOISTER_DEBUG_H
#define CLOISTER_DEBUG_H

#include <cloister/control.h>
#include <cloister/core-boot.h>
#include <cloister/vitals.h>

#define CLOISTER_KEPT_FAILURES 8 /* of each cell */

struct cloister_failure {
	uint64_t number; /* from 1 */
	uint64_t time;	 /* in nanoseconds since 1970 */
	uint64_t console_start, console_end;
	uint64_t image_stamp;		 /* of the load that it ran */
	struct cloister_stop_cause stop; /* `cpu` is root's number for it */
	uint32_t node;			 /* of a core cell: the one whose kernel had that CPU */
	uint8_t kernel_build_id[CLOISTER_BUILD_ID_SIZE];
	struct cloister_crash crash; /* the cell's own account, unchecked */
};

struct cloister_held_cpu {
	uint32_t cpu;
	uint32_t pace; /* enum cloister_pace */
	struct cloister_registers registers;
};

struct cloister_memory_request {
	struct cloister_request request;
	gpa_t address;
	struct cloister_array bytes;
};

/* Lists struct cloister_failure, the oldest first. */
#define CLOISTER_CELL_FAILURES CLOISTER_IOCTL(0xa0, cloister_list_request)
/*
 * Holds all of a cell's CPUs, and lists a struct cloister_held_cpu for each, with the pace that it
 * had. From then until the file is closed, the cell can be stopped or destroyed, but nothing else
 * changes it: a restart waits, and so does its watchdog. A file holds one cell at most.
 */
#define CLOISTER_DEBUG_HOLD CLOISTER_IOCTL(0xa1, cloister_list_request)
/* Takes that list back. A CPU that is to stay held keeps its old registers until it goes on. */
#define CLOISTER_DEBUG_RESUME CLOISTER_IOCTL(0xa2, cloister_list_request)
/* These copy physical memory, while all CPUs are held. */
#define CLOISTER_DEBUG_READ  CLOISTER_IOCTL(0xa3, cloister_memory_request)
#define CLOISTER_DEBUG_WRITE CLOISTER_IOCTL(0xa4, cloister_memory_request)

#endif
