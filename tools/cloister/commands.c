// SPDX-License-Identifier: GPL-2.0-only
/* Every command and option, with its help. Parsing and --help both work from these tables. */
#include "command.h"

const struct option_row option_rows[OPTION_COUNT] = {
	[OPTION_ATTACH] = { "attach", NULL, "join this terminal to the console; Ctrl-] leaves it" },
	[OPTION_FOLLOW] = { "follow", NULL, "keep printing until the cell stops" },
	[OPTION_INITRD] = { "initrd", "FILE", "replace the initrd; \"\" removes it" },
	[OPTION_ARGUMENTS] = { "arguments", "TEXT", "replace the command line" },
	[OPTION_FOR] = { "for", "TEXT", "wait until the console has shown TEXT" },
	[OPTION_TIMEOUT] = { "timeout", "SECONDS", "give up after this long" },
	[OPTION_GRACE] = { "grace", "SECONDS", "ask the cell to end, and give it this long" },
	[OPTION_CPU_COUNT] = { "cpu-count", "N", "how many CPUs" },
	[OPTION_MEMORY] = { "memory", "SIZE", "how much memory, such as 256M or 1.5G" },
	[OPTION_FROM] = { "from", "CELL", "take what it gains straight from that cell" },
	[OPTION_NODE] = { "node", "N", "only this node, with those that share its CPU" },
	[OPTION_CPU] = { "cpu", "CPU", "which CPU, by root's number for it" },
	[OPTION_ON] = { "on", "M", "the node whose CPU it is to share" },
	[OPTION_REPORT] = { "report", NULL, "print all that a bug report needs" },
	[OPTION_DETECT] = { "detect", NULL, "only tell, by the status, if this is the root cell" },
	[OPTION_PERMANENT] = { "permanent", NULL, "for every boot, not only the next" },
	[OPTION_LOADER] = { "loader", "FILE", "the boot loader to start, if not the present one" },
	[OPTION_REFRESH] = { "refresh", NULL, "only update the files of an earlier install" },
	[OPTION_CONFIRM] = { "confirm", NULL, "only keep an upgrade that has now booted" },
	[OPTION_DRIVER] = { "driver", "FILE", "cloister-link.ko, built for the cell's kernel" },
	[OPTION_RELEASE] = { "release", "RELEASE", "the cell's kernel, as \"uname -r\" names it" },
	[OPTION_ONCE] = { "once", NULL, "print one table, and end" },
	[OPTION_INTERVAL] = { "interval", "SECONDS", "over which rates are taken" },
	[OPTION_COSTS] = { "costs", "FILE",
			   "another machine's, from its \"cloister costs --json\"" },
	[OPTION_PROMETHEUS] = { "prometheus", NULL,
				"print the totals in Prometheus's text format" },
	[OPTION_NAME] = { "name", "LINK", "what both cells call it; default: link0, link1, ..." },
	[OPTION_SIZE] = { "size", "SIZE", "of its rings and buffers together; default: 1M" },
	[OPTION_GROUP] = { "group", "GROUP", "for messages to several cells at once" },
	[OPTION_JSON] = { "json", NULL, "print the result as JSON" },
	[OPTION_TIMING] = { "timing", NULL, "tell on standard error where the time went" },
	[OPTION_HELP] = { "help", NULL, "print this help" },
	[OPTION_VERSION] = { "version", NULL, "print the version" },
};

