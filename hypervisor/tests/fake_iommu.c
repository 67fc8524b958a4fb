// SPDX-License-Identifier: GPL-2.0-only
/*
 * VT-d and AMD-Vi as their specifications describe them, including what QEMU leaves out. The bit
 * numbers are spelt out here on purpose: they are a second reading of the same pages.
 */
#include "tests/fake_machine.h"

#define BITS(value, high, low) FIELD((uint64_t)(value), MASK(high, low))
#define ADDRESS(entry)	       ((entry)&MASK(51, 12))
#define CACHE_SIZE	       4096

enum kind {
	DEVICE,
	TRANSLATION,
	INTERRUPT
};

static struct cached {
	bool valid;
	enum kind kind;
	uint64_t tag, key; /* the device, domain or table; and what within it */
	uint64_t words[3];
} cache[CACHE_SIZE];
static size_t cache_used;
static uint8_t registers[4 * FRAME_SIZE];

static uint64_t get(unsigned int offset, size_t size)
{
	uint64_t value = 0;

	memcpy(&value, &registers[offset], size);
	return value;
}

static void set(unsigned int offset, size_t size, uint64_t value)
{
	memcpy(&registers[offset], &value, size);
}

static const uint64_t *words_at(hpa_t address)
{
	assert_true(range_holds(machine.reserved, address, 1) || !pages_are_roots(address, 1));
	return own_memory(address);
}

static const uint64_t *recall(enum kind kind, uint64_t tag, uint64_t key)
{
	for (struct cached *line = cache; line < cache + cache_used; line++)
		if (line->valid && line->kind == kind && line->tag == tag && line->key == key)
			return line->words;
	return NULL;
}

static const uint64_t *remember(enum kind kind, uint64_t tag, uint64_t key, const uint64_t *words,
				size_t count)
{
	struct cached *line = cache;

	while (line->valid)
		assert_true(++line < cache + CACHE_SIZE);
	cache_used = MAX(cache_used, (size_t)(line - cache) + 1);
	*line = (struct cached){ true, kind, tag, key, { 0 } };
	return memcpy(line->words, words, count * sizeof(*words));
}

static void forget(enum kind kind, bool all, uint64_t tag)
{
	for (struct cached *line = cache; line < cache + cache_used; line++)
		line->valid &= line->kind != kind || (!all && line->tag != tag);
}

/* VT-d specification 4.1. */

static void vtd_descriptor(uint64_t low, uint64_t high)
{
	const uint64_t *context = recall(DEVICE, BITS(low, 47, 32), 0);

	switch (BITS(low, 3, 0)) {
	case 1: /* 6.5.2.1: it must name the domain under which the entry is cached */
		if (BITS(low, 5, 4) == 1 || (BITS(low, 5, 4) == 3 && context &&
					     BITS(context[1], 23, 8) == BITS(low, 31, 16)))
			forget(DEVICE, BITS(low, 5, 4) == 1, BITS(low, 47, 32));
		break;
	case 2: /* 6.5.2.3, with both drain bits */
		assert_in_range(BITS(low, 5, 4), 1, 2);
		assert_int_equal(BITS(low, 7, 6), 3);
		forget(TRANSLATION, BITS(low, 5, 4) == 1, BITS(low, 31, 16));
		break;
	case 4: /* 6.5.2.7 */
		forget(INTERRUPT, !BITS(low, 4, 4), BITS(low, 47, 32));
		break;
	case 5: /* 6.5.2.8 */
		assert_true(BITS(low, 5, 5));
		*(uint32_t *)own_memory(high) = BITS(low, 63, 32);
		break;
	default:
		fail();
	}
}

static void vtd_write(unsigned int offset, uint64_t value)
{
	if (offset ==
	    0x18) { /* GCMD: one change at a time; the two pointer bits stay set in GSTS */
		uint64_t status = get(0x1c, 4), pointers = BIT(30) | BIT(24);

		assert_true(__builtin_popcountll(value ^ (status & ~pointers)) <= 1);
		assert_true(!BITS(value, 31, 31) || BITS(status, 30, 30));
		assert_true(!BITS(value, 25, 25) || (BITS(status, 24, 24) && BITS(status, 26, 26)));
		set(0x1c, 4, value | (status & pointers));
	}
	for (; offset == 0x88 && get(0x80, 8) != value;
	     set(0x80, 8, (get(0x80, 8) + 16) % FRAME_SIZE)) {
		const uint64_t *descriptor = words_at(ADDRESS(get(0x90, 8)) + get(0x80, 8));

		assert_true(BITS(get(0x1c, 4), 26, 26));
		vtd_descriptor(descriptor[0], descriptor[1]);
	}
	if (offset == 0x34 || offset == 0x22c) { /* write one to clear */
		set(0x22c, 4, offset == 0x22c ? 0 : get(0x22c, 4));
		set(0x34, 4, BITS(get(0x22c, 4), 31, 31) << 1);
	}
}

