// SPDX-License-Identifier: GPL-2.0-only
/* Asks Linux about the CPU, since it also knows the MSRs and what the firmware has locked. */
#include <cpuid.h>
#include <string.h>

#include "processor.h"

#define CPUID_FEATURES 1
#define OR_OFF	       ", or the firmware has turned it off"

static const struct {
	enum {
		ANY,
		AMD,
		INTEL
	} vendor;
	const char *field, *flag, *lack;
} requirements[] = {
	{ AMD, "flags", "svm", "SVM (AMD-V)" OR_OFF },
	{ AMD, "flags", "npt", "nested paging (NPT)" },
	{ INTEL, "flags", "vmx", "VMX (VT-x)" OR_OFF },
	{ INTEL, "vmx flags", "ept", "EPT" },
	{ INTEL, "vmx flags", "vpid", "VPID" },
	{ INTEL, "vmx flags", "unrestricted_guest", "unrestricted guests" },
	{ ANY, "flags", "x2apic", "x2APIC" OR_OFF },
	{ ANY, "flags", "xsave", "XSAVE" },
	{ ANY, "flags", "pdpe1gb", "1 GiB pages" },
	{ ANY, "flags", "nx", "no-execute protection" OR_OFF },
};

uint32_t processor_signature(void)
{
	unsigned int eax, ebx, ecx, edx;

	__cpuid(CPUID_FEATURES, eax, ebx, ecx, edx);
	return eax;
}

void processor_describe(struct buffer *description)
{
	file_load("/proc/cpuinfo", description);
}

struct path processor_field(const struct buffer *description, const char *name)
{
	const char *line = strstr(buffer_string(description), path_format("\n%s\t", name).text);

	if (!line)
		return (struct path){ "" };
	line += 1 + strlen(name);
	line += strspn(line, "\t: ");
	return path_format("%.*s", (int)strcspn(line, "\n"), line);
}

bool processor_is_intel(const struct buffer *description)
{
	return !strcmp(processor_field(description, "vendor_id").text, "GenuineIntel");
}

static bool has_flag(const struct buffer *description, const char *field, const char *flag)
{
	return strstr(path_format(" %s ", processor_field(description, field).text).text,
		      path_format(" %s ", flag).text) != NULL;
}

bool processor_check(const struct buffer *description, struct error *error)
{
	unsigned int other = processor_is_intel(description) ? AMD : INTEL;

	for (size_t i = 0; i < ARRAY_SIZE(requirements); i++)
		if (requirements[i].vendor != other &&
		    !has_flag(description, requirements[i].field, requirements[i].flag))
			return fail(error, "the CPU lacks %s", requirements[i].lack);
	return true;
}
