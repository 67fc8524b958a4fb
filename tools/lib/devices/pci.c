// SPDX-License-Identifier: GPL-2.0-only
/* Reads what root's sysfs says of PCI functions, and of the disks and interfaces below them. */
#include <cpuid.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <ifaddrs.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "path.h"
#include "pci.h"

#define FUNCTIONS  "/sys/bus/pci/devices/"
#define INTERFACES "/sys/class/net/"
#define DISKS	   "/sys/block/"

#define HEX_DIGITS    "0123456789abcdefABCDEF"
#define SEGMENT_SHIFT 16
#define BUS_SHIFT     8
#define DEVICE_SHIFT  3
#define MAX_DEVICE    0x1f
#define MAX_FUNCTION  7

#define CPUID_ADDRESS_SIZES 0x80000008
#define MAX_WINDOW_BITS	    44 /* clear of the bits that memory encryption takes */

static bool parse_field(const char **text, unsigned long limit, const char *end, uint32_t *field)
{
	size_t digits = strspn(*text, HEX_DIGITS);
	unsigned long value = strtoul(*text, NULL, HEXADECIMAL);

	if (!digits || value > limit || strncmp(*text + digits, end, strlen(end)) != 0)
		return false;
	*text += digits + strlen(end);
	*field = value;
	return true;
}

bool pci_parse(const char *text, uint32_t *id)
{
	uint32_t segment = 0, bus, device, function;

	text += strspn(text, " \t");
	if (strchr(text, ':') != strrchr(text, ':') &&
	    !parse_field(&text, UINT16_MAX, ":", &segment))
		return false;
	if (!parse_field(&text, UINT8_MAX, ":", &bus) ||
	    !parse_field(&text, MAX_DEVICE, ".", &device) ||
	    !parse_field(&text, MAX_FUNCTION, "", &function) || text[strspn(text, " \t")])
		return false;
	*id = segment << SEGMENT_SHIFT | bus << BUS_SHIFT | device << DEVICE_SHIFT | function;
	return true;
}

struct pci_name pci_name(uint32_t id)
{
	struct pci_name name;

	snprintf(name.text, sizeof(name.text), "%04x:%02x:%02x.%x", id >> SEGMENT_SHIFT,
		 id >> BUS_SHIFT & UINT8_MAX, id >> DEVICE_SHIFT & MAX_DEVICE, id & MAX_FUNCTION);
	return name;
}

/* The upper half of the address space, which leaves a cell's memory all the room to grow. */
struct cloister_window pci_high_window(void)
{
	unsigned int eax, ebx, ecx, edx;
	gpa_t end;

	__cpuid(CPUID_ADDRESS_SIZES, eax, ebx, ecx, edx);
	end = 1ULL << MIN(eax & UINT8_MAX, MAX_WINDOW_BITS);
	return (struct cloister_window){ end / 2, end };
}

static struct sysfs_text text_of(const char *string)
{
	struct sysfs_text text;

	snprintf(text.text, sizeof(text.text), "%s", string);
	return text;
}

static int unread; /* the errno of a read that has failed although the file may be there */

static int note_unread(const char *path, int failure)
{
	(void)path;
	if (failure == ENOMEM || failure == EMFILE || failure == ENFILE)
		unread = failure;
	return 0;
}

bool pci_check_reads(struct error *error)
{
	int failure = unread;

	unread = 0;
	return !failure || fail(error, "cannot read /sys: %s", strerror(failure));
}

size_t sysfs_glob(const char *pattern, glob_t *found)
{
	int result = glob(pattern, 0, note_unread, found);

	if (result == GLOB_NOSPACE)
		unread = ENOMEM;
	return result ? 0 : found->gl_pathc;
}

static struct sysfs_text read_line(struct path path)
{
	struct sysfs_text line = { "" };
	FILE *file = fopen(path.text, "re");

	if (file && fgets(line.text, sizeof(line.text), file))
		line.text[strcspn(line.text, "\n")] = '\0';
	else if (!file || ferror(file))
		note_unread(path.text, errno);
	if (file)
		fclose(file);
	return line;
}

static struct sysfs_text link_target(struct path path)
{
	struct path target = { "" };

	if (readlink(path.text, target.text, sizeof(target.text) - 1) < 0)
		note_unread(path.text, errno);
	return text_of(basename(target.text));
}

/* The last part of the first path that matches. */
static struct sysfs_text first_match(struct path pattern)
{
	struct sysfs_text name = { "" };
	glob_t found;

	if (sysfs_glob(pattern.text, &found))
		name = text_of(basename(found.gl_pathv[0]));
	globfree(&found);
	return name;
}

static struct path function_file(uint32_t id, const char *file)
{
	return path_format(FUNCTIONS "%s/%s", pci_name(id).text, file);
}

uint32_t pci_number(uint32_t id, const char *file)
{
	return strtoul(pci_text(id, file).text, NULL, 0);
}

struct sysfs_text pci_driver(uint32_t id)
{
	return link_target(function_file(id, "driver"));
}

struct sysfs_text pci_interface(uint32_t id)
{
	return pci_child(id, "net");
}

