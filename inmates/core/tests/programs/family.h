/* SPDX-License-Identifier: GPL-2.0-only */
/* For test programs that start confined copies of themselves, one at a time. */
#ifndef CORE_TESTS_FAMILY_H
#define CORE_TESTS_FAMILY_H

#include <cloister/core/program.h>

#define CHILD_MEMORY 0x180000
#define CHILD_BADGE  7

#define EXPECT(condition) \
	((condition) ? (void)0 : panic("FAILED at line %d: %s", __LINE__, #condition))
#define EXPECT_OK(call) must(call, "FAILED: " #call)

struct family {
	cap_t memory, endpoint, common;
	struct program child;
};

static inline void family_found(struct family *family)
{
	EXPECT_OK(object_create(CORE_UNTYPED, CHILD_MEMORY, &family->memory));
	EXPECT_OK(object_create(CORE_ENDPOINT, 0, &family->endpoint));
	EXPECT_OK(object_create(CORE_ENDPOINT, 0, &family->common));
}

static inline struct program_plan family_plan(const struct family *family, const char *arguments)
{
	return (struct program_plan){ .name = program_name(),
				      .arguments = arguments,
				      .image = file_find(program_name()),
				      .memory = family->memory,
				      .parent = family->endpoint,
				      .badge = CHILD_BADGE,
				      .common = family->common,
				      .confined = true };
}

static inline void family_load(struct family *family, const char *arguments)
{
	struct program_plan plan = family_plan(family, arguments);

	EXPECT_OK(program_load(&plan, &family->child));
}

static inline void family_start(struct family *family, const char *arguments)
{
	family_load(family, arguments);
	EXPECT_OK(core_start(family->child.thread));
}

#endif
