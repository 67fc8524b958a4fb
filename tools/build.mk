# SPDX-License-Identifier: GPL-2.0-only
#
# The cloister command, over the library in tools/lib. The library's top level has the operations on
# whole cells, and each folder one thing that they need:
#   base     errors, text, units and sets
#   config   cell files
#   boot     what a cell starts with: images, boot protocols and ACPI tables
#   devices  PCI functions, NVMe drives and routes
#   control  the driver's requests, and sentences for its refusals
#   debug    crash reports, dumps and gdb

TOOLS_OBJ := $(BUILD)/obj/tools
TOOLS_SANITIZED := $(BUILD)/obj/tools-sanitized
TOOLS_LIB_FOLDERS := tools/lib $(addprefix tools/lib/,base config boot devices control debug) tools/install
TOOLS_CFLAGS := $(COMMON_CFLAGS) -D_GNU_SOURCE $(TOOLS_LIB_FOLDERS:%=-I%) \
	-DHYPERVISOR_FILE='"$(PREFIX)/lib/cloister/cloister.efi"' \
	-DVERSION='"$(VERSION)"' -DIMAGE_FOLDER='"$(PREFIX)/lib/cloister/images"'
TOOLS_HARDENING := -D_FORTIFY_SOURCE=2 -fstack-protector-strong
TOOLS_LIBS := -lfdt -lelf -lz -lnvme -ljson-c
# The assembler and iasl get the header's macros, without its C.
TOOLS_PLATFORM_MACROS := -Ihypervisor/include -Idriver/include -imacros cloister/platform.h

TOOLS_LIB_SOURCES := $(wildcard $(TOOLS_LIB_FOLDERS:%=%/*.c))
TOOLS_COMMAND_SOURCES := $(wildcard tools/cloister/*.c)
TOOLS_TEST_SOURCES := $(wildcard tools/tests/*_test.c)
TOOLS_DATA := $(patsubst tools/%.S,$(TOOLS_OBJ)/%.o,$(wildcard tools/lib/boot/*.S))

PRODUCTS += $(BUILD)/bin/cloister
UNIT_TESTS += $(TOOLS_TEST_SOURCES:tools/tests/%.c=$(BUILD)/tests/tools/%)
FUZZERS += cell-file image
INSTALL_STEPS += install-tools
TIDY_STEPS += tidy-tools

# Changes only when a setting that the compiler sees does, such as PREFIX.
TOOLS_SETTINGS := $(VERSION) $(PREFIX) $(TOOLS_LIB_FOLDERS)
$(TOOLS_OBJ)/settings: tools-settings
	@mkdir -p $(@D); echo '$(TOOLS_SETTINGS)' | cmp -s - $@ || echo '$(TOOLS_SETTINGS)' >$@
.PHONY: tools-settings

$(TOOLS_OBJ)/%.o: tools/%.c $(TOOLS_OBJ)/settings
	$(call step,CC)
	$(Q)$(CC) $(TOOLS_CFLAGS) $(TOOLS_HARDENING) $(DEPFLAGS) -c -o $@ $<

$(TOOLS_SANITIZED)/%.o: tools/%.c $(TOOLS_OBJ)/settings
	$(call step,CC)
	$(Q)$(CC) $(TOOLS_CFLAGS) -O1 $(SANITIZE) $(DEPFLAGS) -c -o $@ $<

$(TOOLS_OBJ)/%.o: tools/%.S
	$(call step,AS)
	$(Q)$(CC) $(TOOLS_PLATFORM_MACROS) -Wa,-I$(@D) $(DEPFLAGS) -c -o $@ $<

$(TOOLS_OBJ)/lib/boot/dsdt.o: $(TOOLS_OBJ)/lib/boot/dsdt.aml $(TOOLS_OBJ)/lib/boot/pci.aml
$(TOOLS_OBJ)/lib/%.aml: tools/lib/%.asl driver/include/cloister/platform.h \
		hypervisor/include/cloister/cell-machine.h
	$(call step,IASL)
	$(Q)$(CC) -E -P -x c $(TOOLS_PLATFORM_MACROS) -o $(@:.aml=.asl) $<
	$(Q)iasl -we -p $(@:.aml=) $(@:.aml=.asl) >$(@:.aml=.log) || { cat $(@:.aml=.log); false; }

$(TOOLS_OBJ)/libcloister.a: $(TOOLS_LIB_SOURCES:tools/%.c=$(TOOLS_OBJ)/%.o) $(TOOLS_DATA)
$(TOOLS_SANITIZED)/libcloister.a: $(TOOLS_LIB_SOURCES:tools/%.c=$(TOOLS_SANITIZED)/%.o) $(TOOLS_DATA)
$(TOOLS_OBJ)/libcloister.a $(TOOLS_SANITIZED)/libcloister.a:
	$(call step,AR)
	$(Q)rm -f $@ && ar rcs $@ $^

# Static, because dynamic linking would take longer than starting a cell does.
$(BUILD)/bin/cloister: $(TOOLS_COMMAND_SOURCES:tools/%.c=$(TOOLS_OBJ)/%.o) $(TOOLS_OBJ)/libcloister.a
	$(call step,LD)
	$(Q)$(CC) -static -o $@ $^ $(TOOLS_LIBS)

$(BUILD)/tests/tools/%: $(TOOLS_SANITIZED)/tests/%.o $(TOOLS_SANITIZED)/libcloister.a
	$(call step,LD)
	$(Q)$(CC) $(SANITIZE) -o $@ $^ $(TOOLS_LIBS) -lcmocka

$(BUILD)/fuzzers/cell-file: $(TOOLS_SANITIZED)/tests/cell_file_fuzz.o $(wildcard tools/lib/config/*config.c)
$(BUILD)/fuzzers/image: $(TOOLS_SANITIZED)/tests/image_fuzz.o
$(BUILD)/fuzzers/cell-file $(BUILD)/fuzzers/image: $(TOOLS_SANITIZED)/libcloister.a
$(BUILD)/fuzzers/cell-file $(BUILD)/fuzzers/image: FUZZ_LIBS := $(TOOLS_LIBS)

install-tools: $(BUILD)/bin/cloister
	$(Q)install -D -m 755 -t $(DESTDIR)$(PREFIX)/bin $<

tidy-tools:
	$(call tidy,$(TOOLS_LIB_SOURCES) $(TOOLS_COMMAND_SOURCES) $(wildcard tools/tests/*.c),$(TOOLS_CFLAGS))

include tools/system/build.mk
include tools/cloisterd/build.mk
