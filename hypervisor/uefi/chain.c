// SPDX-License-Identifier: GPL-2.0-only
/* Finds the next boot loader: from this program's load options, or else from cloister.conf. */
#include "uefi/command.h"
#include "uefi/loader.h"

#define CONFIG_NAME	   L"cloister.conf"
#define MAX_CONFIG_SIZE	   0x4000
#define MAX_MICROCODE_SIZE 0x800000

static struct command command;

/* Firmware passes binary data to entries that it made itself, and a shell passes the program too.
 */
static bool read_load_options(const EFI_LOADED_IMAGE *self, bool from_shell)
{
	const CHAR16 *text = self->LoadOptions;
	size_t count = self->LoadOptionsSize / sizeof(*text);

	for (; from_shell && count && *text != ' '; count--)
		text++;
	return !command_parse(text, count, sizeof(*text), &command);
}

static EFI_STATUS read_own_file(const EFI_LOADED_IMAGE *self, const CHAR16 *name, void *bytes,
				UINTN *size)
{
	EFI_FILE_HANDLE volume = LibOpenRoot(self->DeviceHandle), file;
	CHAR16 *own_path = DevicePathToStr(self->FilePath), *path;
	EFI_STATUS status = EFI_NOT_FOUND;
	UINTN folder_length = 0;

	for (UINTN i = 0; own_path[i]; i++) {
		if (own_path[i] == '/' || own_path[i] == '\\') {
			own_path[i] = '\\';
			folder_length = i + 1;
		}
	}
	own_path[folder_length] = 0;
	path = PoolPrint(L"%s%s", own_path, name);
	if (volume) {
		status = volume->Open(volume, &file, path, EFI_FILE_MODE_READ, 0);
		volume->Close(volume);
	}
	if (!EFI_ERROR(status)) {
		status = file->Read(file, size, bytes);
		file->Close(file);
	}
	FreePool(path);
	FreePool(own_path);
	return status;
}

static EFI_STATUS read_config(const EFI_LOADED_IMAGE *self)
{
	static char text[MAX_CONFIG_SIZE];
	UINTN size = sizeof(text);
	EFI_STATUS status = read_own_file(self, CONFIG_NAME, text, &size);
	const char *problem;

	if (EFI_ERROR(status)) {
		Print(L"cloister: no load option names the next boot loader, and %s cannot be read: %r\n",
		      CONFIG_NAME, status);
		return status;
	}
	problem = size == sizeof(text) ? "is 16 KiB or larger"
				       : command_parse(text, size, 1, &command);
	if (problem)
		Print(L"cloister: %s %a\n", CONFIG_NAME, problem);
	return problem ? EFI_INVALID_PARAMETER : EFI_SUCCESS;
}

static void read_microcode(const EFI_LOADED_IMAGE *self, struct machine *found)
{
	UINTN size = MAX_MICROCODE_SIZE;

	found->microcode = AllocatePool(size);
	if (found->microcode &&
	    !EFI_ERROR(read_own_file(self, L"microcode.bin", found->microcode, &size)))
		found->microcode_size = size;
}

EFI_STATUS chain_load(EFI_HANDLE self, EFI_HANDLE *next, struct machine *found)
{
	EFI_GUID shell_guid = EFI_SHELL_PARAMETERS_PROTOCOL_GUID;
	EFI_LOADED_IMAGE *image;
	EFI_DEVICE_PATH *path;
	void *shell;
	EFI_STATUS status = BS->HandleProtocol(self, &LoadedImageProtocol, (void **)&image);

	if (!EFI_ERROR(status) &&
	    !read_load_options(image, !EFI_ERROR(BS->HandleProtocol(self, &shell_guid, &shell))))
		status = read_config(image);
	if (EFI_ERROR(status))
		return status;

	read_microcode(image, found);
	path = FileDevicePath(image->DeviceHandle, command.path);
	status = BS->LoadImage(FALSE, self, path, NULL, 0, next);
	FreePool(path);
	if (!EFI_ERROR(status))
		status = BS->HandleProtocol(*next, &LoadedImageProtocol, (void **)&image);
	if (EFI_ERROR(status)) {
		Print(L"cloister: cannot load %s: %r\n", command.path, status);
		return status;
	}
	image->LoadOptions = command.options;
	image->LoadOptionsSize = command.options[0] ? StrSize(command.options) : 0;
	return EFI_SUCCESS;
}
