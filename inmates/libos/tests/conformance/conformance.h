/* SPDX-License-Identifier: BSD-2-Clause */
/* An ordinary Linux program that prints what system calls do. It holds no expected results. */
#ifndef CONFORMANCE_H
#define CONFORMANCE_H

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define PAGE	    4096L
#define MILLISECOND 1000000L
#define BAD_POINTER ((void *)8)

/* Prints the expression with its value, or with errno if that is -1. */
#define SHOW(expression) show(#expression, (long)(expression))
/* For a descriptor or an address, which may differ: prints only whether there is one. */
#define MAKE(expression) made(#expression, (long)(expression))

void show(const char *expression, long value);
long made(const char *expression, long value);
/* Runs `action`, and prints the signal that it raises, if any, and whether that names `address`. */
void show_fault(const char *what, void (*action)(volatile char *), void *address);
void load_byte(volatile char *address);
void store_byte(volatile char *address);

void try_memory(void);
void try_files(void);
void try_watches(void);
void try_events(void);
void try_sockets(void);
void try_internet(const char *address);
void try_threads(void);
void try_signals(void);
void try_queued_signals(void);
void try_processes(void);
void try_cores(void);
/* What the program does when it has been started by itself, with these words. */
int run_again(char **words);

#define AGAIN "--again"

#endif
