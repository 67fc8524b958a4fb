// SPDX-License-Identifier: GPL-2.0-only
/*
 * `info --report`. It is made to be posted in public, so each thing in it is picked by name, and
 * none is a serial number, an address on a network, or the name of a host, disk or user. What
 * cannot be read is left out.
 */
#include <cpuid.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/klog.h>
#include <unistd.h>

#include "chain.h"
#include "command.h"
#include "explain.h"
#include "output.h"
#include "presence.h"
#include "processor.h"
#include "text.h"

#define CPUS		    "/sys/devices/system/cpu/"
#define DMI		    "/sys/class/dmi/id/"
#define CPUID_SERIAL_NUMBER 3
#define CPUID_EXTENDED	    0x80000000
#define CPUID_LEAVES	    0x28 /* of each range */
#define BYTES_PER_LINE	    32
#define KLOG_READ_ALL	    3
#define KLOG_SIZE	    (4 * MIB)
#define LIST_INDENT	    2

static const struct {
	const char *key, *file;
} facts[] = {
	{ "vendor", DMI "sys_vendor" },
	{ "product", DMI "product_name" },
	{ "board", DMI "board_name" },
	{ "firmware_vendor", DMI "bios_vendor" },
	{ "firmware_version", DMI "bios_version" },
	{ "firmware_date", DMI "bios_date" },
	{ "uefi_bits", "/sys/firmware/efi/fw_platform_size" },
	{ "debian", "/etc/debian_version" },
	{ "linux", "/proc/sys/kernel/osrelease" },
	{ "linux_build", "/proc/sys/kernel/version" },
	{ "tainted", "/proc/sys/kernel/tainted" },
	{ "lockdown", "/sys/kernel/security/lockdown" },
	{ "clock_source", "/sys/devices/system/clocksource/clocksource0/current_clocksource" },
	{ "idle_driver", CPUS "cpuidle/current_driver" },
	{ "present_cpus", CPUS "present" },
	{ "online_cpus", CPUS "online" },
	{ "smt", CPUS "smt/control" },
	{ "numa_nodes", "/sys/devices/system/node/online" },
	{ "memory", "/proc/meminfo" },
};

static const char *const cpu_fields[][2] = {
	{ "vendor", "vendor_id" }, { "model", "model name" },	 { "microcode", "microcode" },
	{ "flags", "flags" },	   { "vmx_flags", "vmx flags" }, { "bugs", "bugs" },
};

/* The kernel's arguments that bear on CPUs, memory, interrupts and devices, by their start. */
static const char *const telling_arguments[] = {
	"acpi",		"amd_",	     "apic",	 "clearcpuid=", "clocksource=", "crashkernel=",
	"efi=",		"hugepages", "idle=",	 "intel_",	"intremap=",	"iommu",
	"irqaffinity=", "isolcpus=", "maxcpus=", "mem=",	"memmap=",	"mem_encrypt=",
	"mitigations=", "movable",   "no5lvl",	 "noapic",	"nohz",		"nosmt",
	"nox2apic",	"nr_cpus=",  "numa",	 "pci=",	"pcie_",	"processor.",
	"tsc=",		"x2apic",    NULL,
};

static const char *const telling_messages[] = {
	"cloister:",   "cloister_link:", "AMD-Vi:", "APIC:",	  "BIOS-e820:",
	"DMAR",	       "efi: EFI",	 "mce:",    "microcode:", "smpboot:",
	"secureboot:", "tsc:",		 "x2apic",  NULL,
};

/* Those that describe CPUs, IOMMUs, PCI and NUMA. Others, such as MSDM, may hold licence keys. */
static const char *const telling_tables[] = { "APIC", "DMAR", "IVRS", "MCFG", "SRAT" };

static bool starts_with_any(const char *text, const char *const starts[])
{
	while (*starts && strncmp(text, *starts, strlen(*starts)) != 0)
		starts++;
	return *starts;
}

static void add_line(struct buffer *lines, const char *line)
{
	text_escape(line, lines);
	buffer_append_string(lines, "\n");
}

/* Empties `lines`. */
static void report_lines(struct report *report, const char *key, struct buffer *lines)
{
	json_object *array = lines->size && report->json ? json_object_new_array() : NULL;
	char *rest = lines->data;

	if (array)
		json_object_object_add(report->json, key, array);
	else if (lines->size)
		printf("%*s%s:\n", report->indent, "", key);
	for (char *line; (line = strsep(&rest, "\n")) && rest;) {
		if (array)
			json_object_array_add(array, json_object_new_string(line));
		else
			printf("%*s%s\n", report->indent + LIST_INDENT, "", line);
	}
	buffer_free(lines);
}

static void report_arguments(struct report *report)
{
	struct buffer all = { 0 }, telling = { 0 };
	char *rest;

	file_load("/proc/cmdline", &all);
	rest = all.data;
	for (char *word; (word = strsep(&rest, " \n"));)
		if (starts_with_any(word, telling_arguments))
			add_line(&telling, word);
	report_lines(report, "arguments", &telling);
	buffer_free(&all);
}

static void report_system(struct report report)
{
	for (size_t i = 0; i < ARRAY_SIZE(facts); i++)
		report_text(&report, facts[i].key, file_line(facts[i].file).text);
	report_arguments(&report);
}

