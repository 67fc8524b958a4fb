# SPDX-License-Identifier: GPL-2.0-only
# The network libraries, their examples and their tests.

NET_OBJ := $(BUILD)/obj/net
NET_CFLAGS := $(COMMON_CFLAGS) -Iinmates/net/include
NET_SOCKETS_SOURCES := $(wildcard inmates/net/loop/*.c inmates/net/sockets/*.c)
NET_SOCKETS_LIBRARY := $(BUILD)/lib/libcloister-net-sockets.a
NET_SOCKETS_SANITIZED := $(BUILD)/lib/libcloister-net-sockets-sanitized.a

# $(call net_objects,plain or sanitized,SOURCES)
net_objects = $(patsubst inmates/net/%.c,$(NET_OBJ)/$(1)/%.o,$(2))

$(NET_OBJ)/plain/%.o: inmates/net/%.c
	$(call step,CC)
	$(Q)$(CC) $(NET_CFLAGS) $(DEPFLAGS) -c -o $@ $<

$(NET_OBJ)/sanitized/%.o: inmates/net/%.c
	$(call step,CC)
	$(Q)$(CC) $(NET_CFLAGS) $(SANITIZE) $(DEPFLAGS) -c -o $@ $<

$(NET_SOCKETS_LIBRARY): $(call net_objects,plain,$(NET_SOCKETS_SOURCES))
$(NET_SOCKETS_SANITIZED): $(call net_objects,sanitized,$(NET_SOCKETS_SOURCES))
$(NET_SOCKETS_LIBRARY) $(NET_SOCKETS_SANITIZED):
	$(call step,AR)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

PRODUCTS += $(NET_SOCKETS_LIBRARY)
