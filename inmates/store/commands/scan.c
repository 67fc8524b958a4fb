// SPDX-License-Identifier: GPL-2.0-only
/* Commands that list keys or members by pattern and type. */
#include "base/number.h"
#include "base/pattern.h"
#include "commands/commands.h"
#include "log/journal.h"

#define DEFAULT_COUNT	 10
#define BUCKETS_PER_ITEM 10
/* Redis gives a small collection whole, whatever the count, and programs have come to expect it. */
#define WHOLE_COLLECTION 128

struct scan {
	const struct collection *collection; /* or NULL for keys */
	const struct table *table;
	unsigned int database;
	uint64_t cursor;
	int64_t count;
	const struct bytes *pattern, *type;
};

static const char *const type_names[] = {
	[TYPE_STRING] = "string", [TYPE_LIST] = "list", [TYPE_HASH] = "hash",
	[TYPE_SET] = "set",	  [TYPE_ZSET] = "zset",
};

static void type_of_key(const struct call *call)
{
	struct key key;

	open_any(call, 1, &key);
	reply_status(key.item ? type_names[key.item->type] : "none");
}

/* Returns how many elements it added to the reply. */
static size_t offer(const struct scan *scan, struct item *item)
{
	bool with_value = scan->collection && scan->collection->type != TYPE_SET;
	struct key key = key_of_item(scan->database, item);

	if ((scan->pattern && !pattern_matches(*scan->pattern, key.name)) ||
	    (scan->type && !is_word(*scan->type, type_names[item->type])) || key_has_expired(&key))
		return 0;
	reply_member(scan->collection, item, with_value);
	return 1 + with_value;
}

/* Where a scan of about scan->count items ends. */
static uint64_t find_end(const struct scan *scan)
{
	uint64_t end = scan->cursor;
	int64_t items = 0;

	if (scan->collection && scan->table->count <= WHOLE_COLLECTION)
		return TABLE_END;
	for (int64_t buckets = 0;
	     end < TABLE_END && items < scan->count && buckets / BUCKETS_PER_ITEM < scan->count;
	     buckets++)
		for (const struct item *item = table_scan(scan->table, &end); item;
		     item = item->next)
			items++;
	return MIN(end, TABLE_END);
}

static void reply_matches(const struct scan *scan, uint64_t end)
{
	size_t mark = reply_mark(), count = 0;

	for (uint64_t cursor = scan->cursor; cursor < end;)
		for (struct item *item = table_scan(scan->table, &cursor); item; item = item->next)
			if (item->hash >= scan->cursor)
				count += offer(scan, item);
	reply_array_at(mark, count);
}

static void reply_scan(const struct scan *scan)
{
	char text[INTEGER_TEXT_SIZE];
	uint64_t end = find_end(scan);

	reply_array(2);
	reply_bulk(format_integer(text, end % TABLE_END));
	reply_matches(scan, end);
}

static bool read_cursor(struct bytes text, struct scan *scan)
{
	int64_t cursor;

	if (!parse_integer(text, &cursor))
		return reply_error("ERR invalid cursor");
	scan->cursor = cursor;
	return true;
}

static bool read_options(const struct call *call, size_t first, struct scan *scan)
{
	scan->count = DEFAULT_COUNT;
	for (size_t i = first; i < call->count; i += 2) {
		const struct bytes *option = &call->arguments[i], *value = option + 1;
		bool has_value = i + 1 < call->count;

		if (has_value && is_word(*option, "match"))
			scan->pattern = value;
		else if (has_value && is_word(*option, "type") && !scan->collection)
			scan->type = value;
		else if (!has_value || !is_word(*option, "count"))
			return refuse_syntax();
		else if (!read_integer(*value, &scan->count))
			return false;
		if (scan->count < 1)
			return refuse_syntax();
	}
	return true;
}

static struct scan scan_of_keys(const struct call *call)
{
	unsigned int database = database_in_bank(keyspace.bank, call->client->database);

	journal_note_read_all();
	return (struct scan){ .table = &keyspace.databases[database].keys, .database = database };
}

static void list_keys(const struct call *call)
{
	struct scan scan = scan_of_keys(call);

	scan.pattern = &call->arguments[1];
	reply_matches(&scan, TABLE_END);
}

static void scan_keys(const struct call *call)
{
	struct scan scan = scan_of_keys(call);

	if (read_cursor(call->arguments[1], &scan) && read_options(call, 2, &scan))
		reply_scan(&scan);
}

static void scan_members(const struct call *call)
{
	static const struct table empty;
	struct scan scan = { .table = &empty };
	struct key key;

	if (!read_cursor(call->arguments[2], &scan) ||
	    !open_typed(call, 1, call->command->variant, &key))
		return;
	scan.collection = key_collection(&key);
	if (scan.collection)
		scan.table = &scan.collection->members;
	else
		scan.cursor = TABLE_END;
	if (!scan.collection || read_options(call, 3, &scan))
		reply_scan(&scan);
}

const struct command scan_commands[] = {
	{ "type", type_of_key, 2, 0, 0 },
	{ "keys", list_keys, 2, 0, 0 },
	{ "scan", scan_keys, -2, 0, 0 },
	{ "hscan", scan_members, -3, 0, TYPE_HASH },
	{ "sscan", scan_members, -3, 0, TYPE_SET },
	{ "zscan", scan_members, -3, 0, TYPE_ZSET },
	{},
};
