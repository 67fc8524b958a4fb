# SPDX-License-Identifier: GPL-2.0-only
# The sockets and the stack below them, on the host. What they never call there stays unresolved.

SOCKETS_TEST_SOURCES := $(wildcard $(LIBOS)/sockets/tests/*.c)
SOCKETS_HOST_SOURCES := $(SOCKETS_TEST_SOURCES) $(wildcard $(LIBOS)/sockets/*.c) \
	$(filter-out %/driver.c %/runtime.c,$(wildcard $(LIBOS)/network/*.c)) \
	$(addprefix $(LIBOS)/,files/buffers.c files/queue.c time/timer.c tests/conformance/internet.c)
SOCKETS_HOST_OBJECTS := $(patsubst $(LIBOS)/%,$(LIBOS_OBJ)/sockets-host/%.o,$(SOCKETS_HOST_SOURCES))
SOCKETS_WRAPPED := socket socketpair bind listen connect accept accept4 shutdown getsockname \
	getpeername getsockopt setsockopt sendto recvfrom sendmmsg recvmmsg send recv write read \
	close ioctl poll

$(SOCKETS_HOST_OBJECTS): $(LIBOS_OBJ)/sockets-host/%.o: $(LIBOS)/%
	$(call step,CC)
	$(Q)$(CC) $(LIBOS_HOST_CFLAGS) $(SANITIZE) -fno-strict-aliasing $(DEPFLAGS) -c -o $@ $<

$(BUILD)/tests/libos-sockets: $(SOCKETS_HOST_OBJECTS) $(call lwip_objects,sanitized) \
		$(call net_objects,sanitized,$(NET_EMBEDDED_SOURCES) inmates/net/loop/shared.c)
	$(call step,LD)
	$(Q)$(CC) $(SANITIZE) -no-pie -o $@ $^ -lcmocka -lfdt $(SOCKETS_WRAPPED:%=-Wl,--wrap=%) \
		-Wl,--unresolved-symbols=ignore-in-object-files

tidy-libos-sockets:
	$(call tidy,$(SOCKETS_TEST_SOURCES),$(LIBOS_HOST_CFLAGS))

UNIT_TESTS += $(BUILD)/tests/libos-sockets
TIDY_STEPS += tidy-libos-sockets
