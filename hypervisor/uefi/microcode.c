// SPDX-License-Identifier: GPL-2.0-only
/* Linux loads no microcode under a hypervisor, so this does, before anyone looks at CPUID. */
#include "uefi/loader.h"
#include "uefi/microcode.h"
#include "x86/asm.h"

#define MAX_UPDATE	 (16UL << 20)
#define MSR_UPDATE_INTEL 0x79
#define MSR_UPDATE_AMD	 0xc0010020
#define INTEL_EBX	 0x756e6547 /* "Genu" */

/* The start of EFI_MP_SERVICES_PROTOCOL (PI specification, volume 2), which GNU-EFI lacks. */
struct mp_services {
	void *get_number_of_processors, *get_processor_info;
	EFI_STATUS(EFIAPI *startup_all_aps)
	(struct mp_services *, void(EFIAPI *)(void *), BOOLEAN one_at_a_time, EFI_EVENT,
	 UINTN timeout, void *argument, UINTN **failed);
};

static EFI_GUID mp_services_guid = {
	0x3fdda605, 0xa76e, 0x4f46, { 0xad, 0x29, 0x12, 0xf4, 0x53, 0x1b, 0x3d, 0x08 }
};
static UINTN update_size = MAX_UPDATE;

/* CPUID fills in Intel's half of the register. */
static uint32_t revision(bool intel)
{
	if (intel)
		wrmsr(MSR_MICROCODE, 0);
	cpuid(CPUID_FEATURES, 0);
	return rdmsr(MSR_MICROCODE) >> (intel ? 32 : 0);
}

static void EFIAPI update_this_cpu(void *update)
{
	bool intel = cpuid(0, 0).ebx == INTEL_EBX;

	if (microcode_applies(update, update_size, intel, revision(intel)))
		wrmsr(intel ? MSR_UPDATE_INTEL : MSR_UPDATE_AMD,
		      own_address(update) + (intel ? INTEL_HEADER_SIZE : 0));
	revision(intel);
}

void microcode_load(EFI_HANDLE self)
{
	struct mp_services *others;
	EFI_PHYSICAL_ADDRESS update;
	EFI_LOADED_IMAGE *image;

	if (EFI_ERROR(BS->HandleProtocol(self, &LoadedImageProtocol, (void **)&image)) ||
	    EFI_ERROR(BS->AllocatePages(AllocateAnyPages, EfiLoaderData, MAX_UPDATE / FRAME_SIZE,
					&update)))
		return;
	/* All CPUs or none, and one at a time, since the threads of a core share its microcode. */
	if (!EFI_ERROR(read_own_file(image, L"microcode.bin", own_memory(update), &update_size)) &&
	    !EFI_ERROR(LibLocateProtocol(&mp_services_guid, (void **)&others))) {
		update_this_cpu(own_memory(update));
		others->startup_all_aps(others, update_this_cpu, TRUE, NULL, 0, own_memory(update),
					NULL);
	}
	BS->FreePages(update, MAX_UPDATE / FRAME_SIZE);
}