static bool vtd_walk(uint32_t id, uint64_t address, uint64_t *domain, uint64_t *result)
{
	const uint64_t *context = recall(DEVICE, id, 0);
	uint64_t entry, rights = 3;

	assert_true(BITS(get(0x1c, 4), 31, 31));
	if (!context) {
		entry = words_at(get(0x20, 8) + 16 * BITS(id, 15, 8))[0]; /* 9.1 */
		context = words_at(ADDRESS(entry) + 16 * BITS(id, 7, 0)); /* 9.3 */
		if (!BITS(entry, 0, 0) || !BITS(context[0], 0, 0))
			return false;
		context = remember(DEVICE, id, 0, context, 2);
	}
	assert_int_equal(BITS(context[0], 11, 1),
			 0); /* translated, with faults on and no device TLB */
	*domain = BITS(context[1], 23, 8);
	entry = context[0];
	for (unsigned int level = BITS(context[1], 2, 0) + 2, shift = 3 + 9 * level;; shift -= 9) {
		entry = words_at(ADDRESS(entry))[(address >> shift) % 512]; /* 9.8 */
		rights &= entry;
		if (!rights || shift == 12 || BITS(entry, 7, 7)) {
			*result = rights ? (ADDRESS(entry) + ADDRESS(address % BIT(shift))) | rights
					 : 0;
			return true;
		}
	}
}

static struct route vtd_interrupt(uint32_t id, struct message message)
{
	uint64_t table = get(0xb8, 8), status = get(0x1c, 4);
	uint64_t index = BITS(message.address, 19, 5) | BITS(message.address, 2, 2) << 15;
	const uint64_t *entry;

	/* 5.1.4: the compatibility format passes, unless EIME is set or CFIS is clear. */
	if (!BITS(status, 25, 25) || !BITS(message.address, 4, 4))
		return (struct route){ !BITS(status, 25, 25) ||
					       (!BITS(table, 11, 11) && BITS(status, 23, 23)),
				       false, message.data, BITS(message.address, 19, 12) };
	index += BITS(message.address, 3, 3) ? BITS(message.data, 15, 0) : 0;
	if (index >= 2ULL << BITS(table, 3, 0))
		return (struct route){ 0 };
	entry = recall(INTERRUPT, index, 0) ?: words_at(ADDRESS(table) + 16 * index); /* 9.9 */
	if (!BITS(entry[0], 0, 0))
		return (struct route){ 0 };
	if (!recall(INTERRUPT, index, 0))
		remember(INTERRUPT, index, 0, entry, 2);
	assert_int_equal(entry[0] & ~(BIT(0) | BIT(4) | MASK(23, 16) | MASK(63, 32)), 0);
	assert_true(BITS(table, 11, 11)); /* or the destination would be elsewhere */
	return (struct route){ BITS(entry[1], 19, 16) != 4 || BITS(entry[1], 15, 0) == id,
			       BITS(entry[0], 4, 4), BITS(entry[0], 23, 16),
			       BITS(entry[0], 63, 32) };
}

/* AMD's specification 48882. */

static void amd_command(uint64_t low, uint64_t high)
{
	switch (BITS(low, 63, 60)) {
	case 1: /* 2.4.1 */
		assert_true(BITS(low, 0, 0));
		*(uint64_t *)own_memory(low & MASK(51, 3)) = high;
		break;
	case 2: /* 2.4.2 */
		forget(DEVICE, false, BITS(low, 15, 0));
		break;
	case 3: /* 2.4.3 */
		assert_int_equal(high, MASK(62, 12) | BIT(1) | BIT(0));
		forget(TRANSLATION, false, BITS(low, 47, 32));
		break;
	case 5: /* 2.4.5 */
		forget(INTERRUPT, false, BITS(low, 15, 0));
		break;
	case 8: /* 2.4.8 */
		memset(cache, 0, sizeof(cache));
		break;
	default:
		fail();
	}
}

static void amd_write(unsigned int offset, uint64_t value)
{
	for (; offset == 0x2008 && get(0x2000, 8) != value;
	     set(0x2000, 8, (get(0x2000, 8) + 16) % (16 << BITS(get(0x08, 8), 59, 56)))) {
		const uint64_t *command = words_at(ADDRESS(get(0x08, 8)) + get(0x2000, 8));

		assert_true(BITS(get(0x18, 8), 0, 0) && BITS(get(0x18, 8), 12, 12));
		amd_command(command[0], command[1]);
	}
	if (offset == 0x2020)
		set(offset, 4, 0);
}

