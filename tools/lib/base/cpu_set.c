// SPDX-License-Identifier: GPL-2.0-only
/* Sets of CPUs. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cpu_set.h"

#define SPACES	 " \t"
#define ELLIPSIS "..."

void cpu_set_add(struct cpu_set *set, uint32_t cpu)
{
	set->words[cpu / CPU_SET_WORD_BITS] |= 1ULL << (cpu % CPU_SET_WORD_BITS);
}

bool cpu_set_has(const struct cpu_set *set, uint32_t cpu)
{
	return cpu < MAX_CPUS &&
	       (set->words[cpu / CPU_SET_WORD_BITS] >> (cpu % CPU_SET_WORD_BITS) & 1);
}

uint32_t cpu_set_next(const struct cpu_set *set, uint32_t cpu)
{
	while (cpu < MAX_CPUS) {
		uint64_t rest = set->words[cpu / CPU_SET_WORD_BITS] >> (cpu % CPU_SET_WORD_BITS);

		if (rest)
			return cpu + __builtin_ctzll(rest);
		cpu += CPU_SET_WORD_BITS - cpu % CPU_SET_WORD_BITS;
	}
	return MAX_CPUS;
}

uint32_t cpu_set_count(const struct cpu_set *set)
{
	uint32_t count = 0;

	for_each_cpu(cpu, set)
		count++;
	return count;
}

/* Moves `text` past a number and the spaces around it. */
static bool take_number(const char **text, unsigned long *number)
{
	char *end;

	*text += strspn(*text, SPACES);
	if (!isdigit((unsigned char)**text))
		return false;
	*number = strtoul(*text, &end, DECIMAL);
	*text = end + strspn(end, SPACES);
	return true;
}

static bool take_range(const char **text, unsigned long *first, unsigned long *last)
{
	if (!take_number(text, first))
		return false;
	*last = *first;
	if (**text != '-')
		return true;
	++*text;
	return take_number(text, last);
}

bool cpu_set_parse(struct cpu_set *set, const char *text, struct error *error)
{
	const char *rest = text;

	do {
		unsigned long first, last;

		if (!take_range(&rest, &first, &last))
			return fail(error, "\"%s\" is not a list of CPUs; write it like \"2-3,6\"",
				    text);
		if (first > last)
			return fail(error, "the range %lu-%lu runs backwards", first, last);
		if (last >= MAX_CPUS)
			return fail(error, "CPU numbers end at %d", MAX_CPUS - 1);
		for (unsigned long cpu = first; cpu <= last; cpu++) {
			if (cpu_set_has(set, cpu))
				return fail(error, "CPU %lu is listed twice", cpu);
			cpu_set_add(set, cpu);
		}
		if (*rest == ',')
			rest += 1 + strspn(rest + 1, SPACES);
	} while (*rest);
	return true;
}

void cpu_set_format(const struct cpu_set *set, struct buffer *text)
{
	const char *separator = "";

	for_each_cpu(cpu, set) {
		bool follows = cpu && cpu_set_has(set, cpu - 1);
		char item[sizeof(",4294967295")];

		if (follows && cpu_set_has(set, cpu + 1))
			continue;
		snprintf(item, sizeof(item), "%s%u", follows ? "-" : separator, cpu);
		buffer_append_string(text, item);
		separator = ",";
	}
}

struct cpu_text cpu_set_describe(const struct cpu_set *set)
{
	struct buffer list = { 0 };
	struct cpu_text cpus;
	const int room = sizeof(cpus.text) - sizeof(ELLIPSIS);

	cpu_set_format(set, &list);
	snprintf(cpus.text, sizeof(cpus.text), "%.*s%s", room, list.size ? list.data : "none",
		 list.size > (size_t)room ? ELLIPSIS : "");
	buffer_free(&list);
	return cpus;
}
