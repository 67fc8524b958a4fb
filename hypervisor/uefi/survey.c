// SPDX-License-Identifier: GPL-2.0-only
/* Discovers the machine, anew at each boot. */
#include "uefi/acpi.h"
#include "uefi/loader.h"
#include "x86/asm.h"

#define CPUID_1_EBX_APIC_ID	 MASK(31, 24)
#define CPUID_ENCRYPTION	 0x8000001f
#define ENCRYPTION_EAX_SME	 BIT(0)
#define ENCRYPTION_EBX_REDUCTION MASK(11, 6)
#define MSR_SYSCFG		 0xc0010010
#define SYSCFG_MEM_ENCRYPT	 BIT(23)

static bool linux_may_allocate(uint32_t type)
{
	return type == EfiConventionalMemory || type == EfiLoaderCode || type == EfiLoaderData ||
	       type == EfiBootServicesCode || type == EfiBootServicesData;
}

/* The firmware's map need not be in order. */
static bool add_ram(struct machine *found, struct range new)
{
	unsigned int kept = 0, place;

	for (unsigned int i = 0; i < found->ram_count; i++) {
		struct range old = found->ram[i];

		if (old.start <= new.end &&new.start <= old.end)
			new = (struct range){ MIN(old.start, new.start), MAX(old.end, new.end) };
		else
			found->ram[kept++] = old;
	}
	if (kept == MAX_RAM_RANGES)
		return false;
	for (place = kept; place && found->ram[place - 1].start > new.start; place--)
		found->ram[place] = found->ram[place - 1];
	found->ram[place] = new;
	found->ram_count = kept + 1;
	return true;
}

static const char *survey_memory(struct machine *found)
{
	UINTN count, key, size;
	UINT32 version;
	char *map = (char *)LibMemoryMap(&count, &key, &size, &version);
	bool fits = true;

	if (!map)
		return "the firmware gave no memory map";
	for (UINTN i = 0; fits && i < count; i++) {
		const EFI_MEMORY_DESCRIPTOR *entry = (const void *)(map + i * size);
		hpa_t start = entry->PhysicalStart;

		uint64_t bytes =
			linux_may_allocate(entry->Type) ? entry->NumberOfPages * FRAME_SIZE : 0;

		found->ram_size += bytes;
		fits = !bytes || add_ram(found, (struct range){ start, start + bytes });
	}
	FreePool(map);
	if (!fits)
		return "the machine's memory is in more than 512 pieces";
	if (machine_ram_top(found) > BIT(MAX_ADDRESS_BITS - 1))
		return "the machine has memory above 128 TiB";
	return NULL;
}

static uint32_t own_apic_id(void)
{
	if (cpuid(0, 0).eax >= CPUID_TOPOLOGY && cpuid(CPUID_TOPOLOGY, 0).ebx)
		return cpuid(CPUID_TOPOLOGY, 0).edx;
	return FIELD(cpuid(CPUID_FEATURES, 0).ebx, CPUID_1_EBX_APIC_ID);
}

/* Where firmware has enabled AMD's memory encryption, the top bits are no address (APM 7.10). */
static uint32_t address_bits(void)
{
	uint32_t bits = FIELD(cpuid(CPUID_ADDRESS_SIZES, 0).eax, CPUID_88_EAX_PHYSICAL);
	struct cpuid encryption = cpuid(CPUID_ENCRYPTION, 0);

	if (cpuid(CPUID_EXTENDED, 0).eax >= CPUID_ENCRYPTION &&
	    encryption.eax & ENCRYPTION_EAX_SME && rdmsr(MSR_SYSCFG) & SYSCFG_MEM_ENCRYPT)
		bits -= FIELD(encryption.ebx, ENCRYPTION_EBX_REDUCTION);
	return MIN(bits, MAX_ADDRESS_BITS);
}

const char *survey_machine(struct machine *found)
{
	EFI_GUID acpi_guid = ACPI_20_TABLE_GUID;
	void *rsdp = NULL;

	if (READ_REGISTER(cr4) & CR4_LA57)
		return "the firmware itself runs with five-level paging";
	found->address_bits = address_bits();
	found->boot_cpu = own_apic_id();
	LibGetSystemConfigurationTable(&acpi_guid, &rsdp);
	return survey_memory(found) ?: acpi_survey(rsdp, found);
}
