# SPDX-License-Identifier: GPL-2.0-only
#
# The emulated machine's files. Any part may add to what the root
# cell (ROOT_) and the example Linux cell (CELL_) hold; ci/mkinitramfs describes the lists:
#   ROOT_PROGRAMS, CELL_PROGRAMS  host programs, built or on the PATH
#   ROOT_FILES, CELL_FILES        SOURCE:DESTINATION
#   ROOT_MODULES, CELL_MODULES    names of stock modules, or paths of ours

# ci/vm sets this to a folder of $(KERNELS) that it has fetched.
VM_KERNEL ?= $(lastword $(KERNEL_SERIES))
VM_RELEASE := $(file < $(KERNELS)/$(VM_KERNEL)/release)
VM := $(BUILD)/vm/$(VM_KERNEL)
VM_IMAGES := /usr/lib/cloister/images

ROOT_PROGRAMS += jq dtc flock script $(patsubst ci/guest/%.c,$(BUILD)/vm/bin/%,$(wildcard ci/guest/*.c))
ROOT_MODULES += virtio_pci virtio_console 9pnet_virtio 9pnet_fd 9p efivarfs msr cpuid \
	igb igbvf nvme ext4 crc32c_generic
ROOT_MODULES += $(BUILD)/driver/$(VM_RELEASE)/cloister.ko $(BUILD)/driver/$(VM_RELEASE)/cloister-link.ko
ROOT_FILES += $(foreach image,$(TEST_IMAGES),$(image):$(VM_IMAGES)/$(notdir $(image))) \
	$(KERNELS)/$(VM_KERNEL)/vmlinuz:$(VM_IMAGES)/vmlinuz $(VM)/cell.cpio:$(VM_IMAGES)/initrd
CELL_MODULES += igbvf nvme ext4 crc32c_generic $(BUILD)/driver/$(VM_RELEASE)/cloister-link.ko
CELL_PROGRAMS += $(BUILD)/vm/bin/link-check $(BUILD)/vm/bin/link-load

include ci/benchmarks/programs/build.mk ci/soak/build.mk

# $(call initramfs_inputs,ROOT or CELL) and $(call initramfs,ROOT or CELL,INIT)
initramfs_inputs = ci/mkinitramfs ci/guest/common.sh Makefile $(wildcard */build.mk) \
	$(KERNELS)/$(VM_KERNEL)/release $(filter $(BUILD)/%,$($(1)_PROGRAMS) $($(1)_MODULES)) \
	$(foreach file,$($(1)_FILES),$(firstword $(subst :, ,$(file))))
initramfs = $(Q)PROGRAMS='$($(1)_PROGRAMS)' FILES='$($(1)_FILES)' MODULES='$($(1)_MODULES)' \
	ci/mkinitramfs $@.tree $(KERNELS)/$(VM_KERNEL) $(2) $@

$(VM)/cell.cpio: ci/guest/cell-init $(call initramfs_inputs,CELL)
	$(call step,PACK)
	$(Q)rm -rf $@.tree
	$(call initramfs,CELL,$<)

$(VM)/root.cpio: ci/guest/root-init $(call initramfs_inputs,ROOT) $(PRODUCTS) $(IMAGES) \
		$(wildcard configs configs/*)
	$(call step,PACK)
	$(Q)rm -rf $@.tree
	$(Q)$(MAKE) -s install DESTDIR=$(abspath $@.tree) PREFIX=/usr KDIR=
	$(call initramfs,ROOT,$<)

$(BUILD)/vm/bin/%: ci/guest/%.c
	$(call step,CC)
	$(Q)$(CC) $(COMMON_CFLAGS) -Iinmates/lib/include -o $@ $< $(filter %.a,$^)
$(BUILD)/vm/bin/link-load: $(LINK_LIBRARY)

$(BUILD)/vm/%.so: ci/emulator/%.c $(wildcard ci/emulator/*.h)
	$(call step,CC)
	$(Q)$(CC) $(COMMON_CFLAGS) -shared -fPIC -o $@ $<

EMULATOR_LIBRARIES := $(patsubst ci/emulator/%.c,$(BUILD)/vm/%.so,$(wildcard ci/emulator/*.c))

.PHONY: vm-files
vm-files: $(VM)/root.cpio $(EMULATOR_LIBRARIES)

include ci/emulator/bochs/build.mk

# A plain `make` downloads no kernel, so Linux for cells is installed only once ci/vm has built it.
INSTALL_STEPS += install-linux-cell
install-linux-cell:
ifneq ($(wildcard $(VM)/cell.cpio),)
	$(Q)install -D -m 644 $(KERNELS)/$(VM_KERNEL)/vmlinuz $(DESTDIR)$(PREFIX)/lib/cloister/images/vmlinuz
	$(Q)install -D -m 644 $(VM)/cell.cpio $(DESTDIR)$(PREFIX)/lib/cloister/images/initrd
endif

# A benchmark takes it into a Linux cell, which may have no C library.
$(BUILD)/vm/bin/bracket: private COMMON_CFLAGS += -static
