/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What a program finds when it starts: capabilities at fixed indexes, and pages at fixed addresses.
 * All the addresses are high, which leaves the usual ones to Linux programs.
 */
#ifndef CLOISTER_CORE_ENVIRONMENT_H
#define CLOISTER_CORE_ENVIRONMENT_H

#include <cloister/hypercall.h>
#include <cloister/link.h>
#include <cloister/core/abi.h>

#define CORE_MEMORY_RANGES    2 /* below 4 GiB, and above */
#define CORE_PROGRAM_SLOTS    4096
#define CORE_DEFAULT_PRIORITY 3

enum {
	/* Every program has these. */
	CAP_TABLE,
	CAP_SPACE,
	CAP_THREAD,
	CAP_PARENT, /* the endpoint that hears of its end and its faults */
	CAP_COMMON, /* an endpoint that it shares with its siblings */
	CAP_VIEW,
	CAP_INFO,
	CAP_FILES,
	CAP_MEMORY, /* untyped; the later ones may be empty */
	/* A confined program has none of these. */
	CAP_CONSOLE = CAP_MEMORY + CORE_MEMORY_RANGES,
	CAP_SHARED, /* a frame that all nodes have */
	CAP_GRANTS, /* a frame at CLOISTER_GRANTS_ADDRESS, with whatever root has granted there */
	CAP_KCB,
	CAP_PORTS,
	CAP_UART_PIN, /* on node 0 */
	CAP_FUNCTIONS,
	CAP_LINKS = CAP_FUNCTIONS + CLOISTER_PCI_SLOTS * (1 + CLOISTER_BARS), /* a frame: link.h */
	CAP_LINK_PINS,
	CAP_ROSTER = CAP_LINK_PINS + CLOISTER_LINK_PINS, /* only for init */
	CAP_FIRST_FREE
};

/* No function is ever in slot 0, so its indexes are free for these. */
#define CAP_POOL \
	CAP_FUNCTIONS /* a frame for each range of memory, if the nodes have it in common */
#define CAP_SEGMENTS	    (CAP_POOL + CORE_MEMORY_RANGES) /* the frames of the program's own image */
#define CORE_SEGMENT_FRAMES 3

#define CAP_FUNCTION(slot) (CAP_FUNCTIONS + (slot) * (1 + CLOISTER_BARS))
#define CAP_BAR(slot, bar) (CAP_FUNCTION(slot) + 1 + (bar))

#define CORE_VIEW_ADDRESS      0x7f0000000000ULL /* struct core_view */
#define CORE_INFO_ADDRESS      0x7f0000010000ULL /* struct core_info */
#define CORE_INFO_SIZE	       0x10000ULL
#define CORE_ARGUMENTS_ADDRESS 0x7f0000020000ULL /* "NAME\0ARGUMENTS\0" */
#define CORE_ARGUMENTS_SIZE    0x4000ULL
#define CORE_CONSOLE_ADDRESS   0x7f0000040000ULL
#define CORE_STACK_ADDRESS     0x7f0000100000ULL
#define CORE_STACK_SIZE	       0x20000ULL
#define CORE_IMAGE_ADDRESS     0x7f0000200000ULL /* where programs are linked */
#define CORE_IMAGE_END	       0x7f0040000000ULL
#define CORE_SHARED_ADDRESS    0x7f0040000000ULL
#define CORE_SHARED_SIZE       CLOISTER_PAGE_SIZE
#define CORE_FILES_ADDRESS     0x7f0080000000ULL
#define CORE_HEAP_ADDRESS      0x7f1000000000ULL

/* The first word of a call to CAP_PARENT. The second is a status. */
enum core_parent_request {
	CORE_PARENT_EXIT,
	CORE_PARENT_STOP_CELL,
};

#define CORE_MAX_MODULES 512

struct core_module {
	uint64_t offset, size; /* from CORE_FILES_ADDRESS */
	uint64_t name;	       /* where its command line is in `names` */
};

struct core_function {
	uint16_t vendor, device; /* 0 for an empty slot */
	uint32_t class_revision;
	struct {
		gpa_t address;
		uint64_t size; /* 0 if it is no memory BAR */
	} bars[CLOISTER_BARS];
};

/* The same on all nodes. */
struct core_info {
	uint32_t node_count, module_count;
	struct core_function functions[CLOISTER_PCI_SLOTS];
	struct core_module modules[CORE_MAX_MODULES];
	char names[];
};

/* The frames that a program gets mapped, whole, if it has their capabilities. */
struct core_standard_mapping {
	uint64_t frame, address, rights;
};

#define CORE_STANDARD_MAPPINGS                                                                  \
	{ CAP_VIEW, CORE_VIEW_ADDRESS, CORE_READ }, { CAP_INFO, CORE_INFO_ADDRESS, CORE_READ }, \
		{ CAP_FILES, CORE_FILES_ADDRESS, CORE_READ | CORE_LARGE },                      \
		{ CAP_CONSOLE, CORE_CONSOLE_ADDRESS, CORE_READ | CORE_WRITE },                  \
		{ CAP_SHARED, CORE_SHARED_ADDRESS, CORE_READ | CORE_WRITE | CORE_LARGE },

#endif
