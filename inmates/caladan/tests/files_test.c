// SPDX-License-Identifier: GPL-2.0-only
/* Files against a model of them: through cleaning, a full disk, crashes and a hostile log. */
#include <caladan/files.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "../files/format.h"
#include "../lib/util.h"
#include "support.h"

#define DISK_SIZE     (CALADAN_FILES_MIN_SIZE + (64 << 10))
#define NAMES	      6 /* the odd ones lie in a folder */
#define LARGEST_FILE  (300 << 10)
#define MOST_UNSYNCED 12
#define FILE_MODE     (S_IFREG | 0644)
#define FOLDER_MODE   (S_IFDIR | 0755)

struct model {
	struct {
		bool exists;
		uint64_t size;
		uint8_t bytes[LARGEST_FILE];
	} files[NAMES];
};

struct action {
	enum {
		CREATE,
		WRITE,
		RESIZE,
		RENAME,
		REMOVE
	} kind;
	unsigned int name, other;
	uint64_t offset, size, source;
};

static struct caladan_simulator *disk;
static struct caladan_area *area;
static struct caladan_files *files;
static uint8_t noise[2 * LARGEST_FILE], scratch[LARGEST_FILE];
static unsigned short seed[3];

static uint64_t draw(uint64_t bound)
{
	return nrand48(seed) % bound;
}

static int mount(unsigned int flags)
{
	int error = caladan_open_device(caladan_simulator_device(disk), flags, &area);

	if (!error && (error = caladan_files_open(area, flags, &files)))
		caladan_close(area);
	return error;
}

static void unmount(void)
{
	caladan_files_close(files);
	caladan_close(area);
}

static struct caladan_file *create(struct caladan_file *folder, const char *name, uint32_t mode)
{
	struct caladan_file *file = NULL;

	assert_ok(
		caladan_file_create(files, folder ?: caladan_files_top(files), name, mode, &file));
	return file;
}

static void begin(uint64_t size, unsigned int number)
{
	memcpy(seed, (unsigned short[]){ number, 1, 2 }, sizeof(seed));
	for (size_t at = 0; at < sizeof(noise); at++)
		noise[at] = at * at >> 5 ^ at >> 9;
	disk = caladan_simulator_create(size, number);
	assert_ok(mount(CALADAN_CREATE));
	create(NULL, "folder", FOLDER_MODE);
	assert_ok(caladan_files_sync(files));
}

static void end(void)
{
	unmount();
	caladan_simulator_destroy(disk);
}

static struct caladan_file *folder_of(unsigned int name)
{
	return name % 2 ? caladan_file_find(caladan_files_top(files), "folder")
			: caladan_files_top(files);
}

static const char *text_of(unsigned int name)
{
	return &"abcdef"[name];
}

static struct caladan_file *file_of(unsigned int name)
{
	return caladan_file_find(folder_of(name), text_of(name));
}

static struct action choose(const struct model *model)
{
	struct action action = { WRITE, draw(NAMES), draw(NAMES), .source = draw(LARGEST_FILE) };
	uint64_t size = model->files[action.name].size, kind = draw(40);

	action.offset = draw(2) && size < LARGEST_FILE ? size : draw(LARGEST_FILE);
	action.size = 1 + draw(min(LARGEST_FILE - action.offset, draw(2) ? 100 : LARGEST_FILE));
	if (!model->files[action.name].exists)
		action.kind = CREATE;
	else if (kind < 4)
		action.kind = kind == 0 ? REMOVE : kind == 1 ? RENAME : RESIZE;
	return action;
}

static void set_size(struct model *model, unsigned int name, uint64_t size)
{
	if (size > model->files[name].size)
		memset(model->files[name].bytes + model->files[name].size, 0,
		       size - model->files[name].size);
	model->files[name].size = size;
}

static void imagine(struct model *model, struct action action)
{
	typeof(*model->files) *file = &model->files[action.name];

	if (action.kind == WRITE) {
		set_size(model, action.name, max(file->size, action.offset + action.size));
		memcpy(file->bytes + action.offset, noise + action.source, action.size);
	} else if (action.kind == RESIZE) {
		set_size(model, action.name, action.offset);
	} else if (action.kind != RENAME || action.name != action.other) {
		if (action.kind == RENAME)
			model->files[action.other] = *file;
		file->exists = action.kind == CREATE;
		file->size = 0;
	}
}

