// SPDX-License-Identifier: GPL-2.0-only
/* Reads image files that change, or are too large. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "testing.h"
#include "image.h"

#define CONTENTS "an image"

static struct error error;

static bool open_descriptor(int file, struct image *image)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	return image_open(path, image, &error);
}

static void an_image_outlasts_its_file(void **state)
{
	int file = memfd_create("image", 0);
	struct image image = { 0 };

	(void)state;
	assert_int_equal(write(file, CONTENTS, sizeof(CONTENTS)), sizeof(CONTENTS));
	assert_true(open_descriptor(file, &image));
	assert_int_equal(ftruncate(file, 0), 0);
	assert_int_equal(image.size, sizeof(CONTENTS));
	assert_memory_equal(image.bytes, CONTENTS, sizeof(CONTENTS));
	image_close(&image);
	close(file);
}

static void a_huge_file_is_refused_unread(void **state)
{
	int file = memfd_create("image", 0);
	struct image image = { 0 };

	(void)state;
	assert_int_equal(ftruncate(file, TIB), 0);
	assert_false(open_descriptor(file, &image));
	assert_non_null(strstr(error.text, "the limit is 3 GiB"));
	close(file);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_image_outlasts_its_file),
		cmocka_unit_test(a_huge_file_is_refused_unread),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
