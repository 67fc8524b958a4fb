// SPDX-License-Identifier: GPL-2.0-only
/* Boot entries, the chain of loaders, the CPU's requirements and the choice of microcode. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "testing.h"

#include "chain.h"
#include "microcode.h"
#include "processor.h"

#define SIGNATURE	0x806f8
#define OTHER_SIGNATURE 0x806f7
#define AMD_MAGIC	0x00414d44
#define AMD_ID		0xa011
#define SHIM		"\\EFI\\debian\\shimx64.efi"

#define ADD(buffer, type, ...) \
	buffer_append(buffer, (type[]){ __VA_ARGS__ }, sizeof((type[]){ __VA_ARGS__ }))

static void add_ucs2(struct buffer *bytes, const char *text)
{
	do
		ADD(bytes, uint16_t, (uint8_t)*text);
	while (*text++);
}

/* On a partition, with a node for each of `files`. */
static struct buffer load_option(const char *const files[], const char *options)
{
	static const uint8_t partition[42] = { 4, 1, sizeof(partition) };
	struct buffer path = { 0 }, option = { 0 };

	buffer_append(&path, partition, sizeof(partition));
	for (; *files; files++) {
		ADD(&path, uint16_t, 0x0404, 4 + 2 * (strlen(*files) + 1));
		add_ucs2(&path, *files);
	}
	ADD(&path, uint8_t, 0x7f, 0xff, 4, 0);
	ADD(&option, uint16_t, 1, 0, path.size);
	add_ucs2(&option, "debian");
	buffer_append(&option, path.data, path.size);
	if (options)
		add_ucs2(&option, options);
	buffer_free(&path);
	return option;
}

static struct boot_entry parsed(const char *first, const char *second, const char *options)
{
	struct buffer option = load_option((const char *[]){ first, second, NULL }, options);
	struct boot_entry entry;

	assert_true(boot_entry_parse(&option, &entry));
	buffer_free(&option);
	return entry;
}

static void entries_give_their_loader(void **state)
{
	(void)state;
	assert_string_equal(parsed(SHIM, NULL, NULL).loader.file.text, SHIM);
	assert_string_equal(parsed("EFI\\debian", "shimx64.efi", NULL).loader.file.text, SHIM);
	assert_string_equal(parsed("\\EFI\\debian\\", "\\shimx64.efi", NULL).loader.file.text,
			    SHIM);
	assert_string_equal(parsed(NULL, NULL, NULL).loader.file.text, "");
	assert_string_equal(parsed("\\vmlinuz", NULL, "ro quiet").loader.options.text, "ro quiet");
	assert_string_equal(parsed(SHIM, NULL, "\xac\x01").loader.options.text, "");
	assert_true(parsed(SHIM, NULL, "\xac\x01").ascii);
	assert_false(parsed("\\d\xe9.efi", NULL, NULL).ascii);
	assert_false(parsed(SHIM, NULL, "root=\xe9").ascii);
}

/* In memory of just its size, so that the sanitizer sees a read past the end. */
static struct buffer damaged(const struct buffer *whole)
{
	struct buffer copy = { .size = 1 + random_below(whole->size) };

	copy.data = memcpy(allocate(copy.size), whole->data, copy.size);
	for (uint32_t count = random_below(4); count; count--)
		copy.data[random_below(copy.size)] = (char)random();
	return copy;
}

static void damaged_entries_are_read_within_bounds(void **state)
{
	struct buffer whole = load_option((const char *[]){ SHIM, NULL }, NULL);
	struct boot_entry entry;

	(void)state;
	for (int i = 0; i < ROUNDS; i++) {
		struct buffer copy = damaged(&whole);

		boot_entry_parse(&copy, &entry);
		buffer_free(&copy);
	}
	while (whole.size--)
		assert_false(boot_entry_parse(&whole, &entry));
	buffer_free(&whole);
}

static void put_on(const struct esp *esp, const char *file, const char *text)
{
	struct buffer contents = { (char *)text, strlen(text), 0 };
	struct error error;

	assert_true(file_replace(esp_path(esp, file).text, &contents, &error));
}

