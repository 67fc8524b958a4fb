// SPDX-License-Identifier: GPL-2.0-only
/*
 * The file is the ELF header, all memory in order, the notes, and last the program headers, which
 * are found from the copy. A CPU is a thread, with the notes that Linux would write (elf(5)).
 */
#include <elf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/procfs.h>
#include <unistd.h>

#include "core_file.h"
#include "page_tables.h"

#define MEMORY_START CLOISTER_FRAME_SIZE
#define PIECE_SIZE   (64 * KIB)
#define MAX_SEGMENTS (PN_XNUM - 1)
#define NOTE_OWNER   "CORE\0\0\0"
#define KERNEL_CODE  0x10 /* gdb tells the mode by Linux's selectors */
#define USER_CODE    0x33

struct segments {
	uint64_t memory;
	struct buffer headers;
};

static bool write_at(int file, uint64_t offset, const void *bytes, size_t size, struct error *error)
{
	for (size_t done = 0; done < size;) {
		ssize_t part = pwrite(file, (const char *)bytes + done, size - done,
				      (off_t)(offset + done));

		if (part < 0)
			return fail(error, "cannot write the dump: %s", strerror(errno));
		done += part;
	}
	return true;
}

static bool is_zero(const char *bytes, size_t size)
{
	return !*bytes && !memcmp(bytes, bytes + 1, size - 1);
}

bool core_file_write_memory(int file, struct held_cell *cell, struct error *error)
{
	char *piece = allocate(PIECE_SIZE);
	bool done = true;

	for (uint64_t at = 0; done && at < cell->status.memory; at += PIECE_SIZE)
		done = (!signals_ask_to_end() || fail(error, "interrupted")) &&
		       held_copy(cell, CLOISTER_DEBUG_READ, cloister_guest_address(at), piece,
				 PIECE_SIZE, error) &&
		       (is_zero(piece, PIECE_SIZE) ||
			write_at(file, MEMORY_START + at, piece, PIECE_SIZE, error));
	free(piece);
	return done;
}

static void add_note(struct buffer *notes, uint32_t type, const void *bytes, size_t size)
{
	const Elf64_Nhdr header = { strlen(NOTE_OWNER) + 1, size, type };

	buffer_append(notes, &header, sizeof(header));
	buffer_append(notes, NOTE_OWNER, sizeof(NOTE_OWNER));
	buffer_append(notes, bytes, size);
}

static void add_thread(struct buffer *notes, uint32_t id, const struct cloister_registers *cpu,
		       bool failed)
{
	const uint64_t *general = cpu->general;
	struct elf_prstatus status;
	const struct user_regs_struct registers = {
		.rax = general[RAX],
		.rcx = general[RCX],
		.rdx = general[RDX],
		.rbx = general[RBX],
		.rsp = general[RSP],
		.rbp = general[RBP],
		.rsi = general[RSI],
		.rdi = general[RDI],
		.r8 = general[R8],
		.r9 = general[R9],
		.r10 = general[R10],
		.r11 = general[R11],
		.r12 = general[R12],
		.r13 = general[R13],
		.r14 = general[R14],
		.r15 = general[R15],
		.rip = cpu->rip,
		.eflags = cpu->rflags,
		.cs = cpu->cpl ? USER_CODE : KERNEL_CODE,
	};

	memset(&status, 0, sizeof(status));
	status.pr_pid = (pid_t)id;
	status.pr_cursig = failed ? SIGABRT : 0;
	memcpy(status.pr_reg, &registers, sizeof(registers));
	add_note(notes, NT_PRSTATUS, &status, sizeof(status));
}

/* gdb begins in the first thread. */
static void write_notes(const struct held_cell *cell, struct buffer *notes)
{
	bool failed = cell->status.state == CLOISTER_STATE_FAILED;

	if (cell->has_crash_registers)
		add_thread(notes, CRASH_THREAD, &cell->at_crash, true);
	for (size_t i = 0; i < cell->count; i++) {
		const struct cloister_held_cpu *cpu =
			&cell->cpus[(cell->culprit + i) % cell->count];

		add_thread(notes, cpu->cpu, &cpu->registers, failed);
	}
}

static size_t segment_count(const struct segments *segments)
{
	return segments->headers.size / sizeof(Elf64_Phdr);
}

static bool add_page(void *context, struct mapping page)
{
	struct segments *segments = context;
	Elf64_Phdr *last = (Elf64_Phdr *)segments->headers.data + segment_count(segments) - 1;
	Elf64_Phdr segment = { PT_LOAD,	      PF_R | PF_W | PF_X, 0,	     page.address,
			       page.physical, page.size,	  page.size, CLOISTER_FRAME_SIZE };

	if (last->p_type == PT_LOAD && last->p_vaddr + last->p_memsz == page.address &&
	    last->p_paddr + last->p_memsz == page.physical) {
		last->p_filesz = last->p_memsz += page.size;
		return true;
	}
	if (segment_count(segments) == MAX_SEGMENTS) {
		notice("the dump shows only the first %d mappings, of all the memory that it holds",
		       MAX_SEGMENTS);
		return false;
	}
	memory_offset(segments->memory, page.physical, &segment.p_offset);
	segment.p_offset += MEMORY_START;
	buffer_append(&segments->headers, &segment, sizeof(segment));
	return true;
}

struct copy {
	int file;
	uint64_t memory;
};

static bool read_copy(void *context, gpa_t address, void *bytes, size_t size)
{
	const struct copy *copy = context;
	uint64_t offset;

	return memory_offset(copy->memory, address, &offset) &&
	       pread(copy->file, bytes, size, (off_t)(MEMORY_START + offset)) == (ssize_t)size;
}

static bool write_headers(int file, uint64_t offset, const struct segments *segments,
			  struct error *error)
{
	const Elf64_Ehdr header = {
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_CORE,
		.e_machine = EM_X86_64,
		.e_version = EV_CURRENT,
		.e_phoff = offset,
		.e_ehsize = sizeof(header),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = segment_count(segments),
	};

	return write_at(file, offset, segments->headers.data, segments->headers.size, error) &&
	       write_at(file, 0, &header, sizeof(header), error);
}

bool core_file_finish(int file, const struct held_cell *cell, const struct cloister_registers *view,
		      struct error *error)
{
	uint64_t size = cell->status.memory, notes_start = MEMORY_START + size;
	const struct cell_memory memory = { size, read_copy, &(struct copy){ file, size } };
	struct segments segments = { .memory = size };
	struct buffer notes = { 0 };
	bool done;

	write_notes(cell, &notes);
	buffer_append(&segments.headers,
		      &(Elf64_Phdr){ .p_type = PT_NOTE,
				     .p_offset = notes_start,
				     .p_filesz = notes.size,
				     .p_align = sizeof(Elf64_Word) },
		      sizeof(Elf64_Phdr));
	done = write_at(file, notes_start, notes.data, notes.size, error);
	for (uint64_t at = 0; at < size; at += CLOISTER_PAGE_SIZE)
		add_page(&segments,
			 (struct mapping){ PHYSICAL_VIEW + cloister_guest_address(at),
					   CLOISTER_PAGE_SIZE, cloister_guest_address(at) });
	page_walk(&memory, view, add_page, &segments);
	done = done && write_headers(file, roundup(notes_start + notes.size, sizeof(Elf64_Off)),
				     &segments, error);
	buffer_free(&segments.headers);
	buffer_free(&notes);
	return done;
}
