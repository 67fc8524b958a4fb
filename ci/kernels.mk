# SPDX-License-Identifier: GPL-2.0-only
#
# Debian's kernels, unpacked for the emulated machine. Each folder of $(KERNEL_DIRS) holds vmlinuz,
# release, modules and build, and is fetched by asking for its file `release`.

KERNEL_SERIES := 6.1 6.12
KERNELS := $(BUILD)/deps/linux
KERNEL_DIRS := $(addprefix $(KERNELS)/,$(KERNEL_SERIES))

$(KERNEL_DIRS:=/release): $(KERNELS)/%/release:
	$(Q)ci/deps kernel $* $(@D)

.PHONY: packages kernels
packages:
	$(Q)ci/deps packages
kernels: $(KERNEL_DIRS:=/release)
