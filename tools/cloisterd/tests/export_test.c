// SPDX-License-Identifier: GPL-2.0-only
/* Exports: of an area in use, of its disk, and of a cell that lies or says nothing. */
#include <errno.h>
#include <string.h>

#include <caladan/export.h>
#include <caladan/files.h>
#include <caladan/simulator.h>

#include "../export/export.h"
#include "fixture.h"

#define AREA_SIZE  (24 * MIB)
#define LOG_SIZE   (4 * MIB)
#define LARGE	   300000 /* more than two replies hold */
#define MANY_FILES 1200	  /* likewise */
#define READER	   7

static struct caladan_simulator *disk;
static struct caladan_area *area;
static struct caladan_log *events;
static struct caladan_files *files;
static struct caladan_names names;
static struct source own, *source;
static struct stored_source stored;
static struct view view;
static void (*lie)(struct cloister_export_reply *reply);
static uint8_t copy[2 * LOG_SIZE];
static pid_t next_process = READER + 1;

static int ask_own(struct source *unused, struct cloister_export_request *request,
		   struct cloister_export_reply *reply)
{
	(void)unused;
	while (!caladan_names_answer(&names, request, reply))
		;
	if (lie)
		lie(reply);
	return reply->header.status;
}

static struct source *chosen_source(void)
{
	return source;
}

static struct caladan_log *open_log(const char *name, enum caladan_kind kind)
{
	struct caladan_options options = { CALADAN_CREATE, kind, LOG_SIZE, 0 };
	struct caladan_log *log;

	assert_int_equal(caladan_log_open(area, name, &options, &log), 0);
	return log;
}

static int begin(void **state)
{
	(void)state;
	fixture_begin();
	disk = caladan_simulator_create(AREA_SIZE, 1);
	assert_int_equal(caladan_open_device(caladan_simulator_device(disk), CALADAN_CREATE, &area),
			 0);
	events = open_log("events", CALADAN_LOG);
	files = NULL;
	lie = NULL;
	own.ask = ask_own;
	source = &own;
	view = (struct view){ .source = chosen_source };
	return caladan_names_open(&names, area, own.bytes);
}

static int end(void **state)
{
	caladan_names_close(&names);
	if (files)
		caladan_files_close(files);
	caladan_close(area);
	caladan_simulator_destroy(disk);
	return fixture_end(state);
}

static size_t size_of(uint32_t number)
{
	return number % 50 == 49 ? LARGE : number * 37 % 3000;
}

static void append(struct caladan_log *log, uint32_t first, uint32_t last)
{
	for (uint32_t number = first; number < last; number++) {
		void *entry;

		assert_int_equal(caladan_entry_create(log, size_of(number), 0, &entry), 0);
		memset(entry, (int)(number % 255 + 1), size_of(number));
		caladan_append(log, size_of(number), NULL, NULL);
		if (number % 7 == 0 || number + 1 == last)
			assert_int_equal(caladan_sync(log), 0);
	}
}

static struct handle *open_path(const char *path)
{
	struct handle *handle;

	assert_int_equal(view_open(&view, next_process++, path, &handle), 0);
	return handle;
}

/* Into `copy`, in steps of any size. It closes the handle. */
static ssize_t read_rest(struct handle *handle, size_t done)
{
	ssize_t step;

	while ((step = view_read(&view, handle, copy + done, 1 + random_below(100000), done)) > 0)
		done += step;
	view_close(&view, handle);
	return step ?: (ssize_t)done;
}

static void assert_copy_holds(ssize_t size, uint32_t first, uint32_t last)
{
	assert_true(size > 0);
	assert_memory_equal(copy, CALADAN_COPY_MAGIC, strlen(CALADAN_COPY_MAGIC));
	for (ssize_t at = sizeof(struct caladan_copy_header); at < size;) {
		uint64_t word;

		memcpy(&word, copy + at, sizeof(word));
		at += sizeof(word);
		if (!word)
			continue;
		assert_int_equal(word, CALADAN_COPY_ENTRY + size_of(first));
		for (size_t i = 0; i < roundup(size_of(first), sizeof(word)); i++)
			assert_int_equal(copy[at++], i < size_of(first) ? first % 255 + 1 : 0);
		first++;
	}
	assert_int_equal(first, last);
}

static bool note_name(void *context, const char *name, mode_t type)
{
	(void)type;
	buffer_append_string(context, name);
	buffer_append_string(context, " ");
	return true;
}

