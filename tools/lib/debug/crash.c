// SPDX-License-Identifier: GPL-2.0-only
/*
 * There are three witnesses: the hypervisor, which knows why the cell stopped and at which
 * instruction; the note that our own inmates leave; and Linux's console.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "crash.h"
#include "explain.h"
#include "reset_vector.h"
#include "symbol_files.h"
#include "watch.h"

#define CONSOLE_BYTES	  (32 * KIB) /* more than a report of Linux's */
#define LONGEST_LINE	  300
#define VECTOR_PAGE_FAULT 14
#define UPPER_HALF	  (1ULL << 63)
#define LINUX_MODULES	  0xffffffffc0000000ULL /* Documentation/arch/x86/x86_64/mm.rst, with KASLR */
#define CORE_PROGRAMS	  0x7f0000000000ULL

static const char *const parts[] = {
	[CLOISTER_PART_PROGRAM] = "program",
	[CLOISTER_PART_KERNEL] = "kernel",
	[CLOISTER_PART_DRIVER] = "driver",
	[CLOISTER_PART_LIBOS] = "library OS",
};

#define set_text(field, ...) snprintf(field, sizeof(field), __VA_ARGS__)

bool failure_has_account(const struct cloister_failure *failure)
{
	const struct cloister_crash *note = &failure->crash;
	uint32_t expected = note->part == CLOISTER_PART_KERNEL ? CLOISTER_STOP_TRIPLE_FAULT
							       : CLOISTER_STOP_EXIT;

	return note->mishap && note->mishap <= CLOISTER_MISHAP_SIGNAL &&
	       note->part < ARRAY_SIZE(parts) && failure->stop.reason == expected;
}

static void name_stop(struct crash *crash)
{
	static const char *const causes[] = {
		[CLOISTER_STOP_TRIPLE_FAULT] = "triple fault",
		[CLOISTER_STOP_BAD_READ] = "read outside the cell",
		[CLOISTER_STOP_BAD_WRITE] = "write outside the cell",
		[CLOISTER_STOP_BAD_FETCH] = "jump outside the cell",
		[CLOISTER_STOP_BAD_MMIO] = "unsupported device access",
		[CLOISTER_STOP_BAD_STATE] = "invalid CPU state",
		[CLOISTER_STOP_MACHINE_CHECK] = "machine check",
	};
	const struct cloister_stop_cause *stop = &crash->failure.stop;

	if (stop->reason == CLOISTER_STOP_EXIT)
		set_text(crash->cause, "exit status %" PRId64, (int64_t)stop->detail);
	else if (stop->reason < ARRAY_SIZE(causes) && causes[stop->reason])
		set_text(crash->cause, "%s", causes[stop->reason]);
	else
		set_text(crash->cause, "%s",
			 stop->reason == CLOISTER_STOP_DEVICE_LOST ? "device removed" : "watchdog");
}

static void name_mishap(struct crash *crash)
{
	/* APM 8.2 */
	static const char *const exceptions[] = {
		[0] = "division error",
		[1] = "debug exception",
		[2] = "NMI",
		[3] = "breakpoint",
		[6] = "invalid opcode",
		[8] = "double fault",
		[12] = "stack fault",
		[13] = "general protection fault",
		[14] = "page fault",
		[16] = "x87 error",
		[17] = "alignment check",
		[18] = "machine check",
		[19] = "SIMD error",
	};
	const struct cloister_crash *note = &crash->failure.crash;
	const char *exception =
		note->number < ARRAY_SIZE(exceptions) ? exceptions[note->number] : NULL;

	if (note->mishap == CLOISTER_MISHAP_PANIC)
		set_text(crash->cause, "panic");
	else if (note->mishap == CLOISTER_MISHAP_SIGNAL && sigabbrev_np(note->number))
		set_text(crash->cause, "SIG%s", sigabbrev_np(note->number));
	else if (note->mishap == CLOISTER_MISHAP_SIGNAL)
		set_text(crash->cause, "signal %u", note->number);
	else if (note->mishap == CLOISTER_MISHAP_EXCEPTION && exception)
		set_text(crash->cause, "%s", exception);
	else if (note->mishap == CLOISTER_MISHAP_EXCEPTION)
		set_text(crash->cause, "exception %u", note->number);
}

