/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The agent of a Linux cell. It may start in an initramfs that is then deleted around it, so it has
 * mounts of its own that are attached nowhere, and what it runs enters the first process's root.
 */
#ifndef AGENT_H
#define AGENT_H

#include "mapped_link.h"

#define SHARES_FOLDER "/run/shares"
#define RETRY_MS      100
#define PATIENCE_MS   (90 * MS_PER_SECOND)

struct system {
	int proc, devices;
};

/* system.c */

void complain(const char *format, ...) PRINTF_LIKE(1, 2);
bool system_open(struct system *system);
/* Calls `take` for each word of the kernel's command line with that start, and counts them. */
size_t for_each_argument(const struct system *system, const char *start, void (*take)(char *rest));
bool enter_current_root(const struct system *system);
/* The folder of the links' device files, or -1. */
int open_links(const struct system *system);

/* network.c: applies an ip= argument, once its interface is there. */
void configure_network(char *argument);
/* shares.c */
void mount_shares(const struct system *system);
/* jobs.c: returns when the link is gone. */
void serve_jobs(const struct system *system, struct mapped_link *end);

#endif
