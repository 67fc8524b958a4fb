# SPDX-License-Identifier: GPL-2.0-only
# The core kernel, core-boot, the library for programs, and their examples and tests.

CORE := inmates/core
CORE_OBJ := $(BUILD)/obj/core
CORE_INCLUDES := -I$(CORE)/include -Iinmates/lib/include
CORE_TEXT_SOURCES := $(wildcard inmates/lib/text/*.c)
include $(CORE)/kernel/flags.mk

# $(call core_objects,FLAVOUR,SOURCES) and $(call core_flavour,FLAVOUR,FLAGS)
core_objects = $(patsubst inmates/%,$(CORE_OBJ)/$(1)/%.o,$(2))
define core_flavour
$(CORE_OBJ)/$(1)/%.o: inmates/%
	$$(call step,CC)
	$$(Q)$$(CC) $(2) $$(DEPFLAGS) -c -o $$@ $$<
endef

# Kernels

CORE_KERNEL_CFLAGS := $(COMMON_CFLAGS) $(CORE_KERNEL_ABI_CFLAGS) $(CORE_INCLUDES) -I$(CORE)/kernel
CORE_V2_CFLAGS := $(CORE_KERNEL_CFLAGS) -I$(CORE)/tests/kernels -DKCB_FORMAT='"v2-format.h"'
CORE_KERNEL_SOURCES := $(wildcard $(CORE)/kernel/*.[cS]) $(CORE_TEXT_SOURCES)
CORE_MECHANISMS := $(addprefix $(CORE)/kernel/,capability.c untyped.c space.c spare.c thread.c wait.c interrupt.c)
CORE_STANDARD := $(CORE)/variants/standard.c $(CORE)/variants/preemptive.c
$(eval $(call core_flavour,kernel,$$(CORE_KERNEL_CFLAGS) -flto))
$(eval $(call core_flavour,plain,$$(CORE_KERNEL_CFLAGS)))
$(eval $(call core_flavour,debug,$$(CORE_KERNEL_CFLAGS) -Og -DCORE_DEBUG=1))
$(eval $(call core_flavour,v2,$$(CORE_V2_CFLAGS)))

CORE_FLAWS := future faults crashes strays hangs refuses second-fails choice-faults choice-hangs inspects \
	fails-later
CORE_BROKEN_KERNELS := $(CORE_FLAWS:%=$(BUILD)/test-images/core-kernel-%)
CORE_KERNELS := $(addprefix $(BUILD)/images/core-kernel,-debug -rt) $(BUILD)/images/core-kernel
CORE_TEST_KERNELS := $(BUILD)/test-images/core-kernel-v2 $(CORE_BROKEN_KERNELS)

# The compiler calls the string functions itself, which link-time optimisation does not foresee.
CORE_OPTIMISED := $(call core_objects,kernel,$(wildcard $(CORE)/kernel/*.[cS])) \
	$(call core_objects,plain,$(CORE_TEXT_SOURCES))
$(BUILD)/images/core-kernel: $(CORE_OPTIMISED) $(call core_objects,kernel,$(CORE_STANDARD))
$(BUILD)/images/core-kernel-rt: $(CORE_OPTIMISED) $(call core_objects,kernel,$(CORE)/variants/realtime.c)
$(BUILD)/images/core-kernel-debug: $(call core_objects,debug,$(CORE_KERNEL_SOURCES) $(CORE_STANDARD))
$(BUILD)/test-images/core-kernel-v2: $(call core_objects,v2,$(CORE_KERNEL_SOURCES) $(CORE)/tests/kernels/v2.c)
$(CORE_BROKEN_KERNELS): $(BUILD)/test-images/core-kernel-%: $(CORE_OBJ)/broken/%.o \
	$(call core_objects,plain,$(CORE_KERNEL_SOURCES) $(CORE)/variants/preemptive.c)
$(CORE_BROKEN_KERNELS): CORE_KERNEL_LDFLAGS += -Wl,--wrap=cpu_set_up,--wrap=scheduler_choose

$(CORE_FLAWS:%=$(CORE_OBJ)/broken/%.o): $(CORE_OBJ)/broken/%.o: $(CORE)/tests/kernels/broken.c
	$(call step,CC)
	$(Q)$(CC) $(CORE_KERNEL_CFLAGS) $(DEPFLAGS) -DFLAW=$(subst -,_,$*) -DNAME='"core-kernel-$*"' \
		-c -o $@ $<

$(CORE_KERNELS) $(CORE_TEST_KERNELS): $(CORE)/kernel/kernel.ld
	$(call step,LD)
	$(Q)$(CC) $(CORE_KERNEL_CFLAGS) $(CORE_KERNEL_LDFLAGS) -T $(CORE)/kernel/kernel.ld -o $@ \
		$(filter %.o,$^)

# Programs

CORE_PROGRAM_ABI_CFLAGS := -ffreestanding -fPIE -fno-stack-protector -fcf-protection=none \
	-fno-asynchronous-unwind-tables -U_FORTIFY_SOURCE
CORE_PROGRAM_LIBS := -nostdlib -static -no-pie \
	-Wl,-T,program.ld,--gc-sections,--no-relax,--build-id=none,-z,max-page-size=4096 \
	-Wl,--start-group,-lcore,-lgcc,--end-group
CORE_PROGRAM_CFLAGS := $(COMMON_CFLAGS) $(CORE_PROGRAM_ABI_CFLAGS) $(CORE_INCLUDES) -ffunction-sections
CORE_LIBRARY := $(BUILD)/lib/libcore.a
CORE_LIBRARY_SOURCES := $(wildcard $(CORE)/lib/*.c)
CORE_LINK_SOURCES := $(addprefix inmates/link/,end.c directory.c core-common.c core.c)
CORE_EXAMPLES := $(wildcard $(CORE)/examples/*.c)
CORE_TESTS := $(wildcard $(CORE)/tests/programs/*.c)
$(eval $(call core_flavour,program,$$(CORE_PROGRAM_CFLAGS)))

$(CORE_LIBRARY): $(call core_objects,program,$(CORE_LIBRARY_SOURCES) $(CORE_TEXT_SOURCES) \
		inmates/lib/console/printf.c $(CORE_LINK_SOURCES))
	$(call step,AR)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

link_core_program = $(Q)$(CC) -o $@ $(filter %.o,$^) -L$(CORE)/lib -L$(BUILD)/lib $(CORE_PROGRAM_LIBS)

CORE_EXAMPLE_IMAGES := $(patsubst $(CORE)/examples/%.c,$(BUILD)/images/%,$(CORE_EXAMPLES))
CORE_TEST_IMAGES := $(patsubst $(CORE)/tests/programs/%.c,$(BUILD)/test-images/core-%,$(CORE_TESTS))
$(CORE_EXAMPLE_IMAGES): $(BUILD)/images/%: $(CORE_OBJ)/program/core/examples/%.c.o
$(CORE_TEST_IMAGES): $(BUILD)/test-images/core-%: $(CORE_OBJ)/program/core/tests/programs/%.c.o
$(CORE_OBJ)/init: $(CORE_OBJ)/program/core/init/init.c.o
$(CORE_OBJ)/init: private CORE_PROGRAM_LIBS += -s
$(CORE_EXAMPLE_IMAGES) $(CORE_TEST_IMAGES) $(CORE_OBJ)/init: $(CORE_LIBRARY) $(CORE)/lib/program.ld
	$(call step,LD)
	$(link_core_program)

$(BUILD)/images/core-examples.cpio: $(CORE_EXAMPLE_IMAGES) $(CORE)/examples/examples
	$(call step,PACK)
	$(Q)rm -rf $(CORE_OBJ)/initrd && install -D -t $(CORE_OBJ)/initrd $^
	$(Q)printf '%s\n' $(notdir $^) | cpio --quiet -o -H newc --reproducible -D $(CORE_OBJ)/initrd >$@

# core-boot builds nodes with the kernel's own code.

CORE_BOOT_CFLAGS := $(INMATE_CFLAGS) -mgeneral-regs-only $(CORE_INCLUDES) -I$(CORE)/kernel \
	-DINIT_IMAGE='"$(CORE_OBJ)/init"'
CORE_BOOT_SOURCES := $(wildcard $(CORE)/boot/*.[cS])
$(eval $(call core_flavour,boot,$$(CORE_BOOT_CFLAGS)))
$(call core_objects,boot,$(CORE)/boot/start.S): $(CORE_OBJ)/init

$(BUILD)/images/core-boot: $(call core_objects,boot,$(CORE_BOOT_SOURCES)) $(INMATE_LIBRARY) \
		$(call core_objects,plain,$(CORE_MECHANISMS) $(CORE)/kernel/device.c $(CORE)/kernel/cpu.c) \
		inmates/lib/inmate.ld
	$(call step,LD)
	$(link_inmate)

# On the host, the kernel's calls run against a model.

CORE_HOST_CFLAGS := $(COMMON_CFLAGS) $(CORE_INCLUDES) -I$(CORE)/kernel -include $(CORE)/tests/host/memory.h
CORE_HOST_SOURCES := $(wildcard $(CORE)/tests/host/*.c)
$(eval $(call core_flavour,host,$$(CORE_HOST_CFLAGS) $$(SANITIZE)))

$(BUILD)/tests/core-capabilities: $(call core_objects,host,$(CORE_HOST_SOURCES) $(CORE_MECHANISMS) \
		$(addprefix $(CORE)/kernel/,calls.c check.c message.c))
	$(call step,LD)
	$(Q)$(CC) $(SANITIZE) -o $@ $^ -lcmocka

$(BUILD)/fuzzers/core: $(call core_objects,host,$(CORE)/tests/calls_fuzz.c $(CORE_MECHANISMS) \
	$(addprefix $(CORE)/kernel/,calls.c check.c message.c))

CORE_KIT = $(DESTDIR)$(PREFIX)/share/cloister/kernel-kit
install-core: $(CORE_LIBRARY)
	$(Q)install -D -m 644 -t $(DESTDIR)$(PREFIX)/lib/cloister $< $(CORE)/lib/program.ld
	$(Q)install -D -m 644 -t $(DESTDIR)$(PREFIX)/include/cloister/core $(CORE)/include/cloister/core/*.h
	$(Q)sed -e 's|@PREFIX@|$(PREFIX)|; s|@VERSION@|$(VERSION)|' \
		-e 's|@CFLAGS@|$(CORE_PROGRAM_ABI_CFLAGS)|; s|@LIBS@|$(CORE_PROGRAM_LIBS)|' \
		$(CORE)/lib/cloister-program.pc.in | \
		install -D -m 644 /dev/stdin $(DESTDIR)$(PREFIX)/lib/pkgconfig/cloister-program.pc
	$(Q)install -D -m 644 -t $(CORE_KIT)/kernel $(CORE)/kernel/* $(CORE_TEXT_SOURCES)
	$(Q)install -m 644 -t $(CORE_KIT) $(CORE)/kit/Makefile $(CORE)/kit/my-kernel.c
	$(Q)install -t $(CORE_KIT) $(CORE)/kit/conformance

tidy-core:
	$(call tidy,$(wildcard $(CORE)/kernel/*.c $(CORE)/variants/*.c $(CORE)/kit/*.c),$(CORE_KERNEL_CFLAGS))
	$(call tidy,$(CORE)/tests/kernels/v2.c,$(CORE_V2_CFLAGS))
	$(call tidy,$(CORE)/tests/kernels/broken.c,$(CORE_KERNEL_CFLAGS) -DFLAW=faults -DNAME='""')
	$(call tidy,$(filter %.c,$(CORE_BOOT_SOURCES)),$(CORE_BOOT_CFLAGS))
	$(call tidy,$(CORE_LIBRARY_SOURCES) $(CORE_EXAMPLES) $(CORE_TESTS) $(CORE)/init/init.c,$(CORE_PROGRAM_CFLAGS))
	$(call tidy,$(CORE_HOST_SOURCES) $(CORE)/tests/calls_fuzz.c,$(CORE_HOST_CFLAGS))

# The kit's conformance test runs these.
CORE_KIT_IMAGES := $(addprefix $(BUILD)/images/core-,checks fuzz)
$(CORE_KIT_IMAGES): $(BUILD)/images/%: $(BUILD)/test-images/%
	$(call step,COPY)
	$(Q)cp $< $@

IMAGES += $(CORE_KERNELS) $(CORE_EXAMPLE_IMAGES) $(CORE_KIT_IMAGES) \
	$(addprefix $(BUILD)/images/,core-boot core-examples.cpio)
TEST_IMAGES += $(CORE_TEST_KERNELS) $(filter-out $(addprefix %/,$(notdir $(CORE_KIT_IMAGES))),$(CORE_TEST_IMAGES))
PRODUCTS += $(CORE_LIBRARY)
UNIT_TESTS += $(BUILD)/tests/core-capabilities
FUZZERS += core
INSTALL_STEPS += install-core
TIDY_STEPS += tidy-core
