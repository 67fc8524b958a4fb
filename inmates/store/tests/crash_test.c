// SPDX-License-Identifier: GPL-2.0-only
/*
 * Cuts the power under a seeded stream of writes. What comes back must be the state after some
 * whole request, and no earlier than the last that was acknowledged.
 */
#include <stdio.h>

#include "base/clock.h"
#include "base/memory.h"
#include "log/compaction.h"
#include "log/journal.h"
#include "log/space.h"
#include "server/client.h"
#include "server/store.h"
#include "tests/harness.h"

#define DISK_SIZE    (4 * MIB)
#define MAX_REQUESTS 4096

static struct peer writer, reader;
static uint64_t history[MAX_REQUESTS];
static size_t sent, acknowledged;

/* Each has a key, a number and a value, whether or not it uses them. */
static const char *const writes[] = {
	"SET s%d %d%s",
	"SET s%d %d%s PXAT 4102444800000",
	"APPEND s%d %d%s",
	"SETRANGE s%d %d x%s",
	"RPUSH l%d %d x%s a b c",
	"LPUSH l%d %d x%s",
	"LPOP l%d",
	"RPOP l%d 2",
	"LREM l%d 2 a",
	"LINSERT l%d AFTER b %d%s",
	"LSET l%d 1 %d%s",
	"LTRIM l%d 1 90",
	"LMOVE l%d l0 LEFT RIGHT",
	"HSET h%d %d x%s",
	"HSET h%d %d x%s a 1 b 2",
	"HDEL h%d %d a",
	"HINCRBY h%d n%d 1",
	"SADD t%d %d x%s",
	"SPOP t%d",
	"SMOVE t%d t0 %d",
	"SUNIONSTORE t%d t0 t1",
	"ZADD z%d %d x%s 1 a",
	"ZINCRBY z%d 1.5 %d",
	"ZPOPMIN z%d",
	"ZREMRANGEBYRANK z%d 3 4",
	"PEXPIREAT h%d 4102444800%03d",
	"PEXPIREAT l%d 4102444800%03d",
	"PERSIST h%d",
};

static const char *const rare_writes[] = {
	"DEL s%d",
	"DEL l%d",
	"RENAME h%d h0",
	"RENAME l%d l1",
	"COPY z%d z0 REPLACE",
	"MOVE t%d 1",
	"RENAME t%d s0",
	"BGREWRITEAOF",
	"BGREWRITEAOF",
	"BGREWRITEAOF",
	"SELECT 1\nFLUSHDB\nSELECT 0",
	"SETRANGE big 300000 x\nRENAME big large\nDEL large",
};

static void send_write(void)
{
	const char *format = pick(12) ? writes[pick(ARRAY_SIZE(writes))]
				      : rare_writes[pick(ARRAY_SIZE(rare_writes))];
	bool several = strchr(format, '\n') &&
		       !((struct client *)writer.connection.context)->transaction.open;
	char value[64] = "";

	memset(value, 'a' + pick(26), pick(sizeof(value)));
	if (several)
		peer_send(&writer, "MULTI");
	peer_send(&writer, format, (int)pick(3), (int)pick(100), value);
	if (several)
		peer_send(&writer, "EXEC");
}

/* Replies are in order, so a PONG acknowledges the request before it. */
static void count_acknowledged(void)
{
	for (const char *at = writer.received;
	     (at = memmem(at, writer.received + writer.length - at, "+PONG", 5)); at++)
		acknowledged++;
	peer_forget(&writer);
}

static void send_request(void)
{
	if (pick(8)) {
		send_write();
	} else {
		peer_send(&writer, "MULTI");
		for (int i = 0; i < 4; i++)
			send_write();
		peer_send(&writer, "EXEC");
	}
	peer_send(&writer, "PING");
	history[++sent] = digest_of_data();
}

static void write_until_cut(size_t requests)
{
	history[0] = digest_of_data();
	sent = acknowledged = 0;
	peer_connect(&writer);
	while (sent < requests && !caladan_simulator_is_cut(disk)) {
		send_request();
		for (int polls = pick(8); polls; polls--)
			store_poll();
		count_acknowledged();
	}
}

