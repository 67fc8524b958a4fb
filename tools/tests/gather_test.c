// SPDX-License-Identifier: GPL-2.0-only
/* What a dataplane cell gets of root's files, and what it does not. */
#include <elf.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cpio.h"
#include "gather.h"
#include "testing.h"

#define SELF	    "/proc/self/exe"
#define HEADER_SIZE 1024 /* holds an ELF file's program headers */

static char folder[] = "/tmp/cloister-gather-XXXXXX";
static struct config config;
static struct gathering gathering;
static struct error error;

static void write_file(const char *name, const void *bytes, size_t size)
{
	int file = creat(name, S_IRWXU);

	assert_int_equal(write(file, bytes, size), size);
	close(file);
}

static void write_text(const char *name, const char *text)
{
	write_file(name, text, strlen(text));
}

static const char *in_folder(const char *name)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	return path;
}

static void begin(void)
{
	static const struct image no_initrd;

	gathering_free(&gathering);
	gathering = (struct gathering){ .config = &config, .initrd = &no_initrd };
	config = (struct config){ .name = "web", .memory = 64 * MIB };
}

static bool gather_named(const char *name)
{
	return read_files(&config, (struct value){ name, strlen(name) + 1 }, &error) &&
	       files_resolve(&config, folder, &error) && gather_files(&gathering, &error);
}

static bool has_text(const char *path, const char *text)
{
	struct image archive = { (uint8_t *)gathering.archive.data, gathering.archive.size };
	struct image file = cpio_find(&archive, path);

	return file.bytes && memmem(file.bytes, file.size, text, strlen(text));
}

static void assert_says(bool done, const char *words)
{
	assert_false(done);
	assert_string_equal(strstr(error.text, words) ? words : error.text, words);
}

static void a_link_in_a_folder_brings_nothing_along(void **state)
{
	(void)state;
	assert_int_equal(mkdir("site", S_IRWXU) | symlink(in_folder("secret"), "site/link"), 0);
	assert_int_equal(mkfifo("site/pipe", S_IRWXU) | symlink("site", "current"), 0);
	write_text("site/page", "welcome");
	write_text("site/empty", "");
	write_text("secret", "hidden");
	begin();
	assert_true(gather_named("current:/var/www"));
	assert_true(has_text("/var/www/page", "welcome") && has_text("/var/www/empty", ""));
	assert_true(set_has(&gathering.paths, "/var/www/link"));
	assert_null(memmem(gathering.archive.data, gathering.archive.size, "hidden", 6));

	begin();
	assert_true(gather_named(in_folder("current/link")));
	assert_true(has_text(in_folder("secret"), "hidden"));
	begin();
	assert_true(gather_named("site/page:/etc/"));
	assert_true(has_text("/etc/page", "welcome") && has_text("/etc/hosts", " web\n"));
	assert_true(has_text("/etc/passwd", "root:x:0:0:") && !has_text("/etc/passwd", "/home"));
}

static void bad_files_are_named(void **state)
{
	(void)state;
	begin();
	assert_says(gather_named("missing"), "missing: No such file");
	assert_says(gather_named("/dev/null"), "neither a regular file nor a folder");
	assert_says(gather_named(":/etc"), "names no file");
	assert_int_equal(symlink("loop", "loop"), 0);
	assert_says(gather_named("loop"), "symbolic links");
	config.memory = KIB;
	assert_says(gather_named(SELF), "raise \"memory\"");
}

static void a_script_brings_only_a_program(void **state)
{
	(void)state;
	begin();
	write_text("script", "#!/etc/passwd\n");
	assert_says(gather_program(&gathering, in_folder("script"), &error), "no x86-64 ELF file");
	write_text("script", "#! \r\n");
	assert_says(gather_program(&gathering, in_folder("script"), &error),
		    "names no interpreter");
	write_text("script", "#!/usr/bin/env -S A=b no-such-program\n");
	assert_says(gather_program(&gathering, in_folder("script"), &error),
		    "no-such-program, which is not in");
	assert_true(set_has(&gathering.libraries, "libc.so.6"));
}

static void damaged_programs_are_read_safely(void **state)
{
	unsigned int seed = 1, refused = 0;
	struct image program;

	(void)state;
	assert_true(image_open("/usr/bin/true", &program, &error));
	assert_true(program_has_needs(&program));
	for (int round = 0; round < 40; round++) {
		uint8_t *bytes = memcpy(allocate(program.size), program.bytes, program.size);

		for (int change = 0; change < 30; change++)
			bytes[EI_NIDENT + rand_r(&seed) % HEADER_SIZE] = rand_r(&seed);
		write_file("damaged", bytes,
			   round % 2 ? program.size : rand_r(&seed) % program.size);
		free(bytes);
		begin();
		refused += !gather_program(&gathering, in_folder("damaged"), &error);
	}
	assert_in_range(refused, 1, 39);
	image_close(&program);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_link_in_a_folder_brings_nothing_along),
		cmocka_unit_test(bad_files_are_named),
		cmocka_unit_test(a_script_brings_only_a_program),
		cmocka_unit_test(damaged_programs_are_read_safely),
	};
	int failures;

	if (!mkdtemp(folder) || chdir(folder))
		return EXIT_FAILURE;
	failures = cmocka_run_group_tests(tests, NULL, NULL);
	nftw(folder, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
	return failures;
}
