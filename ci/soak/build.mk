# SPDX-License-Identifier: GPL-2.0-only
# The program that puts management under strain from inside the emulated machine's root cell.

SOAK_SOURCES := $(wildcard ci/soak/*.c)
SOAK_CFLAGS := $(TOOLS_CFLAGS) -Ihypervisor

$(BUILD)/obj/soak/%.o: ci/soak/%.c
	$(call step,CC)
	$(Q)$(CC) $(SOAK_CFLAGS) $(DEPFLAGS) -c -o $@ $<

$(BUILD)/vm/bin/soak: $(SOAK_SOURCES:ci/soak/%.c=$(BUILD)/obj/soak/%.o) $(TOOLS_OBJ)/libcloister.a
	$(call step,LD)
	$(Q)$(CC) -static -s -o $@ $^ $(TOOLS_LIBS)

ROOT_PROGRAMS += $(BUILD)/vm/bin/soak
ROOT_FILES += $(foreach file,$(wildcard ci/soak/cells/*),$(file):/usr/share/soak/$(notdir $(file)))

TIDY_STEPS += tidy-soak
tidy-soak:
	$(call tidy,$(SOAK_SOURCES),$(SOAK_CFLAGS))
