// SPDX-License-Identifier: GPL-2.0-only
/*
 * cloister.efi comes first, and starts the machine's loader as the firmware would have. But under
 * Secure Boot only shim knows the owner's keys, so it stays first and is told to start cloister.efi
 * in place of its second stage. It is the distribution's own file: a copy would one day be revoked,
 * and a revoked shim turns the machine off.
 */
#include <stdlib.h>
#include <string.h>

#include "chain.h"

#define REMOVABLE_FOLDER "\\EFI\\BOOT\\"
#define REMOVABLE_LOADER REMOVABLE_FOLDER "BOOTX64.EFI" /* UEFI 2.10, 3.5.1.1 */
#define SHIM_FALLBACK	 REMOVABLE_FOLDER "fbx64.efi"
#define SHIM_SECOND	 "grubx64.efi"
#define SHIM_MARK	 "UEFI SHIM\n$Version: "
#define SHIM_OLDEST	 16   /* the first to check images for LoadImage() */
#define MAX_LINE	 4090 /* of cloister.conf, less quotes and blanks */
#define NAME_ONE	 "; name the boot loader with --loader"

static bool starts_with(const char *text, const char *start)
{
	return !strncasecmp(text, start, strlen(start));
}

static bool loader_is_ours(const struct loader *loader)
{
	return starts_with(loader->file.text, OWN_HYPERVISOR) ||
	       starts_with(loader->options.text, OWN_HYPERVISOR);
}

bool entry_is_ours(int number)
{
	struct boot_entry entry;

	return boot_entry_read(number, &entry) && loader_is_ours(&entry.loader);
}

int own_entry(void)
{
	struct entry_list all = { 0 };
	int own = NO_ENTRY;

	efi_all_entries(&all);
	for (size_t i = 0; i < entry_count(&all) && own == NO_ENTRY; i++)
		if (entry_is_ours(entry_at(&all, i)))
			own = entry_at(&all, i);
	buffer_free(&all.numbers);
	return own;
}

static bool check_exists(const struct esp *esp, const struct loader *loader, struct error *error)
{
	if (!esp_has_file(esp, loader->file.text))
		return fail(error, "the boot loader %s is not in %s" NAME_ONE, loader->file.text,
			    esp->mount);
	return true;
}

/* Takes the firmware's path, or Linux's. */
static bool take_given(const struct esp *esp, const char *given, struct loader *loader,
		       struct error *error)
{
	if (starts_with(given, path_format("%s/", esp->mount).text))
		given += strlen(esp->mount);
	*loader = (struct loader){ path_format("\\%s", given + strspn(given, "/\\")), { "" } };
	for (char *at = loader->file.text; *at; at++) {
		if (*at < ' ' || *at > '~')
			return fail(error, "--loader: the path is not ASCII text");
		if (*at == '/')
			*at = '\\';
	}
	if (loader_is_ours(loader))
		return fail(error, "--loader: cloister.efi cannot start itself");
	if (!esp_has_file(esp, loader->file.text))
		return fail(error, "--loader: there is no file %s",
			    esp_path(esp, loader->file.text).text);
	return true;
}

static bool take_entry(const struct esp *esp, const struct boot_entry *entry, struct loader *loader,
		       struct error *error)
{
	if (!entry->ascii)
		return fail(error, "the present boot entry is not all ASCII text" NAME_ONE);
	*loader = entry->loader;
	if (!*loader->file.text)
		loader->file = path_format("%s", REMOVABLE_LOADER);
	return check_exists(esp, loader, error);
}

/* It is no loader: it makes an entry for the real one, puts that first, and starts it. */
static bool is_shim_fallback(const struct esp *esp, const struct loader *loader)
{
	return (!*loader->file.text || starts_with(loader->file.text, REMOVABLE_FOLDER)) &&
	       esp_has_file(esp, SHIM_FALLBACK);
}