/* What the cell would have said, for an instruction that the hypervisor saw. */
static struct cloister_crash account_from_outside(const struct config *config,
						  const struct cloister_failure *failure)
{
	struct cloister_crash note = { .place = failure->stop.rip, .node = failure->node };

	if (failure->stop.reason == CLOISTER_STOP_EXIT)
		note.place = 0; /* it is only where all exits are made */
	else if (config->kind == KIND_LINUX && note.place >= LINUX_MODULES)
		note.part = CLOISTER_PART_DRIVER;
	else if (config->kind != KIND_BARE && note.place >= UPPER_HALF)
		note.part = CLOISTER_PART_KERNEL;
	else if (config->kind == KIND_DATAPLANE && note.place >= CORE_PROGRAMS)
		note.part = CLOISTER_PART_LIBOS;
	return note;
}

static void copy_safely(char *field, size_t size, const char *text)
{
	struct buffer safe = { 0 };

	text_escape(text, &safe);
	snprintf(field, size, "%s", safe.size < size ? buffer_string(&safe) : "(too long to show)");
	buffer_free(&safe);
}

static bool find_symbol(const struct config *config, const struct cloister_failure *failure,
			const struct cloister_crash *note, const char *file, struct symbol *symbol)
{
	/* A child's files are its parent's, and so a cell's. */
	if (!note->place || config->kind == KIND_LINUX || config->family.origin.generation)
		return false;
	if (note->part == CLOISTER_PART_KERNEL)
		return kind_has_nodes(config->kind) && note->place >= CLOISTER_SLOTS_VIRTUAL &&
		       kernel_symbol(config, failure->kernel_build_id, note->place, symbol);
	return program_symbol(config, failure->image_stamp, file, note->place,
			      note->place_is_offset, symbol);
}

static void locate(const struct config *config, struct cloister_crash *note, struct crash *crash)
{
	const char *file = note->file;
	struct symbol symbol;

	note->file[sizeof(note->file) - 1] = '\0';
	if (note->part == CLOISTER_PART_LIBOS)
		file = LIBOS_IMAGE;
	else if (note->part == CLOISTER_PART_KERNEL || config->kind == KIND_LINUX)
		file = "";
	else if (!*file && (config->kind != KIND_DATAPLANE || !note->mishap))
		file = node_setting(config, note->node % CLOISTER_MAX_NODES, NODE_IMAGE);

	if (note->place || crash->failure.stop.reason == CLOISTER_STOP_EXIT)
		crash->part = parts[note->part];
	copy_safely(crash->file, sizeof(crash->file), file);
	crash->symbol.offset = note->place;
	if (!find_symbol(config, &crash->failure, note, file, &symbol))
		return;
	copy_safely(crash->symbol.name, sizeof(crash->symbol.name), symbol.name);
	crash->symbol.offset = symbol.offset;
}

struct place_text crash_place(const struct crash *crash)
{
	struct place_text place = { "" };

	if (*crash->symbol.name || crash->symbol.offset)
		set_text(place.text, "%s%s0x%" PRIx64, crash->symbol.name,
			 *crash->symbol.name ? "+" : "", crash->symbol.offset);
	return place;
}

static void append_sentence(struct error *sentence, const char *before, const char *text)
{
	size_t length = strlen(sentence->text);

	if (*text)
		snprintf(sentence->text + length, sizeof(sentence->text) - length, "%s%s", before,
			 text);
}

