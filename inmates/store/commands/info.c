// SPDX-License-Identifier: GPL-2.0-only
/* Commands about the server. INFO has Redis's names for what Redis has too. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/pattern.h"
#include "commands/commands.h"
#include "log/compaction.h"
#include "log/journal.h"
#include "log/space.h"
#include "server/blocking.h"
#include "server/dispatch.h"
#include "server/store.h"
#include "server/trace.h"

#define INFO_SIZE (8 * KIB)

static void number(FILE *out, const char *name, uint64_t value)
{
	fprintf(out, "%s:%" PRIu64 "\r\n", name, value);
}

static void describe_server(FILE *out)
{
	fputs("redis_version:" REDIS_VERSION "\r\nredis_mode:standalone\r\n"
	      "cloister_version:" CLOISTER_VERSION "\r\n",
	      out);
	number(out, "format_version", FORMAT_VERSION);
	number(out, "tcp_port", settings.port);
	number(out, "uptime_in_seconds", (net_now_us() - store_opened_us) / US_PER_SECOND);
}

static void describe_clients(FILE *out)
{
	number(out, "connected_clients", clients.count);
	number(out, "maxclients", settings.max_clients);
	number(out, "blocked_clients", blocking_count());
}

static void describe_memory(FILE *out)
{
	number(out, "used_memory", memory.data + memory.buffers);
	number(out, "used_memory_dataset", memory.data);
	number(out, "maxmemory", memory.data_limit);
	fputs("maxmemory_policy:noeviction\r\n", out);
	number(out, "mem_clients_normal", memory.buffers);
	number(out, "maxmemory_clients", memory.buffer_limit);
	number(out, "max_value_size", memory.max_value);
}

static void describe_persistence(FILE *out)
{
	struct caladan_status status = {};

	if (journal.log)
		caladan_log_status(journal.log, &status);
	number(out, "loading", store_health == STORE_UNLOADED);
	number(out, "aof_enabled", true);
	number(out, "aof_rewrite_in_progress", compaction.running || compaction.wanted);
	number(out, "aof_rewrites", compaction.passes);
	fprintf(out, "aof_last_write_status:%s\r\n", store_health == STORE_WELL ? "ok" : "err");
	number(out, "aof_current_size", status.tail - status.head);
	number(out, "log_capacity", status.capacity);
	number(out, "log_max_dataset", space_disk_limit());
	number(out, "log_commits", status.commits);
}

static void describe_stats(FILE *out)
{
	number(out, "total_connections_received", clients.accepted);
	number(out, "total_commands_processed", commands_served);
	number(out, "rejected_connections", clients.rejected);
	number(out, "expired_keys", store_expired_keys);
	number(out, "evicted_clients", clients.evicted);
	number(out, "tracing", tracing);
}

static void describe_replication(FILE *out)
{
	fputs("role:master\r\nconnected_slaves:0\r\n", out);
}

static void describe_cluster(FILE *out)
{
	number(out, "cluster_enabled", false);
}

static void describe_keyspace(FILE *out)
{
	journal_note_read_all();
	for (unsigned int i = 0; i < DATABASES; i++) {
		const struct database *database =
			&keyspace.databases[database_in_bank(keyspace.bank, i)];

		if (database->keys.count)
			fprintf(out, "db%u:keys=%u,expires=%zu,avg_ttl=0\r\n", i,
				database->keys.count, database->timers.count);
	}
}

static bool is_asked_for(const struct call *call, const char *section)
{
	for (size_t i = 1; i < call->count; i++)
		if (is_word(call->arguments[i], section) || is_word(call->arguments[i], "all") ||
		    is_word(call->arguments[i], "default") ||
		    is_word(call->arguments[i], "everything"))
			return true;
	return call->count == 1;
}

static void info(const struct call *call)
{
	static const struct {
		const char *name;
		void (*describe)(FILE *out);
	} sections[] = {
		{ "Server", describe_server },	 { "Clients", describe_clients },
		{ "Memory", describe_memory },	 { "Persistence", describe_persistence },
		{ "Stats", describe_stats },	 { "Replication", describe_replication },
		{ "Cluster", describe_cluster }, { "Keyspace", describe_keyspace },
	};
	char text[INFO_SIZE] = "";
	FILE *out = fmemopen(text, sizeof(text), "w");

	if (!out) {
		reply_error(out_of_memory);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		if (is_asked_for(call, sections[i].name)) {
			fprintf(out, "%s# %s\r\n", ftell(out) ? "\r\n" : "", sections[i].name);
			sections[i].describe(out);
		}
	}
	fclose(out);
	reply_text(text);
}

static void get_config(const struct call *call)
{
	char texts[4][INTEGER_TEXT_SIZE];
	const struct {
		const char *name;
		struct bytes value;
	} entries[] = {
		{ "appendonly", bytes_of("yes") },
		{ "appendfsync", bytes_of("always") },
		{ "save", bytes_of("") },
		{ "maxmemory-policy", bytes_of("noeviction") },
		{ "maxmemory", format_integer(texts[0], memory.data_limit) },
		{ "maxclients", format_integer(texts[1], settings.max_clients) },
		{ "databases", format_integer(texts[2], DATABASES) },
		{ "proto-max-bulk-len", format_integer(texts[3], memory.max_value) },
	};
	size_t mark = reply_mark(), count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(entries); i++) {
		bool matches = false;

		for (size_t k = 2; k < call->count; k++)
			matches |= is_word(call->arguments[k], entries[i].name) ||
				   pattern_matches(call->arguments[k], bytes_of(entries[i].name));
		if (matches) {
			reply_text(entries[i].name);
			reply_bulk(entries[i].value);
			count += 2;
		}
	}
	reply_array_at(mark, count);
}

static void config(const struct call *call)
{
	if (is_word(call->arguments[1], "get") && call->count > 2)
		get_config(call);
	else
		refuse_subcommand(call, "CONFIG");
}

/* redis-cli asks for the documentation, and uses its own if it is refused. */
static void command(const struct call *call)
{
	if (call->count == 1)
		reply_array(0);
	else if (is_word(call->arguments[1], "count") && call->count == 2)
		reply_integer(dispatch_count_commands());
	else
		refuse_subcommand(call, "COMMAND");
}

static void tell_time(UNUSED const struct call *call)
{
	char text[INTEGER_TEXT_SIZE];

	reply_array(2);
	reply_bulk(format_integer(text, clock_us() / US_PER_SECOND));
	reply_bulk(format_integer(text, clock_us() % US_PER_SECOND));
}

static void save(UNUSED const struct call *call)
{
	journal_note_read_all();
	reply_ok();
}

static void compact(UNUSED const struct call *call)
{
	if (compaction.running) {
		reply_error("ERR Background append only file rewriting already in progress");
		return;
	}
	compaction.wanted = true;
	reply_status("Background append only file rewriting started");
}

const struct command info_commands[] = {
	{ "info", info, -1, NO_DATA, 0 },
	{ "config", config, -2, NO_DATA, 0 },
	{ "command", command, -1, NO_DATA, 0 },
	{ "time", tell_time, 1, NO_DATA, 0 },
	{ "save", save, 1, UPKEEP, 0 },
	{ "bgrewriteaof", compact, 1, UPKEEP, 0 },
	{},
};
