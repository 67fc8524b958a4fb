# SPDX-License-Identifier: GPL-2.0-only
# The bare-metal inmate library, its examples and the inmates that the tests run.

# What every inmate is built with, here and through pkg-config.
INMATE_ABI_CFLAGS := -ffreestanding -fno-pie -mno-red-zone -fno-stack-protector \
	-fcf-protection=none -fno-asynchronous-unwind-tables -U_FORTIFY_SOURCE
INMATE_LIBS := -nostdlib -static -no-pie -Wl,-T,inmate.ld,--gc-sections,--build-id=none \
	-Wl,--start-group,-linmate,-lfdt,-lgcc,--end-group

INMATE_CFLAGS := $(COMMON_CFLAGS) $(INMATE_ABI_CFLAGS) -Iinmates/lib/include -ffunction-sections
INMATE_OBJ := $(BUILD)/obj/inmates
INMATE_LIBRARY := $(BUILD)/lib/libinmate.a
INMATE_SOURCES := $(filter-out inmates/lib/tests/%,$(wildcard inmates/lib/*/*.[cS])) \
	$(addprefix inmates/link/,end.c directory.c bare.c)
INMATE_EXAMPLES := $(wildcard inmates/examples/*.c)
INMATE_TESTS := $(wildcard inmates/tests/*/*.[cS])

inmate_objects = $(patsubst inmates/%,$(INMATE_OBJ)/%.o,$(1))
link_inmate = $(Q)$(CC) -o $@ $(filter %.o,$^) -Linmates/lib -L$(BUILD)/lib $(INMATE_LIBS)

# The library runs in handlers that save no vector register, and the tests look at those registers.
$(call inmate_objects,$(INMATE_SOURCES) $(INMATE_TESTS)): INMATE_CFLAGS += -mgeneral-regs-only

$(call inmate_objects,$(INMATE_SOURCES) $(INMATE_EXAMPLES) $(INMATE_TESTS)): \
		$(INMATE_OBJ)/%.o: inmates/%
	$(call step,CC)
	$(Q)$(CC) $(INMATE_CFLAGS) $(DEPFLAGS) -c -o $@ $<

$(INMATE_LIBRARY): $(call inmate_objects,$(INMATE_SOURCES))
	$(call step,AR)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

INMATE_IMAGES := $(patsubst inmates/examples/%.c,$(BUILD)/images/%,$(INMATE_EXAMPLES))
$(INMATE_IMAGES): $(BUILD)/images/%: $(INMATE_OBJ)/examples/%.c.o $(INMATE_LIBRARY) \
		inmates/lib/inmate.ld
	$(call step,LD)
	$(link_inmate)

# Each folder of inmates/tests is one image, but for what they have in common.
INMATE_TEST_NAMES := $(filter-out common,$(notdir $(wildcard inmates/tests/*)))
INMATE_TEST_IMAGES := $(addprefix $(BUILD)/test-images/,$(INMATE_TEST_NAMES))
$(foreach name,$(INMATE_TEST_NAMES),$(eval $(BUILD)/test-images/$(name): \
	$(call inmate_objects,$(filter inmates/tests/$(name)/% inmates/tests/common/%,$(INMATE_TESTS)))))
$(INMATE_TEST_IMAGES): $(INMATE_LIBRARY) inmates/lib/inmate.ld
	$(call step,LD)
	$(link_inmate)

# On the host, the library's string functions get a prefix, to stand beside the C library's.
INMATE_LIBC_NAMES := memchr memcmp memcpy memmove memset strchr strcmp strlen strncmp strnlen \
	strrchr strtoul
INMATE_HOST_CFLAGS := $(COMMON_CFLAGS) -Iinmates/lib/include
INMATE_HOST_OBJECTS := $(patsubst inmates/lib/%.c,$(INMATE_OBJ)/host/%.o,$(wildcard inmates/lib/text/*.c))
$(INMATE_HOST_OBJECTS): $(INMATE_OBJ)/host/%.o: inmates/lib/%.c
	$(call step,CC)
	$(Q)$(CC) $(INMATE_HOST_CFLAGS) $(SANITIZE) $(DEPFLAGS) \
		$(foreach name,$(INMATE_LIBC_NAMES),-D$(name)=inmate_$(name)) -c -o $@ $<

$(BUILD)/tests/inmate-text: inmates/lib/tests/text_test.c $(INMATE_HOST_OBJECTS)
	$(call step,LD)
	$(Q)$(CC) $(INMATE_HOST_CFLAGS) $(SANITIZE) -o $@ $^ -lcmocka

install-inmate-library: $(INMATE_LIBRARY)
	$(Q)install -D -m 644 -t $(DESTDIR)$(PREFIX)/lib/cloister $< inmates/lib/inmate.ld
	$(Q)install -D -m 644 -t $(DESTDIR)$(PREFIX)/include/cloister \
		hypervisor/include/cloister/*.h driver/include/cloister/*.h inmates/lib/include/cloister/*.h
	$(Q)install -D -m 644 -t $(DESTDIR)$(PREFIX)/include/cloister/inmate \
		inmates/lib/include/cloister/inmate/*.h
	$(Q)sed -e 's|@PREFIX@|$(PREFIX)|; s|@VERSION@|$(VERSION)|' \
		-e 's|@CFLAGS@|$(INMATE_ABI_CFLAGS)|; s|@LIBS@|$(INMATE_LIBS)|' \
		inmates/lib/cloister-inmate.pc.in | \
		install -D -m 644 /dev/stdin $(DESTDIR)$(PREFIX)/lib/pkgconfig/cloister-inmate.pc

tidy-inmates:
	$(call tidy,$(filter %.c,$(INMATE_SOURCES) $(INMATE_EXAMPLES) $(INMATE_TESTS)),$(INMATE_CFLAGS))
	$(call tidy,inmates/lib/tests/text_test.c,$(INMATE_HOST_CFLAGS))

PRODUCTS += $(INMATE_LIBRARY)
IMAGES += $(INMATE_IMAGES)
TEST_IMAGES += $(INMATE_TEST_IMAGES)
UNIT_TESTS += $(BUILD)/tests/inmate-text
INSTALL_STEPS += install-inmate-library
TIDY_STEPS += tidy-inmates

include $(wildcard inmates/*/build.mk)
