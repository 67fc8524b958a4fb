/* SPDX-License-Identifier: GPL-2.0-only */
/* The EFI system partition, and Cloister's files on it. */
#ifndef TOOLS_ESP_H
#define TOOLS_ESP_H

#include "system.h"

#define OWN_FOLDER     "\\EFI\\cloister"
#define OWN_HYPERVISOR OWN_FOLDER "\\cloister.efi"
#define OWN_CONFIG     OWN_FOLDER "\\cloister.conf"
#define OWN_MICROCODE  OWN_FOLDER "\\microcode.bin"
#define OWN_TRIAL      OWN_FOLDER "\\on-trial.txt"

struct esp {
	const char *mount;
};

struct partition {
	struct path disk, number;
};

bool esp_find(struct esp *esp, struct error *error);
bool esp_partition(const struct esp *esp, struct partition *partition, struct error *error);
/* Linux's path for one of the firmware's. */
struct path esp_path(const struct esp *esp, const char *file);
bool esp_has_file(const struct esp *esp, const char *file);
/* Whether esp_put() would change nothing. */
bool esp_holds(const struct esp *esp, const char *file, const struct buffer *contents);

/* Makes OWN_FOLDER if need be. Empty contents remove the file. */
bool esp_put(const struct esp *esp, const char *file, const struct buffer *contents,
	     struct error *error);
/* Removes our files, and their folder unless it holds others. */
bool esp_clear(const struct esp *esp, struct error *error);

#endif
