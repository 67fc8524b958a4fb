// SPDX-License-Identifier: GPL-2.0-only
/* Linux's 32-bit boot protocol: Documentation/arch/x86/boot.rst in its source. */
#include <asm/bootparam.h>
#include <string.h>

#include "boot.h"

#define HEADER_OFFSET		offsetof(struct boot_params, hdr)
#define HEADER_MAGIC		"HdrS"
#define MAGIC_OFFSET		offsetof(struct boot_params, hdr.header)
#define SECTOR_SIZE		512
#define PARAGRAPH_SIZE		16
#define DEFAULT_SETUP_SECTORS	4
#define DEFAULT_LOAD_ADDRESS	0x100000
#define DEFAULT_INITRD_ADDR_MAX 0x37ffffff
#define DEFAULT_CMDLINE_SIZE	255
#define LOADER_UNDEFINED	0xff
#define VIDEO_MODE_NORMAL	0xffff

/* The versions of the protocol that brought each field. */
#define HAS_CMD_LINE_PTR    0x202
#define HAS_INITRD_ADDR_MAX 0x203
#define HAS_LONG_SYSSIZE    0x204
#define HAS_RELOCATABLE	    0x205
#define HAS_CMDLINE_SIZE    0x206
#define HAS_INIT_SIZE	    0x20a

_Static_assert(sizeof(struct boot_e820_entry) == sizeof(struct cloister_map_entry), "one format");

static bool bzimage_recognises(const struct image *image)
{
	return image->size >= MAGIC_OFFSET + strlen(HEADER_MAGIC) &&
	       !memcmp(image->bytes + MAGIC_OFFSET, HEADER_MAGIC, strlen(HEADER_MAGIC));
}

/* The header ends where the short jump in front of its magic lands. */
static size_t header_size(const struct image *image)
{
	return MAGIC_OFFSET + image->bytes[MAGIC_OFFSET - 1] - HEADER_OFFSET;
}

/* Fields that the image's version lacks get the values that the protocol implies. */
static struct setup_header read_header(const struct image *image)
{
	struct setup_header header = { 0 };

	memcpy(&header, image->bytes + HEADER_OFFSET, sizeof(header));
	if (!header.setup_sects)
		header.setup_sects = DEFAULT_SETUP_SECTORS;
	if (header.version < HAS_INITRD_ADDR_MAX)
		header.initrd_addr_max = DEFAULT_INITRD_ADDR_MAX;
	if (header.version < HAS_LONG_SYSSIZE)
		header.syssize = 0;
	if (header.version < HAS_RELOCATABLE)
		header.relocatable_kernel = false;
	if (header.version < HAS_CMDLINE_SIZE)
		header.cmdline_size = DEFAULT_CMDLINE_SIZE;
	if (header.version < HAS_INIT_SIZE)
		header.pref_address = header.init_size = 0;
	if (!header.pref_address)
		header.pref_address = DEFAULT_LOAD_ADDRESS;
	return header;
}

/* Where the kernel unpacks itself. It moves up to its preferred address if it is loaded lower. */
static gpa_t run_address(const struct setup_header *header)
{
	if (!header->relocatable_kernel || !header->kernel_alignment)
		return header->pref_address;
	return roundup(header->pref_address, (uint64_t)header->kernel_alignment);
}

static bool check_header(const struct boot *boot, const struct setup_header *header,
			 struct error *error)
{
	if (header->version < HAS_CMD_LINE_PTR || !(header->loadflags & LOADED_HIGH))
		return fail(
			error,
			"this kernel is too old; it must be a bzImage with boot protocol 2.02 or later");
	if (header->pref_address >= CLOISTER_LOW_HOLE_START ||
	    run_address(header) >= CLOISTER_LOW_HOLE_START)
		return fail(error, "it wants to be loaded above %#llx, where it could not start",
			    CLOISTER_LOW_HOLE_START);
	if (boot->command_line.size > header->cmdline_size)
		return fail(
			error,
			"its command line holds %u bytes but would get %zu; shorten \"arguments\"",
			header->cmdline_size, boot->command_line.size);
	return true;
}

static bool bzimage_load(struct boot *boot, struct error *error)
{
	const struct image *image = &boot->image;
	struct setup_header header;
	uint64_t offset, size, declared;
	gpa_t address;

	if (!boot_check_in_image(image, 0, 2ULL * SECTOR_SIZE, error))
		return false;
	header = read_header(image);
	offset = (header.setup_sects + 1ULL) * SECTOR_SIZE;
	/* syssize is rounded up, so the last paragraph may be short. */
	declared = header.syssize ? (header.syssize - 1ULL) * PARAGRAPH_SIZE : 0;
	if (!check_header(boot, &header, error) ||
	    !boot_check_in_image(image, offset, declared + 1, error))
		return false;

	size = image->size - offset;
	address = header.relocatable_kernel ? run_address(&header) : DEFAULT_LOAD_ADDRESS;
	if (!layout_claim(&boot->layout, run_address(&header), MAX(size, header.init_size),
			  error) ||
	    !layout_claim(&boot->layout, address, size, error))
		return false;
	layout_copy(&boot->layout, address, image->bytes + offset, size);
	boot->entry.eip = address;
	if (header.code32_start - (uint64_t)DEFAULT_LOAD_ADDRESS < size)
		boot->entry.eip += header.code32_start - DEFAULT_LOAD_ADDRESS;
	boot->initrd_limit = header.initrd_addr_max + 1ULL;
	return true;
}

static void bzimage_describe(struct boot *boot)
{
	struct boot_params params = { .acpi_rsdp_addr = boot->rsdp };
	size_t header_room = offsetof(struct boot_params, edd_mbr_sig_buffer) - HEADER_OFFSET;
	struct cloister_memory_map map = layout_map(&boot->layout);

	memcpy((char *)&params + HEADER_OFFSET, boot->image.bytes + HEADER_OFFSET,
	       MIN(header_size(&boot->image), header_room));
	params.hdr.type_of_loader = LOADER_UNDEFINED;
	params.hdr.vid_mode = VIDEO_MODE_NORMAL;
	params.hdr.code32_start = boot->entry.eip;
	params.hdr.ramdisk_image = boot->initrd_address;
	params.hdr.ramdisk_size = boot->initrd.size;
	params.hdr.cmd_line_ptr =
		firmware_add(&boot->firmware, boot->command_line.data, boot->command_line.size + 1);

	params.e820_entries = map.count;
	memcpy(params.e820_table, map.entries, sizeof(map.entries));
	boot->entry.esi = firmware_add(&boot->firmware, &params, sizeof(params));
	boot->tables.map = boot->entry.esi + offsetof(struct boot_params, e820_table);
	boot->tables.map_count = boot->entry.esi + offsetof(struct boot_params, e820_entries);
	boot->tables.map_entry_size = sizeof(*params.e820_table);
}

const struct boot_protocol bzimage_protocol = { bzimage_recognises, bzimage_load,
						bzimage_describe };
