/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * /dev/cloister and the clock, for a parent and its family among strangers. It carries out what it
 * is asked, as the driver would, and asserts that the family stays within what root gave it.
 */
#pragma once

#include <poll.h>

#include "../../tests/testing.h"
#include "../children.h"

#define PARENT_NAME   "web"
#define PARENT_CPUS   5
#define PARENT_MEMORY (512 * MIB)
#define FAKE_CPUS     16
#define FAKE_CELLS    48

enum kin {
	KIN_STRANGER,
	KIN_PARENT,
	KIN_CHILD,
	KIN_GRANDCHILD,
};

struct fake_cell {
	struct cell_name name;
	enum kin kin;
	uint32_t id, state, starts, boot_cpu;
	uint32_t allowance; /* of its parent's children */
	uint64_t memory;
	uint64_t images, free_images; /* the bytes that root keeps, and may keep unpaid */
	bool is_kept;
	struct origin origin;
	struct buffer config;
};

/* The machine, and the parent's cell file. */
enum shape {
	SHAPE_CORE = BIT(0), /* and not Linux */
	SHAPE_SEALED = BIT(1),
	SHAPE_HYBRID = BIT(2),	 /* some cores have two threads */
	SHAPE_SHARED = BIT(3),	 /* share-cores */
	SHAPE_YOUNGEST = BIT(4), /* its children are the last generation */
	SHAPE_LONG_NAME = BIT(5),
	SHAPE_MANY_CHILDREN = BIT(6),
};

/* What the parent does when it is resized. */
enum temper {
	TEMPER_KEEPS_CPUS = BIT(0),
	TEMPER_KEEPS_MEMORY = BIT(1),
	TEMPER_DECLINES_CPUS = BIT(2),
	TEMPER_DECLINES_MEMORY = BIT(3),
};

extern struct fake_driver {
	struct cloister_cpu cpus[FAKE_CPUS];
	struct fake_cell cells[FAKE_CELLS]; /* the oldest first */
	size_t count;
	struct fake_cell *parent;
	unsigned int shape, temper;
	uint64_t block_size;	  /* the parent's word */
	unsigned int until_fault; /* the request that takes this to 0 fails */
	bool has_news;
	uint64_t now_ns;
	/* Stands in for any poll() but a pause and a look for news. */
	int (*sleep)(struct pollfd *files, nfds_t count, int timeout);
} driver;

void driver_begin(unsigned int shape);
void driver_end(void);
uint32_t driver_cpus_of(const struct fake_cell *cell);
/* NULL unless the parent has that child now. */
struct fake_cell *driver_child(const char *name);
size_t driver_child_count(void);
/* These two happen behind the worker's back. */
void driver_destroy(struct fake_cell *cell);
void driver_add_grandchild(struct fake_cell *child);
/* With `uploads` more bytes in root, beside what the driver keeps. */
void driver_check_family(uint64_t uploads);

/* reader.c: nursery.c with its files in memory, and with the reader of images in this process. */

/* If not NULL, runs as a reader ends: that may have been taken over. Returns its exit status. */
extern int (*reader_takeover)(void *plan_head, size_t size, int status);
uint64_t reader_uploads(void);
bool reader_plan_holds(struct cloister_array array);
/* Returns false unless a reader runs, whose root folder is the nursery. */
bool reader_open(const char *path, int *file);
