# SPDX-License-Identifier: GPL-2.0-only
#
# $(BUILD)/driver/RELEASE/cloister.ko and cloister-link.ko, for each kernel that ci/kernels.mk has
# unpacked and for the one whose headers are in KDIR. Only the last are products. Kbuild writes
# beside its sources, so it is given links to them.

KDIR ?= /lib/modules/$(shell uname -r)/build

DRIVER_SOURCES := $(wildcard driver/root/*.c driver/link/*.c)
DRIVER_FILES := $(DRIVER_SOURCES) $(wildcard driver/root/*.h driver/link/*.h driver/Kbuild driver/*/Kbuild)
DRIVER_ABI := $(wildcard driver/include/cloister/*.h hypervisor/include/cloister/*.h)

# $(call kernel_release,HEADERS) is empty if there are none.
kernel_release = $(subst ",,$(word 3,$(file < $(1)/include/generated/utsrelease.h)))
driver_module = $(BUILD)/driver/$(call kernel_release,$(1))/cloister.ko
link_module = $(BUILD)/driver/$(call kernel_release,$(1))/cloister-link.ko
# $(call kbuild,HEADERS,FOLDER). This make's command-line variables are not meant for Kbuild.
kbuild = MAKEFLAGS= $(MAKE) -j$(shell nproc) $(if $(V),V=1,-s) \
	-C $(1) M=$(abspath $(2)) CLOISTER=$(CURDIR)

# Distributions' headers come without the vmlinux that BTF needs, and Kbuild would say so each time.
define driver_rule
$(call driver_module,$(1)) $(call link_module,$(1)) &: $(DRIVER_FILES) $(DRIVER_ABI) $(1)/Module.symvers
	$$(call step,KBUILD)
	$(Q)cp -rsf $(abspath driver/Kbuild driver/root driver/link) $$(@D)
	$(Q)$$(call kbuild,$(1),$$(@D)) CONFIG_DEBUG_INFO_BTF_MODULES= modules
	$(Q)cp $$(@D)/root/cloister.ko $$(@D)/link/cloister-link.ko $$(@D)
DRIVER_RELEASES += $(call kernel_release,$(1))
endef

DRIVER_RELEASES :=
$(foreach headers,$(KDIR) $(wildcard $(KERNELS)/*/build), \
	$(if $(filter-out $(DRIVER_RELEASES),$(call kernel_release,$(headers))), \
		$(eval $(call driver_rule,$(headers)))))

ifneq ($(call kernel_release,$(KDIR)),)
PRODUCTS += $(call driver_module,$(KDIR))
INSTALL_STEPS += install-driver
install-driver: $(call driver_module,$(KDIR)) $(call link_module,$(KDIR))
	$(Q)install -D -m 644 -t $(DESTDIR)/lib/modules/$(call kernel_release,$(KDIR))/extra $^
	$(if $(DESTDIR),,$(Q)depmod $(call kernel_release,$(KDIR)))
endif

# Lint uses the oldest kernel, which may have to be fetched first: hence a second make.
DRIVER_LINT_KERNEL := $(KERNELS)/$(firstword $(KERNEL_SERIES))
DRIVER_LINT_HEADERS := $(DRIVER_LINT_KERNEL)/build
DRIVER_LINT_FOLDER = $(dir $(call driver_module,$(DRIVER_LINT_HEADERS)))
# The preprocessor options that Kbuild used. Clang does not know all of the others.
DRIVER_LINT_FLAGS = -std=gnu11 -O2 -nostdinc -w -fshort-wchar -mcmodel=kernel -fno-pic \
	-DSOURCE_DIGEST='""' \
	$(shell head -n 1 $(DRIVER_LINT_FOLDER)root/.main.o.cmd | \
		grep -oE -- ' (-I|-D|-include )[^ ]+' | \
		sed -E 's,(-I|-include )\./,\1$(DRIVER_LINT_HEADERS)/,; s,-I$(CURDIR)/(driver|hypervisor),-I\1,')

TIDY_STEPS += tidy-driver
tidy-driver: $(DRIVER_LINT_KERNEL)/release
	$(Q)$(MAKE) -s lint-driver

.PHONY: lint-driver
lint-driver: $(call driver_module,$(DRIVER_LINT_HEADERS))
	$(Q)$(call kbuild,$(DRIVER_LINT_HEADERS),$(<D)) CONFIG_DEBUG_INFO_BTF_MODULES= C=2 \
		CF=-Wsparse-error modules
	$(call tidy,$(DRIVER_SOURCES),$(DRIVER_LINT_FLAGS))

ROOT_PROGRAMS += $(BUILD)/driver/driver-requests
$(BUILD)/driver/driver-requests: driver/tests/requests.c driver/tests/payloads.S $(DRIVER_ABI)
	$(call step,CC)
	$(Q)$(CC) $(COMMON_CFLAGS) -o $@ $(filter-out %.h,$^) -lcmocka

TIDY_STEPS += tidy-driver-tests
tidy-driver-tests:
	$(call tidy,$(wildcard driver/tests/*.c),$(COMMON_CFLAGS))

UNIT_TESTS += $(BUILD)/tests/driver/filter_test
$(BUILD)/tests/driver/filter_test: driver/tests/filter_test.c driver/link/filter.h $(DRIVER_ABI)
	$(call step,CC)
	$(Q)$(CC) $(COMMON_CFLAGS) $(SANITIZE) -o $@ $< -lcmocka
