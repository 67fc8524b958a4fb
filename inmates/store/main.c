// SPDX-License-Identifier: GPL-2.0-only
/* The store's command line, and its place in the event loop. */
#include <caladan/export.h>
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sysinfo.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/password.h"
#include "data/keyspace.h"
#include "log/space.h"
#include "server/client.h"
#include "server/store.h"
#include "watchdog.h"

#define EXIT_USAGE	    2
#define DEFAULT_PORT	    6379
#define DEFAULT_CLIENTS	    10000
#define MOST_CLIENTS	    1000000
#define REFUSED_CONNECTIONS 240 /* beyond the limit, to tell them so */
#define DEFAULT_FILE_SIZE   (1024 * MIB)
#define MIN_FILE_SIZE	    (SPACE_MIN_LOG + MIB)
#define MIN_MEMORY	    (8 * MIB)
#define DISK_SPIN_US	    5000 /* a commit is awaited by polling for this long, and then asleep */
#define HEAP_STEP	    (4 * MIB)

struct options {
	struct net_address address;
	const char *file, *password_file;
	size_t file_size, memory;
	bool open, never_sleep;
};

static const char usage[] =
	"usage: store --password-file FILE | --open [OPTIONS]\n"
	"A durable key-value server that speaks the Redis protocol.\n"
	"\n"
	"  --password-file FILE  clients must AUTH with the line in FILE\n"
	"  --open                anyone who reaches the port may read and write\n"
	"  --port N              default 6379\n"
	"  --bind ADDRESS        default " STORE_DEFAULT_ADDRESS "\n"
	"  --file PATH           a file or block device, or storage:N; default: the cell's storage\n"
	"  --file-size SIZE      of a new file; default 1G\n"
	"  --memory SIZE         default: what is free, less 16M\n"
	"  --max-clients N       default 10000\n"
	"  --never-sleep         poll even when idle\n";

static struct caladan_area *area;
static struct caladan_export *export;

static int64_t read_number(const char *option, int64_t most)
{
	int64_t value;

	if (!parse_integer(bytes_of(optarg), &value) || value < 1 || value > most)
		errx(EXIT_USAGE, "%s takes a number from 1 to %ld", option, most);
	return value;
}

static size_t read_size(const char *option)
{
	size_t size;

	if (!parse_size(optarg, &size))
		errx(EXIT_USAGE, "%s takes a size such as 256M", option);
	return size;
}

static void read_option(int option, struct options *options)
{
	switch (option) {
	case 'P':
		options->password_file = optarg;
		break;
	case 'o':
		options->open = true;
		break;
	case 'p':
		options->address.port = read_number("--port", UINT16_MAX);
		break;
	case 'b':
		if (net_address_parse(&options->address, optarg))
			errx(EXIT_USAGE, "--bind takes an IPv4 or IPv6 address");
		break;
	case 'f':
		options->file = optarg;
		break;
	case 's':
		options->file_size = read_size("--file-size");
		if (options->file_size < MIN_FILE_SIZE)
			errx(EXIT_USAGE, "--file-size is too small: the least is %zuM",
			     MIN_FILE_SIZE / MIB);
		break;
	case 'm':
		options->memory = read_size("--memory");
		break;
	case 'c':
		settings.max_clients = read_number("--max-clients", MOST_CLIENTS);
		break;
	case 'n':
		options->never_sleep = true;
		break;
	case 'h':
		fputs(usage, stdout);
		exit(EXIT_SUCCESS);
	default:
		exit(EXIT_USAGE);
	}
}

