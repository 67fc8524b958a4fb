# SPDX-License-Identifier: GPL-2.0-only
# cloister.efi: a UEFI program that carries the resident image, which has a fixed virtual address.

HV := $(BUILD)/obj/hypervisor
HV_CFLAGS := $(COMMON_CFLAGS) -Ihypervisor -fno-strict-aliasing -DCLOISTER_VERSION='"$(VERSION)"'
HV_BARE_CFLAGS := $(HV_CFLAGS) -ffreestanding -fno-stack-protector -mno-red-zone \
	-mgeneral-regs-only -fno-asynchronous-unwind-tables -fcf-protection=none -Wa,--noexecstack
# Link-time optimisation keeps the exit paths short across files.
HV_CORE_CFLAGS := $(HV_BARE_CFLAGS) -fno-pie -mcmodel=kernel -flto -fno-jump-tables \
	-fstack-protector-strong -mstack-protector-guard=global -Wstack-usage=2560
HV_UEFI_CFLAGS := $(HV_BARE_CFLAGS) -fpic -fshort-wchar -DGNU_EFI_USE_MS_ABI \
	-isystem /usr/include/efi -isystem /usr/include/efi/x86_64

HV_CORE_SOURCES := $(filter-out %.lds.S,$(wildcard $(foreach part,core x86 svm vmx iommu pci, \
	hypervisor/$(part)/*.c hypervisor/$(part)/*.S)))
HV_UEFI_SOURCES := $(wildcard hypervisor/uefi/*.c hypervisor/uefi/*.S)

# $(call with_checker,SOURCES) adds the invariant checker, which includes two of them.
with_checker = $(filter-out hypervisor/core/pages.c hypervisor/core/bell.c,$(1)) \
	hypervisor/tests/checker/owners.c hypervisor/tests/checker/tables.c

# The checked image, for `ci/vm --checked`, runs it after every management call.
HV_CHECKED := $(HV)/checked
HV_CHECKED_SOURCES := $(subst core/manage.c,tests/checker/manage.c, \
	$(call with_checker,$(HV_CORE_SOURCES)))

define compile_loader
$(call step,CC)
$(Q)$(CC) $(HV_UEFI_CFLAGS) $(DEPFLAGS) -DCORE_IMAGE='"$(dir $(@D))image.bin"' -c -o $@ $<
endef

$(HV_CHECKED)/uefi/%.o: hypervisor/uefi/%
	$(compile_loader)

$(HV)/uefi/%.o: hypervisor/uefi/%
	$(compile_loader)

$(HV)/%.o: hypervisor/%
	$(call step,CC)
	$(Q)$(CC) $(HV_CORE_CFLAGS) $(DEPFLAGS) -c -o $@ $<

# Its fast path saves none of these.
$(HV)/vmx/exit.c.o: HV_CORE_CFLAGS += -fno-lto $(addprefix -ffixed-,r8 r9 r10 r11)

$(HV)/image.lds: hypervisor/x86/image.lds.S hypervisor/x86/layout.h
	$(call step,CPP)
	$(Q)$(CC) -E -P -Ihypervisor -o $@ $<

$(BUILD)/hypervisor.elf: $(HV_CORE_SOURCES:hypervisor/%=$(HV)/%.o)
$(HV_CHECKED)/hypervisor.elf: $(HV_CHECKED_SOURCES:hypervisor/%=$(HV)/%.o)
$(BUILD)/hypervisor.elf $(HV_CHECKED)/hypervisor.elf: $(HV)/image.lds
	$(call step,LD)
	$(Q)$(CC) $(HV_CORE_CFLAGS) -flto-partition=one -nostdlib -static -no-pie \
		-Wl,--build-id=none,--no-warn-rwx-segments -T $(HV)/image.lds -o $@ $(filter %.o,$^)

$(HV)/image.bin: $(BUILD)/hypervisor.elf
$(HV_CHECKED)/image.bin: $(HV_CHECKED)/hypervisor.elf
$(HV)/image.bin $(HV_CHECKED)/image.bin:
	$(Q)objcopy -O binary $< $@

$(HV)/uefi/enter.S.o: $(HV)/image.bin
$(HV_CHECKED)/uefi/enter.S.o: $(HV_CHECKED)/image.bin

# $(call link_efi,OBJECTS) makes a shared object, and $(pack_efi) a UEFI program of that.
link_efi = ld -shared -Bsymbolic -nostdlib --no-undefined -z nocombreloc -z noexecstack \
	-T /usr/lib/elf_x86_64_efi.lds /usr/lib/crt0-efi-x86_64.o $(1) -L/usr/lib -lefi -lgnuefi -o $@
pack_efi = objcopy -j .text -j .reloc -j .data -j .dynamic -j .dynsym -j '.rela*' -j .sbat \
	--target efi-app-x86_64 $< $@

HV_LOADER := $(HV_UEFI_SOURCES:hypervisor/%=$(HV)/%.o)
$(HV)/loader.so: $(HV_LOADER)
$(HV_CHECKED)/loader.so: $(HV_LOADER:$(HV)/uefi/enter.S.o=$(HV_CHECKED)/uefi/enter.S.o)
$(HV)/loader.so $(HV_CHECKED)/loader.so:
	$(Q)$(call link_efi,$^)

$(BUILD)/cloister.efi: $(HV)/loader.so
$(BUILD)/cloister-checked.efi: $(HV_CHECKED)/loader.so
$(BUILD)/cloister.efi $(BUILD)/cloister-checked.efi:
	$(call step,EFI)
	$(Q)$(pack_efi)

PRODUCTS += $(BUILD)/cloister.efi

# All that touches no processor register also runs on the host, against a fake machine.
HV_HOST_SOURCES := $(wildcard $(foreach part,core iommu pci,hypervisor/$(part)/*.c) \
	hypervisor/tests/fake_*.c) $(addprefix hypervisor/,x86/decode.c x86/machine_check.c uefi/acpi.c uefi/dmar.c \
	uefi/ivrs.c uefi/command.c)
HV_HOST_SOURCES := $(call with_checker,$(HV_HOST_SOURCES))
HV_TESTS := $(wildcard hypervisor/tests/*_test.c)

$(HV)/host/%.o: hypervisor/%
	$(call step,CC)
	$(Q)$(CC) $(HV_CFLAGS) -O1 $(SANITIZE) $(DEPFLAGS) -c -o $@ $<

$(BUILD)/tests/hypervisor/%: $(HV)/host/tests/%.c.o $(HV_HOST_SOURCES:hypervisor/%=$(HV)/host/%.o)
	$(call step,LD)
	$(Q)$(CC) $(SANITIZE) -o $@ $(filter-out $(INCLUDED),$^) -lcmocka
$(BUILD)/tests/hypervisor/cell_limit_test: private INCLUDED := %/core/cell.c.o

UNIT_TESTS += $(HV_TESTS:hypervisor/tests/%.c=$(BUILD)/tests/hypervisor/%)

HV_FUZZERS := $(patsubst hypervisor/tests/%_fuzz.c,%,$(wildcard hypervisor/tests/*_fuzz.c))
$(HV_FUZZERS:%=$(BUILD)/fuzzers/%): $(BUILD)/fuzzers/%: $(HV)/host/tests/%_fuzz.c.o \
	$(HV_HOST_SOURCES:hypervisor/%=$(HV)/host/%.o)
$(BUILD)/fuzzers/decode: FUZZ_LIBS := -lZydis
$(BUILD)/fuzzers/hypercall $(BUILD)/fuzzers/pci: $(HV)/host/tests/fuzzed_machine.c.o \
	$(HV)/host/tests/fuzzed_calls.c.o
$(BUILD)/fuzzers/hypercall $(BUILD)/fuzzers/pci: FUZZ_LIBS := \
	-Wl,--wrap=page_zero,--wrap=window_open,--wrap=device_read,--wrap=device_write
FUZZERS += $(HV_FUZZERS)

INSTALL_STEPS += install-hypervisor
install-hypervisor: $(BUILD)/cloister.efi
	$(Q)install -D -m 644 -t $(DESTDIR)$(PREFIX)/lib/cloister $<

# Whatever is here has to be trusted. Lines that are neither blank nor comment count.
HV_MAX_LINES := 9000
TIDY_STEPS += lint-hypervisor-size
lint-hypervisor-size:
	$(Q)lines=$$(find hypervisor -name tests -prune -o -type f ! -name build.mk -exec cat {} + | \
		grep -cvE '^\s*(/\*|\*( |/|$$)|//|$$)'); \
		echo "the hypervisor has $$lines lines"; [ $$lines -lt $(HV_MAX_LINES) ]

TIDY_STEPS += tidy-hypervisor
tidy-hypervisor:
	$(call tidy,$(filter %.c,$(HV_CORE_SOURCES)),$(HV_BARE_CFLAGS))
	$(call tidy,$(filter %.c,$(HV_UEFI_SOURCES)),$(HV_UEFI_CFLAGS))
	$(call tidy,$(wildcard hypervisor/tests/*.c hypervisor/tests/checker/*.c),$(HV_CFLAGS))
