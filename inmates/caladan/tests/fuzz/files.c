// SPDX-License-Identifier: GPL-2.0-only
/*
 * The files' log holds any entries, as a cell may have written them. They are refused, or give a
 * tree whose names are safe for root to use and whose files can be read.
 */
#include <caladan/files.h>
#include <sys/stat.h>

#include "../../files/format.h"
#include "area.h"

#define AREA_SIZE   (CALADAN_FILES_MIN_SIZE + (1 << 20))
#define BUFFER_SIZE (4 * CALADAN_BLOCK)

static void seed_change(struct change change, const char *text)
{
	change.version = FILES_VERSION;
	SEED(sizeof(change) + strlen(text));
	seed_bytes(&change, sizeof(change));
	seed_text(text);
}

void files_seeds(void)
{
	SEED(PART_FILES);
	seed_change((struct change){ .type = CHANGE_BYTES, .file = 2, .offset = 3 }, "early");
	seed_change((struct change){ .type = CHANGE_FILE, .mode = S_IFREG, 2, 1, .size = 6 },
		    "file");
	seed_change((struct change){ .type = CHANGE_FILE, .mode = S_IFDIR, 1 }, "folder");
	seed_change((struct change){ .type = CHANGE_BYTES, .file = 2, .offset = 4 }, "x");
	seed_change((struct change){ .type = CHANGE_FILE, .mode = S_IFLNK, 3, 1 }, "link");
	seed_change((struct change){ .type = CHANGE_REMOVE, .file = 3 }, "");
	seed_end();
}

static void write_entries(struct caladan_area *area)
{
	const struct caladan_options options = { CALADAN_CREATE, CALADAN_LOG, 0, BUFFER_SIZE };
	struct caladan_log *log;

	assert_int_equal(caladan_log_open(area, CALADAN_FILES_LOG, &options, &log), 0);
	assert_int_equal(caladan_trim(log, caladan_tail(log), NULL, NULL), 0);
	while (fuzz_input.left) {
		size_t size = take_number(1);
		void *data;

		assert_int_equal(caladan_entry_create(log, size, 0, &data), 0);
		take_bytes(data, size);
		caladan_append(log, size, NULL, NULL);
	}
	assert_int_equal(caladan_log_close(log), 0);
}

static void check_folder(struct caladan_files *files, const struct caladan_file *folder)
{
	for (struct caladan_file *file = folder->first_child; file; file = file->next_sibling) {
		char bytes[UINT8_MAX];

		assert_true(file->folder == folder && S_ISDIR(folder->mode));
		assert_true(*file->name && !strchr(file->name, '/') &&
			    strcmp(file->name, ".") != 0 && strcmp(file->name, "..") != 0);
		if (!S_ISDIR(file->mode))
			assert_int_equal(caladan_file_read(files, file, 0, bytes, sizeof(bytes)),
					 file->size < sizeof(bytes) ? file->size : sizeof(bytes));
		check_folder(files, file);
	}
}

/* The area lasts from input to input, since making one is slow. */
void files_fuzz(void)
{
	static struct caladan_area *area;
	struct caladan_files *files;
	int error;

	if (!area)
		assert_int_equal(
			caladan_open_device(
				caladan_simulator_device(caladan_simulator_create(AREA_SIZE, 1)),
				CALADAN_CREATE, &area),
			0);
	write_entries(area);
	error = caladan_files_open(area, 0, &files);
	if (error) {
		assert_true(error == -EUCLEAN || error == -EPROTONOSUPPORT);
		return;
	}
	check_folder(files, caladan_files_top(files));
	assert_int_equal(caladan_files_close(files), 0);
}