static void read_options(int argc, char **argv, struct options *options)
{
	static const struct option known[] = {
		{ "password-file", required_argument, NULL, 'P' },
		{ "open", no_argument, NULL, 'o' },
		{ "port", required_argument, NULL, 'p' },
		{ "bind", required_argument, NULL, 'b' },
		{ "file", required_argument, NULL, 'f' },
		{ "file-size", required_argument, NULL, 's' },
		{ "memory", required_argument, NULL, 'm' },
		{ "max-clients", required_argument, NULL, 'c' },
		{ "never-sleep", no_argument, NULL, 'n' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};

	settings.max_clients = DEFAULT_CLIENTS;
	net_address_parse(&options->address, STORE_DEFAULT_ADDRESS);
	for (int option; (option = getopt_long(argc, argv, "", known, NULL)) != -1;)
		read_option(option, options);
	if (optind < argc)
		errx(EXIT_USAGE, "it takes only options; see --help");
	if (options->open == !!options->password_file)
		errx(EXIT_USAGE, "give either --password-file FILE, or --open to let anyone in");
	if (options->password_file)
		settings.password = password_read(options->password_file);
	settings.port = options->address.port;
}

static void set_up_memory(size_t size)
{
	struct sysinfo system;

	if (!size && sysinfo(&system))
		err(EXIT_FAILURE, "cannot tell how much memory there is; give --memory");
	if (!size)
		size = system.freeram * system.mem_unit -
		       MIN(system.freeram * system.mem_unit, STORE_OVERHEAD);
	if (size < MIN_MEMORY)
		errx(EXIT_FAILURE, "it needs %zu MiB of memory for data, and has %zu",
		     MIN_MEMORY / MIB, size / MIB);
	/* No system call for each large value, and no long pause to merge small free blocks. */
	mallopt(M_MMAP_THRESHOLD, HEAP_STEP);
	mallopt(M_TRIM_THRESHOLD, 2 * HEAP_STEP);
	mallopt(M_TOP_PAD, MIB);
	mallopt(M_MXFAST, 0);
	memory_divide(size);
}

static enum net_activity poll_store(UNUSED struct net_poller *poller)
{
	static uint64_t busy_us;

	if (store_poll()) {
		busy_us = net_now_us();
		return NET_BUSY;
	}
	return caladan_busy(area) && net_now_us() - busy_us < DISK_SPIN_US ? NET_WAITING : NET_IDLE;
}

static bool may_sleep(UNUSED struct net_poller *poller)
{
	return caladan_may_sleep(area);
}

static void tick(struct net_timer *timer)
{
	net_timer_start(timer, store_tick());
}

static void serve_export(struct net_timer *timer)
{
	net_timer_start(timer, caladan_export_serve(export));
}

static void stop(UNUSED int signal)
{
	net_stop(); /* NOLINT(bugprone-signal-handler): it is made for this */
}

static void serve(const struct options *options)
{
	static struct net_poller poller = { .poll = poll_store, .arm = may_sleep };
	static struct net_timer timer = { .expired = tick },
				export_timer = { .expired = serve_export };
	struct net_listener *listener;
	char address[NET_ADDRESS_TEXT_SIZE];

	net_address_format(&options->address, address);
	poller.doorbell = caladan_descriptor(area);
	errno = -net_poller_add(&poller);
	listener = errno ? NULL : net_listen(&options->address, &client_handlers, NULL);
	if (!listener)
		err(EXIT_FAILURE, "cannot listen on %s", address);
	net_timer_start(&timer, 0);
	if (!options->file && !caladan_export_open(area, &export))
		net_timer_start(&export_timer, 0);
	signal(SIGINT, stop);
	signal(SIGTERM, stop);
	printf("store: ready on %s with %zu keys%s\n", address, bank_count_keys(keyspace.bank),
	       options->open ? "; open to all, with no password" : "");
	fflush(stdout);
	watchdog_start();
	net_run();
	watchdog_rest();
	net_listener_close(listener);
	if (export)
		caladan_export_close(export);
}

int main(int argc, char **argv)
{
	struct options options = { .address.port = DEFAULT_PORT, .file_size = DEFAULT_FILE_SIZE };

	read_options(argc, argv, &options);
	if (net_open(&(struct net_options){ .max_connections =
						    settings.max_clients + REFUSED_CONNECTIONS,
					    .never_sleep = options.never_sleep }))
		return EXIT_FAILURE;
	if (caladan_open(options.file, CALADAN_CREATE, options.file_size, &area))
		errx(EXIT_FAILURE, "%s", caladan_error());
	set_up_memory(options.memory);
	watchdog_rest();
	if (!store_open(area))
		return EXIT_FAILURE;
	serve(&options);
	store_close();
	if (caladan_close(area))
		errx(EXIT_FAILURE, "%s", caladan_error());
	return EXIT_SUCCESS;
}
