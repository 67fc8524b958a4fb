# SPDX-License-Identifier: GPL-2.0-only
# The library OS, and the Linux programs that test it.

LIBOS := inmates/libos
LIBOS_OBJ := $(BUILD)/obj/libos
LIBOS_FLAGS := -D_GNU_SOURCE -Iinmates/caladan/include -I$(LIBOS) -I$(LIBOS_OBJ) \
	-Iinmates/net/include
# It follows the program's pointers, null or not, and leaves the vector registers to the program.
LIBOS_CFLAGS := $(CORE_PROGRAM_CFLAGS) $(LIBOS_FLAGS) -mgeneral-regs-only -fno-strict-aliasing \
	-fno-delete-null-pointer-checks
LIBOS_SOURCES := $(filter-out $(LIBOS)/tests/% %/vdso.c,$(wildcard $(LIBOS)/*/*.[cS]))
LIBOS_OBJECTS := $(patsubst inmates/%,$(LIBOS_OBJ)/%.o,$(LIBOS_SOURCES) $(CORE_LIBRARY_SOURCES) \
	$(CORE_TEXT_SOURCES) inmates/lib/console/printf.c inmates/lib/console/stack_protector.c)

$(LIBOS_OBJECTS): $(LIBOS_OBJ)/%.o: inmates/%
	$(call step,CC)
	$(Q)$(CC) $(LIBOS_CFLAGS) $(DEPFLAGS) -c -o $@ $<

# A call's way leads through many small files, so they are optimised as one. The table of calls
# stays out, since it gives them all one type. Across files, the guesses at unset variables are wrong.
LIBOS_MERGED_CFLAGS := -flto --param max-inline-insns-auto=40
$(filter-out %/program/calls.c.o,$(filter $(LIBOS_OBJ)/libos/%.c.o,$(LIBOS_OBJECTS))): \
	private LIBOS_CFLAGS += $(LIBOS_MERGED_CFLAGS)

$(LIBOS_OBJ)/libos/program/calls.c.o: $(LIBOS_OBJ)/call_names.h
$(LIBOS_OBJ)/call_names.h:
	$(call step,GEN)
	$(Q)$(CC) -E -dM -include asm/unistd.h -x c /dev/null | \
		sed -n 's/^.define __NR_\([a-z0-9_]*\) \([0-9]*\)$$/CALL(\1, \2)/p' >$@

$(LIBOS_OBJ)/libos/time/vdso_image.S.o: $(LIBOS_OBJ)/vdso.so
$(LIBOS_OBJ)/vdso.so: $(LIBOS)/time/vdso.c $(LIBOS)/time/vdso.ld
	$(call step,LD)
	$(Q)$(CC) $(LIBOS_CFLAGS) $(DEPFLAGS) -fPIC -shared -nostdlib -s -Wl,--build-id=none -o $@ $< \
		-Wl,-T,$(LIBOS)/time/vdso.ld,-soname,linux-vdso.so.1,--hash-style=both,--no-undefined

$(BUILD)/images/libos: private CORE_PROGRAM_LIBS := \
	$(subst program.ld,$(LIBOS)/libos.ld,$(CORE_PROGRAM_LIBS)) -lfdt \
	$(LIBOS_CFLAGS) $(LIBOS_MERGED_CFLAGS) -flto-partition=one -Wno-maybe-uninitialized
$(BUILD)/images/libos: $(LIBOS_OBJECTS) $(BUILD)/obj/net/embedded.o $(CORE_LIBRARY) $(LIBOS)/libos.ld
	$(call step,LD)
	$(link_core_program)

include $(LIBOS)/files/build.mk

IMAGES += $(BUILD)/images/libos

# The parts that need no kernel are tested on the host.

LIBOS_HOST_CFLAGS := $(COMMON_CFLAGS) $(CORE_INCLUDES) $(LIBOS_FLAGS)
LIBOS_HOST_SOURCES := $(wildcard $(LIBOS)/memory/*.c $(LIBOS)/tests/*.c) \
	$(addprefix $(LIBOS)/,base/heap.c base/lock.c base/words.c program/executable.c)
LIBOS_HOST_OBJECTS := $(patsubst $(LIBOS)/%,$(LIBOS_OBJ)/host/%.o,$(LIBOS_HOST_SOURCES))

$(LIBOS_HOST_OBJECTS): $(LIBOS_OBJ)/host/%.o: $(LIBOS)/%
	$(call step,CC)
	$(Q)$(CC) $(LIBOS_HOST_CFLAGS) $(SANITIZE) $(DEPFLAGS) -c -o $@ $<

$(BUILD)/tests/libos: $(LIBOS_HOST_OBJECTS)
	$(call step,LD)
	$(Q)$(CC) $(SANITIZE) -o $@ $^ -lcmocka

UNIT_TESTS += $(BUILD)/tests/libos

# Each folder of tests/ is a static Linux program.

LIBOS_TEST_CFLAGS = $(COMMON_CFLAGS) -D_GNU_SOURCE $(CORE_INCLUDES)
LIBOS_TEST_STRIP := -s
LIBOS_TEST_SOURCES := $(wildcard $(LIBOS)/tests/*/*.c)
LIBOS_TEST_NAMES := $(sort $(notdir $(patsubst %/,%,$(dir $(LIBOS_TEST_SOURCES)))))
LIBOS_TEST_IMAGES := $(LIBOS_TEST_NAMES:%=$(BUILD)/test-images/libos-%)
libos_test_objects = $(patsubst $(LIBOS)/%,$(LIBOS_OBJ)/%.o,$(1))

$(call libos_test_objects,$(LIBOS_TEST_SOURCES)): $(LIBOS_OBJ)/%.o: $(LIBOS)/%
	$(call step,CC)
	$(Q)$(CC) $(LIBOS_TEST_CFLAGS) $(DEPFLAGS) -c -o $@ $<

$(foreach name,$(LIBOS_TEST_NAMES),$(eval $(BUILD)/test-images/libos-$(name): \
	$(call libos_test_objects,$(wildcard $(LIBOS)/tests/$(name)/*.c))))
$(LIBOS_TEST_IMAGES):
	$(call step,LD)
	$(Q)$(CC) -static $(LIBOS_TEST_STRIP) -o $@ $^ $(LIBOS_TEST_LIBS)

$(BUILD)/test-images/libos-conformance-dynamic: \
		$(call libos_test_objects,$(wildcard $(LIBOS)/tests/conformance/*.c))
	$(call step,LD)
	$(Q)$(CC) -s -o $@ $^

# These two keep their symbols.
$(BUILD)/test-images/libos-crasher: LIBOS_TEST_STRIP :=
$(BUILD)/test-images/libos-crasher-dynamic: $(LIBOS_OBJ)/tests/crasher/crasher.c.o
	$(call step,LD)
	$(Q)$(CC) -o $@ $^

TEST_IMAGES += $(BUILD)/test-images/libos-crasher-dynamic
TEST_IMAGES += $(LIBOS_TEST_IMAGES) $(BUILD)/test-images/libos-conformance-dynamic
# The C library opens this itself, so nothing shows that a program needs it.
ROOT_FILES += $(foreach path,/usr/lib/x86_64-linux-gnu/libgcc_s.so.1,$(path):$(path))

# Two use DPDK. One is its own example, as it is in Debian's source package.

DPDK := $(BUILD)/deps/dpdk
LIBOS_DPDK_LIBS := -static -pthread -Wl,--no-warnings,--whole-archive -lrte_net_e1000 -lrte_bus_pci \
	-lrte_mempool_ring -Wl,--no-whole-archive -Wl,--start-group \
	$(addprefix -lrte_,ethdev net mbuf mempool ring pci meter eal telemetry kvargs) \
	-Wl,--end-group -lnuma -lbsd -lmd -lm
$(DPDK):
	$(Q)ci/deps source dpdk $@

$(LIBOS_OBJ)/tests/dma/dma.c.o: LIBOS_TEST_CFLAGS += $(NET_DPDK_CFLAGS)
$(BUILD)/test-images/libos-dma: LIBOS_TEST_LIBS := $(LIBOS_DPDK_LIBS)

$(BUILD)/test-images/dpdk-l2fwd: | $(DPDK)
	$(call step,LD)
	$(Q)$(CC) -O2 -w $$(pkg-config --cflags libdpdk) -s -o $@ $(DPDK)/examples/l2fwd/main.c \
		$(LIBOS_DPDK_LIBS)

TEST_IMAGES += $(BUILD)/test-images/dpdk-l2fwd

tidy-libos: $(LIBOS_OBJ)/call_names.h
	$(call tidy,$(filter %.c,$(LIBOS_SOURCES)) $(LIBOS)/time/vdso.c,$(LIBOS_CFLAGS))
	$(call tidy,$(wildcard $(LIBOS)/tests/*.c),$(LIBOS_HOST_CFLAGS))
	$(call tidy,$(LIBOS_TEST_SOURCES),$(LIBOS_TEST_CFLAGS) $(NET_DPDK_CFLAGS))

TIDY_STEPS += tidy-libos