static void assert_listing(const char *path, int error, const char *expected)
{
	struct buffer listing = { 0 };

	assert_int_equal(view_list(&view, path, note_name, &listing), error);
	if (!error)
		assert_string_equal(buffer_string(&listing), expected);
	buffer_free(&listing);
}

static off_t size_for(pid_t process, const char *path)
{
	struct stat status;

	return view_describe(&view, process, path, &status) ?: status.st_size;
}

static struct caladan_file *make_file(struct caladan_file *folder, const char *name, mode_t mode)
{
	struct caladan_file *file;

	assert_int_equal(caladan_file_create(files, folder, name, mode, &file), 0);
	return file;
}

static void an_open_log_stays_as_it_was_and_reads_alike_in_any_order(void **state)
{
	static uint8_t piece[5000];
	struct handle *handle;
	ssize_t size;

	(void)state;
	append(events, 0, 120);
	assert_int_equal(view_open(&view, READER, "/logs/events", &handle), 0);
	append(events, 120, 130);
	size = size_for(READER, "/logs/events");
	assert_true(size_for(next_process++, "/logs/events") > size);
	assert_int_equal(view_read(&view, handle, copy, sizeof(copy), 0), size);
	assert_copy_holds(size, 0, 120);
	for (int round = 0; round < 100; round++) {
		size_t offset = random_below(size), wanted = MIN(sizeof(piece), size - offset);

		assert_int_equal(view_read(&view, handle, piece, sizeof(piece), offset), wanted);
		assert_memory_equal(piece, copy + offset, wanted);
	}
	view_close(&view, handle);
}

static void a_log_is_read_through_many_laps(void **state)
{
	(void)state;
	for (uint32_t first = 0; first < 2000; first += 100) {
		assert_int_equal(caladan_trim(events, caladan_tail(events), NULL, NULL), 0);
		append(events, first, first + 100);
		assert_copy_holds(read_rest(open_path("/logs/events"), 0), first, first + 100);
	}
}

static void a_trim_spoils_a_logs_copy_but_not_a_queues(void **state)
{
	struct caladan_log *jobs = open_log("jobs", CALADAN_QUEUE);
	struct handle *of_log, *of_queue;
	struct caladan_entry entry;

	(void)state;
	append(events, 0, 20);
	append(jobs, 0, 20);
	of_log = open_path("/logs/events");
	of_queue = open_path("/queues/jobs");
	for (int popped = 0; popped < 5; popped++) {
		assert_int_equal(caladan_pop(events, 0, &entry, NULL, NULL), 1);
		assert_int_equal(caladan_pop(jobs, 0, &entry, NULL, NULL), 1);
	}
	assert_int_equal(caladan_sync(events) ?: caladan_sync(jobs), 0);
	assert_int_equal(read_rest(of_log, 0), -ESTALE);
	assert_copy_holds(read_rest(of_queue, 0), 5, 20);
}

/* A copy that began at the new head would lack what has moved. */
static void a_trim_does_not_show_before_what_replaces_it(void **state)
{
	uint64_t old_end;

	(void)state;
	append(events, 0, 10);
	old_end = caladan_tail(events);
	assert_int_equal(caladan_append_copy(events, "moved", 5, 0, NULL, NULL), 0);
	assert_int_equal(caladan_trim(events, old_end, NULL, NULL), 0);
	assert_int_equal(size_for(READER, "/logs/events"),
			 sizeof(struct caladan_copy_header) + old_end);
}

static void the_program_can_close_open_and_remove_a_log_that_is_being_read(void **state)
{
	struct handle *handle;

	(void)state;
	append(events, 0, 120);
	handle = open_path("/logs/events");
	assert_int_equal(view_read(&view, handle, copy, 100, 0), 100);
	assert_int_equal(caladan_log_close(events), 0);
	assert_int_equal(read_rest(handle, 100), -ESTALE);
	assert_copy_holds(read_rest(open_path("/logs/events"), 0), 0, 120);

	events = open_log("events", CALADAN_LOG);
	append(events, 120, 125);
	assert_int_equal(caladan_log_close(events), 0);
	assert_copy_holds(read_rest(open_path("/logs/events"), 0), 0, 125);
	handle = open_path("/logs/events");
	assert_int_equal(caladan_log_remove(area, "events"), 0);
	assert_int_equal(read_rest(handle, 0), -ESTALE);
	assert_listing("/logs", 0, "");
}

