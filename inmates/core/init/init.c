// SPDX-License-Identifier: GPL-2.0-only
/*
 * The first program of each node. It starts the node's image or, if that is a list, each program on
 * it with an equal share of the memory. A program that ends or faults is removed, and the others go
 * on. When the last of a node has ended, the cell fails if any of them did. It stops cleanly
 * when all programs of all nodes have ended well.
 */
#include <cloister/core/program.h>

#define LIST_MAGIC   "#!init"
#define MAX_PROGRAMS 32
#define RESERVE	     0x80000 /* of memory, for init's own page tables and objects */
#define FAULT_STATUS 128     /* plus the vector */

static struct child {
	const char *name, *arguments;
	cap_t memory[CORE_MEMORY_RANGES];
	struct program program;
} children[MAX_PROGRAMS];
static unsigned int child_count;

static bool is_blank(char byte)
{
	return byte == ' ' || byte == '\t' || byte == '\r';
}

static char *skip_blanks(char *text)
{
	while (is_blank(*text))
		text++;
	return text;
}

/* A line is a name and its arguments, or blank, or a comment. */
static void add_line(char *line)
{
	char *name = skip_blanks(line), *end = name + strlen(name), *arguments = name;

	while (end > name && is_blank(end[-1]))
		*--end = '\0';
	if (!*name || *name == '#')
		return;
	while (*arguments && !is_blank(*arguments))
		arguments++;
	if (*arguments)
		*arguments++ = '\0';
	if (child_count == MAX_PROGRAMS)
		panic("init: a list can have %d programs at most", MAX_PROGRAMS);
	children[child_count++] =
		(struct child){ .name = name, .arguments = skip_blanks(arguments) };
}

static bool read_list(struct file file)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	static char text[CORE_ARGUMENTS_SIZE];
	char *line = text;

	if (file.bytes)
		memcpy(text, file.bytes, file.size < sizeof(text) ? file.size : sizeof(text) - 1);
	if (!strncmp(line, byte_order_mark, strlen(byte_order_mark)))
		line += strlen(byte_order_mark);
	if (strncmp(line, LIST_MAGIC, strlen(LIST_MAGIC)) != 0)
		return false;
	if (file.size >= sizeof(text))
		panic("init: a list can have %zu bytes at most", sizeof(text) - 1);

	for (char *end; (end = strchr(line, '\n')); line = end + 1) {
		*end = '\0';
		add_line(line);
	}
	add_line(line);
	return true;
}

/* In a dataplane cell it is the library OS, which loads the program itself. */
static struct file image_of(const char *name)
{
	struct file libos = module_find(CLOISTER_LIBOS_MODULE, 0);

	return libos.bytes ? libos : file_find(name);
}

static void find_children(void)
{
	const char *name = module_find(CLOISTER_NODE_MODULE, core_view->node).bytes;

	if (!name)
		panic("init: node %u has no image", core_view->node);
	if (!read_list(image_of(name)))
		children[child_count++] =
			(struct child){ .name = name, .arguments = name + strlen(name) + 1 };
}

static void divide_memory(unsigned int range, uint64_t reserve)
{
	uint64_t unused = core_identify(CAP_MEMORY + range).unused, share;

	if (unused <= reserve || !child_count)
		return;
	share = (unused - reserve) / child_count / CLOISTER_FRAME_SIZE * CLOISTER_FRAME_SIZE;
	for (unsigned int i = 0; share && i < child_count; i++) {
		cap_t *memory = &children[i].memory[range];

		must(slot_allocate(memory)
			     ?: core_retype(CAP_MEMORY + range, CORE_UNTYPED, share, CAP_TABLE,
					    *memory),
		     "cannot divide the memory");
	}
}

static void start_child(struct child *child, cap_t parent, cap_t common)
{
	const struct program_plan plan = {
		.name = child->name,
		.arguments = child->arguments,
		.image = image_of(child->name),
		.memory = child->memory[0],
		.parent = parent,
		.badge = 1 + child - children, /* not 0, which its holder could change */
		.common = common,
		.ceiling = CORE_PRIORITIES - 2, /* below init */
	};
	struct program program;

	if (!plan.image.bytes)
		panic("init: %s: no such file in the initrd", child->name);
	must(plan.memory ? program_load(&plan, &program) : CORE_ERROR_NO_MEMORY, child->name);
	for (unsigned int range = 1; range < CORE_MEMORY_RANGES; range++)
		if (child->memory[range])
			must(core_retype(child->memory[range], CORE_UNTYPED,
					 core_identify(child->memory[range]).size, program.table,
					 CAP_MEMORY + range),
			     child->name);
	child->program = program;
	must(core_start(program.thread), child->name);
}