static void compose(const struct config *config, struct crash *crash, bool has_account)
{
	const struct cloister_crash *note = &crash->failure.crash;
	const struct cloister_stop_cause *stop = &crash->failure.stop;
	char number[sizeof("-9223372036854775808")];
	struct error *sentence = &crash->sentence;

	if (has_account)
		error_set(sentence, "%s on CPU %u", crash->cause, stop->cpu);
	else
		explain_failure(stop, config->kind, sentence);
	if (!has_account && !*crash_place(crash).text)
		return;
	append_sentence(sentence, ", in the ", crash->part);
	append_sentence(sentence, " ", basename(crash->file));
	append_sentence(sentence, " at ", crash_place(crash).text);
	if (!has_account || config->kind == KIND_LINUX)
		return;
	set_text(number, "0x%" PRIx64, note->address);
	if (note->mishap == CLOISTER_MISHAP_SIGNAL
		    ? note->number == SIGSEGV || note->number == SIGBUS
		    : note->mishap == CLOISTER_MISHAP_EXCEPTION &&
			      note->number == VECTOR_PAGE_FAULT)
		append_sentence(sentence, ", for address ", number);
	set_text(number, "%" PRId64, (int64_t)stop->detail);
	if (stop->reason == CLOISTER_STOP_EXIT && note->mishap != CLOISTER_MISHAP_EXIT)
		append_sentence(sentence, "; it exited with status ", number);
}

static size_t whole_characters(const char *text, size_t length, size_t most)
{
	while (length > most || (length && (text[length] & 0xc0) == 0x80))
		length = MIN(length - 1, most);
	return length;
}

static void keep_last_lines(const struct buffer *console, struct buffer *lines)
{
	const char *start = buffer_string(console), *end = start + console->size, *at;
	unsigned int count = 0;

	while (end > start && end[-1] == '\n')
		end--;
	for (at = end; at > start && (at[-1] != '\n' || ++count < CRASH_LINES);)
		at--;
	for (size_t length; at < end; at += length + 1) {
		length = strcspn(at, "\n");
		buffer_append(lines, at, whole_characters(at, length, LONGEST_LINE));
		buffer_append(lines, "", 1);
	}
}

void crash_gather(struct control *control, const struct config *config,
		  const struct cloister_failure *failure, struct crash *crash)
{
	uint64_t length = MIN(failure->console_end - failure->console_start, CONSOLE_BYTES);

	*crash = (struct crash){ .failure = *failure, .part = "" };
	watch_excerpt(control, config->name, failure->console_end - length, length,
		      &crash->console);
}

void crash_diagnose(const struct config *config, struct crash *crash)
{
	const struct cloister_failure *failure = &crash->failure;
	bool has_account = config->kind != KIND_LINUX && failure_has_account(failure);
	struct cloister_crash note =
		has_account ? failure->crash : account_from_outside(config, failure);

	keep_last_lines(&crash->console, &crash->last_lines);
	name_stop(crash);
	if (has_account)
		name_mishap(crash);
	if (config->kind == KIND_LINUX && failure->stop.reason == CLOISTER_STOP_EXIT &&
	    failure->stop.detail == PANIC_STATUS) {
		linux_panic_read(buffer_string(&crash->console), crash);
		has_account = true;
	} else {
		locate(config, &note, crash);
	}
	compose(config, crash, has_account);
}

void crash_of_status(struct control *control, const struct config *config,
		     const struct cloister_status_request *status, struct crash *crash)
{
	const struct cloister_stop_cause *stop = &status->info.stop;
	struct cloister_failure *failures;
	size_t count;

	*crash = (struct crash){ .part = "" };
	if (control_failures(control, config->name, &failures, &count, &crash->sentence) && count &&
	    (status->state != CLOISTER_STATE_FAILED ||
	     failures[count - 1].stop.reason == stop->reason)) {
		crash_gather(control, config, &failures[count - 1], crash);
		crash_diagnose(config, crash);
	} else {
		explain_failure(stop, config->kind, &crash->sentence);
	}
	free(failures);
}

void crash_free(struct crash *crash)
{
	buffer_free(&crash->console);
	buffer_free(&crash->last_lines);
}
