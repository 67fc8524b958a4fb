// SPDX-License-Identifier: GPL-2.0-only
/*
 * Writes a log, cuts the power, damages the disk and reads the log. With no damage, all that was
 * synced is there. With decay, no entry is wrong. With forged checksums, reading still ends.
 */
#include "../../lib/checksum.h"
#include "area.h"

#define RING_BLOCKS  8
#define LOG_SIZE     ((RING_BLOCKS + 2ULL) * CALADAN_BLOCK)
#define AREA_SIZE    (LOGS_START + LOG_SIZE + LABEL_SIZE)
#define RING_START   (LOGS_START + CALADAN_BLOCK)
#define SALT	     0x7272727272727272
#define SIZE_STEP    23
#define MOST_ACTIONS 40

enum action {
	APPEND,
	SYNC,
	POLL,
	POP,
	DROP_LAST,
	CRASH, /* after which each of the rest may follow */
	ACTIONS
};

enum damage {
	NO_MORE,
	DECAY,
	FORGE_LABEL,
	FORGE_ANCHOR,
	FORGE_RECORD,
	DAMAGES
};

static struct caladan_simulator *disk;
static struct caladan_area *area;
static struct caladan_log *journal;
static uint8_t *formatted;

/* Each entry is filled with its number. */
static struct model {
	uint8_t next, synced, popped;
	size_t sizes[UINT8_MAX + 1];
	uint64_t last_position;
	bool decayed, forged;
} model;

void log_seeds(void)
{
	static const uint8_t damages[][6] = {
		{ NO_MORE },
		{ DECAY, 10, 60, 0, 1 },
		{ FORGE_LABEL, 3, offsetof(struct label, count), 2 },
		{ FORGE_ANCHOR, 1, offsetof(struct anchor, head), 8 },
		{ FORGE_RECORD, 1, 1, offsetof(struct record, type_and_size), 8 },
	};

	for (size_t i = 0; i < sizeof(damages) / sizeof(*damages); i++) {
		SEED(PART_LOG, i, APPEND, 1, SYNC, APPEND, 200, APPEND, 0, SYNC, POP, APPEND, 9,
		     POLL, CRASH, 2);
		seed_bytes(damages[i], sizeof(*damages) - 1 - (i == 2 || i == 3) - 4 * !i);
		SEED(NO_MORE, APPEND, 3, SYNC, DROP_LAST);
		seed_end();
	}
}

static bool open_log(unsigned int flags)
{
	const struct caladan_options options = { flags, CALADAN_QUEUE, 0, 2 * CALADAN_BLOCK };

	area = NULL;
	if (!caladan_open_device(caladan_simulator_device(disk), flags, &area) &&
	    !caladan_log_open(area, "log", &options, &journal))
		return true;
	assert_true(*caladan_error() && (model.decayed || model.forged));
	return false;
}

static void check_entry(const struct caladan_entry *entry)
{
	const uint8_t *bytes = entry->data;

	assert_true(entry->position < entry->next);
	if (!model.forged)
		assert_true(entry->size == model.sizes[*bytes] &&
			    !memcmp(bytes, bytes + 1, entry->size - 1));
}

static void read_all(void)
{
	bool sound = !model.decayed && !model.forged;
	struct caladan_reader *reader;
	struct caladan_entry entry;
	int next = -1, result;

	assert_int_equal(caladan_reader_open(journal, 0, &reader), 0);
	for (size_t steps = 0; (result = caladan_read(reader, 0, &entry)); steps++) {
		assert_true(steps < LOG_SIZE && (result > 0 || (result == -EUCLEAN && !sound)));
		if (result < 0) {
			assert_int_equal(caladan_reader_skip_damage(reader), 0);
			continue;
		}
		check_entry(&entry);
		result = entry.size ? *(const uint8_t *)entry.data : 0;
		assert_true(!sound || (next < 0 ? result <= model.popped : result == next));
		next = result + 1;
	}
	caladan_reader_close(reader);
	if (!sound)
		return;
	assert_true(next >= model.synced || (next < 0 && model.popped >= model.synced));
	model.next = model.synced = next < 0 ? model.popped : next;
}

static void forge_twin(uint64_t first, uint64_t second, size_t size)
{
	uint8_t copies = take_number(1), at = take_number(1), change = take_number(1);

	for (int copy = 0; copy < 2; copy++) {
		uint8_t *bytes = caladan_simulator_bytes(disk) + (copy ? second : first);
		struct twin_header *header = (struct twin_header *)bytes;

		if (!(copies >> copy & 1))
			continue;
		bytes[at % size] ^= change;
		header->checksum = ~crc_add(CRC_START, &header->version,
					    size - offsetof(struct twin_header, version));
	}
}