static bool perform(struct action action)
{
	struct caladan_file *file = file_of(action.name);

	switch (action.kind) {
	case CREATE:
		return !caladan_file_create(files, folder_of(action.name), text_of(action.name),
					    FILE_MODE, &file);
	case WRITE:
		return caladan_file_write(files, file, action.offset, noise + action.source,
					  action.size) == (ssize_t)action.size;
	case RESIZE:
		return !caladan_file_resize(files, file, action.offset);
	case RENAME:
		return !caladan_file_rename(files, file, folder_of(action.other),
					    text_of(action.other));
	default:
		return !caladan_file_remove(files, file);
	}
}

static void read_all(struct model *found)
{
	for (unsigned int name = 0; name < NAMES; name++) {
		struct caladan_file *file = file_of(name);

		found->files[name].exists = file;
		found->files[name].size = file ? file->size : 0;
		if (file)
			assert_int_equal(caladan_file_read(files, file, 0, found->files[name].bytes,
							   LARGEST_FILE),
					 file->size);
	}
}

static bool is_same(const struct model *one, const struct model *other)
{
	for (unsigned int name = 0; name < NAMES; name++)
		if (one->files[name].exists != other->files[name].exists ||
		    one->files[name].size != other->files[name].size ||
		    memcmp(one->files[name].bytes, other->files[name].bytes,
			   one->files[name].size) != 0)
			return false;
	return true;
}

static struct model live, synced, found, partial;

/* Whether what was found is the write, cut short anywhere. */
static bool is_part_of(struct action write)
{
	const uint8_t *bytes = found.files[write.name].bytes + write.offset;
	uint64_t most = min(write.size, found.files[write.name].size - write.offset);

	if (write.kind != WRITE || found.files[write.name].size <= write.offset)
		return false;
	for (write.size = 0;
	     write.size < most && bytes[write.size] == noise[write.source + write.size];)
		write.size++;
	partial = synced;
	imagine(&partial, write);
	return is_same(&partial, &found);
}

/* The files must be as they were after the last sync and some first part of what followed. */
static void check_recovery(const struct action *unsynced, unsigned int count)
{
	read_all(&found);
	for (unsigned int done = 0; !is_same(&synced, &found); done++) {
		assert_true(done < count);
		if (is_part_of(unsynced[done]))
			break;
		imagine(&synced, unsynced[done]);
	}
	live = synced = found;
}

static unsigned int work_until_cut(struct action *unsynced)
{
	for (unsigned int count = 0;;) {
		unsynced[count] = choose(&live);
		imagine(&live, unsynced[count]);
		if (!perform(unsynced[count++]))
			return count;
		if (!draw(4))
			caladan_files_poll(files);
		if (count < MOST_UNSYNCED && draw(6))
			continue;
		if (caladan_files_sync(files))
			return count;
		for (unsigned int done = 0; done < count; done++)
			imagine(&synced, unsynced[done]);
		count = 0;
	}
}

TEST(a_crash_keeps_all_up_to_some_moment_after_the_last_sync)
{
	unsigned int seeds = strtoul(getenv("SEEDS") ?: "6", NULL, 0);
	struct action unsynced[MOST_UNSYNCED];

	for (unsigned int number = 0; number < seeds; number++) {
		begin(DISK_SIZE, number);
		read_all(&live);
		synced = live;
		for (unsigned int crash = 0; crash < 40; crash++) {
			unsigned int count;

			(draw(4) ? caladan_simulator_cut_after
				 : caladan_simulator_kill_after)(disk, 1 + draw(80));
			count = work_until_cut(unsynced);
			assert_true(caladan_simulator_is_cut(disk));
			unmount();
			assert_ok(mount(0));
			check_recovery(unsynced, count);
		}
		end();
	}
}

TEST(reads_see_all_writes_while_the_log_goes_round)
{
	begin(DISK_SIZE, 0);
	read_all(&live);
	for (unsigned int round = 0; round < 600; round++) {
		struct action action = choose(&live);

		assert_true(perform(action));
		imagine(&live, action);
		if (round % 40 == 0) {
			read_all(&found);
			assert_true(is_same(&live, &found));
		}
	}
	unmount();
	assert_ok(mount(CALADAN_READ_ONLY));
	read_all(&found);
	assert_true(is_same(&live, &found));
	assert_int_equal(caladan_file_change(files, folder_of(1), 0, 0), -EROFS);
	end();
}

static void assert_holds(struct caladan_file *file, uint64_t offset, const uint8_t *bytes,
			 size_t size)
{
	assert_int_equal(caladan_file_read(files, file, offset, scratch, size), size);
	assert_true(!memcmp(scratch, bytes, size));
}