static bool count_name(void *context, const char *name, mode_t type)
{
	unsigned int *seen = context, number = strtoul(name, NULL, 0);
	struct caladan_file *top = caladan_files_top(files), *file = caladan_file_find(top, name);

	(void)type;
	seen[number]++;
	if (number % 2)
		assert_int_equal(caladan_file_remove(files, file), 0);
	return true;
}

static void a_folder_that_changes_is_listed_with_each_file_once(void **state)
{
	unsigned int seen[MANY_FILES] = { 0 };
	char name[sizeof("4294967295")];

	(void)state;
	assert_int_equal(caladan_files_open(area, CALADAN_CREATE, &files), 0);
	for (unsigned int number = 0; number < MANY_FILES; number++) {
		snprintf(name, sizeof(name), "%u", number);
		make_file(caladan_files_top(files), name, S_IFREG);
	}
	assert_int_equal(view_list(&view, "/files", count_name, seen), 0);
	for (unsigned int number = 0; number < MANY_FILES; number++)
		assert_int_equal(seen[number], 1);
}

static void an_open_file_follows_a_rename_and_never_becomes_another(void **state)
{
	static uint8_t bytes[LARGE];
	struct caladan_file *top, *file;
	struct handle *first, *second;
	struct stat status;

	(void)state;
	assert_int_equal(caladan_files_open(area, CALADAN_CREATE, &files), 0);
	top = caladan_files_top(files);
	file = make_file(make_file(top, "a", S_IFDIR), "b", S_IFREG | S_ISUID | S_IRWXU);
	fill_randomly(bytes, sizeof(bytes));
	assert_int_equal(caladan_file_write(files, file, 0, bytes, LARGE), LARGE);
	assert_listing("/", 0, "logs queues files ");
	assert_listing("/logs", 0, "events ");
	assert_int_equal(view_describe(&view, READER, "/files/a/b", &status), 0);
	assert_int_equal(status.st_mode, S_IFREG | S_IRWXU);
	assert_int_equal(size_for(READER, "/queues/events"), -ENOENT);

	first = open_path("/files/a/b");
	second = open_path("/files/a/b");
	assert_int_equal(caladan_file_rename(files, file, top, "c"), 0);
	assert_int_equal(read_rest(first, 0), LARGE);
	assert_memory_equal(copy, bytes, LARGE);
	assert_int_equal(caladan_file_remove(files, file), 0);
	make_file(top, "c", S_IFREG);
	assert_int_equal(read_rest(second, 0), -ESTALE);
}

static void a_stopped_cells_disk_shows_the_same_and_its_damage(void **state)
{
	int file = open("disk", O_RDWR | O_CREAT, S_IRWXU);

	(void)state;
	append(events, 0, 120);
	assert_int_equal(caladan_files_open(area, CALADAN_CREATE, &files), 0);
	caladan_file_write(files, make_file(caladan_files_top(files), "f", S_IFREG), 0, "text", 4);
	assert_int_equal(caladan_files_sync(files), 0);
	stored_source_init(&stored, file);
	source = &stored.source;
	assert_return_code(ftruncate(file, AREA_SIZE), 0);
	assert_listing("/", -ENODATA, NULL);

	assert_int_equal(pwrite(file, caladan_simulator_bytes(disk), AREA_SIZE, 0), AREA_SIZE);
	assert_copy_holds(read_rest(open_path("/logs/events"), 0), 0, 120);
	assert_int_equal(read_rest(open_path("/files/f"), 0), 4);
	assert_memory_equal(copy, "text", 4);

	assert_int_equal(pwrite(file, "damage", 6, LARGE), 6);
	stored_source_forget(&stored);
	assert_int_equal(read_rest(open_path("/logs/events"), 0), -EIO);
	stored_source_forget(&stored);
	close(file);
}

static struct cloister_export_entry false_entry;
static struct cloister_export_reply false_reply;

static void replace_reply(struct cloister_export_reply *reply)
{
	*reply = false_reply;
	memcpy(own.bytes, &false_entry, sizeof(false_entry));
}

