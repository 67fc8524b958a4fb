// SPDX-License-Identifier: GPL-2.0-only
/*
 * OVMF gets its ACPI tables from QEMU, so under Bochs it has none. This UEFI program installs those
 * in the file \acpi, and then starts \next.efi with the UTF-16 text in \options.
 */
#include <efi.h>
#include <efilib.h>

#include "../host-ports.h"

#define MAX_FILE_SIZE 0x4000

/* UEFI 2.10, 20.2. */
static EFI_GUID acpi_guid = {
	0xffe06bdd, 0x6107, 0x46a6, { 0x7b, 0xb2, 0x5a, 0x9c, 0x7e, 0xc5, 0x27, 0x5c }
};

struct acpi_protocol {
	EFI_STATUS(EFIAPI *install)
	(struct acpi_protocol *self, void *table, UINTN size, UINTN *key);
};

struct table_header {
	char signature[4];
	UINT32 length;
};

EFI_STATUS efi_main(EFI_HANDLE self, EFI_SYSTEM_TABLE *system);

static void check(EFI_STATUS status, const char *what)
{
	if (!EFI_ERROR(status))
		return;
	Print(L"first-loader: cannot %a: %r\n", what, status);
	RT->ResetSystem(EfiResetShutdown, status, 0, NULL);
}

static char *read_file(EFI_HANDLE device, CHAR16 *path, UINTN *size)
{
	EFI_FILE_HANDLE volume = LibOpenRoot(device), file;
	char *bytes = AllocatePool(MAX_FILE_SIZE);

	*size = MAX_FILE_SIZE;
	check(volume->Open(volume, &file, path, EFI_FILE_MODE_READ, 0), "open a file");
	check(file->Read(file, size, bytes), "read a file");
	return bytes;
}

static void install_tables(EFI_HANDLE device)
{
	struct acpi_protocol *acpi;
	UINTN size, key;
	char *tables = read_file(device, L"\\acpi", &size);

	check(LibLocateProtocol(&acpi_guid, (void **)&acpi), "find the ACPI protocol");
	for (UINTN at = 0, length; at < size; at += length) {
		length = ((struct table_header *)(tables + at))->length;
		check(acpi->install(acpi, tables + at, length, &key), "install a table");
	}
}

EFI_STATUS efi_main(EFI_HANDLE self, EFI_SYSTEM_TABLE *system)
{
	EFI_LOADED_IMAGE *image;
	EFI_HANDLE device, next;
	UINTN size;

	InitializeLib(self, system);
	__asm__ volatile("outl %0, %w1" : : "a"(0), "d"(HOST_PORT_BOOT));
	check(BS->HandleProtocol(self, &LoadedImageProtocol, (void **)&image), "find itself");
	device = image->DeviceHandle;
	install_tables(device);
	check(BS->LoadImage(FALSE, self, FileDevicePath(device, L"\\next.efi"), NULL, 0, &next),
	      "load next.efi");
	check(BS->HandleProtocol(next, &LoadedImageProtocol, (void **)&image), "find next.efi");
	image->LoadOptions = read_file(device, L"\\options", &size);
	image->LoadOptionsSize = size;
	return BS->StartImage(next, NULL, NULL);
}
