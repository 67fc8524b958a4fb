// SPDX-License-Identifier: GPL-2.0-only
/* cloister-request: <cloister/link-requests.h> as a command, for use inside a cell. */
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cloister/link-device.h>
#include <cloister/link-end.h>
#include <cloister/link-requests.h>

#include "text.h"
#include "units.h"

#define PATIENCE_SECONDS 120
#define STATUS_USAGE	 2
#define MAX_COUNT	 UINT16_MAX
#define MAX_CONSOLE	 MIB
#define LIST_FORMAT	 "%-15s  %-9s  %-7s  %9s  %s\n"

static const char help[] =
	"Usage: cloister-request COMMAND\n\n"
	"Asks root's cloisterd for something, from inside a cell.\n\n"
	"  run NAME IMAGE --memory SIZE   start a child cell out of this cell's CPUs and memory\n"
	"      [--cpu-count N] [--kind KIND] [--initrd FILE] [--arguments TEXT]\n"
	"      [--children N] [--boot-memory SIZE]\n"
	"  list                           list the children\n"
	"  console NAME                   print a child's console\n"
	"  destroy NAME                   end a child, and get back what it had\n"
	"  latency MICROSECONDS           report this cell's tail latency to the balancer\n";

static const char *const kinds[] = { "bare", "linux", "core", "dataplane" };
static const char *const states[] = { "running", "stopped", "failed" };

static struct link_end end;
static struct cloister_requests_reply reply;
static struct error error;

/* Takes the result of sending a request. The reply's status is the caller's to look at. */
static bool await_reply(int sent)
{
	int result = (int)link_sent(&end, sent);

	while (result >= 0) {
		result = (int)link_received(&end, cloister_requests_next_reply(&end.ring, &reply));
		if (result > 0)
			return reply.header.status != CLOISTER_CALL_UNKNOWN ||
			       fail(&error,
				    "this cell may have no children; its config needs children = <N>");
		if (!result && link_wait(&end, LINK_DATA, PATIENCE_SECONDS * NS_PER_SECOND) <= 0)
			break;
	}
	return fail(&error, "cloisterd does not answer");
}

#define ASK(call, ...) await_reply(cloister_requests_##call(&end.ring, 0, __VA_ARGS__))

static bool is_granted(const char *why)
{
	return !reply.header.status ||
	       fail(&error, "%s", *why ? why : strerror(-reply.header.status));
}

static bool copy_text(char *field, size_t size, const char *text)
{
	return (size_t)snprintf(field, size, "%s", text) < size ||
	       fail(&error, "\"%.40s\" is longer than the limit of %zu bytes", text, size - 1);
}

static bool upload(enum cloister_child_part part, const char *path)
{
	static struct cloister_requests_upload_request request;
	int file = open(path, O_RDONLY);
	ssize_t size = -1;
	bool done = true;

	request.part = part;
	while (done && file >= 0 && (size = read(file, request.bytes, sizeof(request.bytes))) > 0) {
		request.size = size;
		done = ASK(upload, &request) &&
		       is_granted(
			       reply.header.status == -ENOMEM
				       ? "this cell cannot spare the memory to pay for root's copy"
				       : "");
	}
	if (size < 0)
		done = fail(&error, "%s", strerror(errno));
	close(file);
	return done || fail_in(&error, path);
}

static bool parse_kind(const char *text, uint32_t *kind)
{
	for (*kind = 0; *kind < ARRAY_SIZE(kinds); ++*kind)
		if (!strcasecmp(text, kinds[*kind]))
			return true;
	return fail(&error, "\"%s\" is not a kind of cell; use bare, linux, core or dataplane",
		    text);
}

static struct cloister_requests_run_request birth = { .child.cpu_count = 1 };
static const char *initrd;