static void crash_and_check(void)
{
	uint64_t digest;

	power_off();
	assert_true(power_on());
	digest = digest_of_data();
	for (size_t i = acknowledged; i <= sent; i++)
		if (history[i] == digest)
			return;
	fail_msg("the data is none of those from request %zu to %zu", acknowledged, sent);
}

static void start(uint64_t seed)
{
	disk_create(DISK_SIZE, seed);
	compaction.step = 300;
	compaction.pace = 0; /* so that passes are long, and writes outrun them */
	assert_true(power_on());
}

static void a_cut_at_each_step_keeps_what_was_acknowledged(UNUSED void **state)
{
	const size_t requests = 120;

	for (uint64_t steps = 0; !steps || sent < requests; steps++) {
		start(1);
		caladan_simulator_cut_after(disk, steps);
		write_until_cut(requests);
		crash_and_check();
		power_off();
	}
	assert_true(acknowledged > requests / 2);
}

static void many_crashes_through_compaction_and_wrap_around(UNUSED void **state)
{
	for (uint64_t seed = 0; seed < 4; seed++) {
		uint64_t passes = compaction.passes, cut_in_a_pass = 0;

		start(seed);
		while (caladan_tail(journal.log) < 2 * DISK_SIZE) {
			(pick(4) ? caladan_simulator_cut_after
				 : caladan_simulator_kill_after)(disk, pick(150));
			write_until_cut(MAX_REQUESTS - 1);
			crash_and_check();
			cut_in_a_pass += compaction.running;
		}
		assert_true(compaction.passes > passes + 5 && cut_in_a_pass > 5);
		power_off();
	}
}

static size_t fill_disk(void)
{
	size_t keys = 0;

	peer_connect(&writer);
	for (;; keys++, peer_forget(&writer)) {
		peer_send(&writer, "SET %zu %04000d", keys, 0);
		settle();
		if (strcmp(writer.received, "+OK\r\n") != 0)
			break;
	}
	peer_expect(&writer, "-OOM the disk is full");
	return keys;
}

/* Passes that began anew after each crash would fill the log. */
static void a_pass_ends_however_often_it_is_interrupted(UNUSED void **state)
{
	uint64_t passes;

	start(1);
	compaction.step = 32 * KIB;
	fill_disk();
	history[0] = digest_of_data();
	sent = acknowledged = 0;
	passes = compaction.passes + 3;
	for (int crashes = 0; compaction.passes < passes; crashes++) {
		assert_true(crashes < 100);
		compaction.wanted = !compaction.running;
		caladan_simulator_cut_after(disk, 30);
		settle();
		crash_and_check();
	}
	power_off();
}

static void a_full_disk_takes_deletions_and_then_writes_for_ever(UNUSED void **state)
{
	size_t keys;

	start(2);
	compaction.step = 64 * KIB;
	keys = fill_disk();
	assert_true(keys * 4000 > DISK_SIZE / 8);
	peer_send(&writer, "DEL 0 1 2");
	settle();
	peer_expect(&writer, ":3");
	/* With no poll in between, so that the writes outrun compaction and must wait for it. */
	for (size_t i = 0; i < 5000; i++)
		peer_send(&writer, "SET %zu %04000zu", 3 + pick(keys - 3), i);
	settle();
	assert_int_equal(writer.length, 5000 * strlen("+OK\r\n"));
	history[0] = digest_of_data();
	sent = acknowledged = 0;
	crash_and_check();
	power_off();
}

static void start_with_old_values(void)
{
	start(3);
	peer_connect(&writer);
	peer_connect(&reader);
	peer_send(&writer, "MSET key old other old");
	settle();
	peer_expect(&writer, "+OK");
}

static void no_one_sees_a_write_before_it_is_durable(UNUSED void **state)
{
	static const char *const cases[][3] = {
		{ "SET key new", "GET key", "$3\r\nnew" }, { "DEL key", "EXISTS key", ":0" },
		{ "SET key new", "DBSIZE", ":2" },	   { "DEL key", "KEYS k*", "*0" },
		{ "FLUSHALL", "GET other", "$-1" },
	};

	start_with_old_values();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		peer_send(&writer, "%s", cases[i][0]);
		peer_send(&reader, "%s", cases[i][1]);
		peer_expect(&writer, "");
		peer_expect(&reader, "");
		settle();
		peer_expect(&reader, cases[i][2]);
		peer_forget(&writer);
	}
	peer_send(&writer, "SET key newer");
	peer_send(&reader, "GET unrelated");
	peer_expect(&reader, "$-1");
	power_off();
}