struct sysfs_text pci_child(uint32_t id, const char *class)
{
	return first_match(function_file(id, path_format("%s/*", class).text));
}

struct sysfs_text pci_text(uint32_t id, const char *file)
{
	return read_line(function_file(id, file));
}

bool pci_write(uint32_t id, const char *file, const char *text, struct error *error)
{
	struct path path = function_file(id, file);
	int descriptor = open(path.text, O_WRONLY | O_CLOEXEC);
	bool done = (descriptor >= 0 && write(descriptor, text, strlen(text)) >= 0) ||
		    fail(error, "cannot write %s: %s", path.text, strerror(errno));

	if (descriptor >= 0)
		close(descriptor);
	return done;
}

bool pci_of_class_device(const char *class, const char *name, uint32_t *id)
{
	return pci_parse(link_target(path_format("/sys/class/%s/%s/device", class, name)).text, id);
}

bool pci_find_vf(uint32_t physical, uint32_t index, uint32_t *id)
{
	return pci_parse(
		link_target(function_file(physical, path_format("virtfn%u", index).text)).text, id);
}

bool pci_find_physical(uint32_t vf, uint32_t *id)
{
	return pci_parse(link_target(function_file(vf, "physfn")).text, id);
}

bool pci_of_interface(const char *interface, uint32_t *id)
{
	return pci_of_class_device("net", interface, id);
}

struct sysfs_text interface_text(const char *interface, const char *file)
{
	return read_line(path_format(INTERFACES "%s/%s", interface, file));
}

/* Any interface that is up has a link-local IPv6 address, so that one is no sign of use. */
static bool is_chosen_address(const struct sockaddr *address)
{
	return address &&
	       (address->sa_family == AF_INET ||
		(address->sa_family == AF_INET6 &&
		 !IN6_IS_ADDR_LINKLOCAL(&((const struct sockaddr_in6 *)address)->sin6_addr)));
}

static bool check_interface(const char *name, struct error *error)
{
	struct sysfs_text upper = first_match(path_format(INTERFACES "%s/upper_*", name));
	struct ifaddrs *addresses;
	bool has_address = false;

	if (*upper.text)
		return fail(error, "root uses its interface %s for %s; remove that first", name,
			    upper.text + strlen("upper_"));
	if (getifaddrs(&addresses))
		return fail(error, "cannot list root's addresses: %s", strerror(errno));
	for (const struct ifaddrs *at = addresses; at; at = at->ifa_next)
		has_address |= strcspn(at->ifa_name, ":") == strlen(name) && /* or an alias */
			       !strncmp(at->ifa_name, name, strlen(name)) &&
			       is_chosen_address(at->ifa_addr);
	freeifaddrs(addresses);
	return !has_address ||
	       fail(error, "root has an address on its interface %s; remove that first", name);
}

/* A path to an NVMe namespace, nvme0c1n2, is hidden behind the disk nvme0n2. */
static struct sysfs_text visible_disk(const char *name)
{
	struct sysfs_text disk = text_of(name);
	char *controller = strncmp(name, "nvme", strlen("nvme")) ? NULL : strchr(disk.text, 'c');
	const char *namespace = controller ? strchr(controller, 'n') : NULL;

	if (namespace)
		memmove(controller, namespace, strlen(namespace) + 1);
	return disk;
}

/* Linux refuses an exclusive open while a file system, swap or another disk has any part of it. */
static bool check_disk(const char *name, struct error *error)
{
	struct sysfs_text disk = visible_disk(name);
	int file = open(path_format("/dev/%s", disk.text).text,
			O_RDONLY | O_EXCL | O_NONBLOCK | O_CLOEXEC);

	if (file >= 0)
		close(file);
	else if (errno == EBUSY)
		return fail(error,
			    "its disk %s is mounted or otherwise in use in root; release it first",
			    disk.text);
	else if (errno != ENOMEDIUM && errno != ENXIO)
		return fail(error, "cannot tell whether root uses its disk /dev/%s: %s", disk.text,
			    strerror(errno));
	return true;
}

/* Checks those of a class's devices that lie anywhere below the function. */
static bool check_below(uint32_t id, const char *pattern,
			bool (*check)(const char *name, struct error *error), struct error *error)
{
	struct path step = path_format("/%s/", pci_name(id).text), real;
	bool unused = true;
	glob_t found;

	if (!glob(pattern, 0, NULL, &found))
		for (size_t i = 0; unused && i < found.gl_pathc; i++)
			if (realpath(found.gl_pathv[i], real.text) && strstr(real.text, step.text))
				unused = check(basename(found.gl_pathv[i]), error);
	globfree(&found);
	return unused;
}

bool pci_check_unused(uint32_t id, struct error *error)
{
	/* sysfs hides the interfaces of other network namespaces, but not their folder. */
	if (!access(function_file(id, "net").text, F_OK) && !*pci_interface(id).text)
		return fail(error,
			    "its interface is in another network namespace; move it back first");
	return check_below(id, INTERFACES "*", check_interface, error) &&
	       check_below(id, DISKS "*", check_disk, error);
}
