/* SPDX-License-Identifier: GPL-2.0-only */
/* A made-up image for each boot protocol, and CPUs to boot them on. */
#pragma once

#include <asm/bootparam.h>
#include <elf.h>

#include "boot.h"

struct small_elf {
	Elf32_Ehdr header;
	Elf32_Phdr load, notes;
	Elf32_Nhdr note;
	char name[4];
	uint32_t entry;
};

static struct cloister_cpu machine[] = { { .number = 0 },
					 { .number = 1, .apic_id = 2 },
					 { .number = 2, .apic_id = 300 } };
static const struct topology topology = { machine, .count = ARRAY_SIZE(machine) };
static const struct cell_cpus cpus = { &topology, { { BIT(2) } }, 2 };

static inline struct small_elf elf_at(uint32_t address)
{
	return (struct small_elf){
		.header = { .e_ident = ELFMAG "\1\1\1",
			    .e_type = ET_EXEC,
			    .e_machine = EM_386,
			    .e_version = EV_CURRENT,
			    .e_phoff = sizeof(Elf32_Ehdr),
			    .e_phentsize = sizeof(Elf32_Phdr),
			    .e_phnum = 2 },
		.load = { .p_type = PT_LOAD,
			  .p_paddr = address,
			  .p_filesz = sizeof(struct small_elf),
			  .p_memsz = MIB },
		.notes = { .p_type = PT_NOTE,
			   .p_offset = offsetof(struct small_elf, note),
			   .p_filesz = 20 },
		.note = { 4, 4, 18 },
		.name = "Xen",
		.entry = address,
	};
}

static const struct boot_params kernel = {
	.hdr = { .setup_sects = 1,
		 .syssize = 3072 / 16,
		 .jump = 0x6aeb,
		 .header = 0x53726448,
		 .version = 0x20f,
		 .loadflags = LOADED_HIGH,
		 .initrd_addr_max = 24 * MIB - 1,
		 .kernel_alignment = 2 * MIB,
		 .relocatable_kernel = 1,
		 .cmdline_size = 255,
		 .pref_address = 16 * MIB,
		 .init_size = 8 * MIB },
};
