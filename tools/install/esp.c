// SPDX-License-Identifier: GPL-2.0-only
/* Finds the ESP where distributions mount it. Nothing outside OWN_FOLDER is ever written. */
#include <errno.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "esp.h"

#define FOLDER_MODE 0755

bool esp_find(struct esp *esp, struct error *error)
{
	static const char *const mounts[] = { "/boot/efi", "/efi", "/boot" };
	struct statfs kind;

	for (size_t i = 0; i < ARRAY_SIZE(mounts); i++) {
		esp->mount = mounts[i];
		if (!statfs(esp_path(esp, "\\EFI").text, &kind) && kind.f_type == MSDOS_SUPER_MAGIC)
			return true;
	}
	return fail(
		error,
		"no EFI system partition is mounted at /boot/efi, /efi or /boot; mount it first");
}

bool esp_partition(const struct esp *esp, struct partition *partition, struct error *error)
{
	struct path device, disk;
	struct stat status;

	if (stat(esp->mount, &status))
		return fail(error, "%s: %s", esp->mount, strerror(errno));
	device = path_format("/sys/dev/block/%u:%u", major(status.st_dev), minor(status.st_dev));
	partition->number = file_line(path_format("%s/partition", device.text).text);
	if (!*partition->number.text ||
	    !realpath(path_format("%s/..", device.text).text, disk.text))
		return fail(error, "%s is not on a disk's partition, so no boot entry can name it",
			    esp->mount);
	partition->disk = path_format("/dev/%s", basename(disk.text));
	return true;
}

struct path esp_path(const struct esp *esp, const char *file)
{
	struct path path = path_format("%s%s", esp->mount, file);

	for (char *at = path.text; (at = strchr(at, '\\'));)
		*at = '/';
	return path;
}

bool esp_has_file(const struct esp *esp, const char *file)
{
	struct stat status;

	return !stat(esp_path(esp, file).text, &status) && S_ISREG(status.st_mode);
}

bool esp_holds(const struct esp *esp, const char *file, const struct buffer *contents)
{
	return contents->size ? file_holds(esp_path(esp, file).text, contents)
			      : !esp_has_file(esp, file);
}

bool esp_put(const struct esp *esp, const char *file, const struct buffer *contents,
	     struct error *error)
{
	struct path folder = esp_path(esp, OWN_FOLDER);

	if (!contents->size)
		return file_remove(esp_path(esp, file).text, error);
	if (!path_exists(folder.text) && mkdir(folder.text, FOLDER_MODE))
		return fail(error, "cannot make %s: %s", folder.text, strerror(errno));
	return file_replace(esp_path(esp, file).text, contents, error);
}

bool esp_clear(const struct esp *esp, struct error *error)
{
	static const char *const files[] = { OWN_HYPERVISOR, OWN_CONFIG, OWN_MICROCODE, OWN_TRIAL };

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		if (!file_remove(esp_path(esp, files[i]).text, error))
			return false;
	rmdir(esp_path(esp, OWN_FOLDER).text);
	sync();
	return true;
}
