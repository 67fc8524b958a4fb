// SPDX-License-Identifier: GPL-2.0-only
/* Traces are recorded on a simulated disk, and replayed to a file by the command under sanitizers.
 */
#include <caladan/trace.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../trace/format.h"
#include "fixture.h"

#define LOG_SIZE   (300 << 10)
#define MOST_BYTES (256 << 10)
#define SECRET	   "vermilion"

static char command[PATH_MAX], folder[] = "/tmp/caladan-trace-XXXXXX", output[4096];
static struct trace_event events[MOST_BYTES / sizeof(struct trace_event)]; /* 0 is the header */
static size_t event_count;

static int run(const char *arguments)
{
	char line[PATH_MAX + 256];
	FILE *pipe;

	snprintf(line, sizeof(line), "'%s' %s 2>&1", command, arguments);
	pipe = popen(line, "r");
	output[fread(output, 1, sizeof(output) - 1, pipe)] = '\0';
	return WEXITSTATUS(pclose(pipe));
}

static void expect(const char *arguments, int status, const char *text)
{
	if (run(arguments) != status || !strstr(output, text))
		fail_msg("%s: expected status %d and '%s', and got: %s", arguments, status, text,
			 output);
}

static void expect_refusal(const char *options, const char *text)
{
	char arguments[128];

	snprintf(arguments, sizeof(arguments), "replay area trace %s", options);
	expect(arguments, 1, text);
	assert_int_equal(access("area", F_OK), -1);
}

static void load_trace(void)
{
	FILE *file = fopen("trace", "r");

	event_count = fread(events, sizeof(*events), sizeof(events) / sizeof(*events), file);
	fclose(file);
}

static void save_trace(size_t size)
{
	FILE *file = fopen("trace", "w");

	assert_int_equal(fwrite(events, 1, size, file), size);
	fclose(file);
}

static size_t step_from(size_t index)
{
	return 1 + (events[index].type == TRACE_CREATE ? sizeof(struct trace_log) / sizeof(*events)
						       : 0);
}

static struct trace_event *first_of(enum trace_type type)
{
	size_t index = 1;

	while (events[index].type != type)
		index += step_from(index);
	return &events[index];
}

static void save_with_new_checksums(void)
{
	for (size_t i = 1; i < event_count; i += step_from(i))
		if (events[i].type == TRACE_CHECK || events[i].type == TRACE_END)
			events[i].size = ~crc_add(CRC_START, events, i * sizeof(*events));
	save_trace(event_count * sizeof(*events));
}

/* Of the sizes of its entries, in their order. */
static uint64_t digest_of(struct caladan_area *in, const char *name)
{
	struct caladan_reader *reader;
	struct caladan_entry entry;
	struct caladan_log *log;
	uint64_t digest = 1;

	assert_ok(caladan_log_open(in, name, NULL, &log));
	assert_ok(caladan_reader_open(log, 0, &reader));
	while (caladan_read(reader, 0, &entry) > 0)
		digest = digest * 31 + entry.size + 1;
	caladan_reader_close(reader);
	assert_ok(caladan_log_close(log));
	return digest;
}

static void expect_same_entries(const char *name, const char *replayed_name)
{
	struct caladan_area *replayed;

	assert_ok(caladan_open("area", CALADAN_READ_ONLY, 0, &replayed));
	assert_int_equal(digest_of(replayed, replayed_name), digest_of(area, name));
	assert_ok(caladan_close(replayed));
}

static void append_some(struct caladan_log *log, unsigned int count)
{
	static const char text[2000] = SECRET;

	for (; count; count--)
		assert_ok(caladan_append_copy(log, text, lrand48() % sizeof(text), 0, NULL, NULL));
}

static void work(struct caladan_log *queue, unsigned int rounds)
{
	struct caladan_entry entry;

	for (; rounds; rounds--) {
		uint64_t before = caladan_tail(journal);

		append_some(journal, 1 + lrand48() % 5);
		append_some(queue, 2);
		assert_ok(caladan_sync(queue) ?: caladan_sync(journal));
		for (int i = 0; i < 2; i++)
			assert_int_equal(caladan_pop(queue, 0, &entry, NULL, NULL), 1);
		if (rounds % 16 == 5)
			assert_ok(caladan_trim(journal, before, NULL, NULL));
	}
}