static void a_disk_error_is_told_and_got_over(UNUSED void **state)
{
	start_with_old_values();
	caladan_simulator_fail_after(disk, 0);
	peer_send(&writer, "SET key new");
	peer_send(&reader, "GET key");
	settle();
	peer_expect(&writer, "-IOERR");
	peer_expect(&reader, "-IOERR");

	peer_send(&writer, "SET other new");
	peer_send(&reader, "GET other");
	peer_expect(&writer, "-IOERR");
	peer_expect(&reader, "$3\r\nold");
	for (int second = 0; second < 100; second++, now_us += US_PER_SECOND)
		store_tick();
	peer_send(&writer, "SET other new");
	settle();
	peer_expect(&writer, "+OK");

	caladan_simulator_cut_after(disk, 0);
	peer_send(&writer, "SET other lost");
	settle();
	peer_expect(&writer, "-IOERR");
	peer_send(&reader, "GET other");
	peer_expect(&reader, "-IOERR");
	peer_send(&reader, "PING");
	peer_expect(&reader, "+PONG");
	power_off();
}

static void damage_before_the_end_stops_the_store(UNUSED void **state)
{
	char *value;

	start_with_old_values();
	for (int i = 0; i < 20; i++) {
		peer_send(&writer, "SET %d value-%d.", i, i);
		settle();
	}
	power_off();
	value = memmem(caladan_simulator_bytes(disk), DISK_SIZE, "value-5.", strlen("value-5."));
	*value ^= 1;
	assert_false(power_on());
	power_off();
	*value ^= 1;
	assert_true(power_on());
	assert_int_equal(bank_count_keys(keyspace.bank), 22);
	power_off();
}

static void send_mangled(struct bytes text)
{
	char copy[256];

	memcpy(copy, text.data, text.length);
	for (int changes = pick(3); changes; changes--)
		copy[pick(text.length)] = pick(2) ? (char)pick(256) : "0129-*$\r\n\"'\\"[pick(12)];
	for (size_t at = 0, part; at < text.length; at += part) {
		part = 1 + pick(text.length - at);
		peer_send_bytes(&writer, bytes_at(copy + at, part));
	}
}

static void mangled_requests_and_backups_harm_nothing(UNUSED void **state)
{
	static const char request[] =
		"*3\r\n$5\r\nRPUSH\r\n$1\r\nl\r\n$2\r\nab\r\nSET \"a\\x41\" 'b\\''\r\n";
	static const char restore[] = "*3\r\n$6\r\nBACKUP\r\n$5\r\nWRITE\r\n$29\r\n"
				      "\x09\x01\x01l\x02\x01x\x89\x04\x01y\x8a\x02\x06"
				      "\x08\x01\x01s\x10\x01z\x0b\x01\x01h\x01k\x01v\r\n";
	size_t restored = 0;

	start(4);
	for (int i = 0; i < 4000; i++) {
		peer_connect(&writer);
		peer_send(&writer, "BACKUP RESTORE 1");
		send_mangled(bytes_of(i % 2 ? request : restore));
		peer_send(&writer, "BACKUP COMMIT");
		settle();
		restored += strstr(writer.received, "+OK\r\n:3") != NULL;
		client_handlers.failed(&writer.connection, 0);
	}
	assert_true(restored > 500);
	history[0] = digest_of_data();
	sent = acknowledged = 0;
	crash_and_check();
	power_off();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_one_sees_a_write_before_it_is_durable),
		cmocka_unit_test(a_cut_at_each_step_keeps_what_was_acknowledged),
		cmocka_unit_test(many_crashes_through_compaction_and_wrap_around),
		cmocka_unit_test(a_pass_ends_however_often_it_is_interrupted),
		cmocka_unit_test(a_full_disk_takes_deletions_and_then_writes_for_ever),
		cmocka_unit_test(a_disk_error_is_told_and_got_over),
		cmocka_unit_test(damage_before_the_end_stops_the_store),
		cmocka_unit_test(mangled_requests_and_backups_harm_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
