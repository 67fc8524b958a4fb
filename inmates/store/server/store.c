// SPDX-License-Identifier: GPL-2.0-only
/* Group commit, background work in bounded pieces, and getting over a disk error. */
#include <err.h>

#include "base/clock.h"
#include "commands/commands.h"
#include "log/change.h"
#include "log/compaction.h"
#include "log/journal.h"
#include "log/recovery.h"
#include "log/space.h"
#include "server/blocking.h"
#include "server/output.h"
#include "server/store.h"
#include "server/trace.h"

#define TICK_US		(100 * US_PER_MS)
#define BLOCKED_TICK_US (BLOCKING_TICK_MS * US_PER_MS)
#define FIRST_REST_US	US_PER_SECOND
#define LONGEST_REST_US (64 * US_PER_SECOND)
#define EXPIRED_AT_ONCE 128

struct settings settings;
enum store_health store_health;
uint64_t store_opened_us, store_expired_keys;

static struct caladan_area *area;
static uint64_t polled;	  /* the last transaction that Caladan has had the chance to commit */
static uint64_t released; /* the last transaction whose replies have been */
static uint64_t rest_us, rest_end_us, adjusted_us;
static bool expiring;

bool store_open(struct caladan_area *opened)
{
	area = opened;
	buffer_reclaim = clients_evict_largest;
	store_health = STORE_WELL;
	clock_adjust();
	store_opened_us = net_now_us();
	if (!recovery_load(area))
		return false;
	backup_clean_up();
	return true;
}

void store_close(void)
{
	while (!TAILQ_EMPTY(&clients.all))
		client_drop(TAILQ_FIRST(&clients.all));
	clients_free_gone();
	blocking_serve(); /* frees the keys that they waited for */
	recovery_unload();
}

/* Reloading takes time, so a disk that keeps failing is tried less and less often. */
static void reload(void)
{
	bool again = rest_us && net_now_us() < rest_end_us + LONGEST_REST_US;

	rest_us = again ? MIN(2 * rest_us, LONGEST_REST_US) : FIRST_REST_US;
	rest_end_us = 0; /* counted from the next tick */
	store_health = recovery_load(area) ? STORE_RESTING : STORE_UNLOADED;
	if (store_health == STORE_UNLOADED)
		journal_start(NULL);
}

/* Memory holds writes that will never be durable. No one has seen them, and no one may. */
static OUT_OF_LINE void roll_back(void)
{
	store_health = STORE_UNLOADED;
	output_fail_held();
	recovery_unload();
	backup_abandon_all();
	trace_cut("IOERR the disk has failed");
	watch_touch_all();
	reload();
	if (store_health == STORE_RESTING)
		warnx("reloaded the data; writes are refused for %d s",
		      (int)(rest_us / US_PER_SECOND));
}

static bool expire_one(unsigned int database)
{
	struct item *item = timers_expired(&keyspace.databases[database].timers, clock_ms());
	struct key key;

	if (!item || space_admit(part_size(item->name_length), ONLY_SHRINKS))
		return false;
	key = key_of_item(database, item);
	change_drop_expired(&key);
	journal_end();
	store_expired_keys++;
	return true;
}

/* Returns whether more may be due. */
static bool expire_some(void)
{
	int left = EXPIRED_AT_ONCE;

	for (unsigned int number = 0; number < DATABASES; number++)
		while (left && expire_one(database_in_bank(keyspace.bank, number)))
			left--;
	return !left;
}

static bool work_in_background(bool committed)
{
	if (store_health != STORE_WELL)
		return false;
	if (unlikely(expiring))
		expiring = expire_some();
	if (committed || compaction.running || compaction.wanted)
		space_maintain();
	return garbage_collect() || expiring;
}

bool store_poll(void)
{
	bool busy = caladan_poll(area) || journal.ended != polled,
	     committed = journal.durable != released;

	polled = journal.ended;
	if (committed) {
		released = journal.durable;
		output_release_durable();
	}
	if (unlikely(journal.failed))
		roll_back();
	if (unlikely(watch_fired))
		blocking_serve();
	clients_free_gone();
	return work_in_background(committed) || busy || watch_fired || journal.failed ||
	       journal.ended != polled;
}

static void end_rest_if_due(void)
{
	if (!rest_end_us)
		rest_end_us = net_now_us() + rest_us;
	else if (net_now_us() >= rest_end_us && store_health == STORE_UNLOADED)
		reload();
	else if (net_now_us() >= rest_end_us)
		store_health = STORE_WELL;
}

uint64_t store_tick(void)
{
	if (net_now_us() - adjusted_us >= US_PER_SECOND) {
		adjusted_us = net_now_us();
		clock_adjust();
		caladan_settle_idle(area);
	}
	if (store_health != STORE_WELL)
		end_rest_if_due();
	expiring = true;
	request_trim();
	backup_clean_up();
	blocking_time_out();
	return blocking_count() ? BLOCKED_TICK_US : TICK_US;
}
