// SPDX-License-Identifier: GPL-2.0-only
/*
 * A cell file is refused with a reason, or is written back as a tree that reads as the same config.
 * dtc is another program, so the input is one of its outputs: a tree, as lines or as it is, or a
 * complaint about a source.
 */
#include <libfdt.h>

#include "fuzz.h"
#include "testing.h"
#include "config.h"
#include "dtc_message.h"

#define TREE_SIZE (16 * KIB)

enum form {
	RAW = 'R',
	COMPLAINT = 'C',
};

const struct fuzz_limits fuzz_limits = { 768, 3000 };

static struct config config;

void fuzz_set_up(void)
{
}

/* "NAME", "NAME=TEXT|TEXT" or "NAME#NUMBER" */
static void put_property(void *tree, char *line)
{
	char *value = line + strcspn(line, "=#"), mark = *value;
	size_t size = strlen(value);

	*value++ = '\0';
	if (mark == '#') {
		fdt_property_u32(tree, line, strtoul(value, NULL, 0));
		return;
	}
	for (size_t i = 0; i < size; i++)
		if (value[i] == '|')
			value[i] = '\0';
	fdt_property(tree, line, value, (int)size);
}

/* A line that ends in "{" begins a node, and "}" ends one. */
static struct buffer tree_of_lines(char *text)
{
	static uint64_t tree[TREE_SIZE / sizeof(uint64_t)];
	struct buffer result = { 0 };
	int depth = 1;

	fdt_create(tree, sizeof(tree));
	fdt_finish_reservemap(tree);
	fdt_begin_node(tree, "");
	for (char *line, *rest; (line = strtok_r(text, "\n", &rest)); text = NULL) {
		char *last = line + strlen(line) - 1;

		if (*last == '{') {
			*last = '\0';
			depth += !fdt_begin_node(tree, line);
		} else if (*last == '}' && depth > 1) {
			depth -= !fdt_end_node(tree);
		} else {
			put_property(tree, line);
		}
	}
	while (depth--)
		fdt_end_node(tree);
	fdt_finish(tree);
	buffer_append(&result, tree, fdt_totalsize(tree));
	return result;
}

void fuzz_make_seeds(void)
{
	static const char *const files[] = {
		"label=web\nkind=linux\nmemory=0.25 GiB\nboot-memory=128M\ncpu-list=2-3,6|8\nshare-cores\n"
		"image=vmlinuz\ninitrd=initrd\narguments=quiet\nsealed\nnuma-node#1\ncache=25%\n"
		"memory-bandwidth=10%\ndevices=0000:03:00.0|04:00.0\nio-ports=0x2f8-0x2ff\n",
		"kind=core\nmemory=20M\ncpu-count#1\nnode-count=2\nkernel=k\nchildren#2\nnode1{\nimage=a\n"
		"arguments=b\n}\nbalance{\nbatch=other\nlower-latency=4ms\nupper-latency=12ms\n"
		"max-cpu-count#2\nperiod=1s\n}\n",
		"kind=dataplane\nmemory=384M\nenvironment=A=b|C=d\nfiles=/etc/a|b:/c\nall-cpus\nnic0{\n"
		"parent=eth0\nmac=02:00:00:00:00:01\nvlan#5\naddress=10.0.2.20/24|fd00::2/64\n"
		"gateway=10.0.2.2\nrate=100Mbit\nport-cores=80:1, 443:2\npoll-time=1ms\n}\nstorage{\n"
		"parent=nvme0\nnamespace#1\n}\n",
		"kind=linux\nmemory=64M\nnic{\naddress=10.0.2.20/24\nreceive-rate=1Gbit\n"
		"receive=tcp 8000-8099 from 10.0.2.0/24|icmp\nsend=udp 53 to 10.0.2.3\n}\nlink0{\npeer=root\n"
		"size=64K\ngroup=users\n}\nshare{\npath=/srv\nread-only\n}\nstorage1{\nfile=/a.img\n}\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		char *text = strdup(files[i]);
		struct buffer tree = tree_of_lines(text);
		struct error error;

		if (!config_from_tree(&tree, &config, &error))
			assert_string_equal(error.text, "");
		seed_text(files[i]);
		seed_end();
		SEED(RAW);
		seed_bytes(tree.data, tree.size);
		seed_end();
		buffer_free(&tree);
		free(text);
	}
	SEED(COMPLAINT);
	seed_text("Error: " DTC_INPUT_NAME
		  ":3.2-8 syntax error\n/ { /* a */\n\tkind = \"b\\\"\" // c\n\td;");
	seed_end();
}

static void check_round_trip(void)
{
	struct buffer first = { 0 }, second = { 0 };
	struct error error;

	config_to_tree(&config, &first);
	if (!config_from_tree(&first, &config, &error))
		assert_string_equal(error.text, "");
	config_to_tree(&config, &second);
	assert_int_equal(first.size, second.size);
	assert_memory_equal(first.data, second.data, first.size);
	buffer_free(&first);
	buffer_free(&second);
}

void fuzz_one(void)
{
	uint8_t form = fuzz_input.left ? *fuzz_input.at : 0;
	struct buffer input = { 0 }, tree = { 0 };
	struct error error = { "" };

	take_number(form == RAW || form == COMPLAINT);
	buffer_append(&input, fuzz_input.at, fuzz_input.left);
	if (form == COMPLAINT) {
		dtc_explain("cell.dts", strchrnul(input.data, '\n'), input.data, &error);
		assert_memory_equal(error.text, "cell.dts:", strlen("cell.dts:"));
	} else {
		if (form != RAW)
			tree = tree_of_lines(input.data);
		if (config_from_tree(form == RAW ? &input : &tree, &config, &error))
			check_round_trip();
		else
			assert_true(*error.text);
	}
	buffer_free(&input);
	buffer_free(&tree);
}