static const uint64_t *amd_device(uint32_t id)
{
	const uint64_t *device = recall(DEVICE, id, 0);

	assert_true(BITS(get(0x18, 8), 0, 0));
	assert_true(32ULL * id < FRAME_SIZE * (BITS(get(0, 8), 8, 0) + 1));
	device = device ?: remember(DEVICE, id, 0, words_at(ADDRESS(get(0, 8)) + 32ULL * id), 3);
	assert_int_equal(BITS(device[0], 1, 0), 3); /* 2.2.2.1: without V, everything would pass */
	return device;
}

static bool amd_walk(uint32_t id, uint64_t address, uint64_t *domain, uint64_t *result)
{
	uint64_t entry = amd_device(id)[0], rights = BITS(entry, 62, 61);

	*domain = BITS(amd_device(id)[1], 15, 0);
	if (!rights)
		return false;
	assert_in_range(BITS(entry, 11, 9), 1, 6); /* mode 0 would not translate */
	for (;;) {				   /* 2.2.3 */
		unsigned int level = BITS(entry, 11, 9), shift = 3 + 9 * level;

		entry = words_at(ADDRESS(entry))[(address >> shift) % 512];
		rights &= BITS(entry, 0, 0) ? BITS(entry, 62, 61) : 0;
		if (!rights || !BITS(entry, 11, 9)) {
			*result = rights ? (ADDRESS(entry) + ADDRESS(address % BIT(shift))) | rights
					 : 0;
			return true;
		}
		assert_int_equal(BITS(entry, 11, 9), level - 1);
	}
}

static struct route amd_interrupt(uint32_t id, struct message message)
{
	uint64_t word = amd_device(id)[2], index = BITS(message.data, 10, 0);
	const uint64_t *entry;

	/* 2.2.5: only fixed and arbitrated interrupts are remapped; the rest have a bit each. */
	if (!BITS(word, 0, 0) || BITS(word, 61, 60) == 1 ||
	    (index >= 512 && (BITS(word, 58, 56) || BITS(word, 63, 62))))
		return (struct route){ true, false, message.data, BITS(message.address, 19, 12) };
	if (BITS(word, 61, 60) != 2 || index >= MIN(512, BIT(BITS(word, 4, 1))))
		return (struct route){ 0 };
	assert_true(BITS(get(0x18, 8), 17, 17) && BITS(get(0x18, 8), 50, 50)); /* GAEn, XTEn */
	assert_int_equal(word & BIT(6), 0); /* aligned to 128 bytes */
	entry = recall(INTERRUPT, id, index)
			?: remember(INTERRUPT, id, index,
				    words_at((word & MASK(51, 6)) + 16 * index), 2);
	assert_int_equal(BITS(entry[0], 7, 1), 0);
	return (struct route){ BITS(entry[0], 0, 0), false, BITS(entry[1], 7, 0),
			       BITS(entry[0], 31, 8) | BITS(entry[1], 63, 56) << 24 };
}

static bool is_intel(void)
{
	return machine.iommu_kind == IOMMU_VTD;
}

bool fake_iommu_access(struct access *access)
{
	uint64_t offset = access->address - FAKE_IOMMU;

	if (offset >= sizeof(registers))
		return false;
	if (is_intel()) {
		set(0x08, 8,
		    6 | BIT(10) | 0x22ULL << 24 | BIT(34)); /* 48 bits, one fault record at 0x220 */
		set(0x10, 8, BIT(1) | BIT(3) | BIT(4));
	} else {
		set(0x30, 8, BIT(2) | BIT(6) | BIT(7));
	}
	if (access->write) {
		set(offset, access->size, access->value);
		(is_intel() ? vtd_write : amd_write)(offset, access->value);
	}
	access->value = get(offset, access->size);
	return true;
}

enum rights fake_dma(uint32_t id, uint64_t address, hpa_t *to)
{
	uint64_t domain, result;
	const uint64_t *known;

	if (!(is_intel() ? vtd_walk : amd_walk)(id, address, &domain, &result))
		return 0;
	known = recall(TRANSLATION, domain, ADDRESS(address));
	if (known)
		result = *known;
	else if (result)
		remember(TRANSLATION, domain, ADDRESS(address), &result, 1);
	*to = ADDRESS(result) + address % FRAME_SIZE;
	return result & RIGHTS_DATA;
}

void fake_dma_fault(uint32_t id, uint64_t address)
{
	if (is_intel()) { /* 11.4.7.6, reason 5: no right to write */
		set(0x220, 8, ADDRESS(address));
		set(0x228, 8, BIT(63) | 5ULL << 32 | id);
		set(0x34, 4, BIT(1));
	} else { /* 2.5.3 */
		uint64_t *event = own_memory(ADDRESS(get(0x10, 8)) + get(0x2018, 8));

		event[0] = 2ULL << 60 | BIT(53) | id;
		event[1] = address;
		set(0x2018, 8, (get(0x2018, 8) + 16) % FRAME_SIZE);
	}
}

struct route fake_interrupt(uint32_t id, struct message message)
{
	return (is_intel() ? vtd_interrupt : amd_interrupt)(id, message);
}