const struct command commands[] = {
	{
		.name = "info",
		.run = command_info,
		.options = BIT(OPTION_REPORT) | BIT(OPTION_DETECT),
		.summary = "show the hypervisor, the machine and what is free",
		.details =
			"If the hypervisor is not running, this says why. The report works with or without\n"
			"it, and holds no serial number, network address or host name.\n",
	},
	{
		.name = "log",
		.run = command_log,
		.summary = "print the hypervisor's log",
	},
	{
		.name = "install",
		.run = command_install,
		.options = BIT(OPTION_PERMANENT) | BIT(OPTION_LOADER) | BIT(OPTION_REFRESH) |
			   BIT(OPTION_CONFIRM),
		.summary = "make the next boot one under the hypervisor",
		.details =
			"It checks the machine, copies cloister.efi to the EFI system partition, and adds a\n"
			"firmware boot entry that goes on to the present boot loader. Without --permanent, a\n"
			"reset undoes it. Under the hypervisor this Linux has no KVM and no VFIO.\n",
	},
	{
		.name = "uninstall",
		.run = command_uninstall,
		.summary = "remove the boot entry and the files that install made",
		.details = "A hypervisor that is running goes on until the next boot.\n",
	},
	{
		.group = "cell",
		.name = "check",
		.run = command_cell_check,
		.operands = { "FILE" },
		.summary = "validate a cell file and print the resolved config",
		.details =
			"It needs no hypervisor, no privileges and no image. A cell file looks like this,\n"
			"where only the memory is required:\n\n"
			"  /dts-v1/;\n"
			"  / {\n"
			"      label = \"web\";        // default: the file's base name\n"
			"      kind = \"linux\";       // or \"core\", \"dataplane\", or \"bare\", the default\n"
			"      cpu-count = <2>;      // or cpu-list = \"2-3,6\";\n"
			"      share-cores;          // SMT siblings may be in other cells\n"
			"      numa-node = <1>;      // CPUs and memory from that node only\n"
			"      cache = \"25%\";        // reserved; likewise memory-bandwidth\n"
			"      memory = \"256M\";\n"
			"      boot-memory = \"128M\"; // the least that it can shrink to\n"
			"      image = \"vmlinuz\";    // beside this file, or installed\n"
			"      initrd = \"initrd\";\n"
			"      arguments = \"quiet\";\n"
			"      sealed;               // root cannot get at its memory\n"
			"      on-failure = \"restart\"; // or \"stop\", the default\n"
			"      watchdog = \"500ms\";   // watchdog-start is the time for its first meal\n"
			"      devices = \"03:00.0\";  // whole PCI functions\n"
			"      io-ports = \"0x2f8-0x2ff\";\n"
			"      children = <2>;       // cells that it may start itself\n"
			"      nic { parent = \"eth0\"; address = \"10.0.2.20/24\"; };\n"
			"      storage { file = \"web.img\"; }; // or parent and namespace\n"
			"      share { path = \"/srv/www\"; read-only; };\n"
			"      link { peer = \"root\"; };\n"
			"  };\n\n"
			"A core cell also takes kernel = \"core-kernel-rt\"; and, for a node that differs,\n"
			"node1 { kernel = ...; image = ...; arguments = ...; };\n"
			"With node-count = <4>; it has more nodes than CPUs, to grow into.\n"
			"For the balancer: balance { batch = \"jobs\"; lower-latency = \"5ms\";\n"
			"upper-latency = \"20ms\"; period = \"1s\"; min-cpu-count = <1>; max-cpu-count = <4>; };\n"
			"A dataplane cell is a core cell that runs a Linux program, and also takes\n"
			"environment = \"NAME=VALUE\", ...;  files = \"PATH\", \"PATH:/IN/CELL\", ...;  all-cpus;\n",
	},
	{
		.group = "cell",
		.name = "run",
		.run = command_cell_run,
		.operands = { "FILE" },
		.options = BIT(OPTION_ATTACH),
		.summary = "create, load and start a cell; all or nothing",
		.details = "The status is 0 once the cell has started, whatever it does next.\n",
	},
	{
		.group = "cell",
		.name = "create",
		.run = command_cell_create,
		.operands = { "FILE" },
		.summary = "take a cell's CPUs and memory",
		.details = "They come from the pool first, and then from root.\n",
	},
	{
		.group = "cell",
		.name = "load",
		.run = command_cell_load,
		.operands = { "NAME", "[IMAGE]" },
		.options = BIT(OPTION_INITRD) | BIT(OPTION_ARGUMENTS),
		.summary = "load the cell's image, or another",
		.details =
			"Files are looked up in the current folder, then among the installed images.\n"
			"A running cell goes on, and gets the new image at its next start or reboot.\n",
	},
	{
		.group = "cell",
		.name = "start",
		.run = command_cell_start,
		.operands = { "NAME" },
		.summary = "start a cell from its loaded image",
		.details = "Every start begins with zeroed memory.\n",
	},
	{
		.group = "cell",
		.name = "stop",
		.run = command_cell_stop,
		.operands = { "NAME" },
		.options = BIT(OPTION_GRACE),
		.summary = "stop a cell",
		.details =
			"It keeps its CPUs, memory, image and console. Without --grace it is not asked.\n"
			"With it, Linux powers off in order, and a dataplane cell's program gets SIGTERM.\n",
	},
	{
		.group = "cell",
		.name = "restart",
		.run = command_cell_restart,
		.operands = { "NAME" },
		.summary = "stop a cell and start it again",
	},
	{
		.group = "cell",
		.name = "destroy",
		.run = command_cell_destroy,
		.operands = { "NAME" },
		.summary = "stop a cell and give back all that it has",
		.details = "Its CPUs and wiped memory refill the pool, and root gets the rest.\n",
	},
	{
		.group = "cell",
		.name = "list",
		.run = command_cell_list,
		.summary = "list the cells, root first",
	},
	{
		.group = "cell",
		.name = "show",
		.run = command_cell_show,
		.operands = { "NAME" },
		.summary = "show a cell's state and config, and why it failed",
	},
	{
		.group = "cell",
		.name = "stats",
		.run = command_cell_stats,
		.operands = { "NAME" },
		.summary = "count a cell's exits to the hypervisor, by reason",
	},
	{
		.group = "cell",
		.name = "console",
		.run = command_cell_console,
		.operands = { "NAME" },
		.options = BIT(OPTION_FOLLOW) | BIT(OPTION_ATTACH),
		.summary = "print a cell's console, or type on it",
		.details =
			"With no option, it prints the output so far. Control sequences are left out\n"
			"unless a terminal is attached. --attach also types what is piped into it.\n",
	},
	{
		.group = "cell",
		.name = "wait",
		.run = command_cell_wait,
		.operands = { "NAME" },
		.options = BIT(OPTION_FOR) | BIT(OPTION_TIMEOUT),
		.summary = "wait until a cell stops, or shows a text",
		.details =
			"The status is 0 if the cell stopped cleanly and 1 if it failed. With --for, it is\n"
			"0 once TEXT has appeared since the cell was started, and 1 if the cell ends first.\n"
			"After the time-out it is 124.\n",
	},
	{
		.group = "cell",
		.name = "exec",
		.run = command_cell_exec,
		.operands = { "NAME" },
		.takes_command_line = TAKES_COMMAND,
		.options = BIT(OPTION_TIMEOUT),
		.summary = "run a command in a Linux cell",
		.details =
			"It runs as the cell's root, with no shell and no terminal. Input, output, signals\n"
			"and the exit status are passed on. The time-out (120 seconds) is for the cell's\n"
			"agent to answer, not for the command.\n",
	},
	{
		.group = "cell",
		.name = "resize",
		.run = command_cell_resize,
		.operands = { "NAME" },
		.options = BIT(OPTION_CPU_COUNT) | BIT(OPTION_MEMORY) | BIT(OPTION_FROM) |
			   BIT(OPTION_TIMEOUT),
		.summary = "change a cell's CPUs and memory, also while it runs",
		.details =
			"CPUs come in whole cores. A core cell parks nodes to lose CPUs, and unparks them\n"
			"onto new ones. A running Linux cell's memory is rounded up to blocks of 128 MiB.\n"
			"A running cell keeps the memory that it booted with: to start large and shrink,\n"
			"set boot-memory in its file. It also keeps what it will not give back, and the\n"
			"command then says so; a Linux cell has 20 seconds, unless --timeout says otherwise.\n",
	},
	{
		.group = "cell",
		.name = "rules",
		.run = command_cell_rules,
		.operands = { "NAME", "FILE" },
		.summary = "change a cell's filters and rates, also while it runs",
		.details =
			"Each nic in the cell file FILE gives its rate, receive-rate, send and receive to the\n"
			"cell's nic of that name, in place of all four. Each storage does so with its rate and\n"
			"iops. Nothing else in FILE is used.\n",
	},
	{
		.group = "cell",
		.name = "dump",
		.run = command_cell_dump,
		.operands = { "NAME", "FILE" },
		.options = BIT(OPTION_CPU),
		.summary = "write a cell's memory and registers as a core file for gdb",
		.details =
			"A running cell stands still meanwhile. Each CPU is a thread. Addresses are those of\n"
			"the CPU that failed, or else the first, or the one that --cpu names.\n",
	},
	{
		.group = "cell",
		.name = "gdb",
		.run = command_cell_gdb,
		.operands = { "NAME" },
		.summary = "stop, inspect, step and resume a cell with gdb",
		.details =
			"On a terminal it starts gdb. Otherwise it speaks gdb's protocol, as for\n"
			"  (gdb) target remote | ssh HOST cloister cell gdb NAME\n"
			"There can be four breakpoints and watchpoints. The cell goes on when gdb leaves.\n",
	},
	{
		.group = "cell",
		.name = "profile",
		.run = command_cell_profile,
		.operands = { "NAME" },
		.takes_command_line = MAY_TAKE_COMMAND,
		.options = BIT(OPTION_INTERVAL) | BIT(OPTION_COSTS),
		.summary = "count a cell's use of each primitive, and predict what that costs it",
		.details =
			"It watches for 5 seconds, or while COMMAND runs here. Without --costs, the first\n"
			"profile after a boot runs \"cloister costs\".\n",
	},
	{
		.name = "costs",
		.run = command_costs,
		.summary = "measure what each primitive costs a cell on this machine",
		.details = "It takes one CPU and 2 MiB for a moment.\n",
	},
	{
		.group = "crash",
		.name = "list",
		.run = command_crash_list,
		.operands = { "[NAME]" },
		.is_default = true,
		.summary = "list the failures of a cell, or of all, grouped by cause",
		.details = "cloisterd keeps these records. They outlast the cell, and a reboot.\n",
	},
	{
		.group = "crash",
		.name = "show",
		.run = command_crash_show,
		.operands = { "ID" },
		.summary = "show the latest failure of a group, with its console's last lines",
	},
	{
		.group = "crash",
		.name = "clear",
		.run = command_crash_clear,
		.operands = { "[NAME]" },
		.summary = "delete the crash records of a cell, or of all",
	},
	{
		.group = "kernel",
		.name = "replace",
		.run = command_kernel_swap,
		.operands = { "NAME", "IMAGE" },
		.options = BIT(OPTION_NODE) | BIT(OPTION_TIMEOUT),
		.summary = "replace a core cell's kernel under its running programs",
		.details =
			"Nodes change one after the other. If the new kernel faults on one, refuses it, or\n"
			"has not taken over within the time-out (1 second), all go back to the old kernel\n"
			"and the status is 1. A restart uses the last kernel that was swapped in.\n",
	},
	{
		.group = "kernel",
		.name = "rollback",
		.run = command_kernel_swap,
		.operands = { "NAME" },
		.options = BIT(OPTION_NODE) | BIT(OPTION_TIMEOUT),
		.summary = "go back to the kernel that each node had before",
		.details = "It is a swap like any other, so a second rollback undoes the first.\n",
	},
	{
		.group = "kernel",
		.name = "check",
		.run = command_kernel_check,
		.operands = { "IMAGE" },
		.summary = "validate a core kernel and print its build id and KCB versions",
		.details = "It needs no hypervisor and no privileges.\n",
	},
	{
		.group = "node",
		.name = "list",
		.run = command_node_list,
		.operands = { "NAME" },
		.summary = "list a core cell's nodes, with their CPUs and kernels",
	},
	{
		.group = "node",
		.name = "move",
		.run = command_node_move,
		.operands = { "NAME", "N" },
		.options = BIT(OPTION_CPU),
		.summary = "move a running node to another CPU",
		.details =
			"The CPU is an idle one of the cell, or comes from the pool or root. The old one\n"
			"stays with the cell, idle, until \"cloister cell resize\" takes it.\n",
	},
	{
		.group = "node",
		.name = "park",
		.run = command_node_park,
		.operands = { "NAME", "N" },
		.options = BIT(OPTION_ON),
		.summary = "let a node share another's CPU and kernel, which frees its own CPU",
	},
	{
		.group = "node",
		.name = "unpark",
		.run = command_node_unpark,
		.operands = { "NAME", "N" },
		.options = BIT(OPTION_CPU),
		.summary = "give a parked node a CPU of its own again",
		.details =
			"Without --cpu it gets an idle CPU of the cell, or else one from the pool or root.\n",
	},
	{
		.group = "link",
		.name = "list",
		.run = command_link_list,
		.operands = { "[NAME]" },
		.is_default = true,
		.summary = "list the links of a cell, or of all",
		.details =
			"The state is the peer's. A link is waiting while there is no such cell.\n",
	},
	{
		.group = "link",
		.name = "add",
		.run = command_link_add,
		.operands = { "NAME", "PEER" },
		.options = BIT(OPTION_NAME) | BIT(OPTION_SIZE) | BIT(OPTION_GROUP),
		.summary = "link a cell to another, or to root",
		.details =
			"The link is made again whenever a cell called PEER is, as long as NAME exists.\n",
	},
	{
		.group = "link",
		.name = "remove",
		.run = command_link_remove,
		.operands = { "NAME", "LINK" },
		.summary = "end a link, for both of its cells",
	},
	{
		.group = "pool",
		.name = "show",
		.run = command_pool_show,
		.is_default = true,
		.summary = "show the CPUs and memory that are held ready",
	},
	{
		.group = "pool",
		.name = "set",
		.run = command_pool_set,
		.options = BIT(OPTION_CPU_COUNT) | BIT(OPTION_MEMORY),
		.summary = "hold CPUs and zeroed memory ready for new cells",
		.details =
			"A cell made from the pool starts without Linux's slow CPU hotplug. It takes 2 MiB\n"
			"more than its memory, for its page tables. 0 gives everything back to root, and\n"
			"an option that is left out keeps what the pool holds now.\n",
	},
	{
		.group = "device",
		.name = "list",
		.run = command_device_list,
		.is_default = true,
		.summary = "list the PCI functions, their owners and their free VFs",
		.details = "Also says why a function cannot go to a cell by itself.\n",
	},
	{
		.name = "top",
		.run = command_top,
		.options = BIT(OPTION_ONCE) | BIT(OPTION_INTERVAL) | BIT(OPTION_PROMETHEUS),
		.summary = "watch what each cell uses, and what root does for it",
		.details =
			"It prints one table unless the output is a terminal. --json and --prometheus\n"
			"print the totals since each cell was made, at once.\n",
	},
	{
		.name = "initramfs",
		.run = command_initramfs,
		.operands = { "INPUT", "OUTPUT" },
		.options = BIT(OPTION_RELEASE) | BIT(OPTION_DRIVER),
		.summary = "add the link driver and the agent to an initramfs, for a Linux cell",
		.details =
			"INPUT may be compressed in any way, and may be OUTPUT. The driver is the one in\n"
			"/lib/modules for the release that ends INPUT's name, or else for root's own.\n",
	},
	{ 0 },
};
