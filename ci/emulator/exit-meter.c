// SPDX-License-Identifier: GPL-2.0-only
/*
 * A QEMU plugin that measures an SVM hypervisor from outside, with no help from it.
 *
 * The instruction that follows a VMRUN is reached only by a #VMEXIT, so what a CPU runs from there
 * up to and including the next VMRUN is one stay in the hypervisor. Guests can run no-ops that
 * the meter notices:
 *
 *   nopl 0x4b52414d(%rax)  "MARK"  two on one CPU bracket a span, whose counts are recorded
 *   nopl 0x4c4f4857(%rax)  "WHOL"  two anywhere bracket a span of all CPUs together
 *   nopl 0x424f5250(%rax)  "PROB"  in a spinning loop; the longest gap between two is recorded
 *   nopl 0x454c4449(%rax)  "IDLE"  all since the last of these two was an empty poll
 *   nopl 0x4b524f57(%rax)  "WORK"  all since then was not
 *
 * The counts live in a shared file, -plugin exit-meter.so,counts=PATH, which ci/benchmarks/meter.py
 * reads while the machine runs. Each CPU's thread writes only its own counts.
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "plugin-api.h"

#define MAX_CPUS	 256
#define MAX_SPANS	 1024
#define MAX_RESUME_SITES 64
#define MAX_OPCODE_SIZE	 15
#define FILE_OPTION	 "counts="

#define VMRUN "\x0f\x01\xd8"
#define MARK  "\x0f\x1f\x80MARK"
#define WHOLE "\x0f\x1f\x80WHOL"
#define PROBE "\x0f\x1f\x80PROB"
#define IDLE  "\x0f\x1f\x80IDLE"
#define WORK  "\x0f\x1f\x80WORK"

struct counts {
	uint64_t exits;
	uint64_t hypervisor; /* instructions, in stays that have ended */
	uint64_t total;	     /* instructions */
};

struct cpu_record {
	struct counts counts;
	uint64_t longest_stay, longest_gap; /* the reader zeroes these to start afresh */
	uint64_t probes;
	uint64_t empty_polls; /* instructions */
	uint64_t kernel;      /* instructions in the upper half of the address space */
	/* The meter's own. Each is `total` as it was then, or 0. */
	uint64_t exited_at, probed_at, polled_at;
	struct counts at_mark;
	uint64_t unused[2];
};

struct record {
	struct cpu_record cpus[MAX_CPUS];
	uint64_t span_count; /* ever; span n is spans[n % MAX_SPANS] */
	struct counts spans[MAX_SPANS];
};

_Static_assert(sizeof(struct cpu_record) == 128, "meter.py knows this size");

const int qemu_plugin_version = QEMU_PLUGIN_VERSION;

static struct record *record;

/* By where they lie in QEMU's memory, since a guest may use the same virtual address. */
static const uint8_t *resume_sites[MAX_RESUME_SITES];
static unsigned int resume_site_count;

static void keep_longest(uint64_t *longest, uint64_t length)
{
	if (length > *longest)
		*longest = length;
}

static void on_block(unsigned int index, void *length)
{
	record->cpus[index].counts.total += (uintptr_t)length;
}

static void on_kernel_block(unsigned int index, void *length)
{
	record->cpus[index].kernel += (uintptr_t)length;
	on_block(index, length);
}

static void on_resume_block(unsigned int index, void *length)
{
	struct cpu_record *cpu = &record->cpus[index];

	cpu->counts.exits++;
	cpu->exited_at = cpu->counts.total;
	on_block(index, length);
}

static void on_vmrun(unsigned int index, void *unused __attribute__((unused)))
{
	struct cpu_record *cpu = &record->cpus[index];
	uint64_t stay = cpu->exited_at ? cpu->counts.total - cpu->exited_at : 0;

	cpu->counts.hypervisor += stay;
	keep_longest(&cpu->longest_stay, stay);
	cpu->exited_at = 0;
}

static void mark(struct counts now, struct counts *at_mark)
{
	uint64_t span;

	if (!at_mark->total) {
		*at_mark = now;
		return;
	}
	span = __atomic_fetch_add(&record->span_count, 1, __ATOMIC_RELAXED);
	record->spans[span % MAX_SPANS] = (struct counts){
		.exits = now.exits - at_mark->exits,
		.hypervisor = now.hypervisor - at_mark->hypervisor,
		.total = now.total - at_mark->total,
	};
	at_mark->total = 0;
}

static void on_mark(unsigned int index, void *unused __attribute__((unused)))
{
	mark(record->cpus[index].counts, &record->cpus[index].at_mark);
}

static void on_whole(unsigned int index __attribute__((unused)),
		     void *unused __attribute__((unused)))
{
	static struct counts at_mark;
	struct counts sum = { 0 };

	for (const struct cpu_record *cpu = record->cpus; cpu < record->cpus + MAX_CPUS; cpu++) {
		sum.exits += cpu->counts.exits;
		sum.hypervisor += cpu->counts.hypervisor;
		sum.total += cpu->counts.total;
	}
	mark(sum, &at_mark);
}