TEST(a_full_disk_can_be_overwritten_and_emptied)
{
	struct caladan_file *file;
	uint64_t total, available;
	ssize_t result;

	begin(DISK_SIZE, 0);
	file = create(NULL, "large", FILE_MODE);
	do
		result = caladan_file_write(files, file, file->size, noise, CALADAN_BLOCK);
	while (result == CALADAN_BLOCK);
	assert_int_equal(result, -ENOSPC);
	caladan_files_space(files, &total, &available);
	assert_true(available < CALADAN_BLOCK && file->size > total - total / 100);
	for (unsigned int round = 0; round < 300; round++) {
		assert_int_equal(caladan_file_write(files, file, 0, noise + round, CALADAN_BLOCK),
				 CALADAN_BLOCK);
		assert_ok(caladan_files_sync(files));
	}
	assert_holds(file, file->size - CALADAN_BLOCK, noise, CALADAN_BLOCK);
	assert_ok(caladan_file_remove(files, file));
	file = create(NULL, "next", FILE_MODE);
	assert_int_equal(caladan_file_write(files, file, 0, noise, sizeof(noise)), sizeof(noise));
	end();
}

TEST(a_file_in_splinters_can_be_cleaned)
{
	struct caladan_file *file;
	uint64_t at = 0;

	begin(DISK_SIZE, 0);
	file = create(NULL, "splinters", FILE_MODE);
	assert_int_equal(caladan_file_write(files, file, 0, noise, LARGEST_FILE), LARGEST_FILE);
	while (at < LARGEST_FILE && caladan_file_write(files, file, at, noise + at, 1) == 1)
		at += 2;
	assert_ok(caladan_file_resize(files, file, at / 2));
	for (unsigned int round = 0; round < 30; round++) {
		struct caladan_file *other = create(NULL, "other", FILE_MODE);

		assert_int_equal(caladan_file_write(files, other, 0, noise, LARGEST_FILE),
				 LARGEST_FILE);
		assert_ok(caladan_file_remove(files, other));
	}
	assert_holds(file, 0, noise, at / 2);
	end();
}

TEST(a_large_log_stays_short_and_so_opens_quickly)
{
	const uint64_t written = 80 << 20;
	struct caladan_file *file;
	struct caladan_log *log;

	begin(2 * written, 0);
	file = create(NULL, "file", FILE_MODE);
	for (uint64_t done = 0; done < written; done += LARGEST_FILE)
		assert_int_equal(caladan_file_write(files, file, 0, noise, LARGEST_FILE),
				 LARGEST_FILE);
	assert_ok(caladan_files_close(files));
	assert_ok(caladan_log_open(area, CALADAN_FILES_LOG, NULL, &log));
	assert_true(status_of(log).tail - status_of(log).head < written / 2);
	caladan_close(area);
	caladan_simulator_destroy(disk);
}

TEST(a_removed_file_lasts_while_it_is_held_and_no_longer)
{
	struct caladan_file *held, *other;

	begin(DISK_SIZE, 0);
	held = create(NULL, "held", FILE_MODE);
	other = create(NULL, "other", FILE_MODE);
	caladan_file_hold(held);
	assert_ok(caladan_file_remove(files, held));
	assert_int_equal(caladan_file_write(files, held, 0, noise, 100), 100);
	for (unsigned int round = 0; round < 30; round++)
		assert_int_equal(caladan_file_write(files, other, 0, noise, LARGEST_FILE),
				 LARGEST_FILE);
	assert_holds(held, 0, noise, 100);
	unmount();
	assert_ok(mount(0));
	assert_null(caladan_file_find(caladan_files_top(files), "held"));
	create(NULL, "new", FILE_MODE);
	unmount();
	assert_ok(mount(0));
	assert_int_equal(caladan_file_find(caladan_files_top(files), "new")->size, 0);
	end();
}

TEST(folders_follow_the_usual_rules)
{
	struct caladan_file *top, *outer, *inner, *file;

	begin(DISK_SIZE, 0);
	top = caladan_files_top(files);
	outer = create(NULL, "outer", FOLDER_MODE);
	inner = create(outer, "inner", FOLDER_MODE);
	file = create(inner, "file", FILE_MODE);
	assert_int_equal(caladan_file_create(files, top, "outer", FILE_MODE, &file), -EEXIST);
	assert_int_equal(caladan_file_create(files, top, "..", FILE_MODE, &file), -EINVAL);
	assert_int_equal(caladan_file_create(files, file, "a", FILE_MODE, &file), -ENOTDIR);
	assert_int_equal(caladan_file_remove(files, outer), -ENOTEMPTY);
	assert_int_equal(caladan_file_rename(files, outer, inner, "a"), -EINVAL);
	assert_int_equal(caladan_file_rename(files, file, top, "folder"), -EISDIR);
	assert_ok(caladan_file_rename(files, inner, top, "folder"));
	assert_ok(caladan_file_change(files, file, 0600, 12345));
	unmount();
	assert_ok(mount(0));
	file = caladan_file_find(folder_of(1), "file");
	assert_true(file && file->mode == (S_IFREG | 0600) && file->modified == 12345);
	end();
}

