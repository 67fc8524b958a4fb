// SPDX-License-Identifier: GPL-2.0-only
/*
 * Puts the resident image into reserved memory, and enters it from inside ExitBootServices(): the
 * firmware is then done with the other CPUs and the APIC, and Linux has not yet touched them.
 */
#include "uefi/loader.h"
#include "x86/asm.h"
#include "x86/image.h"

#define REAL_MODE_END 0xa0000

/* What the boot CPU and the others use until they are on the hypervisor's own tables. */
struct low_memory {
	struct {
		uint64_t jump_over;
		uint64_t top_table, entry; /* enter.S knows these offsets */
		uint8_t rest[FRAME_SIZE - 3 * sizeof(uint64_t)];
	} trampoline;
	uint64_t tables[LEVEL_TOP - LEVEL_FRAME][TABLE_ENTRIES]; /* from the top down */
};

/* In enter.S. */
extern const char core_image[], core_image_end[], trampoline[], trampoline_end[];
void continue_as_guest(struct guest_state *state, void (*launch)(const struct guest_state *));

static EFI_EXIT_BOOT_SERVICES firmware_exit;
static struct low_memory *low;
static hpa_t resident;

static const struct core_header *header(void)
{
	return (const void *)core_image;
}

static bool reserve(struct machine *found)
{
	uint64_t size = memory_to_reserve(found, header()->size), head;
	/* The firmware aligns only to frames, so take a page more and give back both ends. */
	UINTN frames = (size + PAGE_SIZE) / FRAME_SIZE;
	/* It works at the top of RAM. Down here the log stays in one place, undisturbed. */
	EFI_PHYSICAL_ADDRESS start = GIB / 2 - 1;

	if (EFI_ERROR(
		    BS->AllocatePages(AllocateMaxAddress, EfiReservedMemoryType, frames, &start)) &&
	    EFI_ERROR(BS->AllocatePages(AllocateAnyPages, EfiReservedMemoryType, frames, &start)))
		return false;
	resident = ROUND_UP(start, PAGE_SIZE);
	head = resident - start;
	if (head)
		BS->FreePages(start, head / FRAME_SIZE);
	BS->FreePages(resident + size, (PAGE_SIZE - head) / FRAME_SIZE);
	found->reserved = (struct range){ resident, resident + size };

	ZeroMem(own_memory(resident + header()->kept), size - header()->kept);
	CopyMem(own_memory(resident), core_image,
		(uintptr_t)core_image_end - (uintptr_t)core_image);
	return true;
}

static bool place_trampoline(struct machine *found)
{
	EFI_PHYSICAL_ADDRESS start = REAL_MODE_END - 1;

	if (EFI_ERROR(BS->AllocatePages(AllocateMaxAddress, EfiLoaderCode,
					sizeof(*low) / FRAME_SIZE, &start)))
		return false;
	found->trampoline = start;
	low = own_memory(start);
	ZeroMem(low, sizeof(*low));
	CopyMem(&low->trampoline, trampoline, (uintptr_t)trampoline_end - (uintptr_t)trampoline);
	low->trampoline.top_table = own_address(low->tables[0]);
	low->trampoline.entry = (uintptr_t)header()->enter_other;
	return true;
}

/* Switches to the current tables plus the image, and returns the CR3 to go back to. */
static uint64_t map_image(void)
{
	uint64_t cr3 = READ_REGISTER(cr3);

	CopyMem(low->tables[0], own_memory(cr3 & ENTRY_ADDRESS), FRAME_SIZE);
	for (enum level level = LEVEL_TOP; level >= LEVEL_PAGE; level--) {
		uint64_t *table = low->tables[LEVEL_TOP - level];

		table[IMAGE_BASE / level_size(level) % TABLE_ENTRIES] =
			PTE_P | PTE_RW |
			(level == LEVEL_PAGE ? resident | PTE_PS
					     : own_address(table + TABLE_ENTRIES));
	}
	WRITE_REGISTER(cr3, own_address(low->tables[0]));
	return cr3;
}

/* UEFI 2.10, 2.3.4: long mode, with flat segments. */
static struct guest_state current_state(void)
{
	return (struct guest_state){
		.rflags = RFLAGS_FIXED,
		.cr0 = READ_REGISTER(cr0),
		.cr3 = READ_REGISTER(cr3),
		.cr4 = READ_REGISTER(cr4),
		.efer = rdmsr(MSR_EFER),
		.pat = rdmsr(MSR_PAT),
		.cs = flat_segment(READ_REGISTER(cs), SEGMENT_CODE | SEGMENT_L),
		.ds = flat_segment(READ_REGISTER(ds), SEGMENT_DATA | SEGMENT_DB),
		.es = flat_segment(READ_REGISTER(es), SEGMENT_DATA | SEGMENT_DB),
		.ss = flat_segment(READ_REGISTER(ss), SEGMENT_DATA | SEGMENT_DB),
		.gdt = TABLE_REGISTER(sgdt),
		.idt = TABLE_REGISTER(sidt),
	};
}

static EFI_STATUS EFIAPI exit_and_launch(EFI_HANDLE image, UINTN map_key)
{
	EFI_STATUS status = firmware_exit(image, map_key);
	struct guest_state state;

	if (EFI_ERROR(status))
		return status;
	disable_interrupts();
	state = current_state();
	wrmsr(MSR_EFER, state.efer | EFER_NXE);
	map_image();
	continue_as_guest(&state, header()->launch);
	return status;
}

static void set_exit_service(EFI_EXIT_BOOT_SERVICES service)
{
	BS->ExitBootServices = service;
	SetCrc(&BS->Hdr);
}

const char *launch_arm(struct machine *found)
{
	const char *problem;
	static char reason[128]; /* the image's own text is gone once it is unmapped */
	EFI_TPL level;
	uint64_t cr3;

	if (!reserve(found))
		return "the firmware has too little free memory";
	if (!place_trampoline(found))
		return "the firmware has no free memory below 640 KiB";

	level = BS->RaiseTPL(TPL_HIGH_LEVEL);
	cr3 = map_image();
	problem = header()->prepare(found);
	for (size_t i = 0; problem && problem[i] && i < sizeof(reason) - 1; i++)
		reason[i] = problem[i];
	WRITE_REGISTER(cr3, cr3);
	BS->RestoreTPL(level);
	if (problem)
		return reason;

	firmware_exit = BS->ExitBootServices;
	set_exit_service(exit_and_launch);
	return NULL;
}

void launch_disarm(struct machine *found)
{
	if (firmware_exit)
		set_exit_service(firmware_exit);
	if (low)
		BS->FreePages(own_address(low), sizeof(*low) / FRAME_SIZE);
	if (resident)
		BS->FreePages(resident, (found->reserved.end - resident) / FRAME_SIZE);
}