/* It starts with one log open, one closed and a queue, none empty, and goes round the rings. */
static void record_some_of_everything(void)
{
	const struct caladan_options options = { CALADAN_CREATE, CALADAN_QUEUE, LOG_SIZE, 0 };
	struct caladan_log *queue, *other;

	assert_ok(open_area(CALADAN_CREATE));
	assert_ok(open_log("journal", LOG_SIZE, &journal));
	assert_ok(caladan_log_open(area, "queue", &options, &queue));
	assert_ok(open_log("closed", 64 << 10, &other));
	append_some(other, 9);
	assert_ok(caladan_log_close(other));
	append_some(queue, 7);
	work(queue, 10);
	append_some(journal, 3);

	assert_ok(caladan_trace_start(area, "trace", CALADAN_TRACE_LIMIT));
	work(queue, 90);
	for (int i = 0; i < 2; i++) {
		assert_ok(open_log("passing", LOG_SIZE / 2, &other));
		append_some(other, 4);
		assert_ok(caladan_log_close(other));
		assert_ok(caladan_log_remove(area, "passing"));
	}
	append_some(journal, 3);
	assert_ok(caladan_drop_from(journal, status_of(journal).durable));
	assert_ok(caladan_close(area));
	assert_ok(open_area(0));
}

TEST(a_replay_leaves_entries_of_the_recorded_sizes_in_each_copy)
{
	struct stat status;

	record_some_of_everything();
	load_trace();
	assert_null(memmem(events, sizeof(events), SECRET, strlen(SECRET)));
	assert_true(!stat("trace", &status) && !(status.st_mode & (S_IRWXG | S_IRWXO)));
	expect("replay area trace --speed max --copies 2 --json", 0, "\"read_us\":{\"count\":360,");
	assert_non_null(strstr(output, "\"extra_trims\":0,"));
	expect_same_entries("journal", "journal");
	expect_same_entries("journal", "journal.2");
	expect_same_entries("queue", "queue.2");
	expect_same_entries("closed", "closed");
	expect("list area queue.2", 0, "queue.2: queue");
	expect("list area passing", 1, "no log");

	expect("replay area trace", 1, "has logs; give --replace");
	expect("replay area trace --replace --copies 9", 1, "the replay needs");
	expect_same_entries("journal", "journal.2");
	expect("replay area trace --replace --speed 2", 0, "lag_us");
	expect_same_entries("queue", "queue");
	expect("list area journal.2", 1, "no log");

	strcpy(((struct trace_log *)(first_of(TRACE_CREATE) + 1))->name, "passing.2");
	save_with_new_checksums();
	expect("replay area trace --replace --copies 2", 1, "would be named \"passing.2\"");
	expect_same_entries("queue", "queue");
}

static void record_commits(unsigned int commits, unsigned int entries, uint64_t limit)
{
	open_both();
	assert_ok(caladan_trace_start(area, "trace", limit));
	for (; commits; commits--) {
		for (unsigned int i = 0; i < entries; i++)
			assert_ok(caladan_append_copy(journal, "", 0, 0, NULL, NULL));
		assert_ok(caladan_sync(journal));
	}
}

TEST(commits_stay_as_they_were_unless_the_order_is_given_up)
{
	record_commits(20, 8, CALADAN_TRACE_LIMIT);
	assert_ok(caladan_trace_stop(area));
	expect("replay area trace --speed 0.1 --json", 0, "\"commits\":20,");
	expect("replay area trace --speed max --json --replace", 0, "\"commits\":20,");
	expect("replay area trace --speed max --json --replace --unordered", 0, "\"calls\":160,");
}

TEST(a_log_that_fills_up_only_in_the_replay_is_trimmed)
{
	record_commits(20, 1, CALADAN_TRACE_LIMIT);
	assert_ok(caladan_trace_stop(area));
	load_trace();
	((struct trace_log *)(first_of(TRACE_CREATE) + 1))->size = MIN_LOG_SIZE;
	save_with_new_checksums();
	expect("replay area trace --speed max --json", 0, "\"commits\":20,");
	assert_null(strstr(output, "\"extra_trims\":0,"));
}

TEST(a_trace_ends_whole_at_its_limit)
{
	struct stat status;

	record_commits(20, 8, 1000);
	assert_true(!stat("trace", &status) && status.st_size <= 1000);
	expect("replay area trace --speed max", 0, "append_us");
	assert_int_equal(caladan_trace_start(area, "other", 1000), -EBUSY);
	assert_ok(caladan_trace_stop(area));
	assert_int_equal(caladan_trace_start(area, "trace", 1000), -EEXIST);
	assert_int_equal(caladan_trace_start(area, "other", 1000), -EFBIG);
	assert_int_equal(access("other", F_OK), -1);
}