/* Only the first thread's are within reach, and only while the program's memory is still there. */
static void note_registers(struct cloister_crash *crash, const struct program *program)
{
	static struct core_context context;

	if (core_read_context(program->thread, &context) ||
	    (crash->mishap == CLOISTER_MISHAP_EXCEPTION && context.registers.rip != crash->place))
		return;
	cloister_note_registers(cell_vitals(), &context.registers,
				core_identify(program->space).address);
}

static void tell_root(const struct child *child, const struct core_message *message, bool is_last)
{
	bool faulted = message->kind == CORE_MESSAGE_FAULT;
	struct cloister_crash *crash = cloister_claim_crash(
		cell_vitals(), faulted ? CLOISTER_MISHAP_EXCEPTION : CLOISTER_MISHAP_EXIT);

	if (crash && faulted) {
		crash->number = message->words[CORE_FAULT_VECTOR];
		crash->place = message->words[CORE_FAULT_RIP];
		crash->address = message->words[CORE_FAULT_ADDRESS];
	}
	/* panic() leaves the rest of its note to us. */
	if (!crash && message->words[1] == PANIC_STATUS && !*cell_vitals()->crash.file)
		crash = &cell_vitals()->crash;
	if (!crash)
		return;
	crash->node = core_view->node;
	format_string(crash->file, sizeof(crash->file), "%s",
		      module_find(CLOISTER_LIBOS_MODULE, 0).bytes && crash->place
			      ? CLOISTER_LIBOS_MODULE
			      : child->name);
	if (is_last)
		note_registers(crash, &child->program);
}

static uint32_t report(const struct child *child, const struct core_message *message)
{
	const uint64_t *words = message->words;
	uint32_t status = words[1];

	if (message->kind == CORE_MESSAGE_FAULT) {
		printf("init: %s on node %u: exception %lu at %#lx, address %#lx, error code %#lx\n",
		       child->name, core_view->node, words[CORE_FAULT_VECTOR],
		       words[CORE_FAULT_RIP], words[CORE_FAULT_ADDRESS],
		       words[CORE_FAULT_ERROR_CODE]);
		return FAULT_STATUS + words[CORE_FAULT_VECTOR];
	}
	if (words[0] == CORE_PARENT_STOP_CELL)
		core_exit(CAP_KCB, status);
	if (status)
		printf("init: %s on node %u: exit status %u\n", child->name, core_view->node,
		       status);
	return status;
}

/* Returns the first failure, once all have ended. */
static uint32_t supervise(cap_t parent)
{
	uint32_t failure = 0;

	for (unsigned int running = child_count; running; running--) {
		struct core_message message = { 0 };
		const struct child *child;
		uint32_t status;

		must(core_receive(parent, &message), "cannot hear from the programs");
		child = &children[message.badge - 1];
		status = report(child, &message);
		if (status)
			tell_root(child, &message, running == 1);
		failure = failure ?: status;
		if (failure && running == 1)
			break; /* its memory stays, for a dump */
		for (unsigned int range = 0; range < CORE_MEMORY_RANGES; range++)
			if (child->memory[range])
				core_revoke(child->memory[range]);
	}
	return failure;
}

int main(int count, char **arguments)
{
	struct memory roster; /* counts the nodes that have finished */
	cap_t parent, common;
	uint32_t failure;

	(void)count, (void)arguments;
	must(memory_map_frame(CAP_ROSTER, CORE_READ | CORE_WRITE, &roster), "cannot start");
	must(object_create(CORE_ENDPOINT, 0, &parent) ?: object_create(CORE_ENDPOINT, 0, &common),
	     "cannot start");
	find_children();
	for (unsigned int range = 0; range < CORE_MEMORY_RANGES; range++)
		divide_memory(range, range ? 0 : RESERVE);
	for (unsigned int i = 0; i < child_count; i++)
		start_child(&children[i], parent, common);

	failure = supervise(parent);
	if (!failure && __atomic_add_fetch((uint32_t *)roster.start, 1, __ATOMIC_SEQ_CST) <
				core_info->node_count)
		core_stop(CAP_THREAD);
	return failure;
}
