// SPDX-License-Identifier: GPL-2.0-only
/* Parses and prints quantities in integers alone, so that no size is off by a rounding error. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include <cloister/platform.h>

#include "units.h"

#define MAX_DIGITS	  19 /* what 64 bits always hold */
#define MEGA_PER_GIGA	  1000
#define BYTES_PER_MBIT	  125000ULL
#define MAX_SECONDS	  INT32_MAX
#define ROUND_TO_MIB_FROM (16 * MIB)

/* The number digits / scale, and the word after it. */
struct quantity {
	uint64_t digits, scale;
	const char *unit;
	size_t unit_length;
};

static const struct size_unit {
	uint64_t bytes;
	const char *spellings[3]; /* the first is printed */
} size_units[] = {
	{ TIB, { "TiB", "TB", "T" } },	 { GIB, { "GiB", "GB", "G" } },
	{ MIB, { "MiB", "MB", "M" } },	 { KIB, { "KiB", "KB", "K" } },
	{ 1, { "B", "byte", "bytes" } },
};

static const char *skip_spaces(const char *text)
{
	return text + strspn(text, " \t");
}

static bool quantity_parse(const char *text, struct quantity *quantity)
{
	unsigned int digits = 0;
	bool fraction = false;

	*quantity = (struct quantity){ .scale = 1 };
	for (text = skip_spaces(text);; text++) {
		if (*text == '.' && !fraction) {
			fraction = true;
			continue;
		}
		if (!isdigit((unsigned char)*text))
			break;
		if (++digits > MAX_DIGITS)
			return false;
		quantity->digits = quantity->digits * DECIMAL + (*text - '0');
		if (fraction)
			quantity->scale *= DECIMAL;
	}
	quantity->unit = skip_spaces(text);
	quantity->unit_length = strcspn(quantity->unit, " \t");
	return digits && !*skip_spaces(quantity->unit + quantity->unit_length);
}

static bool has_unit(const struct quantity *quantity, const char *unit)
{
	return strlen(unit) == quantity->unit_length &&
	       !strncasecmp(quantity->unit, unit, quantity->unit_length);
}

static unsigned __int128 quantity_times(const struct quantity *quantity, uint64_t factor)
{
	return howmany((unsigned __int128)quantity->digits * factor, quantity->scale);
}

static uint64_t bytes_per_unit(const struct quantity *quantity)
{
	for (size_t i = 0; i < ARRAY_SIZE(size_units); i++)
		for (size_t j = 0; j < ARRAY_SIZE(size_units[i].spellings); j++)
			if (has_unit(quantity, size_units[i].spellings[j]))
				return size_units[i].bytes;
	return 0;
}

bool size_parse(const char *text, uint64_t *bytes, struct error *error)
{
	struct quantity quantity;
	uint64_t unit;

	if (strchr(text, ','))
		return fail(error,
			    "the comma in \"%s\" is ambiguous; write it like \"1.5G\" or \"1536M\"",
			    text);
	if (!quantity_parse(text, &quantity))
		return fail(error, "\"%s\" is not a size; write it like \"256M\" or \"1.5G\"",
			    text);
	if (has_unit(&quantity, "") && quantity.digits)
		return fail(error, "\"%s\" has no unit; add B, K, M, G or T", text);
	unit = bytes_per_unit(&quantity);
	if (!unit && quantity.unit_length)
		return fail(error, "\"%s\" has an unknown unit; use B, K, M, G or T", text);
	if (quantity_times(&quantity, unit) > MAX_SIZE)
		return fail(error, "\"%s\" is above the limit of %s", text,
			    size_format(MAX_SIZE).text);
	*bytes = quantity_times(&quantity, unit);
	return true;
}

bool memory_parse(const char *text, uint64_t *bytes, struct error *error)
{
	if (!size_parse(text, bytes, error))
		return false;
	*bytes = roundup(*bytes, CLOISTER_PAGE_SIZE);
	return true;
}

struct size_text size_format(uint64_t bytes)
{
	const struct size_unit *unit = size_units;
	struct size_text size;

	while (unit->bytes > 1 && (!bytes || bytes % unit->bytes))
		unit++;
	snprintf(size.text, sizeof(size.text), "%" PRIu64 " %s", bytes / unit->bytes,
		 unit->spellings[0]);
	return size;
}

