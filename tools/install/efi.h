/* SPDX-License-Identifier: GPL-2.0-only */
/* The firmware's variables and boot entries. They are read from efivarfs, and changed only through
 * efibootmgr. */
#ifndef TOOLS_EFI_H
#define TOOLS_EFI_H

#include "esp.h"

#define ACPI_TABLES	"/sys/firmware/acpi/tables/"
#define EFI_VARIABLES	"/sys/firmware/efi/efivars"
#define EFI_GLOBAL_GUID "8be4df61-93ca-11d2-aa0d-00e098032b8c"
#define NO_ENTRY	(-1)

/* A program on the ESP, as the firmware names it: \EFI\debian\grubx64.efi. */
struct loader {
	struct path file;
	struct path options;
};

struct boot_entry {
	bool active;
	bool ascii;	      /* or else `loader` is not all of it */
	struct loader loader; /* no file means the removable media's; binary options are dropped */
};

/* Boot entries' numbers. All zeroes is an empty list. */
struct entry_list {
	struct buffer numbers;
};

static inline size_t entry_count(const struct entry_list *list)
{
	return list->numbers.size / sizeof(uint16_t);
}

static inline int entry_at(const struct entry_list *list, size_t index)
{
	return index < entry_count(list) ? ((const uint16_t *)list->numbers.data)[index] : NO_ENTRY;
}

bool efi_secure_boot(void);
/* The first entry in BootCurrent, BootNext or BootOrder. */
int efi_first_of(const char *variable);
void efi_boot_order(struct entry_list *list);
void efi_all_entries(struct entry_list *list);

bool boot_entry_parse(const struct buffer *value, struct boot_entry *entry);
bool boot_entry_read(int number, struct boot_entry *entry);

/* The new entry is in no order, so the firmware does not use it yet. */
bool boot_entry_create(const struct esp *esp, const char *label, const struct loader *loader,
		       int *number, struct error *error);
/* Takes it out of BootOrder and BootNext too. */
bool boot_entry_delete(int number, struct error *error);
bool boot_entry_make_next(int number, struct error *error);
bool boot_entry_make_first(int number, struct error *error);
bool boot_entry_make_last(int number, struct error *error);

#endif
