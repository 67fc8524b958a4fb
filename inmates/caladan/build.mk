# SPDX-License-Identifier: GPL-2.0-only
# Caladan, its command and its tests. Its users need CALADAN_INCLUDE and one of the two archives.

CALADAN_INCLUDE := -Iinmates/caladan/include
CALADAN_LIBRARY := $(BUILD)/lib/libcaladan.a
CALADAN_SANITIZED := $(BUILD)/obj/caladan-sanitized/libcaladan.a

CALADAN_CFLAGS := $(COMMON_CFLAGS) $(CALADAN_INCLUDE) -Iinmates/lib/include \
	-D_GNU_SOURCE -msse4.2 -fno-strict-aliasing
CALADAN_SOURCES := $(wildcard inmates/caladan/lib/*.c inmates/caladan/devices/*.c \
	inmates/caladan/files/*.c inmates/caladan/export/*.c inmates/caladan/trace/*.c)
REPLAY_SOURCES := $(wildcard inmates/caladan/replay/*.c)
CALADAN_COMMAND_SOURCES := $(wildcard inmates/caladan/command/*.c) $(REPLAY_SOURCES)
CALADAN_TESTS := $(wildcard inmates/caladan/tests/*_test.c)
caladan_objects = $(patsubst inmates/caladan/%.c,$(BUILD)/obj/$(1)/%.o,$(2))

$(BUILD)/obj/caladan/%.o: inmates/caladan/%.c
	$(call step,CC)
	$(Q)$(CC) $(CALADAN_CFLAGS) $(DEPFLAGS) -c -o $@ $<

$(BUILD)/obj/caladan-sanitized/%.o: inmates/caladan/%.c
	$(call step,CC)
	$(Q)$(CC) $(CALADAN_CFLAGS) -O1 $(SANITIZE) $(DEPFLAGS) -c -o $@ $<

$(CALADAN_LIBRARY): $(call caladan_objects,caladan,$(CALADAN_SOURCES))
$(CALADAN_SANITIZED): $(call caladan_objects,caladan-sanitized,$(CALADAN_SOURCES))
$(CALADAN_LIBRARY) $(CALADAN_SANITIZED): $(BUILD)/obj/link/linux/end.o $(BUILD)/obj/link/linux/device.o
$(CALADAN_LIBRARY) $(CALADAN_SANITIZED):
	$(call step,AR)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/tests/caladan/%: $(BUILD)/obj/caladan-sanitized/tests/%.o $(CALADAN_SANITIZED)
	$(call step,LD)
	$(Q)$(CC) $(SANITIZE) -o $@ $^ -lcmocka

$(BUILD)/fuzzers/caladan: $(call caladan_objects,caladan-sanitized,$(wildcard inmates/caladan/tests/fuzz/*.c)) \
	$(CALADAN_SANITIZED)

$(BUILD)/bin/caladan: $(call caladan_objects,caladan,$(CALADAN_COMMAND_SOURCES)) $(CALADAN_LIBRARY)
	$(call step,LD)
	$(Q)$(CC) -o $@ $^ -ljson-c

$(BUILD)/tests/caladan/command: $(call caladan_objects,caladan-sanitized,$(CALADAN_COMMAND_SOURCES)) \
		$(CALADAN_SANITIZED)
	$(call step,LD)
	$(Q)$(CC) $(SANITIZE) -o $@ $^ -ljson-c

$(BUILD)/tests/caladan/trace_test: | $(BUILD)/tests/caladan/command

CALADAN_PROGRAMS := $(addprefix $(BUILD)/test-images/caladan-,exercise bench scale)
$(CALADAN_PROGRAMS): $(BUILD)/test-images/caladan-%: $(BUILD)/obj/caladan/tests/%.o $(CALADAN_LIBRARY)
	$(call step,LD)
	$(Q)$(CC) -static -o $@ $^

install-caladan: $(CALADAN_LIBRARY) $(BUILD)/bin/caladan
	$(Q)install -D -m 755 -t $(DESTDIR)$(PREFIX)/bin $(BUILD)/bin/caladan
	$(Q)install -D -m 644 -t $(DESTDIR)$(PREFIX)/lib/cloister $(CALADAN_LIBRARY)
	$(Q)install -D -m 644 -t $(DESTDIR)$(PREFIX)/include inmates/caladan/include/*.h
	$(Q)install -D -m 644 -t $(DESTDIR)$(PREFIX)/include/caladan inmates/caladan/include/caladan/*.h
	$(Q)sed 's|@PREFIX@|$(PREFIX)|; s|@VERSION@|$(VERSION)|' inmates/caladan/caladan.pc.in | \
		install -D -m 644 /dev/stdin $(DESTDIR)$(PREFIX)/lib/pkgconfig/caladan.pc

tidy-caladan:
	$(call tidy,$(wildcard inmates/caladan/*/*.c inmates/caladan/tests/fuzz/*.c),$(CALADAN_CFLAGS))

PRODUCTS += $(CALADAN_LIBRARY) $(BUILD)/bin/caladan
TEST_IMAGES += $(CALADAN_PROGRAMS)
UNIT_TESTS += $(CALADAN_TESTS:inmates/caladan/tests/%.c=$(BUILD)/tests/caladan/%)
FUZZERS += caladan
INSTALL_STEPS += install-caladan
TIDY_STEPS += tidy-caladan