static bool read_others_entry(const struct esp *esp, int number, struct boot_entry *entry)
{
	return boot_entry_read(number, entry) && !loader_is_ours(&entry->loader) &&
	       !is_shim_fallback(esp, &entry->loader);
}

static bool take_first_in_order(const struct esp *esp, struct loader *loader, struct error *error)
{
	struct entry_list order = { 0 };
	struct boot_entry entry;
	bool found = false;

	efi_boot_order(&order);
	for (size_t i = 0; i < entry_count(&order) && !found; i++)
		found = read_others_entry(esp, entry_at(&order, i), &entry) && entry.active &&
			take_entry(esp, &entry, loader, error);
	buffer_free(&order.numbers);
	return found || fail(error, "no boot entry names a loader in %s" NAME_ONE, esp->mount);
}

bool chain_find_loader(const struct esp *esp, const char *given, struct loader *loader,
		       struct error *error)
{
	struct boot_entry current;

	if (given)
		return take_given(esp, given, loader, error);
	if (read_others_entry(esp, efi_first_of("BootCurrent"), &current))
		return take_entry(esp, &current, loader, error);
	return take_first_in_order(esp, loader, error);
}

/* 0 if the loader is no shim. */
static long shim_version(const struct esp *esp, const struct loader *loader)
{
	struct buffer image = { 0 };
	const char *mark;
	long version;

	file_load(esp_path(esp, loader->file.text).text, &image);
	mark = memmem(buffer_string(&image), image.size, SHIM_MARK, strlen(SHIM_MARK));
	version = mark ? strtol(mark + strlen(SHIM_MARK), NULL, DECIMAL) : 0;
	buffer_free(&image);
	return version;
}

/* The first word of shim's options names it, from shim's folder unless it starts with \EFI\. */
static struct loader second_stage(const struct loader *shim)
{
	const char *options = shim->options.text, *folder = shim->file.text;
	int length = (int)strcspn(options, " ");
	struct path name =
		length ? path_format("%.*s", length, options) : path_format("%s", SHIM_SECOND);

	if (!starts_with(name.text, "\\EFI\\"))
		name = path_format("%.*s\\%s", (int)(strrchr(folder, '\\') - folder), folder,
				   name.text + strspn(name.text, "\\"));
	return (struct loader){ name, path_format("%s", options + length) };
}

static bool plan_behind_shim(const struct esp *esp, const struct loader *shim, long version,
			     struct chain *chain, struct error *error)
{
	if (version < SHIM_OLDEST)
		return fail(
			error,
			"%s is shim %ld, and Secure Boot needs shim %d or later; upgrade shim-signed",
			shim->file.text, version, SHIM_OLDEST);
	if (is_shim_fallback(esp, shim))
		return fail(error, "the shim in %s starts only its fallback program" NAME_ONE,
			    REMOVABLE_FOLDER);
	/* shim ignores a word that nothing ends, and efibootmgr may add no terminator. */
	chain->entry = (struct loader){ shim->file, { OWN_HYPERVISOR " " } };
	chain->next = second_stage(shim);
	return check_exists(esp, &chain->next, error);
}

bool chain_plan(const struct esp *esp, const struct loader *loader, bool secure_boot,
		struct chain *chain, struct error *error)
{
	long version = secure_boot ? shim_version(esp, loader) : 0;

	*chain = (struct chain){ .entry.file = { OWN_HYPERVISOR }, .next = *loader };
	if (version && !plan_behind_shim(esp, loader, version, chain, error))
		return false;
	if (strlen(chain->next.file.text) + strlen(chain->next.options.text) > MAX_LINE)
		return fail(error, "the boot loader's path and options exceed %d characters",
			    MAX_LINE);
	return true;
}

void chain_write_config(const struct chain *chain, struct buffer *text)
{
	buffer_append_string(text,
			     "# What cloister.efi starts. Written by \"cloister install\".\n");
	buffer_append_string(text, path_format("\"%s\"%s%s\n", chain->next.file.text,
					       *chain->next.options.text ? " " : "",
					       chain->next.options.text)
					   .text);
}
