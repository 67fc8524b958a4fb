# SPDX-License-Identifier: GPL-2.0-only
# Links for Linux programs, the examples and the tests. libinmate.a and libcore.a hold the rest.

LINK := inmates/link
LINK_OBJ := $(BUILD)/obj/link
LINK_LIBRARY := $(BUILD)/lib/libcloister-link.a
LINK_LINUX_CFLAGS := $(COMMON_CFLAGS) -Iinmates/lib/include -D_GNU_SOURCE
LINK_LINUX_OBJECTS := $(LINK_OBJ)/linux/end.o $(LINK_OBJ)/linux/device.o

# $(call link_flavour,NAME,FLAGS)
define link_flavour
$(LINK_OBJ)/$(1)/%.o: $(LINK)/%.c
	$$(call step,CC)
	$$(Q)$$(CC) $(2) $$(DEPFLAGS) -c -o $$@ $$<
endef
$(eval $(call link_flavour,linux,$$(LINK_LINUX_CFLAGS)))
$(eval $(call link_flavour,sanitized,$$(LINK_LINUX_CFLAGS) $$(SANITIZE)))
$(eval $(call link_flavour,bare,$$(INMATE_CFLAGS) -DFOR_BARE))
$(eval $(call link_flavour,core,$$(CORE_PROGRAM_CFLAGS) -DFOR_CORE))

$(LINK_LIBRARY): $(LINK_LINUX_OBJECTS)
	$(call step,AR)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/images/link-client: $(LINK_OBJ)/bare/examples/link-client.o
$(BUILD)/test-images/link-bare: $(LINK_OBJ)/bare/tests/exercise.o
$(BUILD)/images/link-client $(BUILD)/test-images/link-bare: $(INMATE_LIBRARY) inmates/lib/inmate.ld
	$(call step,LD)
	$(link_inmate)

$(BUILD)/images/link-server: $(LINK_OBJ)/core/examples/link-server.o
$(BUILD)/test-images/link-core: $(LINK_OBJ)/core/tests/exercise.o
$(BUILD)/images/tidal-server: $(LINK_OBJ)/core/examples/tidal-server.o
$(BUILD)/images/link-server $(BUILD)/images/tidal-server $(BUILD)/test-images/link-core: \
		$(CORE_LIBRARY) $(CORE)/lib/program.ld
	$(call step,LD)
	$(link_core_program)

$(BUILD)/test-images/link-linux: $(LINK_OBJ)/linux/tests/exercise.o $(LINK_LIBRARY)
	$(call step,LD)
	$(Q)$(CC) -static -s -o $@ $^

$(BUILD)/tests/link-ring: $(LINK_OBJ)/sanitized/tests/ring_test.o
	$(call step,LD)
	$(Q)$(CC) $(SANITIZE) -o $@ $^ -lcmocka

install-link: $(LINK_LIBRARY)
	$(Q)install -D -m 644 -t $(DESTDIR)$(PREFIX)/lib/cloister $<
	$(Q)sed 's|@PREFIX@|$(PREFIX)|; s|@VERSION@|$(VERSION)|' $(LINK)/cloister-link.pc.in | \
		install -D -m 644 /dev/stdin $(DESTDIR)$(PREFIX)/lib/pkgconfig/cloister-link.pc

tidy-link:
	$(call tidy,$(LINK)/device.c $(wildcard $(LINK)/tests/*.c),$(LINK_LINUX_CFLAGS))
	$(call tidy,$(LINK)/examples/link-client.c,$(INMATE_CFLAGS))
	$(call tidy,$(wildcard $(LINK)/core*.c) $(wildcard $(LINK)/examples/*-server.c),$(CORE_PROGRAM_CFLAGS))

PRODUCTS += $(LINK_LIBRARY)
IMAGES += $(BUILD)/images/link-client $(BUILD)/images/link-server $(BUILD)/images/tidal-server
TEST_IMAGES += $(addprefix $(BUILD)/test-images/link-,bare core linux)
ROOT_PROGRAMS += chrt
UNIT_TESTS += $(BUILD)/tests/link-ring
INSTALL_STEPS += install-link
TIDY_STEPS += tidy-link
