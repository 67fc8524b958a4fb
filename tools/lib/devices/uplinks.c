// SPDX-License-Identifier: GPL-2.0-only
/* An uplink's earlier settings are noted in a file that has its index for a name, before any
 * changes. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon.h"
#include "uplinks.h"

#define NOTES	     DAEMON_FOLDER "/uplinks"
#define NOTE_VERSION 1
#define NUMBER_SIZE  sizeof("-2147483648\n")

struct settings {
	int version, forwarding, proxy_delay, all_forwarding;
};

static int open_setting(const char *table, const char *interface, const char *setting, int flags)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/proc/sys/net/%s/%s/%s", table, interface, setting);
	return open(path, flags | O_CLOEXEC);
}

bool interface_set(const char *table, const struct interface *interface, const char *setting,
		   int value)
{
	int file = open_setting(table, interface->name, setting, O_WRONLY);
	bool done = file >= 0 && dprintf(file, "%d", value) > 0;

	if (file >= 0)
		close(file);
	return done;
}

static bool get(const char *table, const char *interface, const char *setting, int *value)
{
	int file = open_setting(table, interface, setting, O_RDONLY);
	char text[NUMBER_SIZE] = "";
	bool done = file >= 0 && read(file, text, sizeof(text) - 1) > 0;

	if (file >= 0)
		close(file);
	*value = (int)strtol(text, NULL, DECIMAL);
	return done;
}

static bool get_all(const struct interface *uplink, struct settings *settings)
{
	settings->version = NOTE_VERSION;
	return get("ipv4/conf", uplink->name, "forwarding", &settings->forwarding) &&
	       get("ipv4/neigh", uplink->name, "proxy_delay", &settings->proxy_delay) &&
	       get("ipv4/conf", "all", "forwarding", &settings->all_forwarding);
}

static bool read_note(int file, struct settings *note)
{
	return read(file, note, sizeof(*note)) == sizeof(*note) && note->version == NOTE_VERSION;
}

bool uplink_take(const struct interface *uplink)
{
	char path[sizeof(NOTES "/") + NUMBER_SIZE];
	struct settings note;
	bool noted;
	int file;

	mkdir(DAEMON_FOLDER, S_IRWXU);
	mkdir(NOTES, S_IRWXU);
	snprintf(path, sizeof(path), NOTES "/%u", uplink->index);
	file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
	if (file < 0)
		return false;
	noted = read_note(file, &note) ||
		(get_all(uplink, &note) && pwrite(file, &note, sizeof(note), 0) == sizeof(note));
	close(file);
	return noted && interface_set("ipv4/conf", uplink, "forwarding", 1) &&
	       interface_set("ipv4/neigh", uplink, "proxy_delay", 0);
}

/* What somebody else has set meanwhile stays: another delay, or forwarding on all interfaces. */
static void restore(const struct interface *uplink, int note_file)
{
	struct settings note, now;

	if (!read_note(note_file, &note) || !get_all(uplink, &now))
		return;
	if (!note.forwarding && (note.all_forwarding || !now.all_forwarding))
		interface_set("ipv4/conf", uplink, "forwarding", 0);
	if (!now.proxy_delay)
		interface_set("ipv4/neigh", uplink, "proxy_delay", note.proxy_delay);
}

void uplinks_release(bool (*is_needed)(void *context, const struct interface *uplink),
		     void *context)
{
	DIR *folder = opendir(NOTES);

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		struct interface uplink = { .index = strtoul(entry->d_name, NULL, DECIMAL) };
		int file;

		if (!uplink.index || is_needed(context, &uplink))
			continue;
		file = openat(dirfd(folder), entry->d_name, O_RDONLY | O_CLOEXEC);
		if (file < 0)
			continue;
		if (if_indextoname(uplink.index, uplink.name))
			restore(&uplink, file);
		close(file);
		unlinkat(dirfd(folder), entry->d_name, 0);
	}
	closedir(folder);
}