static const struct option options[] = {
	{ "memory", required_argument, NULL, 'm' },
	{ "boot-memory", required_argument, NULL, 'b' },
	{ "cpu-count", required_argument, NULL, 'c' },
	{ "children", required_argument, NULL, 'n' },
	{ "kind", required_argument, NULL, 'k' },
	{ "initrd", required_argument, NULL, 'i' },
	{ "arguments", required_argument, NULL, 'a' },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

static bool take_option(int code, const char *word)
{
	switch (code) {
	case 'm':
		return memory_parse(optarg, &birth.child.memory, &error);
	case 'b':
		return memory_parse(optarg, &birth.child.boot_memory, &error);
	case 'c':
		return count_parse(optarg, MAX_COUNT, &birth.child.cpu_count, &error);
	case 'n':
		return count_parse(optarg, MAX_COUNT, &birth.child.children, &error);
	case 'k':
		return parse_kind(optarg, &birth.child.kind);
	case 'a':
		return copy_text(birth.arguments, sizeof(birth.arguments), optarg);
	case 'i':
		initrd = optarg;
		return true;
	case 'h':
		fputs(help, stdout);
		exit(EXIT_SUCCESS);
	default:
		return fail(&error, "\"%s\" is no option, or lacks its value", word);
	}
}

static bool run(char **operands)
{
	if (!birth.child.memory)
		return fail(&error, "a child needs memory, as by --memory 64M");
	return copy_text(birth.child.name, sizeof(birth.child.name), operands[0]) &&
	       ASK(begin, &(struct cloister_requests_begin_request){}) && is_granted("") &&
	       upload(CLOISTER_CHILD_IMAGE, operands[1]) &&
	       (!initrd || upload(CLOISTER_CHILD_INITRD, initrd)) && ASK(run, &birth) &&
	       is_granted(reply.run.why);
}

static bool list(char **operands)
{
	const struct cloister_child *child = &reply.list.child;
	char cpus[sizeof("4294967295")];

	(void)operands;
	for (uint64_t index = 0; ASK(list, &(struct cloister_requests_list_request){ index });
	     index++) {
		if (!index)
			printf(LIST_FORMAT, "NAME", "KIND", "STATE", "MEMORY", "CPUS");
		if (reply.header.status)
			return true;
		snprintf(cpus, sizeof(cpus), "%u", child->cpu_count);
		printf(LIST_FORMAT, child->name, kinds[child->kind], states[child->state],
		       size_format(child->memory).text, cpus);
	}
	return false;
}

static bool console(char **operands)
{
	struct cloister_requests_console_request request = { 0 };
	struct text_filter filter = { 0 };
	struct buffer text = { 0 };
	bool done = copy_text(request.name, sizeof(request.name), operands[0]);

	for (size_t total = 0; done && total < MAX_CONSOLE; total += reply.console.size) {
		done = ASK(console, &request) && is_granted("this cell has no such child");
		if (!done || !reply.console.size)
			break;
		text_filter(&filter, reply.console.text, reply.console.size, &text);
		request.position = reply.console.position;
	}
	fputs(buffer_string(&text), stdout);
	buffer_free(&text);
	return done;
}

static bool destroy(char **operands)
{
	struct cloister_requests_destroy_request request = { 0 };

	return copy_text(request.name, sizeof(request.name), operands[0]) &&
	       ASK(destroy, &request) && is_granted(reply.destroy.why);
}

static bool latency(char **operands)
{
	uint32_t microseconds;

	return count_parse(operands[0], UINT32_MAX, &microseconds, &error) &&
	       ASK(latency,
		   &(struct cloister_requests_latency_request){ microseconds * NS_PER_US }) &&
	       is_granted("");
}

static const struct command {
	const char *name;
	int operand_count;
	bool (*run)(char **operands);
} commands[] = {
	{ "run", 2, run },	   { "list", 0, list },	      { "console", 1, console },
	{ "destroy", 1, destroy }, { "latency", 1, latency },
};

static const struct command *parse(int argc, char **argv)
{
	bool has_options = false;

	for (int code; (code = getopt_long(argc, argv, ":", options, NULL)) != -1;
	     has_options = true)
		if (!take_option(code, argv[optind - 1]))
			return NULL;
	for (const struct command *command = commands; command < commands + ARRAY_SIZE(commands);
	     command++)
		if (argc - optind == 1 + command->operand_count &&
		    !strcmp(argv[optind], command->name) && (!has_options || command->run == run))
			return command;
	error_set(&error, "wrong usage; see \"cloister-request --help\"");
	return NULL;
}

static bool open_link(void)
{
	if (access(CLOISTER_LINK_FOLDER "/" CLOISTER_REQUESTS_LINK, R_OK | W_OK))
		return fail(
			&error,
			"cannot use this cell's link for requests (%s); its config needs children = <N> or a balancer",
			strerror(errno));
	return link_open(&end, (struct link_query){ .name = CLOISTER_REQUESTS_LINK },
			 PATIENCE_SECONDS * NS_PER_SECOND) ||
	       fail(&error, "another program keeps this cell's link for requests");
}

int main(int argc, char **argv)
{
	const struct command *command = parse(argc, argv);
	struct buffer safe = { 0 };

	if (command && open_link() && command->run(argv + optind + 1))
		return EXIT_SUCCESS;
	text_escape(error.text, &safe);
	fprintf(stderr, "cloister-request: %s\n", buffer_string(&safe));
	buffer_free(&safe);
	return command ? EXIT_FAILURE : STATUS_USAGE;
}
