# SPDX-License-Identifier: GPL-2.0-only
# Caladan and the links' library, as the library OS has them. files/storage_libc.c has the C library.

LIBOS_CALADAN_SOURCES := $(filter-out %/error.c,$(wildcard inmates/caladan/lib/*.c)) \
	$(wildcard inmates/caladan/files/*.c inmates/caladan/export/*.c) \
	$(addprefix inmates/caladan/devices/,limited.c nvme.c served.c)
LIBOS_CALADAN_LIBC := aligned_alloc calloc clock_gettime __errno_location free getrandom mmap munmap \
	poll reallocarray strerror
LIBOS_CALADAN_OBJECTS := $(LIBOS_CALADAN_SOURCES:inmates/%=$(LIBOS_OBJ)/%.o)
LIBOS_LINK_OBJECTS := $(addprefix $(LIBOS_OBJ)/link/,end.c.o directory.c.o core-common.c.o)

# A CPU with XSAVE and FSGSBASE has SSE4.2, whose CRC32 needs no vector register.
$(LIBOS_CALADAN_OBJECTS): LIBOS_CFLAGS += -mcrc32 '-D__builtin_cpu_supports(feature)=1' \
	$(foreach name,$(LIBOS_CALADAN_LIBC),-D$(name)=storage_$(name))
$(LIBOS_CALADAN_OBJECTS) $(LIBOS_LINK_OBJECTS): $(LIBOS_OBJ)/%.o: inmates/%
	$(call step,CC)
	$(Q)$(CC) $(LIBOS_CFLAGS) $(DEPFLAGS) -c -o $@ $<

$(BUILD)/images/libos: $(LIBOS_CALADAN_OBJECTS) $(LIBOS_LINK_OBJECTS)
