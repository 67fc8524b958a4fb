# SPDX-License-Identifier: GPL-2.0-only
# The library for links, its examples and its tests.

LINK := inmates/link
LINK_INCLUDE := -I$(LINK)/include -Idriver/include
LINK_HOST_CFLAGS := $(COMMON_CFLAGS) $(LINK_INCLUDE) -D_GNU_SOURCE

$(BUILD)/obj/link/sanitized/%.o: $(LINK)/%.c
	$(call step,CC)
	$(Q)$(CC) $(LINK_HOST_CFLAGS) $(SANITIZE) $(DEPFLAGS) -c -o $@ $<

$(BUILD)/tests/link-ring: $(BUILD)/obj/link/sanitized/tests/ring_test.o
	$(call step,LD)
	$(Q)$(CC) $(SANITIZE) -o $@ $^ -lcmocka

tidy-link:
	$(call tidy,$(wildcard $(LINK)/tests/*_test.c),$(LINK_HOST_CFLAGS))

UNIT_TESTS += $(BUILD)/tests/link-ring
TIDY_STEPS += tidy-link