static void report_boot(struct report report)
{
	struct error ignored;
	struct esp esp;

	report_flag(&report, "secure_boot", efi_secure_boot());
	report_flag(&report, "has_entry", own_entry() != NO_ENTRY);
	report_flag(&report, "permanent", entry_is_ours(efi_first_of("BootOrder")));
	report_flag(&report, "next_boot", entry_is_ours(efi_first_of("BootNext")));
	report_flag(&report, "this_boot", entry_is_ours(efi_first_of("BootCurrent")));
	if (!esp_find(&esp, &ignored))
		return;
	report_text(&report, "esp", esp.mount);
	report_flag(&report, "on_trial", esp_has_file(&esp, OWN_TRIAL));
	report_flag(&report, "has_hypervisor", esp_has_file(&esp, OWN_HYPERVISOR));
	report_flag(&report, "has_microcode", esp_has_file(&esp, OWN_MICROCODE));
}

static void list_leaves(uint32_t first, struct buffer *lines)
{
	unsigned int eax, ebx, ecx, edx;

	for (uint32_t leaf = first; leaf < first + CPUID_LEAVES; leaf++)
		if (leaf != CPUID_SERIAL_NUMBER &&
		    __get_cpuid_count(leaf, 0, &eax, &ebx, &ecx, &edx) && (eax | ebx | ecx | edx))
			add_line(lines,
				 path_format("%08x: %08x %08x %08x %08x", leaf, eax, ebx, ecx, edx)
					 .text);
}

static void report_cpu(struct report report)
{
	struct buffer description = { 0 }, leaves = { 0 };

	processor_describe(&description);
	for (size_t i = 0; i < ARRAY_SIZE(cpu_fields); i++)
		report_text(&report, cpu_fields[i][0],
			    processor_field(&description, cpu_fields[i][1]).text);
	buffer_free(&description);
	list_leaves(0, &leaves);
	list_leaves(CPUID_EXTENDED, &leaves);
	report_lines(&report, "cpuid", &leaves);
}

static void report_table(struct report *report, const char *name)
{
	struct buffer table = { 0 }, lines = { 0 };

	file_load(path_format(ACPI_TABLES "%s", name).text, &table);
	for (size_t i = 1; i <= table.size; i++)
		buffer_append_string(&lines,
				     path_format("%02x%s", (uint8_t)table.data[i - 1],
						 i % BYTES_PER_LINE && i < table.size ? "" : "\n")
					     .text);
	report_lines(report, name, &lines);
	buffer_free(&table);
}

static void report_acpi(struct report report)
{
	for (size_t i = 0; i < ARRAY_SIZE(telling_tables); i++)
		report_table(&report, telling_tables[i]);
}

static struct path attribute(const char *device, const char *name)
{
	return file_line(path_format("%s/%s", device, name).text);
}

static void report_pci(struct report *report)
{
	struct buffer lines = { 0 };
	glob_t found = { 0 };

	glob("/sys/bus/pci/devices/*", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *device = found.gl_pathv[i];
		struct path driver;

		if (!realpath(path_format("%s/driver", device).text, driver.text))
			driver = (struct path){ "-" };
		add_line(&lines,
			 path_format("%s %s:%s class %s node %s %s", basename(device),
				     attribute(device, "vendor").text,
				     attribute(device, "device").text,
				     attribute(device, "class").text,
				     attribute(device, "numa_node").text, basename(driver.text))
				 .text);
	}
	globfree(&found);
	report_lines(report, "pci", &lines);
}

/* A line is "<6>[    0.123456] text", with or without the time. */
static void report_kernel_log(struct report *report)
{
	char *log = allocate(KLOG_SIZE + 1), *rest = log;
	struct buffer lines = { 0 };

	klogctl(KLOG_READ_ALL, log, KLOG_SIZE);
	for (char *line; (line = strsep(&rest, "\n"));)
		if (starts_with_any(line + strspn(line, "<>[]0123456789. "), telling_messages))
			add_line(&lines, line + strspn(line, "<>0123456789"));
	report_lines(report, "kernel_log", &lines);
	free(log);
}

static void report_cells(struct invocation *call, struct report *report)
{
	struct cloister_status_request status;
	struct cell_name *names = NULL;
	struct buffer lines = { 0 };
	struct config config;
	size_t count = 0;

	control_cells(&call->control, &names, &count, &call->error);
	for (size_t i = 1; i < count; i++) {
		struct error failure = { "" };

		if (!control_status(&call->control, names[i].text, &status, &call->error) ||
		    !control_config(&call->control, names[i].text, &config, &call->error))
			continue;
		if (status.state == CLOISTER_STATE_FAILED)
			explain_failure(&status.info.stop, config.kind, &failure);
		add_line(&lines,
			 path_format("%s, %s%s%s", kind_name(config.kind), state_name(status.state),
				     *failure.text ? ": " : "", failure.text)
				 .text);
	}
	free(names);
	report_lines(report, "cell_states", &lines);
}

static void report_hypervisor(struct invocation *call, struct report report)
{
	struct presence presence = hypervisor_presence();
	struct buffer log = { 0 };
	uint64_t lost;

	report_flag(&report, "running", presence.running);
	if (presence.running)
		report_number(&report, "abi", presence.abi);
	if (!call_open(call, CONTROL_LOOK) || !report_machine(call, &report) ||
	    !read_log(call, &log, &lost)) {
		report_text(&report, "problem", call->error.text);
		return;
	}
	report_cells(call, &report);
	report_lines(&report, "log", &log);
}

void print_bug_report(struct invocation *call)
{
	struct report report = report_begin(call->options[OPTION_JSON]);

	report_text(&report, "version", VERSION);
	report_number(&report, "abi", CLOISTER_ABI);
	report_hypervisor(call, report_group(&report, "hypervisor"));
	report_boot(report_group(&report, "boot"));
	report_system(report_group(&report, "system"));
	report_cpu(report_group(&report, "cpu"));
	report_pci(&report);
	report_acpi(report_group(&report, "acpi"));
	report_kernel_log(&report);
	report_end(&report);
	if (geteuid())
		notice("the logs and the ACPI tables are left out; run this as root for them");
}
