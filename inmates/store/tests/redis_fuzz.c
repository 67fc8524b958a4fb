// SPDX-License-Identifier: GPL-2.0-only
/*
 * Two clients send anything to the whole store. What they get back must be the Redis protocol, a
 * refused request must change nothing, and a restart must bring back the same data.
 *
 * The input is their text, a packet for each line, with an ESCAPE byte before each `enum event`.
 */
#include <hiredis/hiredis.h>
#include <sys/time.h>

#include "base/clock.h"
#include "base/memory.h"
#include "fuzz.h"
#include "log/compaction.h"
#include "server/client.h"
#include "server/store.h"
#include "tests/harness.h"

#define ESCAPE	  0xfe
#define THIS_YEAR 1800000000

enum event {
	OTHER_CLIENT = '0',
	SECOND_PASSES,
	HANG_UP,
	RESTART,
};

const struct fuzz_limits fuzz_limits = { 512, 1000 };

static struct peer peers[2], *speaker;

/* Only the input moves the date. */
int gettimeofday(struct timeval *tv, UNUSED void *tz)
{
	*tv = (struct timeval){ THIS_YEAR + now_us / US_PER_SECOND, 0 };
	return 0;
}

void fuzz_set_up(void)
{
	disk_create(4 * MIB, 1);
	memory_divide(MIB);
	assert_true(power_on());
}

void fuzz_make_seeds(void)
{
	static const char *const seeds[] = {
		"*3\r\n$3\r\nSET\r\n$1\r\ns\r\n$2\r\n10\r\nINCRBY s 5\nINCRBYFLOAT s 1e3\nGET s\n",
		"SET s \"a\\x41\" EX 2 GET\nAPPEND s 'b'\nSETRANGE s 9 x\nGETRANGE s 1 -1\nTTL s\n",
		"MSET a 1 b 2\nRENAME a c\nCOPY b d DB 1\nMOVE b 2\nKEYS [a-c]*\nSCAN 0 MATCH ? COUNT 5\n",
		"RPUSH l a b c\nLINSERT l AFTER b x\nLREM l -1 a\nLMOVE l m LEFT RIGHT\nLTRIM l 0 1\n",
		"BLPOP l m 1\n\3760LPUSH l a b\nLSET l 0 z\nLRANGE l 0 -1\nLPOS l z RANK 1\n",
		"HSET h a 1 b 2\nHINCRBY h a 1\nHRANDFIELD h -3 WITHVALUES\nHSCAN h 0\nHDEL h a\n",
		"SADD t a b\nSADD u b c\nSINTERSTORE v t u\nSMOVE t u a\nSPOP u 2\nSDIFF t u\n",
		"ZADD z GT CH 1 a 2 b\nZINCRBY z 1.5 a\nZRANGE z (1 +inf BYSCORE LIMIT 0 1\nZPOPMIN z\n",
		"ZADD z 0 a 0 b\nZUNIONSTORE y 2 z z WEIGHTS 1 2\nZREMRANGEBYLEX z [a (b\nZRANK y a\n",
		"WATCH a\nMULTI\nSET a 1\nPEXPIRE a 1500 NX\nEXEC\n\3761\3761GET a\n",
		"BACKUP RESTORE 1\nBACKUP WRITE \"\\x09\\x01\\x01l\\x02\\x01x\\x0b\\x01\\x01h\\x01k\\x01v\"\nBACKUP COMMIT\n",
		"TRACE START\nBACKUP TAKE\nBACKUP READ\nMULTI\nINCR a\nEXEC\nTRACE READ\nTRACE STOP\n",
		"HELLO 2\nCLIENT SETNAME n\nSELECT 1\nINFO\nCONFIG GET *\nBGREWRITEAOF\nFLUSHDB\nQUIT\n",
	};

	for (size_t i = 0; i < 2 * ARRAY_SIZE(seeds); i++) {
		seed_text(seeds[i / 2]);
		if (i % 2)
			SEED(ESCAPE, RESTART);
		seed_end();
	}
}

static struct client *client_if_connected(const struct peer *peer)
{
	struct client *client;

	TAILQ_FOREACH(client, &clients.all, link)
		if (client->connection == &peer->connection)
			return client;
	return NULL;
}

static void hang_up(struct peer *peer)
{
	if (client_if_connected(peer))
		client_handlers.failed(&peer->connection, 0);
	peer_forget(peer);
}

/* Returns how many there were. */
static size_t check_replies(struct peer *peer)
{
	redisReader *reader;
	size_t count = 0;
	void *reply;

	if (peer->length == sizeof(peer->received) - 1)
		hang_up(peer);
	if (!peer->length)
		return 0;
	reader = redisReaderCreateWithFunctions(NULL);
	redisReaderFeed(reader, peer->received, peer->length);
	for (; reader->pos < reader->len; count++) {
		assert_int_equal(redisReaderGetReply(reader, &reply), REDIS_OK);
		assert_non_null(reply);
	}
	redisReaderFree(reader);
	peer_forget(peer);
	return count;
}

static void send_packet(struct bytes packet)
{
	uint64_t before = digest_of_data();
	bool refused, unchanged;

	if (!client_if_connected(speaker))
		peer_connect(speaker);
	peer_send_bytes(speaker, packet);
	unchanged = digest_of_data() == before;
	settle();
	refused = speaker->received[0] == '-' && !strstr(speaker->received, "command was run");
	if (check_replies(speaker) == 1 && refused)
		assert_true(unchanged);
	check_replies(&peers[speaker == peers]);
}

static void pass_a_second(void)
{
	now_us += US_PER_SECOND;
	store_tick();
	settle();
	check_replies(&peers[0]);
	check_replies(&peers[1]);
}

static void restart(void)
{
	uint64_t before = digest_of_data();

	power_off();
	assert_true(power_on());
	assert_int_equal(digest_of_data(), before);
}

/* The pass keeps the log short, and so the next restart. */
static void empty_the_store(void)
{
	hang_up(&peers[0]);
	hang_up(&peers[1]);
	peer_connect(peers);
	peer_send(peers, "FLUSHALL\nBGREWRITEAOF");
	pass_a_second();
	hang_up(peers);
	assert_int_equal(digest_of_data(), 0);
}

static size_t next_packet_length(void)
{
	size_t length = 1;

	while (length < fuzz_input.left && fuzz_input.at[length - 1] != '\n' &&
	       fuzz_input.at[length] != ESCAPE)
		length++;
	return length;
}

void fuzz_one(void)
{
	bool restarts = false;

	for (speaker = peers; fuzz_input.left;) {
		if (*fuzz_input.at != ESCAPE) {
			size_t length = next_packet_length();
			char *packet = take_block(&length);

			send_packet(bytes_at(packet, length));
			free(packet);
			continue;
		}
		switch (take_number(2) >> 8) {
		case OTHER_CLIENT:
			speaker = &peers[speaker == peers];
			break;
		case SECOND_PASSES:
			pass_a_second();
			break;
		case HANG_UP:
			hang_up(speaker);
			break;
		case RESTART:
			restarts = true; /* once, at the end, since it is slow */
			break;
		default:
			break;
		}
	}
	if (restarts)
		restart();
	empty_the_store();
}
