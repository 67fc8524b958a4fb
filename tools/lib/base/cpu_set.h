/* SPDX-License-Identifier: GPL-2.0-only */
/* A set of root's CPU numbers, and its text form "2-3,6". All zeroes is the empty set. */
#ifndef TOOLS_CPU_SET_H
#define TOOLS_CPU_SET_H

#include "buffer.h"
#include "error.h"

#define MAX_CPUS	  8192 /* Linux's own limit on x86 */
#define CPU_SET_WORD_BITS 64
#define CPU_TEXT_SIZE	  256

struct cpu_set {
	uint64_t words[MAX_CPUS / CPU_SET_WORD_BITS];
};

struct cpu_text {
	char text[CPU_TEXT_SIZE];
};

void cpu_set_add(struct cpu_set *set, uint32_t cpu);
bool cpu_set_has(const struct cpu_set *set, uint32_t cpu);
uint32_t cpu_set_count(const struct cpu_set *set);
/* The lowest member that is at least `cpu`, or MAX_CPUS. */
uint32_t cpu_set_next(const struct cpu_set *set, uint32_t cpu);

#define for_each_cpu(cpu, set)                                      \
	for (uint32_t cpu = cpu_set_next(set, 0); (cpu) < MAX_CPUS; \
	     (cpu) = cpu_set_next(set, (cpu) + 1))

/* Adds the CPUs that `text` lists, of which there must be one at least. */
bool cpu_set_parse(struct cpu_set *set, const char *text, struct error *error);
void cpu_set_format(const struct cpu_set *set, struct buffer *text);
/* For people: "none" if it is empty, and cut short if it is very long. */
struct cpu_text cpu_set_describe(const struct cpu_set *set);

#endif
