// SPDX-License-Identifier: GPL-2.0-only
/* The format is frozen: these bytes, written from the manual, must always mean the same. */
#include "data/hash.h"
#include "log/journal.h"
#include "log/recovery.h"
#include "tests/harness.h"

#define LITERAL(text) bytes_at(text, sizeof(text) - 1)
#define PASS(version)             \
	"\x01" version "\x00\x10" \
	"0123456789abcdef"

static struct peer peer;

static void write_log(const struct bytes *entries, size_t count)
{
	struct caladan_area *area;
	struct caladan_log *log;

	disk_create(4 * MIB, 1);
	assert_int_equal(caladan_open_device(caladan_simulator_device(disk), CALADAN_CREATE, &area),
			 0);
	assert_int_equal(caladan_log_open(area, "store",
					  &(struct caladan_options){ .flags = CALADAN_CREATE },
					  &log),
			 0);
	for (size_t i = 0; i < count; i++)
		assert_int_equal(
			caladan_append_copy(log, entries[i].data, entries[i].length, 0, NULL, NULL),
			0);
	assert_int_equal(caladan_close(area), 0);
}

static void expect(const char *command, const char *reply)
{
	peer_send(&peer, "%s", command);
	settle();
	peer_expect(&peer, reply);
}

static void the_first_version_is_read(UNUSED void **state)
{
	const struct bytes entries[] = {
		LITERAL("\x03" PASS("\x02") "\x02\x00\x00\x06\x00"),
		LITERAL("\x03\x07\x10\x01x\x00\x00\x04\x10\x03\x02"),
		LITERAL("\x03\x07\x10\x01s\x00\x02hi\x88\x02\x02ow\x86\x80\x80\x80\x80\x80\x80\x01"),
		LITERAL("\x03\x09\x10\x01l\x01\x01p\x89\x00\x01q\x89\x02\x01r\x8a\x01\x02"),
		LITERAL("\x01\x0b\x10\x01h\x01k"),
		LITERAL("\x02\x01v\x0c\x10\x01t\x01m\x8c\x01n\x8e\x01m"),
		LITERAL("\x01\x05\x10\x01s"), /* never ended */
		LITERAL("\x03\x0d\x10\x01z\x01m\x08\x00\x00\x00\x00\x00\x00\xf8\x3f\x07\x10\x01y\x00\x00\x85"),
	};

	write_log(entries, ARRAY_SIZE(entries));
	assert_true(power_on());
	peer_connect(&peer);
	expect("DBSIZE", ":5");
	expect("GET s", "$3\r\nhow");
	expect("PEXPIRETIME s", ":2199023255552");
	expect("LRANGE l 0 -1", "*2\r\n$1\r\np\r\n$1\r\nq");
	expect("HGET h k", "$1\r\nv");
	expect("SMEMBERS t", "*1\r\n$1\r\nn");
	expect("ZSCORE z m", "$3\r\n1.5");
	power_off();
}

static void a_newer_or_foreign_log_is_refused(UNUSED void **state)
{
	const struct bytes logs[] = { LITERAL("\x03" PASS("\x04")),
				      LITERAL("\x03" PASS("\x02") "\x7f"), LITERAL("\x03\x04\x00"),
				      LITERAL("hello"), LITERAL("") };

	for (size_t i = 0; i < ARRAY_SIZE(logs); i++) {
		write_log(&logs[i], 1);
		assert_false(power_on());
		power_off();
	}
}

/* Python 3.11 hashes bytes with SipHash-1-3, and PYTHONHASHSEED=0 makes its key zero. */
static void the_hash_is_siphash(UNUSED void **state)
{
	memset(hash_secret, 0, sizeof(hash_secret));
	assert_int_equal(hash_of(bytes_of("a")), 0xb89b1813);
	assert_int_equal(hash_of(bytes_of("key:000000012345 and more")), 0x6e28b352);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_first_version_is_read),
		cmocka_unit_test(a_newer_or_foreign_log_is_refused),
		cmocka_unit_test(the_hash_is_siphash),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
