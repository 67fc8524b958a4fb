// SPDX-License-Identifier: GPL-2.0-only
/*
 * Intel's files are runs of updates (SDM volume 3A, "Microcode Update Facilities"). AMD's are runs
 * of containers, each a table from signatures to equivalence ids and then patches for those ids.
 */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "microcode.h"
#include "processor.h"

#define INTEL_FILES		"/lib/firmware/intel-ucode/*"
#define INTEL_HEADER_VERSION	1
#define INTEL_DEFAULT_DATA_SIZE 2000
#define MSR_DEVICE		"/dev/cpu/0/msr"
#define MSR_PLATFORM_ID		0x17
#define PLATFORM_ID(msr)	((msr) >> 50 & 7)

#define AMD_FILES      "/lib/firmware/amd-ucode/microcode_amd*.bin"
#define AMD_MAGIC      0x00414d44
#define AMD_TYPE_TABLE 0
#define AMD_TYPE_PATCH 1

struct intel_header {
	uint32_t version, revision, date, signature, checksum, loader, platforms;
	uint32_t data_size, total_size, reserved[3];
};

struct intel_extension {
	uint32_t count, checksum, reserved[3];
};

struct intel_signature {
	uint32_t signature, platforms, checksum;
};

struct amd_section {
	uint32_t type, size;
};

struct amd_equivalence {
	uint32_t signature, errata_mask, errata_compare;
	uint16_t id, reserved;
};

struct amd_header {
	uint32_t date, revision, data_format, checksum, north_bridge, south_bridge;
	uint16_t id;
	uint8_t rest[38];
};

_Static_assert(sizeof(struct intel_header) == 48 && sizeof(struct amd_header) == 64, "headers");

/* What is left to read. */
struct span {
	const char *start;
	size_t size;
};

static bool split(struct span *span, size_t size, struct span *front)
{
	if (size > span->size)
		return false;
	*front = (struct span){ span->start, size };
	*span = (struct span){ span->start + size, span->size - size };
	return true;
}

static bool take(struct span *span, void *value, size_t size)
{
	struct span front;

	return split(span, size, &front) && memcpy(value, front.start, size);
}

static bool peek(struct span span, void *value, size_t size)
{
	return take(&span, value, size);
}

static void keep(struct microcode *best, struct span update, uint32_t revision)
{
	buffer_free(&best->bytes);
	buffer_append(&best->bytes, update.start, update.size);
	best->revision = revision;
}

static bool sums_to_zero(struct span span)
{
	uint32_t sum = 0, word;

	while (take(&span, &word, sizeof(word)))
		sum += word;
	return !sum;
}

static bool intel_matches(const struct microcode_cpu *cpu, uint32_t signature, uint32_t platforms)
{
	return signature == cpu->signature && platforms & cpu->platform;
}

static bool intel_extension_matches(const struct microcode_cpu *cpu, struct span table)
{
	struct intel_extension extension;
	struct intel_signature row;

	if (!sums_to_zero(table) || !take(&table, &extension, sizeof(extension)))
		return false;
	while (extension.count-- && take(&table, &row, sizeof(row)))
		if (intel_matches(cpu, row.signature, row.platforms))
			return true;
	return false;
}

static void consider_intel(const struct microcode_cpu *cpu, struct span file,
			   struct microcode *best)
{
	struct intel_header header;

	while (peek(file, &header, sizeof(header)) && header.version == INTEL_HEADER_VERSION) {
		size_t body_size = sizeof(header) + (header.data_size ?: INTEL_DEFAULT_DATA_SIZE);
		struct span update, body, extension;

		if (!split(&file, header.data_size ? header.total_size : body_size, &update))
			return;
		extension = update;
		if (!split(&extension, body_size, &body))
			return;
		if (!intel_matches(cpu, header.signature, header.platforms) &&
		    !intel_extension_matches(cpu, extension))
			continue;
		/* Revisions are signed, and negative ones are not for production. */
		if ((int32_t)header.revision > (int32_t)best->revision && sums_to_zero(body))
			keep(best, update, header.revision);
	}
}

