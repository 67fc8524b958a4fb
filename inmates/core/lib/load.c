// SPDX-License-Identifier: BSD-2-Clause
/*
 * Loads another program. All of it is made from the plan's untyped memory, so revoking that ends
 * it, whatever it has done and also if loading failed half way.
 */
#include <cloister/core/elf.h>
#include <cloister/core/program.h>

#define MAX_SEGMENTS 16

/* One program at a time is written through the loader's window. */
#define WINDOW_ADDRESS (CORE_HEAP_ADDRESS - (CORE_IMAGE_END - CORE_IMAGE_ADDRESS))

struct loader {
	const struct program_plan *plan;
	struct program *program;
};

static bool read_header(struct file image, Elf64_Ehdr *header)
{
	if (!image.bytes || image.size < sizeof(*header))
		return false;
	memcpy(header, image.bytes, sizeof(*header));
	return !memcmp(header->e_ident, ELFMAG, SELFMAG) &&
	       header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_machine == EM_X86_64 &&
	       header->e_type == ET_EXEC && header->e_phnum <= MAX_SEGMENTS &&
	       header->e_phoff <= image.size &&
	       header->e_phnum * sizeof(Elf64_Phdr) <= image.size - header->e_phoff &&
	       header->e_entry >= CORE_IMAGE_ADDRESS && header->e_entry < CORE_IMAGE_END;
}

/* Segments ascend from `floor`, and share no page. */
static bool segment_sound(struct file image, const Elf64_Phdr *segment, uint64_t floor)
{
	return segment->p_offset <= image.size &&
	       segment->p_filesz <= image.size - segment->p_offset &&
	       segment->p_filesz <= segment->p_memsz && segment->p_vaddr >= floor &&
	       segment->p_vaddr < CORE_IMAGE_END &&
	       segment->p_memsz <= CORE_IMAGE_END - segment->p_vaddr;
}

static enum core_error make(const struct loader *loader, enum core_type type, uint64_t size,
			    cap_t *object)
{
	return slot_allocate(object)
		       ?: core_retype(loader->plan->memory, type, size, CAP_TABLE, *object);
}

static enum core_error fill(cap_t frame, uint64_t skip, struct file contents)
{
	uint64_t size = whole_frames(skip + contents.size);
	enum core_error error = map_at(frame, 0, WINDOW_ADDRESS, size, CORE_READ | CORE_WRITE);

	if (!error && contents.size)
		memcpy((char *)WINDOW_ADDRESS + skip, contents.bytes, contents.size);
	core_unmap(CAP_SPACE, WINDOW_ADDRESS, size);
	return error;
}

static enum core_error add_pages(const struct loader *loader, struct segment_pages pages,
				 struct file contents, cap_t given_as)
{
	cap_t frame;
	enum core_error error = make(loader, CORE_FRAME, pages.size, &frame);

	error = error ?: fill(frame, pages.skip, contents);
	if (!error && given_as != CORE_NO_CAPABILITY)
		error = core_copy(frame, loader->program->table, given_as, pages.rights);
	return error
		       ?: core_map(loader->program->space, frame, 0, pages.address, pages.size,
				   pages.rights, loader->plan->memory);
}

static enum core_error add_segments(const struct loader *loader, const Elf64_Ehdr *header)
{
	struct file image = loader->plan->image;
	const char *bytes = image.bytes;
	uint64_t floor = CORE_IMAGE_ADDRESS;
	enum core_error error = CORE_OK;

	for (unsigned int i = 0; !error && i < header->e_phnum; i++) {
		Elf64_Phdr segment;

		memcpy(&segment, &bytes[header->e_phoff + i * sizeof(segment)], sizeof(segment));
		if (segment.p_type != PT_LOAD || !segment.p_memsz)
			continue;
		if (!segment_sound(image, &segment, floor))
			return CORE_ERROR_PROGRAM;
		floor = whole_frames(segment.p_vaddr + segment.p_memsz);
		error = add_pages(loader, segment_pages(&segment),
				  (struct file){ &bytes[segment.p_offset], segment.p_filesz },
				  i < CORE_SEGMENT_FRAMES && !loader->plan->confined
					  ? CAP_SEGMENTS + i
					  : CORE_NO_CAPABILITY);
	}
	return error;
}

static enum core_error add_stack_and_arguments(const struct loader *loader)
{
	const struct segment_pages stack = { CORE_STACK_ADDRESS, CORE_STACK_SIZE,
					     CORE_READ | CORE_WRITE, 0 };
	const struct segment_pages arguments = { CORE_ARGUMENTS_ADDRESS, CORE_ARGUMENTS_SIZE,
						 CORE_READ, 0 };
	const struct program_plan *plan = loader->plan;
	static char text[CORE_ARGUMENTS_SIZE];
	size_t length = format_string(text, sizeof(text), "%s%c%s", plan->name, '\0',
				      plan->arguments ?: "");