TEST(a_trace_that_cannot_be_written_fails_no_other_call)
{
	struct rlimit usual;

	getrlimit(RLIMIT_FSIZE, &usual);
	signal(SIGXFSZ, SIG_IGN);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 100000, usual.rlim_max });
	record_commits(10, 1000, CALADAN_TRACE_LIMIT);
	setrlimit(RLIMIT_FSIZE, &usual);
	assert_int_equal(caladan_trace_stop(area), -EFBIG);
	expect_refusal("", "cut short; --partial");
	expect("replay area trace --partial --speed max", 0, "append_us");
}

TEST(the_environment_starts_a_trace_and_spares_earlier_ones)
{
	setenv("CALADAN_TRACE", "trace", true);
	for (int i = 0; i < 2; i++) {
		assert_ok(caladan_open("own", CALADAN_CREATE, AREA_SIZE, &area));
		assert_ok(open_log("journal", 0, &journal));
		commit_each(0, 3);
		close_area();
	}
	setenv("CALADAN_TRACE", "nowhere/trace", true);
	assert_int_equal(caladan_open("own", 0, 0, &area), -ENOENT);
	unsetenv("CALADAN_TRACE");
	expect("replay area trace.1 --speed max", 0, "append_us         count 3");
	expect("check area", 0, "6 entries of 6000 bytes");
}

#define expect_nonsense(change)                       \
	do {                                          \
		memcpy(events, good, sizeof(events)); \
		change;                               \
		save_with_new_checksums();            \
		expect_refusal("", "makes no sense"); \
	} while (0)

TEST(a_bad_trace_touches_no_area)
{
	static struct trace_event good[sizeof(events) / sizeof(*events)];
	struct trace_header *header = (struct trace_header *)events;
	struct trace_log *log = (struct trace_log *)&events[2];

	record_commits(2, 2, CALADAN_TRACE_LIMIT);
	assert_ok(caladan_trace_stop(area));
	load_trace();
	memcpy(good, events, sizeof(events));
	save_trace(0);
	expect_refusal("", "no trace");
	save_trace(event_count * sizeof(*events) - 1);
	expect_refusal("", "cut short");
	save_trace(3 * sizeof(*events));
	expect_refusal("--partial", "inside its starting state");
	first_of(TRACE_APPEND)->size++;
	save_trace(event_count * sizeof(*events));
	expect_refusal("--partial", "damaged");
	header->version++;
	save_with_new_checksums();
	expect_refusal("", "has format 2");

	expect_nonsense(first_of(TRACE_APPEND)->size = UINT32_MAX);
	expect_nonsense(first_of(TRACE_APPEND)->log = 1);
	expect_nonsense(first_of(TRACE_APPEND)->log = UINT8_MAX);
	expect_nonsense(first_of(TRACE_APPEND)->type = TRACE_TYPES);
	expect_nonsense(first_of(TRACE_APPEND)->type = TRACE_REMOVE);
	expect_nonsense(events[event_count - 2].time = UINT64_MAX);
	expect_nonsense(log->size = 1ULL << 63);
	expect_nonsense(memset(log->name, 'x', sizeof(log->name)));

	memcpy(events, good, sizeof(events));
	header->area_size = log->size = 1ULL << 43;
	save_with_new_checksums();
	expect("replay area trace", 1, "No space left");
	expect("replay area trace --speed 0", 2, "--speed takes");
	expect("list area --speed 2", 2, "Usage");
}

static int clean_up(void **state)
{
	for (const char *const *name = (const char *[]){ "trace", "trace.1", "area", "own", NULL };
	     *name; name++)
		unlink(*name);
	return drop_disk(state);
}

#define IN_A_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_disk, clean_up)

int main(__attribute__((unused)) int count, char **words)
{
	const struct CMUnitTest tests[] = {
		IN_A_FOLDER(a_replay_leaves_entries_of_the_recorded_sizes_in_each_copy),
		IN_A_FOLDER(commits_stay_as_they_were_unless_the_order_is_given_up),
		IN_A_FOLDER(a_log_that_fills_up_only_in_the_replay_is_trimmed),
		IN_A_FOLDER(a_trace_ends_whole_at_its_limit),
		IN_A_FOLDER(a_trace_that_cannot_be_written_fails_no_other_call),
		IN_A_FOLDER(the_environment_starts_a_trace_and_spares_earlier_ones),
		IN_A_FOLDER(a_bad_trace_touches_no_area),
	};
	int failed;

	if (chdir(dirname(words[0])) || !realpath("command", command) || !mkdtemp(folder) ||
	    chdir(folder))
		return EXIT_FAILURE;
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	rmdir(folder);
	return failed;
}