/* 0 if the table has no such CPU. */
static uint16_t amd_id(const struct microcode_cpu *cpu, struct span table)
{
	struct amd_equivalence row;

	while (take(&table, &row, sizeof(row)))
		if (row.signature == cpu->signature)
			return row.id;
	return 0;
}

/*
 * AMD has changed how patches are signed, and a CPU takes only the kind that its firmware does.
 * Where there is one of each, that is the oldest which is not older than what the CPU runs.
 */
static bool amd_is_better(const struct microcode_cpu *cpu, uint32_t revision,
			  const struct microcode *best)
{
	if (!best->bytes.size || best->revision < cpu->revision)
		return revision > best->revision;
	return revision >= cpu->revision && revision < best->revision;
}

static void consider_amd(const struct microcode_cpu *cpu, struct span file, struct microcode *best)
{
	struct amd_section section;
	struct amd_header header;
	struct span body;
	uint32_t magic;
	uint16_t id = 0;

	while (peek(file, &magic, sizeof(magic))) {
		if (magic == AMD_MAGIC)
			take(&file, &magic, sizeof(magic));
		if (!take(&file, &section, sizeof(section)) || !split(&file, section.size, &body))
			return;
		if (section.type == AMD_TYPE_TABLE)
			id = amd_id(cpu, body);
		else if (section.type != AMD_TYPE_PATCH || !peek(body, &header, sizeof(header)))
			return;
		else if (id && header.id == id && !header.north_bridge && !header.south_bridge &&
			 amd_is_better(cpu, header.revision, best))
			keep(best, body, header.revision);
	}
}

void microcode_consider(const struct microcode_cpu *cpu, const struct buffer *file,
			struct microcode *best)
{
	struct span all = { buffer_string(file), file->size };

	if (cpu->intel)
		consider_intel(cpu, all, best);
	else
		consider_amd(cpu, all, best);
}

/* Linux's microcode driver shows this too, but not under a hypervisor. */
static bool read_platform(uint32_t *platform, struct error *error)
{
	uint64_t value;
	bool done;
	int file;

	if (!path_exists(MSR_DEVICE) && !RUN("kmod", error, "modprobe", "msr"))
		return false;
	file = open(MSR_DEVICE, O_RDONLY | O_CLOEXEC);
	done = file >= 0 && pread(file, &value, sizeof(value), MSR_PLATFORM_ID) == sizeof(value);
	if (done)
		*platform = BIT(PLATFORM_ID(value));
	else
		error_set(error, "cannot read the CPU's platform id from %s: %s", MSR_DEVICE,
			  strerror(errno));
	if (file >= 0)
		close(file);
	return done;
}

static struct microcode_cpu this_cpu(void)
{
	struct buffer description = { 0 };
	struct microcode_cpu cpu = { .signature = processor_signature() };

	processor_describe(&description);
	cpu.intel = processor_is_intel(&description);
	cpu.revision = strtoul(processor_field(&description, "microcode").text, NULL, HEXADECIMAL);
	buffer_free(&description);
	return cpu;
}

bool microcode_select(struct microcode *best, struct error *error)
{
	struct microcode_cpu cpu = this_cpu();
	struct buffer file = { 0 };
	glob_t found = { 0 };
	bool done;

	glob(cpu.intel ? INTEL_FILES : AMD_FILES, 0, NULL, &found);
	done = !found.gl_pathc || !cpu.intel || read_platform(&cpu.platform, error);
	for (size_t i = 0; done && i < found.gl_pathc; i++) {
		file_load(found.gl_pathv[i], &file);
		microcode_consider(&cpu, &file, best);
	}
	buffer_free(&file);
	globfree(&found);
	return done;
}