TEST(a_folder_finds_its_files_while_it_grows_and_shrinks)
{
	const unsigned int count = 3000, kept = 100;
	struct caladan_file *folder;
	char name[16], other[16];

	begin(DISK_SIZE, 0);
	folder = folder_of(1);
	for (unsigned int i = 0; i < count; i++) {
		snprintf(name, sizeof(name), "%u", i);
		create(folder, name, FILE_MODE);
	}
	for (unsigned int i = 0; i < count; i++) {
		snprintf(name, sizeof(name), "%u", i);
		snprintf(other, sizeof(other), "new%u", i % kept);
		assert_ok(
			caladan_file_rename(files, caladan_file_find(folder, name), folder, other));
		assert_null(caladan_file_find(folder, name));
	}
	for (unsigned int i = 0; i < 2 * kept; i++) {
		if (i == kept) {
			unmount();
			assert_ok(mount(0));
		}
		snprintf(name, sizeof(name), "new%u", i % kept);
		assert_string_equal(caladan_file_find(folder_of(1), name)->name, name);
	}
	end();
}

static int mount_after(struct change change, const char *name)
{
	struct {
		struct change change;
		char name[8];
	} entry = { change, "" };
	struct caladan_log *log;
	int error;

	begin(DISK_SIZE, 0);
	caladan_files_close(files);
	assert_ok(caladan_log_open(area, CALADAN_FILES_LOG, NULL, &log));
	memcpy(entry.name, name, strlen(name));
	assert_ok(caladan_append_copy(log, &entry, sizeof(change) + strlen(name), 0, NULL, NULL));
	caladan_close(area);
	error = mount(CALADAN_READ_ONLY);
	if (!error)
		unmount();
	caladan_simulator_destroy(disk);
	return error;
}

TEST(a_log_that_makes_no_sense_is_refused)
{
	const struct change good = { FILES_VERSION, CHANGE_FILE, FOLDER_MODE, .file = 2 };
	struct change newer = good, loop = good, orphan = good, far = good;

	newer.version++;
	loop.folder = good.file;
	orphan.folder = CALADAN_MAX_FILES;
	far.file = UINT32_MAX;
	assert_ok(mount_after(good, "name"));
	assert_int_equal(mount_after(good, "../name"), -EUCLEAN);
	assert_int_equal(mount_after(newer, "name"), -EPROTONOSUPPORT);
	assert_int_equal(mount_after(loop, "name"), -EUCLEAN);
	assert_int_equal(mount_after(orphan, "name"), -EUCLEAN);
	assert_int_equal(mount_after(far, "name"), -EUCLEAN);
}

TEST(an_area_that_is_taken_is_left_as_it_is)
{
	const struct caladan_options whole = { .flags = CALADAN_CREATE };
	struct caladan_listing listing;
	struct caladan_log *log;

	disk = caladan_simulator_create(DISK_SIZE, 0);
	assert_ok(caladan_open_device(caladan_simulator_device(disk), CALADAN_CREATE, &area));
	assert_ok(caladan_log_open(area, "store", &whole, &log));
	assert_int_equal(caladan_files_open(area, CALADAN_CREATE, &files), -ENOSPC);
	assert_false(caladan_list(area, 1, &listing));
	assert_ok(caladan_close(area));
	caladan_simulator_destroy(disk);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_crash_keeps_all_up_to_some_moment_after_the_last_sync),
		cmocka_unit_test(reads_see_all_writes_while_the_log_goes_round),
		cmocka_unit_test(a_full_disk_can_be_overwritten_and_emptied),
		cmocka_unit_test(a_file_in_splinters_can_be_cleaned),
		cmocka_unit_test(a_large_log_stays_short_and_so_opens_quickly),
		cmocka_unit_test(a_removed_file_lasts_while_it_is_held_and_no_longer),
		cmocka_unit_test(folders_follow_the_usual_rules),
		cmocka_unit_test(a_folder_finds_its_files_while_it_grows_and_shrinks),
		cmocka_unit_test(a_log_that_makes_no_sense_is_refused),
		cmocka_unit_test(an_area_that_is_taken_is_left_as_it_is),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
