// SPDX-License-Identifier: GPL-2.0-only
/* The packets of gdb's manual, E.2 to E.4, in all-stop mode. Thread n is the cell's nth CPU. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gdb_packets.h"
#include "gdb_stub.h"

#define REFUSAL "E01"
#define FEATURES \
	"PacketSize=4000;QStartNoAckMode+;qXfer:features:read+;swbreak+;hwbreak+;vContSupported+"
#define TARGET "<target><architecture>i386:x86-64</architecture><osabi>none</osabi></target>"

/* gdb's own numbers. */
enum {
	GDB_SIGINT = 2,
	GDB_SIGTRAP = 5,
	GDB_SIGABRT = 6,
	GDB_RIP = 16,
	GDB_EFLAGS = 17,
};

struct stub {
	struct debuggee *debuggee;
	struct gdb_line line;
	struct buffer reply;
	struct halt halt;
	size_t cpu; /* whose registers and addresses are meant */
	size_t listed;
	bool is_over;
};

static PRINTF_LIKE(2, 3) void say(struct stub *stub, const char *format, ...)
{
	char text[sizeof(FEATURES)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	buffer_append_string(&stub->reply, text);
}

static void say_whether(struct stub *stub, bool done)
{
	say(stub, done ? "OK" : REFUSAL);
}

/* It also steps over the one character that follows. */
static uint64_t take_number(const char **text)
{
	char *end;
	uint64_t number = strtoull(*text, &end, HEXADECIMAL);

	*text = end + !!*end;
	return number;
}

static bool is_thread(const struct stub *stub, uint64_t id)
{
	return id && id <= stub->debuggee->cell.count;
}

static void tell_halt(struct stub *stub, const char *unused)
{
	static const int signals[] = { [HALT_INTERRUPTED] = GDB_SIGINT,
				       [HALT_TRAPPED] = GDB_SIGTRAP,
				       [HALT_FAILED] = GDB_SIGABRT };
	const struct breakpoint *hit = stub->halt.breakpoint;

	(void)unused;
	if (stub->halt.kind == HALT_ENDED) {
		if (stub->debuggee->cell.status.state == CLOISTER_STATE_FAILED)
			say(stub, "X%02x", GDB_SIGABRT);
		else
			say(stub, "W00");
		stub->is_over = true;
		return;
	}
	stub->cpu = stub->halt.cpu;
	say(stub, "T%02xthread:%zx;", signals[stub->halt.kind], stub->cpu + 1);
	if (hit && hit->trigger == TRIGGER_EXECUTE)
		say(stub, hit->label == '0' ? "swbreak:;" : "hwbreak:;");
	else if (hit)
		say(stub, "%swatch:%" PRIx64 ";", hit->trigger == TRIGGER_ACCESS ? "a" : "",
		    hit->address);
}

/* NULL if it is none that the hypervisor shows. */
static void *find_register(struct stub *stub, uint64_t number, size_t *size)
{
	static const enum general_register order[] = { RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP };
	struct cloister_registers *registers = debuggee_registers(stub->debuggee, stub->cpu);

	*size = number == GDB_EFLAGS ? sizeof(uint32_t) : sizeof(uint64_t);
	if (number < GDB_RIP)
		return &registers->general[number < ARRAY_SIZE(order) ? order[number] : number];
	if (number == GDB_RIP)
		return &registers->rip;
	return number == GDB_EFLAGS ? &registers->rflags : NULL;
}

static void read_registers(struct stub *stub, const char *unused)
{
	const void *value;
	size_t size;

	(void)unused;
	for (uint64_t number = 0; (value = find_register(stub, number, &size)); number++)
		hex_append(&stub->reply, value, size);
}

static void write_register(struct stub *stub, const char *text)
{
	size_t size;
	void *value = find_register(stub, take_number(&text), &size);

	say_whether(stub, value && hex_parse(text, value, size));
}

static void read_memory(struct stub *stub, const char *text)
{
	uint64_t address = take_number(&text), wanted = take_number(&text);
	uint8_t bytes[GDB_PACKET_SIZE / 2];
	size_t size = debuggee_copy(stub->debuggee, CLOISTER_DEBUG_READ, stub->cpu, address, bytes,
				    MIN(wanted, sizeof(bytes)));

	if (size)
		hex_append(&stub->reply, bytes, size);
	else
		say(stub, REFUSAL);
}

static void write_memory(struct stub *stub, const char *text)
{
	uint64_t address = take_number(&text), size = take_number(&text);
	uint8_t bytes[GDB_PACKET_SIZE / 2];

	say_whether(stub, size <= sizeof(bytes) && hex_parse(text, bytes, size) &&
				  debuggee_copy(stub->debuggee, CLOISTER_DEBUG_WRITE, stub->cpu,
						address, bytes, size) == size);
}

/* No x86 CPU can watch for reads alone. Told so, gdb watches for any access. */
static bool parse_breakpoint(const char *text, struct breakpoint *breakpoint)
{
	uint64_t length;

	if (!*text || !strchr("0124", *text))
		return false;
	breakpoint->label = *text;
	breakpoint->trigger = *text == '2'   ? TRIGGER_WRITE
			      : *text == '4' ? TRIGGER_ACCESS
					     : TRIGGER_EXECUTE;
	take_number(&text);
	breakpoint->address = take_number(&text);
	length = take_number(&text);
	breakpoint->length = MIN(length, UINT8_MAX);
	return true;
}

static void insert_breakpoint(struct stub *stub, const char *text)
{
	struct breakpoint breakpoint;

	if (parse_breakpoint(text, &breakpoint))
		say_whether(stub, debuggee_insert(stub->debuggee, breakpoint));
}

static void remove_breakpoint(struct stub *stub, const char *text)
{
	struct breakpoint breakpoint;

	if (!parse_breakpoint(text, &breakpoint))
		return;
	debuggee_remove(stub->debuggee, breakpoint);
	say_whether(stub, true);
}

static bool is_interrupted(void *line)
{
	return gdb_interrupts(line);
}

/* ";s:2;c": a CPU does what the first action that names it, or names none, says. */
static enum cloister_pace pace_for(const char *actions, size_t cpu)
{
	while ((actions = strchr(actions, ';'))) {
		const char *action = ++actions, *thread = action + strcspn(action, ":;");

		if (*thread++ != ':' || *thread == '-' || take_number(&thread) == cpu + 1)
			return *action == 's' || *action == 'S' ? CLOISTER_PACE_STEP
								: CLOISTER_PACE_WATCHED;
	}
	return CLOISTER_PACE_HELD;
}

static void resume(struct stub *stub, const char *actions)
{
	struct held_cell *cell = &stub->debuggee->cell;

	for (size_t cpu = 0; cpu < cell->count; cpu++)
		cell->cpus[cpu].pace = pace_for(actions, cpu);
	stub->halt = debuggee_run(stub->debuggee, STDIN_FILENO, is_interrupted, &stub->line);
	if (stub->halt.kind == HALT_INTERRUPTED)
		stub->halt.cpu = stub->cpu;
	tell_halt(stub, "");
}

static void choose_thread(struct stub *stub, const char *text)
{
	uint64_t id = take_number(&text);

	if (is_thread(stub, id))
		stub->cpu = id - 1;
	say_whether(stub, true);
}

static void check_thread(struct stub *stub, const char *text)
{
	say_whether(stub, is_thread(stub, take_number(&text)));
}

static void list_next_thread(struct stub *stub, const char *unused)
{
	(void)unused;
	if (is_thread(stub, ++stub->listed))
		say(stub, "m%zx", stub->listed);
	else
		say(stub, "l");
}

static void list_first_thread(struct stub *stub, const char *unused)
{
	stub->listed = 0;
	list_next_thread(stub, unused);
}

static void describe_thread(struct stub *stub, const char *text)
{
	uint64_t id = take_number(&text);
	char name[sizeof("CPU 4294967295")];

	if (is_thread(stub, id))
		hex_append(&stub->reply, name,
			   snprintf(name, sizeof(name), "CPU %u",
				    stub->debuggee->cell.cpus[id - 1].cpu));
}

static void stop_acknowledging(struct stub *stub, const char *unused)
{
	(void)unused;
	stub->line.skips_acks = true;
	say_whether(stub, true);
}

static void detach(struct stub *stub, const char *unused)
{
	(void)unused;
	say_whether(stub, debuggee_leave(stub->debuggee));
	stub->is_over = true;
}

static const struct {
	const char *start;
	void (*answer)(struct stub *stub, const char *rest);
	const char *fixed_answer;
} packets[] = {
	{ "qSupported", .fixed_answer = FEATURES },
	{ "qXfer:features:read:target.xml:0,", .fixed_answer = "l" TARGET },
	{ "qAttached", .fixed_answer = "1" },
	{ "vCont?", .fixed_answer = "vCont;c;C;s;S" },
	{ "Hc", .fixed_answer = "OK" },
	{ "QStartNoAckMode", .answer = stop_acknowledging },
	{ "qfThreadInfo", .answer = list_first_thread },
	{ "qsThreadInfo", .answer = list_next_thread },
	{ "qThreadExtraInfo,", .answer = describe_thread },
	{ "Hg", .answer = choose_thread },
	{ "T", .answer = check_thread },
	{ "?", .answer = tell_halt },
	{ "g", .answer = read_registers },
	{ "P", .answer = write_register },
	{ "m", .answer = read_memory },
	{ "M", .answer = write_memory },
	{ "Z", .answer = insert_breakpoint },
	{ "z", .answer = remove_breakpoint },
	{ "vCont", .answer = resume },
	{ "D", .answer = detach },
	{ "vKill", .answer = detach },
};

/* An empty reply says that the packet is not known. */
static void answer(struct stub *stub, const char *packet)
{
	for (size_t i = 0; i < ARRAY_SIZE(packets); i++) {
		size_t length = strlen(packets[i].start);

		if (strncmp(packet, packets[i].start, length) != 0)
			continue;
		if (packets[i].answer)
			packets[i].answer(stub, packet + length);
		else
			buffer_append_string(&stub->reply, packets[i].fixed_answer);
		return;
	}
}

void gdb_serve(struct debuggee *debuggee)
{
	bool failed = debuggee->cell.status.state == CLOISTER_STATE_FAILED;
	struct stub stub = { .debuggee = debuggee,
			     .halt = { failed ? HALT_FAILED : HALT_TRAPPED, debuggee->cell.culprit,
				       NULL } };
	struct buffer packet = { 0 };

	while (!stub.is_over && gdb_receive(&stub.line, &packet)) {
		buffer_drop(&stub.reply, stub.reply.size);
		answer(&stub, buffer_string(&packet));
		gdb_send(buffer_string(&stub.reply));
	}
	buffer_free(&packet);
	buffer_free(&stub.reply);
	buffer_free(&stub.line.input);
}
