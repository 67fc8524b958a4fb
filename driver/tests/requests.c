// SPDX-License-Identifier: GPL-2.0-only
/*
 * What control.h promises and the command cannot show: malformed requests, poll(), provisional
 * cells, and races with a live cell. It runs in the root cell, with CPUs 1 and 2 free.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/times.h>
#include <unistd.h>
#include <cmocka.h>
#include <cloister/console.h>
#include <cloister/control.h>
#include <cloister/platform.h>

#define NAME			"subject"
#define MEMORY			(2 * CLOISTER_PAGE_SIZE)
#define LOAD_ADDRESS		0x1000
#define BAD_ADDRESS		8
#define PATIENCE_MS		120000
#define NOBODY			65534
#define PATTERN_PERIOD		251
#define MOST_REBOOTS_PER_SECOND 10
#define FLOOD_READS		200
#define FLOOD_BYTES		(4ULL * CLOISTER_CONSOLE_SIZE)

#define COUNT(array)	 (sizeof(array) / sizeof(*(array)))
#define ARRAY_OF(array)	 ((struct cloister_array){ (uintptr_t)(array), COUNT(array) })
#define succeeds(...)	 assert_int_equal(ask(__VA_ARGS__), 0)
#define fails(code, ...) assert_int_equal(ask(__VA_ARGS__), code)

struct payload {
	uint32_t size;
	uint8_t code[];
};

extern const struct payload payload_halt, payload_power_off, payload_reboot, payload_fail,
	payload_flood;

static const uint32_t one_cpu[] = { 1 };
static const struct cloister_request subject = { .cell = NAME };
static char text[2 * CLOISTER_CONSOLE_SIZE];
static int device;

static int ask(unsigned long command, void *request)
{
	return ioctl(device, command, request) ? errno : 0;
}

static int order(unsigned long command)
{
	struct cloister_request request = subject;

	return ask(command, &request);
}

static struct cloister_create_request good_create(void)
{
	return (struct cloister_create_request){ .request = subject,
						 .cpus = ARRAY_OF(one_cpu),
						 .memory = MEMORY,
						 .flags = CLOISTER_CREATE_PROVISIONAL };
}

static void create(void)
{
	struct cloister_create_request request = good_create();

	succeeds(CLOISTER_CELL_CREATE, &request);
}

static int load_segment(struct cloister_segment segment)
{
	struct cloister_load_request request = { .request = subject,
						 .segments = { (uintptr_t)&segment, 1 },
						 .entry.eip = LOAD_ADDRESS };

	return ask(CLOISTER_CELL_LOAD, &request);
}

static void load(const struct payload *payload)
{
	struct cloister_segment segment = { LOAD_ADDRESS,
					    { (uintptr_t)payload->code, payload->size } };

	assert_int_equal(load_segment(segment), 0);
}

static void run(const struct payload *payload)
{
	create();
	load(payload);
	assert_int_equal(order(CLOISTER_CELL_START), 0);
}

static struct cloister_status_request status(void)
{
	struct cloister_status_request request = { .request = subject };

	succeeds(CLOISTER_CELL_STATUS, &request);
	return request;
}

static bool has_news(int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = device, .events = POLLIN }, 1, timeout_ms) == 1;
}

static struct cloister_status_request await_end(void)
{
	while (status().state == CLOISTER_STATE_RUNNING)
		assert_true(has_news(PATIENCE_MS));
	return status();
}

static void await_starts(uint32_t starts)
{
	for (struct cloister_status_request now; (now = status()).starts < starts;) {
		assert_int_equal(now.state, CLOISTER_STATE_RUNNING);
		assert_true(has_news(PATIENCE_MS));
	}
}

static struct cloister_text_request read_text(unsigned long command, uint64_t position)
{
	struct cloister_text_request request = { .request = subject,
						 .bytes = ARRAY_OF(text),
						 .position = position };

	succeeds(command, &request);
	return request;
}

static void assert_root_has_everything(void)
{
	struct cloister_info_request info = { 0 };

	succeeds(CLOISTER_INFO, &info);
	assert_int_equal(info.machine.cells, 1);
	assert_int_equal(info.machine.pool_pages, 0);
	assert_int_equal(info.machine.pool_cpus, 0);
	assert_int_equal(sysconf(_SC_NPROCESSORS_ONLN), info.machine.cpus);
}

static int open_device(void **state)
{
	(void)state;
	device = open(CLOISTER_DEVICE, O_RDWR);
	return device < 0 ? -1 : 0;
}

static int close_device(void **state)
{
	(void)state;
	return close(device);
}

static void reopen_device(void)
{
	assert_int_equal(close_device(NULL), 0);
	assert_int_equal(open_device(NULL), 0);
}

static void test_malformed_creates_change_nothing(void **state)
{
	static const uint32_t twice[] = { 1, 2, 1 }, absent[] = { 1, UINT32_MAX }, boot[] = { 0 };
	static const char *const bad_names[] = { "", "a/b", "a b", "a\033[2J", "a\n", "\xff" };
	struct cloister_create_request request;

#define refused_with(code, change) \
	(request = good_create(), (change), fails(code, CLOISTER_CELL_CREATE, &request))

	(void)state;
	for (size_t i = 0; i < COUNT(bad_names); i++)
		refused_with(EINVAL,
			     strncpy(request.request.cell, bad_names[i], CLOISTER_NAME_SIZE - 1));
	refused_with(ENAMETOOLONG, memset(request.request.cell, 'a', CLOISTER_NAME_SIZE));
	refused_with(EEXIST, request.request = (struct cloister_request){ .cell = "root" });
	refused_with(EINVAL, request.cpus.count = 0);
	refused_with(EINVAL, request.cpus = ARRAY_OF(twice));
	refused_with(EINVAL, request.cpus = ARRAY_OF(absent));
	assert_int_equal(request.request.refusal, CLOISTER_REFUSAL_NO_CPU);
	refused_with(EBUSY, request.cpus = ARRAY_OF(boot));
	refused_with(EFAULT, request.cpus.address = BAD_ADDRESS);
	refused_with(EINVAL, request.memory = 0);
	refused_with(EINVAL, request.memory = MEMORY + 1);
	refused_with(ENOMEM, request.memory = -CLOISTER_PAGE_SIZE);
	refused_with(EINVAL, request.flags = UINT64_MAX);
	refused_with(E2BIG, request.config.count = CLOISTER_MAX_CONFIG_SIZE + 1);
	refused_with(EFAULT, request.config.count = 1);
	fails(EFAULT, CLOISTER_CELL_CREATE, NULL);
	fails(ENOTTY, CLOISTER_IOCTL(_IOC_NR(CLOISTER_CELL_CREATE), cloister_request), &request);
	assert_root_has_everything();
}

static void test_a_refused_load_keeps_the_old_image(void **state)
{
	const uintptr_t bytes = (uintptr_t)text;

	(void)state;
	create();
	assert_int_equal(order(CLOISTER_CELL_START), EINVAL);
	load(&payload_power_off);
	assert_int_equal(load_segment((struct cloister_segment){ MEMORY - 1, { bytes, 2 } }),
			 EINVAL);
	assert_int_equal(load_segment((struct cloister_segment){ UINT64_MAX, { bytes, 2 } }),
			 EINVAL);
	assert_int_equal(load_segment((struct cloister_segment){ 2, { bytes, UINT64_MAX } }),
			 EINVAL);
	assert_int_equal(load_segment((struct cloister_segment){ 0, { BAD_ADDRESS, 1 } }), EFAULT);
	assert_int_equal(order(CLOISTER_CELL_START), 0);
	assert_int_equal(await_end().info.stop.reason, CLOISTER_STOP_POWER_OFF);
}

static void test_closing_destroys_a_cell_unless_it_was_kept(void **state)
{
	uint64_t first_serial;

	(void)state;
	run(&payload_halt);
	first_serial = status().serial;
	reopen_device();
	assert_root_has_everything();

	run(&payload_halt);
	assert_int_equal(order(CLOISTER_CELL_KEEP), 0);
	reopen_device();
	assert_int_not_equal(status().serial, first_serial);
	assert_int_equal(order(CLOISTER_CELL_DESTROY), 0);
	assert_int_equal(order(CLOISTER_CELL_DESTROY), ENOENT);
}

static void test_each_change_of_state_is_news_once(void **state)
{
	(void)state;
	assert_false(has_news(0));
	create();
	assert_true(has_news(0));
	assert_int_equal(status().state, CLOISTER_STATE_CREATED);
	assert_false(has_news(0));
	load(&payload_halt);
	assert_true(has_news(0));
	assert_int_equal(status().state, CLOISTER_STATE_LOADED);
	assert_int_equal(order(CLOISTER_CELL_START), 0);
	assert_true(has_news(0));
	assert_int_equal(order(CLOISTER_CELL_START), EBUSY);
	assert_int_equal(status().state, CLOISTER_STATE_RUNNING);
	assert_false(has_news(0));
	assert_int_equal(order(CLOISTER_CELL_STOP), 0);
	assert_true(has_news(0));
	assert_int_equal(status().state, CLOISTER_STATE_STOPPED);
}

static void test_a_failure_outlasts_a_stop(void **state)
{
	(void)state;
	run(&payload_fail);
	assert_int_equal(await_end().state, CLOISTER_STATE_FAILED);
	assert_int_equal(order(CLOISTER_CELL_STOP), 0);
	assert_int_equal(status().state, CLOISTER_STATE_FAILED);
	assert_int_equal(status().info.stop.reason, CLOISTER_STOP_BAD_WRITE);
	assert_int_equal(status().info.stop.cpu, one_cpu[0]);
}

static void test_a_reboot_gets_zeroed_memory_and_the_latest_image(void **state)
{
	struct cloister_status_request end;

	(void)state;
	run(&payload_reboot);
	await_starts(4);
	load(&payload_power_off);
	end = await_end();
	assert_int_equal(end.state, CLOISTER_STATE_STOPPED);
	assert_int_equal(end.console_start, 0);
	assert_int_equal(read_text(CLOISTER_CONSOLE_READ, 0).bytes.count, end.starts);
	for (uint32_t boot = 1; boot <= end.starts; boot++)
		assert_int_equal(text[boot - 1], boot < end.starts ? 'R' : 'P');

	assert_int_equal(order(CLOISTER_CELL_RESTART), 0);
	assert_int_equal(await_end().console_start, end.starts);
}

static void test_reboots_are_rationed(void **state)
{
	clock_t began;

	(void)state;
	run(&payload_reboot);
	began = times(NULL);
	await_starts(status().starts + 2 * MOST_REBOOTS_PER_SECOND);
	assert_true(times(NULL) - began > sysconf(_SC_CLK_TCK));
}

static void test_a_flooded_console_loses_text_but_never_garbles_it(void **state)
{
	uint64_t position = 0, lost = 0;

	(void)state;
	run(&payload_flood);
	for (unsigned int reads = 0; reads < FLOOD_READS || !lost || position < FLOOD_BYTES;
	     reads++) {
		struct cloister_text_request got = read_text(CLOISTER_CONSOLE_READ, position);

		position += got.lost;
		lost += got.lost;
		for (uint64_t i = 0; i < got.bytes.count; i++)
			assert_int_equal((uint8_t)text[i], position++ % PATTERN_PERIOD);
		assert_int_equal(got.position, position);
		assert_int_equal(status().state, CLOISTER_STATE_RUNNING);
	}
}

static void test_the_log_is_read_to_its_end(void **state)
{
	struct cloister_text_request got = read_text(CLOISTER_LOG, 0);
	struct cloister_info_request info = { 0 };

	(void)state;
	succeeds(CLOISTER_INFO, &info);
	assert_int_equal(got.lost, info.machine.log_start);
	assert_int_equal(got.position, info.machine.log_end);
	assert_int_equal(got.bytes.count, got.position - got.lost);
	assert_int_equal(read_text(CLOISTER_LOG, got.position).bytes.count, 0);
}

static void test_an_open_file_is_no_use_without_privilege(void **state)
{
	struct cloister_info_request info = { 0 };
	int error;

	(void)state;
	assert_int_equal(seteuid(NOBODY), 0);
	error = ask(CLOISTER_INFO, &info);
	assert_int_equal(seteuid(0), 0);
	assert_int_equal(error, EPERM);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, open_device, close_device)
	const struct CMUnitTest tests[] = {
		TEST(test_malformed_creates_change_nothing),
		TEST(test_a_refused_load_keeps_the_old_image),
		TEST(test_closing_destroys_a_cell_unless_it_was_kept),
		TEST(test_each_change_of_state_is_news_once),
		TEST(test_a_failure_outlasts_a_stop),
		TEST(test_a_reboot_gets_zeroed_memory_and_the_latest_image),
		TEST(test_reboots_are_rationed),
		TEST(test_a_flooded_console_loses_text_but_never_garbles_it),
		TEST(test_the_log_is_read_to_its_end),
		TEST(test_an_open_file_is_no_use_without_privilege),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