	if (length >= sizeof(text))
		return CORE_ERROR_LIMIT;
	return add_pages(loader, stack, (struct file){ 0 }, CORE_NO_CAPABILITY)
		       ?: add_pages(loader, arguments, (struct file){ text, length },
				    CORE_NO_CAPABILITY);
}

static bool inherits(const struct program_plan *plan, cap_t capability)
{
	if (capability >= CAP_MEMORY && (capability < CAP_CONSOLE || plan->confined))
		return false;
	if (capability >= CAP_SEGMENTS && capability < CAP_SEGMENTS + CORE_SEGMENT_FRAMES)
		return false;
	return core_identify(capability).type != CORE_EMPTY;
}

static enum core_error pass_on_environment(const struct loader *loader)
{
	static const struct core_standard_mapping standard[] = { CORE_STANDARD_MAPPINGS };
	const struct program *program = loader->program;
	enum core_error error = CORE_OK;

	for (cap_t capability = CAP_VIEW; !error && capability < CAP_ROSTER; capability++)
		if (inherits(loader->plan, capability))
			error = core_copy(capability, program->table, capability,
					  capability == CAP_KCB ? CORE_READ : CORE_ALL_RIGHTS);
	for (unsigned int i = 0; !error && i < sizeof(standard) / sizeof(*standard); i++)
		if (inherits(loader->plan, standard[i].frame))
			error = core_map(program->space, standard[i].frame, 0, standard[i].address,
					 core_identify(standard[i].frame).size, standard[i].rights,
					 loader->plan->memory);
	return error;
}

static enum core_error give_own_objects(const struct loader *loader)
{
	const struct program *program = loader->program;
	cap_t common = loader->plan->common;
	enum core_error error =
		core_copy(program->table, program->table, CAP_TABLE, CORE_ALL_RIGHTS);

	error = error ?: core_copy(program->space, program->table, CAP_SPACE, CORE_ALL_RIGHTS);
	error = error ?: core_copy(program->thread, program->table, CAP_THREAD, CORE_ALL_RIGHTS);
	if (!error && common != CORE_NO_CAPABILITY)
		error = core_copy(common, program->table, CAP_COMMON, CORE_ALL_RIGHTS);
	return error;
}

static enum core_error prepare_thread(const struct loader *loader, uint64_t entry)
{
	struct core_context context = initial_context(entry, CORE_STACK_ADDRESS + CORE_STACK_SIZE);
	struct program *program = loader->program;
	const struct program_plan *plan = loader->plan;
	uint8_t ceiling = plan->ceiling ?: CORE_DEFAULT_PRIORITY;
	uint8_t priority = ceiling < CORE_DEFAULT_PRIORITY ? ceiling : CORE_DEFAULT_PRIORITY;
	enum core_error error = slot_allocate(&program->parent);
	cap_t parent = program->parent;

	error = error ?: core_copy_badged(plan->parent, CAP_TABLE, parent, CORE_WRITE, plan->badge);
	error = error ?: core_copy(parent, program->table, CAP_PARENT, CORE_WRITE);
	error = error ?: core_configure(program->thread, program->table, program->space, parent);
	error = error ?: core_set_priority(program->thread, priority, ceiling);
	return error ?: core_write_context(program->thread, &context);
}

static enum core_error give_remaining_memory(const struct loader *loader)
{
	uint64_t unused = core_identify(loader->plan->memory).unused;

	unused -= unused % CLOISTER_FRAME_SIZE;
	return unused ? core_retype(loader->plan->memory, CORE_UNTYPED, unused,
				    loader->program->table, CAP_MEMORY)
		      : CORE_OK;
}

enum core_error program_load(const struct program_plan *plan, struct program *program)
{
	const struct loader loader = { plan, program };
	Elf64_Ehdr header;
	enum core_error error;

	*program = (struct program){ .memory = plan->memory, .parent = CORE_NO_CAPABILITY };
	if (!read_header(plan->image, &header))
		return CORE_ERROR_PROGRAM;
	error = make(&loader, CORE_TABLE, CORE_PROGRAM_SLOTS, &program->table);
	error = error ?: make(&loader, CORE_SPACE, 0, &program->space);
	error = error ?: make(&loader, CORE_THREAD, 0, &program->thread);
	error = error ?: add_segments(&loader, &header);
	error = error ?: add_stack_and_arguments(&loader);
	error = error ?: pass_on_environment(&loader);
	error = error ?: give_own_objects(&loader);
	error = error ?: prepare_thread(&loader, header.e_entry);
	return error ?: give_remaining_memory(&loader);
}

void program_end(const struct program *program)
{
	core_revoke(program->memory);
	core_delete(program->parent);
}
