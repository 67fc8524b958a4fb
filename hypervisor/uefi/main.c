// SPDX-License-Identifier: GPL-2.0-only
/* cloister.efi. Whatever the machine lacks, Linux still boots, and can find out why. */
#include <cloister/firmware.h>
#include "uefi/loader.h"

EFI_STATUS efi_main(EFI_HANDLE self, EFI_SYSTEM_TABLE *system);

static void refuse(const char *reason)
{
	EFI_GUID vendor = { CLOISTER_VENDOR_GUID_HEAD, { CLOISTER_VENDOR_GUID_TAIL } };

	Print(L"cloister: %a; booting without the hypervisor\n", reason);
	RT->SetVariable(L"" CLOISTER_REFUSAL_VARIABLE, &vendor,
			EFI_VARIABLE_BOOTSERVICE_ACCESS | EFI_VARIABLE_RUNTIME_ACCESS,
			strlena((const CHAR8 *)reason), (void *)reason);
}

EFI_STATUS efi_main(EFI_HANDLE self, EFI_SYSTEM_TABLE *system)
{
	static struct machine found;
	const char *problem;
	EFI_STATUS status;
	EFI_HANDLE next;

	InitializeLib(self, system);
	status = chain_load(self, &next, &found);
	if (EFI_ERROR(status))
		return status;

	problem = survey_machine(&found) ?: launch_arm(&found);
	if (problem) {
		launch_disarm(&found);
		refuse(problem);
	}
	status = BS->StartImage(next, NULL, NULL);
	/* The loader gave up, and the firmware is about to unload this program. */
	if (!problem)
		launch_disarm(&found);
	return status;
}