static void harmful_names_modes_and_sizes_are_errors(void **state)
{
	const struct cloister_export_entry entries[] = {
		{ S_IFREG, "../../etc" }, { S_IFDIR, ".." },   { S_IFDIR, "." },
		{ S_IFREG, "" },	  { S_IFBLK, "disk" }, { S_IFIFO, "pipe" },
	};
	const struct cloister_export_facts facts[] = {
		{ .mode = S_IFCHR },
		{ .mode = S_IFREG, .size = -1ULL },
		{ .mode = S_IFDIR, .kind = CLOISTER_EXPORT_LOG },
		{ .mode = S_IFREG, .kind = CLOISTER_EXPORT_LOG, .head = -1ULL },
		{ .mode = S_IFREG, .kind = CLOISTER_EXPORT_QUEUE + 1 },
	};

	(void)state;
	lie = replace_reply;
	false_reply = (struct cloister_export_reply){ .list.count = 1 };
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++) {
		false_entry = entries[i];
		assert_listing("/", -EIO, NULL);
	}
	false_entry.mode = S_IFREG;
	memset(false_entry.name, 'a', sizeof(false_entry.name));
	assert_listing("/", -EIO, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(facts); i++) {
		false_reply.find.facts = facts[i];
		assert_int_equal(size_for(READER, "/x"), -EIO);
	}
}

static void answers_that_never_end_are_errors(void **state)
{
	struct handle *handle;

	(void)state;
	append(events, 0, 10);
	handle = open_path("/logs/events");
	lie = replace_reply;
	false_entry = (struct cloister_export_entry){ S_IFREG, "again" };
	for (uint64_t count = 0; count < 2; count++) {
		false_reply = (struct cloister_export_reply){ .list = { 1, count } };
		assert_listing("/", -EIO, NULL);
	}
	false_reply = (struct cloister_export_reply){ .read_log = { 0, 0 } };
	assert_int_equal(view_read(&view, handle, copy, 100, 0), -EIO);
	false_reply.read_log.size = CLOISTER_EXPORT_BUFFER_SIZE; /* more than the log has */
	assert_int_equal(read_rest(handle, 0), -EIO);
}

static struct live_source live;

/* The cell's answer is in the ring already, with the tag that root is about to use. */
static int ask_with_answer(int status, uint64_t size)
{
	struct cloister_export_request request = { .header.call =
							   cloister_export_read_file_number };
	struct cloister_export_reply reply;

	cloister_export_read_file_answer(&client, live.tag + 1, status,
					 &(struct cloister_export_read_file_reply){ size });
	return live.source.ask(&live.source, &request, &reply);
}

static void a_cell_that_is_silent_or_lies_on_the_link_gives_errors(void **state)
{
	struct cloister_export_request request = { 0 };

	(void)state;
	live_source_init(&live, &port, 20);
	source = &live.source;
	assert_listing("/", -ETIMEDOUT, NULL);
	live.patience_ms = INT32_MAX; /* it is not waited for again */
	assert_listing("/", -ETIMEDOUT, NULL);
	assert_true(size_for(READER, "/") >= 0);

	assert_int_equal(cloister_export_next_request(&client, &request), 1);
	cloister_export_list_answer(&client, request.header.tag, 0,
				    &(struct cloister_export_list_reply){ 0 });
	assert_int_equal(cloister_export_next_request(&client, &request), 0);
	assert_int_equal(ask_with_answer(0, CLOISTER_EXPORT_BUFFER_SIZE), 0);
	assert_int_equal(ask_with_answer(0, CLOISTER_EXPORT_BUFFER_SIZE + 1), -EIO);
	assert_int_equal(ask_with_answer(-ENOSYS, 0), -EIO);
	assert_int_equal(ask_with_answer(5, 0), -EIO);

	live.patience_ms = 20;
	client.own->produced = UINT32_MAX;
	assert_listing("/", -ETIMEDOUT, NULL);
	client.own->session = 0;
	assert_listing("/", -ECONNREFUSED, NULL);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, begin, end)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(an_open_log_stays_as_it_was_and_reads_alike_in_any_order),
		TEST(a_log_is_read_through_many_laps),
		TEST(a_trim_spoils_a_logs_copy_but_not_a_queues),
		TEST(a_trim_does_not_show_before_what_replaces_it),
		TEST(the_program_can_close_open_and_remove_a_log_that_is_being_read),
		TEST(a_folder_that_changes_is_listed_with_each_file_once),
		TEST(an_open_file_follows_a_rename_and_never_becomes_another),
		TEST(a_stopped_cells_disk_shows_the_same_and_its_damage),
		TEST(harmful_names_modes_and_sizes_are_errors),
		TEST(answers_that_never_end_are_errors),
		TEST(a_cell_that_is_silent_or_lies_on_the_link_gives_errors),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