/* What the firmware starts, then what cloister.efi does; or the refusal. */
static struct path planned(const struct esp *esp, const char *file, const char *options,
			   bool secure)
{
	struct loader loader = { path_format("%s", file), path_format("%s", options) };
	struct buffer config = { 0 };
	struct error error;
	struct chain chain;
	struct path plan;

	if (!chain_plan(esp, &loader, secure, &chain, &error))
		return path_format("%s", error.text);
	chain_write_config(&chain, &config);
	plan = path_format("%s %s| %s", chain.entry.file.text, chain.entry.options.text,
			   strchr(config.data, '\n') + 1);
	buffer_free(&config);
	return plan;
}

static void shim_stays_first_under_secure_boot(void **state)
{
	char folder[] = "/tmp/cloister-esp-XXXXXX";
	struct esp esp = { mkdtemp(folder) };
	struct error error;

	(void)state;
	assert_true(RUN("", &error, "mkdir", "-p", esp_path(&esp, "\\EFI\\debian").text,
			esp_path(&esp, "\\EFI\\BOOT").text));
	put_on(&esp, SHIM, "MZ UEFI SHIM\n$Version: 16.1 $");
	assert_non_null(strstr(planned(&esp, SHIM, "", true).text, "grubx64.efi is not in"));
	put_on(&esp, "\\EFI\\debian\\grubx64.efi", "MZ");
	put_on(&esp, "\\EFI\\other.efi", "MZ");
	assert_string_equal(planned(&esp, SHIM, "", false).text,
			    OWN_HYPERVISOR " | \"" SHIM "\"\n");
	assert_string_equal(planned(&esp, SHIM, "", true).text,
			    SHIM " " OWN_HYPERVISOR " | \"\\EFI\\debian\\grubx64.efi\"\n");
	assert_string_equal(planned(&esp, SHIM, "\\grubx64.efi", true).text,
			    planned(&esp, SHIM, "", true).text);
	assert_string_equal(planned(&esp, SHIM, "\\EFI\\other.efi ro", true).text,
			    SHIM " " OWN_HYPERVISOR " | \"\\EFI\\other.efi\"  ro\n");
	assert_string_equal(planned(&esp, "\\EFI\\other.efi", "ro", true).text,
			    OWN_HYPERVISOR " | \"\\EFI\\other.efi\" ro\n");

	put_on(&esp, SHIM, "MZ UEFI SHIM\n$Version: 15.8 $");
	assert_non_null(strstr(planned(&esp, SHIM, "", true).text, "needs shim 16"));
	put_on(&esp, "\\EFI\\BOOT\\BOOTX64.EFI", "MZ UEFI SHIM\n$Version: 16.1 $");
	put_on(&esp, "\\EFI\\BOOT\\fbx64.efi", "MZ");
	assert_non_null(
		strstr(planned(&esp, "\\EFI\\BOOT\\BOOTX64.EFI", "", true).text, "fallback"));
	assert_true(RUN("", &error, "rm", "-r", folder));
}

static struct error verdict(const char *vendor, const char *flags, const char *vmx_flags)
{
	struct path text = path_format(
		"processor\t: 0\nvendor_id\t: %s\nflags\t\t: nx x2apic xsave %s\nvmx flags\t: %s\n",
		vendor, flags, vmx_flags);
	struct error error = { "fit" };

	processor_check(&(struct buffer){ text.text, strlen(text.text), 0 }, &error);
	return error;
}

static void the_missing_feature_is_named(void **state)
{
	(void)state;
	assert_string_equal(verdict("AuthenticAMD", "pdpe1gb svm npt", "").text, "fit");
	assert_string_equal(
		verdict("GenuineIntel", "pdpe1gb vmx", "ept vpid unrestricted_guest").text, "fit");
	assert_non_null(strstr(verdict("AuthenticAMD", "pdpe1gb svm_lock npt", "").text, "SVM"));
	assert_non_null(strstr(verdict("AuthenticAMD", "svm npt", "").text, "1 GiB"));
	assert_non_null(strstr(verdict("GenuineIntel", "pdpe1gb", "").text, "VMX"));
	assert_non_null(strstr(verdict("GenuineIntel", "pdpe1gb vmx", "ept_ad vpid").text, "EPT"));
}

/* With one word of data, and an extended signature unless that is 0. */
static void add_intel(struct buffer *file, uint32_t revision, uint32_t signature,
		      uint32_t platforms, uint32_t extended)
{
	uint32_t total = 48 + 4 + (extended ? 20 + 12 : 0);
	uint32_t sum = 1 + revision + signature + 1 + platforms + 4 + total;

	ADD(file, uint32_t, 1, revision, 0, signature, -sum, 1, platforms, 4, total, 0, 0, 0, 0);
	if (extended)
		ADD(file, uint32_t, 1, -(1 + extended + platforms), 0, 0, 0, extended, platforms,
		    0);
}

