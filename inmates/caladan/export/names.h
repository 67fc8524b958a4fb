/* SPDX-License-Identifier: BSD-2-Clause */
/* The answers of <cloister/link-export.h>: a cell's own, or root's from a stopped cell's disk. */
#pragma once

#include <caladan.h>
#include <cloister/link-export.h>

struct caladan_names {
	struct caladan_area *area;
	uint8_t *buffer;	    /* of CLOISTER_EXPORT_BUFFER_SIZE bytes */
	uint64_t instance;	    /* random, and part of each file's identity */
	struct caladan_log *peeked; /* one that the program does not have open */
	struct caladan_log *log;    /* that `reader` reads */
	struct caladan_reader *reader;
	struct caladan_entry entry; /* the reader's last, if it has data */
};

int caladan_names_open(struct caladan_names *names, struct caladan_area *area, void *buffer);
void caladan_names_close(struct caladan_names *names);
/* Polls the area. False if it waits for the disk, and has to be asked again. */
bool caladan_names_answer(struct caladan_names *names, struct cloister_export_request *request,
			  struct cloister_export_reply *reply);

/* logs.c */

int caladan_names_find_log(struct caladan_names *names, const char *name,
			   struct cloister_export_facts *facts);
int caladan_names_read_log(struct caladan_names *names,
			   const struct cloister_export_read_log_request *request,
			   struct cloister_export_read_log_reply *reply);
/* Lets go of all logs. It takes the names. */
void caladan_names_forget(void *context);
