# SPDX-License-Identifier: GPL-2.0-only
# What `ci/vm --vendor intel` needs besides vm-files.

BOCHS := $(BUILD)/deps/bochs

$(BOCHS)/source:
	$(Q)ci/deps source bochs/trixie $@

$(BOCHS)/bochs: ci/emulator/bochs/changes.sed | $(BOCHS)/source
	$(call step,BUILD)
	$(Q)ci/emulator/bochs/build $(@D)/source $@

$(BUILD)/obj/ci/first-loader.so: ci/emulator/bochs/first-loader.c ci/emulator/host-ports.h
	$(call step,CC)
	$(Q)$(CC) $(HV_UEFI_CFLAGS) -c -o $@.o $<
	$(Q)$(call link_efi,$@.o)

$(BUILD)/vm/first-loader.efi: $(BUILD)/obj/ci/first-loader.so
	$(call step,EFI)
	$(Q)$(pack_efi)

.PHONY: bochs-files
bochs-files: $(BOCHS)/bochs $(BUILD)/vm/first-loader.efi

TIDY_STEPS += tidy-bochs
tidy-bochs:
	$(call tidy,ci/emulator/bochs/first-loader.c,$(HV_UEFI_CFLAGS))