static void add_amd_table(struct buffer *file, uint32_t signature, uint16_t id)
{
	ADD(file, uint32_t, AMD_MAGIC, 0, 32, signature, 0, 0, id, 0, 0, 0, 0);
}

static void add_amd_patch(struct buffer *file, uint32_t revision, uint16_t id, uint32_t bridge)
{
	uint32_t patch[20] = { 0, revision, 0, 0, bridge, 0, id };

	ADD(file, uint32_t, 1, sizeof(patch));
	buffer_append(file, patch, sizeof(patch));
}

/* Both vendors have the revision in an update's second word. */
static void expect(struct microcode_cpu cpu, const struct buffer *file, uint32_t revision,
		   size_t size)
{
	struct microcode best = { 0 };

	microcode_consider(&cpu, file, &best);
	assert_int_equal(best.revision, revision);
	assert_int_equal(best.bytes.size, size);
	if (size)
		assert_memory_equal(best.bytes.data + sizeof(revision), &revision,
				    sizeof(revision));
	buffer_free(&best.bytes);
}

static void survive_damage(struct microcode_cpu cpu, struct buffer *file)
{
	for (int i = 0; i < ROUNDS; i++) {
		struct buffer copy = damaged(file);
		struct microcode best = { 0 };

		microcode_consider(&cpu, &copy, &best);
		assert_true(best.bytes.size <= copy.size);
		buffer_free(&best.bytes);
		buffer_free(&copy);
	}
	buffer_free(file);
}

static void intel_gets_the_newest_for_its_platform(void **state)
{
	struct microcode_cpu cpu = { true, SIGNATURE, BIT(4), 0 };
	struct buffer file = { 0 };

	(void)state;
	add_intel(&file, 9, OTHER_SIGNATURE, BIT(4), 0);
	add_intel(&file, 8, SIGNATURE, BIT(0) | BIT(7), 0);
	add_intel(&file, 0x80000001, SIGNATURE, BIT(4), 0);
	expect(cpu, &file, 0, 0);
	add_intel(&file, 3, SIGNATURE, BIT(4) | BIT(1), 0);
	add_intel(&file, 2, SIGNATURE, BIT(4), 0);
	expect(cpu, &file, 3, 52);
	add_intel(&file, 4, OTHER_SIGNATURE, BIT(4), SIGNATURE);
	add_intel(&file, 5, OTHER_SIGNATURE, BIT(5), SIGNATURE);
	expect(cpu, &file, 4, 84);
	add_intel(&file, 6, SIGNATURE, BIT(4), 0);
	file.data[file.size - 1] ^= 1;
	expect(cpu, &file, 4, 84);
	survive_damage(cpu, &file);
}

static void amd_gets_the_bare_patch_for_its_id(void **state)
{
	struct microcode_cpu cpu = { false, SIGNATURE, 0, 1 };
	struct buffer file = { 0 };

	(void)state;
	add_amd_table(&file, OTHER_SIGNATURE, AMD_ID);
	add_amd_patch(&file, 2, AMD_ID, 0);
	add_amd_table(&file, SIGNATURE, AMD_ID);
	add_amd_patch(&file, 3, AMD_ID + 1, 0);
	add_amd_patch(&file, 4, AMD_ID, 1);
	expect(cpu, &file, 0, 0);
	add_amd_patch(&file, 9, AMD_ID, 0);
	expect(cpu, &file, 9, 80);
	add_amd_patch(&file, 5, AMD_ID, 0);
	for (cpu.revision = 1; cpu.revision <= 10; cpu.revision++)
		expect(cpu, &file, cpu.revision <= 5 ? 5 : 9, 80);
	survive_damage(cpu, &file);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(entries_give_their_loader),
		cmocka_unit_test(damaged_entries_are_read_within_bounds),
		cmocka_unit_test(shim_stays_first_under_secure_boot),
		cmocka_unit_test(the_missing_feature_is_named),
		cmocka_unit_test(intel_gets_the_newest_for_its_platform),
		cmocka_unit_test(amd_gets_the_bare_patch_for_its_id),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