struct size_text size_format_rounded(uint64_t bytes)
{
	uint64_t step = bytes < ROUND_TO_MIB_FROM ? KIB : MIB;

	return size_format(roundup(bytes, step));
}

/* "MB/s" and "MBps" are bytes to most people, and bits to some. */
static bool counts_bits(const struct quantity *quantity)
{
	static const char *const endings[] = { "", "bit", "bits", "bit/s", "bits/s", "b/s", "bps" };
	const struct quantity ending = { .unit = quantity->unit + 1,
					 .unit_length = quantity->unit_length - 1 };

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		if (has_unit(&ending, endings[i]))
			return ending.unit[0] != 'B' ||
			       toupper((unsigned char)ending.unit[1]) == 'I';
	return false;
}

bool rate_parse(const char *text, uint32_t *megabits, struct error *error)
{
	struct quantity quantity;
	unsigned __int128 scaled;

	if (!quantity_parse(text, &quantity) || !quantity.unit_length ||
	    !strchr("mMgG", *quantity.unit) || !counts_bits(&quantity))
		return fail(
			error,
			"\"%s\" is not a rate in bits; write it like \"100Mbit\" or \"2.5Gbit\"",
			text);
	scaled = (unsigned __int128)quantity.digits *
		 (strchr("gG", *quantity.unit) ? MEGA_PER_GIGA : 1);
	if (!scaled || scaled % quantity.scale || scaled / quantity.scale > INT32_MAX)
		return fail(error, "\"%s\" is not a whole number of Mbit/s from 1 to %d", text,
			    INT32_MAX);
	*megabits = scaled / quantity.scale;
	return true;
}

bool byte_rate_parse(const char *text, uint64_t *bytes, struct error *error)
{
	const char *per = strchrnul(text, '/');
	char size[2 * MAX_DIGITS];
	uint32_t megabits;

	if (strcasestr(text, "bit") || strstr(text, "bps") || strstr(text, "b/s")) {
		if (!rate_parse(text, &megabits, error))
			return false;
		*bytes = megabits * BYTES_PER_MBIT;
		return true;
	}
	if ((*per && (tolower((unsigned char)per[1]) != 's' || *skip_spaces(per + 2))) ||
	    snprintf(size, sizeof(size), "%.*s", (int)(per - text), text) >= (int)sizeof(size) ||
	    !size_parse(size, bytes, error))
		return fail(error, "\"%s\" is not a rate; write it like \"50M/s\" or \"400Mbit\"",
			    text);
	return true;
}

bool count_parse(const char *text, uint32_t limit, uint32_t *count, struct error *error)
{
	struct quantity quantity;

	if (!quantity_parse(text, &quantity) || quantity.scale != 1 || quantity.unit_length)
		return fail(error, "\"%s\" is not a whole number", text);
	if (quantity.digits > limit)
		return fail(error, "%" PRIu64 " is above the limit of %u", quantity.digits, limit);
	*count = quantity.digits;
	return true;
}

bool time_parse(const char *text, uint64_t *nanoseconds, struct error *error)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	struct quantity quantity;
	bool parsed = quantity_parse(text, &quantity);
	uint64_t factor = 1;

	for (size_t i = 0; parsed && i < ARRAY_SIZE(units); i++, factor *= MS_PER_SECOND) {
		if (!has_unit(&quantity, units[i]))
			continue;
		if (quantity_times(&quantity, factor) > NS_PER_MS * MS_PER_SECOND * MAX_SECONDS)
			return fail(error, "\"%s\" is above the limit of %d seconds", text,
				    MAX_SECONDS);
		*nanoseconds = (uint64_t)quantity_times(&quantity, factor);
		return true;
	}
	return fail(error, "\"%s\" is not a time in ns, us, ms or s, such as \"20ms\"", text);
}

bool seconds_parse(const char *text, int64_t *milliseconds, struct error *error)
{
	struct quantity quantity;

	if (!quantity_parse(text, &quantity) ||
	    !(has_unit(&quantity, "") || has_unit(&quantity, "s")))
		return fail(error, "\"%s\" is not a number of seconds, such as 30 or 0.5", text);
	if (quantity_times(&quantity, 1) > MAX_SECONDS)
		return fail(error, "\"%s\" is above the limit of %d seconds", text, MAX_SECONDS);
	*milliseconds = (int64_t)quantity_times(&quantity, MS_PER_SECOND);
	return true;
}