static void on_probe(unsigned int index, void *unused __attribute__((unused)))
{
	struct cpu_record *cpu = &record->cpus[index];

	if (cpu->probed_at)
		keep_longest(&cpu->longest_gap, cpu->counts.total - cpu->probed_at);
	cpu->probed_at = cpu->counts.total;
	cpu->probes++;
}

static void on_work(unsigned int index, void *unused __attribute__((unused)))
{
	record->cpus[index].polled_at = record->cpus[index].counts.total;
}

static void on_idle(unsigned int index, void *unused)
{
	struct cpu_record *cpu = &record->cpus[index];

	if (cpu->polled_at)
		cpu->empty_polls += cpu->counts.total - cpu->polled_at;
	on_work(index, unused);
}

static bool is_resume_site(const uint8_t *site)
{
	unsigned int count = __atomic_load_n(&resume_site_count, __ATOMIC_RELAXED);

	for (unsigned int i = 0; site && i < count && i < MAX_RESUME_SITES; i++)
		if (__atomic_load_n(&resume_sites[i], __ATOMIC_RELAXED) == site)
			return true;
	return false;
}

static void add_resume_site(const uint8_t *site)
{
	unsigned int slot;

	if (is_resume_site(site))
		return;
	slot = __atomic_fetch_add(&resume_site_count, 1, __ATOMIC_RELAXED);
	if (slot < MAX_RESUME_SITES)
		__atomic_store_n(&resume_sites[slot], site, __ATOMIC_RELAXED);
}

static bool has_opcode(const struct qemu_plugin_insn *instruction, const char *opcode)
{
	char bytes[MAX_OPCODE_SIZE];
	size_t size = qemu_plugin_insn_data(instruction, bytes, sizeof(bytes));

	return size == strlen(opcode) && memcmp(bytes, opcode, size) == 0;
}

static void instrument(struct qemu_plugin_insn *instruction)
{
	qemu_plugin_vcpu_callback callback;

	if (has_opcode(instruction, VMRUN)) {
		add_resume_site((uint8_t *)qemu_plugin_insn_haddr(instruction) + strlen(VMRUN));
		callback = on_vmrun;
	} else if (has_opcode(instruction, MARK)) {
		callback = on_mark;
	} else if (has_opcode(instruction, WHOLE)) {
		callback = on_whole;
	} else if (has_opcode(instruction, PROBE)) {
		callback = on_probe;
	} else if (has_opcode(instruction, IDLE)) {
		callback = on_idle;
	} else if (has_opcode(instruction, WORK)) {
		callback = on_work;
	} else {
		return;
	}
	qemu_plugin_register_vcpu_insn_exec_cb(instruction, callback, QEMU_PLUGIN_CB_NO_REGS, NULL);
}

/* VMRUN ends a block, so a resume site always begins one. */
static void on_translate(qemu_plugin_id_t id __attribute__((unused)), struct qemu_plugin_tb *block)
{
	size_t length = qemu_plugin_tb_n_insns(block);
	struct qemu_plugin_insn *first = qemu_plugin_tb_get_insn(block, 0);
	qemu_plugin_vcpu_callback callback = on_block;

	if (is_resume_site(qemu_plugin_insn_haddr(first)))
		callback = on_resume_block;
	else if ((int64_t)qemu_plugin_tb_vaddr(block) < 0)
		callback = on_kernel_block;
	qemu_plugin_register_vcpu_tb_exec_cb(block, callback, QEMU_PLUGIN_CB_NO_REGS,
					     (void *)length);
	for (size_t i = 0; i < length; i++)
		instrument(qemu_plugin_tb_get_insn(block, i));
}

static bool map_record(const char *path)
{
	int file = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	if (file < 0)
		return false;
	record = MAP_FAILED;
	if (!ftruncate(file, sizeof(*record)))
		record = mmap(NULL, sizeof(*record), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	close(file);
	return record != MAP_FAILED;
}

int qemu_plugin_install(qemu_plugin_id_t id, const struct qemu_info *info, int argc, char **argv)
{
	if (argc != 1 || strncmp(argv[0], FILE_OPTION, strlen(FILE_OPTION)) != 0) {
		fputs("exit-meter: the one option is " FILE_OPTION "PATH\n", stderr);
		return -1;
	}
	if (info->system.max_vcpus > MAX_CPUS) {
		fprintf(stderr, "exit-meter: the limit is %d CPUs\n", MAX_CPUS);
		return -1;
	}
	if (!map_record(argv[0] + strlen(FILE_OPTION))) {
		perror(argv[0]);
		return -1;
	}
	qemu_plugin_register_vcpu_tb_trans_cb(id, on_translate);
	return 0;
}