/* One of the first records of a commit. */
static void forge_record(void)
{
	uint8_t *start = caladan_simulator_bytes(disk) + RING_START +
			 take_number(1) % RING_BLOCKS * CALADAN_BLOCK;
	uint64_t position = ((struct begin_record *)start)->position, offset = 0;
	struct record *record = (struct record *)start;

	for (int skips = take_number(1) % 4;
	     skips && offset + record_space(record) < CALADAN_BLOCK / 2; skips--) {
		offset += record_space(record);
		record = (struct record *)(start + offset);
	}
	offset += take_number(1) % sizeof(struct begin_record);
	start[offset] ^= take_number(1);
	if (record_size(record) < CALADAN_BLOCK)
		record->checksum = record_checksum(record, record_size(record), SALT,
						   position + ((uint8_t *)record - start));
}

static void damage(enum damage kind)
{
	if (kind == DECAY) {
		uint64_t at = take_number(1) * CALADAN_BLOCK;

		at += take_number(sizeof(uint16_t)) % CALADAN_BLOCK;
		caladan_simulator_bytes(disk)[at % AREA_SIZE] ^= take_number(1);
	} else if (kind == FORGE_LABEL) {
		forge_twin(0, logs_end(AREA_SIZE), LABEL_SIZE);
	} else if (kind == FORGE_ANCHOR) {
		forge_twin(LOGS_START, LOGS_START + LOG_SIZE - CALADAN_BLOCK,
			   sizeof(struct anchor));
	} else {
		forge_record();
	}
	*(kind == DECAY ? &model.decayed : &model.forged) = true;
}

static bool crash(void)
{
	caladan_simulator_cut_after(disk, take_number(1) % 8);
	caladan_close(area);
	if (!caladan_simulator_is_cut(disk))
		caladan_simulator_cut_after(disk, 0);
	for (enum damage kind; (kind = take_number(1) % DAMAGES);)
		damage(kind);
	if (!open_log(0))
		return false;
	model.last_position = 0;
	read_all();
	return true;
}

static void append(void)
{
	size_t size = 1 + take_number(1) * SIZE_STEP;
	uint64_t position = caladan_tail(journal);
	void *data;

	if (model.sizes[model.next] && (model.decayed || model.forged))
		return;
	if (caladan_entry_create(journal, size, 0, &data))
		return;
	memset(data, model.next, size);
	caladan_append(journal, size, NULL, NULL);
	model.sizes[model.next++] = size;
	model.last_position = position;
}

static void act(enum action action)
{
	struct caladan_entry entry;

	if (action == APPEND) {
		append();
	} else if (action == SYNC && !caladan_sync(journal)) {
		model.synced = model.next;
	} else if (action == POLL) {
		caladan_settle_idle(area);
		caladan_poll(area);
	} else if (action == POP && caladan_pop(journal, 0, &entry, NULL, NULL) > 0) {
		check_entry(&entry);
		if (entry.size)
			model.popped = *(const uint8_t *)entry.data + 1;
	} else if (action == DROP_LAST && model.last_position) {
		caladan_drop_from(journal, model.last_position);
		model.last_position = 0;
		model.synced = model.next ? model.next - 1 : 0;
		read_all();
	}
}

static void format(void)
{
	disk = caladan_simulator_create(AREA_SIZE, 0);
	assert_true(open_log(CALADAN_CREATE));
	caladan_close(area);
	formatted = memcpy(malloc(AREA_SIZE), caladan_simulator_bytes(disk), AREA_SIZE);
	caladan_simulator_destroy(disk);
}

void log_fuzz(void)
{
	bool is_open;

	model = (struct model){ 0 };
	if (!formatted)
		format();
	disk = caladan_simulator_create(AREA_SIZE, take_number(1));
	memcpy(caladan_simulator_bytes(disk), formatted, AREA_SIZE);
	is_open = open_log(0);
	for (int left = MOST_ACTIONS; is_open && left && fuzz_input.left; left--) {
		enum action action = take_number(1) % ACTIONS;

		if (action == CRASH)
			is_open = crash();
		else
			act(action);
	}
	if (area)
		caladan_close(area);
	caladan_simulator_destroy(disk);
}
