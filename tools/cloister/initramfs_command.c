// SPDX-License-Identifier: GPL-2.0-only
/* `cloister initramfs`: finds the driver and the agent, and writes the result whole or not at all.
 */
#include <ctype.h>
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "command.h"
#include "initramfs.h"
#include "output.h"

#define AGENT_PATH     IMAGE_FOLDER "/../cloister-agent"
#define MODULES_FOLDER "/lib/modules"
#define DRACUT_SUFFIX  ".img"

/* Of initrd.img-RELEASE or initramfs-RELEASE.img. */
static void guess_release(const char *input, char release[NAME_MAX])
{
	const char *dash = strchr(basename(input), '-');
	struct utsname system;
	char *suffix;

	uname(&system);
	snprintf(release, NAME_MAX, "%s",
		 dash && isdigit((unsigned char)dash[1]) ? dash + 1 : system.release);
	suffix = strrchr(release, '.');
	if (suffix && !strcmp(suffix, DRACUT_SUFFIX))
		*suffix = '\0';
}

static bool find_driver(struct invocation *call, char path[PATH_MAX])
{
	const char *release = call->options[OPTION_RELEASE];
	char guessed[NAME_MAX];
	glob_t found;
	bool exists;

	if (call->options[OPTION_DRIVER])
		return config_set_text(path, PATH_MAX, call->options[OPTION_DRIVER], &call->error);
	guess_release(call->operands[0], guessed);
	release = release ?: guessed;
	snprintf(path, PATH_MAX,
		 MODULES_FOLDER "/%s/{updates/dkms,updates,extra}/cloister-link.ko*", release);
	exists = !glob(path, GLOB_BRACE, NULL, &found);
	if (exists)
		snprintf(path, PATH_MAX, "%s", found.gl_pathv[0]);
	globfree(&found);
	return exists ||
	       fail(&call->error,
		    MODULES_FOLDER
		    "/%s has no cloister-link.ko; name the cell's kernel with --release, or its driver with --driver",
		    release);
}

/* Linux's lib/decompress.c knows each format by its first two bytes. */
static bool check_format(const struct image *input, struct error *error)
{
	static const char *const starts[] = { "07",	  "\x1f\x8b", "\x1f\x9e",
					      "BZ",	  "\x5d\0",   "\xfd\x37",
					      "\x89\x4c", "\x02\x21", "\x28\xb5" };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (input->size >= 2 && !memcmp(input->bytes, starts[i], 2))
			return true;
	return fail(
		error,
		"this is no initramfs: neither a cpio archive nor compressed as Linux can unpack");
}

/* An initramfs may hold keys, so the result is as private as the input. */
static bool replace_file(const char *path, const char *model, const struct buffer *contents,
			 struct error *error)
{
	char temporary[PATH_MAX + sizeof(".XXXXXX")];
	struct stat status;
	FILE *file;
	bool done;

	if (!stat(path, &status) && !S_ISREG(status.st_mode))
		return fail(error, "%s: this is not a regular file", path);
	snprintf(temporary, sizeof(temporary), "%s.XXXXXX", path);
	file = fdopen(mkstemp(temporary), "w");
	if (!file)
		return fail(error, "%s: cannot make a file in its folder", path);
	done = !stat(model, &status) && !fchmod(fileno(file), status.st_mode & DEFFILEMODE) &&
	       fwrite(contents->data, contents->size, 1, file) && !fflush(file) &&
	       !fsync(fileno(file)) && !rename(temporary, path);
	if (!done) {
		error_set(error, "%s: %s", path, strerror(errno));
		unlink(temporary);
	}
	fclose(file);
	return done;
}

enum status command_initramfs(struct invocation *call)
{
	const char *input_path = call->operands[0], *output_path = call->operands[1];
	struct image input = { 0 }, agent = { 0 }, driver = { 0 };
	struct error *error = &call->error;
	struct buffer output = { 0 };
	char driver_path[PATH_MAX];
	bool done = image_open(input_path, &input, error) &&
		    (check_format(&input, error) || fail_in(error, input_path)) &&
		    find_driver(call, driver_path) && image_open(driver_path, &driver, error) &&
		    image_open(AGENT_PATH, &agent, error);

	if (done) {
		sigset_t signals = signals_hold();

		initramfs_add(&input, &agent, &driver, &output);
		done = replace_file(output_path, input_path, &output, error);
		signals_release(&signals);
	}
	if (done && call->options[OPTION_JSON]) {
		struct report report = report_begin(true);

		report_text(&report, "driver", driver_path);
		report_size(&report, "size", output.size);
		report_end(&report);
	}
	buffer_free(&output);
	image_close(&input);
	image_close(&agent);
	image_close(&driver);
	return status_of(done);
}
