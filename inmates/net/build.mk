# SPDX-License-Identifier: GPL-2.0-only
#
# The network libraries, their examples and their tests. A program links either
# $(NET_SOCKETS_LIBRARY), or $(NET_LIBRARY) and $(NET_DPDK_LIBS).

NET_LIBRARY := $(BUILD)/lib/libcloister-net.a
NET_SOCKETS_LIBRARY := $(BUILD)/lib/libcloister-net-sockets.a
NET_SOCKETS_SANITIZED := $(BUILD)/lib/libcloister-net-sockets-sanitized.a

# DPDK's drivers register themselves, so nothing refers to them and they are linked whole.
NET_DPDK_DRIVERS ?= net_e1000 net_ixgbe net_iavf net_virtio
NET_DPDK_PARTS := ethdev net mbuf mempool ring pci meter hash rcu security cryptodev common_iavf \
	eal telemetry kvargs
# $(call dpdk_libs,DRIVERS)
dpdk_libs = -static -pthread -Wl,--gc-sections,--wrap=dlopen,--wrap=getpwuid,--wrap=getaddrinfo \
	-Wl,--wrap=eal_cpu_socket_id,--whole-archive \
	$(addprefix -lrte_,$(1) bus_pci bus_vdev mempool_ring) -Wl,--no-whole-archive \
	-Wl,--start-group $(addprefix -lrte_,$(NET_DPDK_PARTS)) -Wl,--end-group -lnuma -lbsd -lmd -lm
NET_DPDK_LIBS := $(call dpdk_libs,$(NET_DPDK_DRIVERS))

LWIP := $(BUILD)/deps/lwip
LWIP_PARTS := $(addprefix core/,def inet_chksum init ip mem netif pbuf tcp tcp_in tcp_out udp \
	$(addprefix ipv4/,dhcp etharp icmp ip4 ip4_addr ip4_frag) \
	$(addprefix ipv6/,ethip6 icmp6 ip6 ip6_addr ip6_frag mld6 nd6)) netif/ethernet
$(LWIP):
	$(Q)ci/deps source lwip $@

NET_OBJ := $(BUILD)/obj/net
NET_CFLAGS := $(COMMON_CFLAGS) -Iinmates/net/include
NET_STACK_CFLAGS := $(NET_CFLAGS) -fno-strict-aliasing -Iinmates/net/stack -isystem $(LWIP)/src/include
NET_DPDK_CFLAGS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags libdpdk)) -Iinmates/lib/include
# The stack, lwIP and the device are optimised as one, since a packet's way leads through them all.
NET_MERGED_CFLAGS := -flto -O2 --param max-inline-insns-auto=60 -fno-pie -fno-stack-protector \
	-march=x86-64-v2 -DLWIP_NOASSERT
# In the library OS it leaves the vector registers and the thread's segment to the program.
NET_EMBEDDED_CFLAGS := $(filter-out -fno-pie,$(NET_MERGED_CFLAGS)) -fPIE -mgeneral-regs-only \
	-fcf-protection=none -U_FORTIFY_SOURCE -ffunction-sections
NET_DRIVER_CFLAGS := $(filter-out -fno-pie,$(NET_MERGED_CFLAGS)) -fPIE

NET_LOOP_SOURCES := $(wildcard inmates/net/loop/*.c)
NET_SOCKETS_SOURCES := $(NET_LOOP_SOURCES) $(wildcard inmates/net/sockets/*.c)
NET_STACK_SOURCES := $(wildcard inmates/net/stack/*.c)
NET_DPDK_SOURCES := $(wildcard inmates/net/dpdk/*.c)
NET_EMBEDDED_SOURCES := inmates/net/loop/timers.c inmates/net/embedded/embedded.c \
	$(filter-out %/open.c %/environment.c,$(NET_STACK_SOURCES))
NET_DRIVER_SOURCES := $(addprefix inmates/net/,driver/main.c stack/environment.c loop/address.c \
	loop/shared.c) $(NET_DPDK_SOURCES)
NET_EXAMPLE_SOURCES := $(wildcard inmates/net/examples/*.c)
NET_TEST_SOURCES := $(wildcard inmates/net/tests/*.c)

# $(call net_objects,FLAVOUR,SOURCES) and $(call lwip_objects,FLAVOUR)
net_objects = $(patsubst inmates/net/%.c,$(NET_OBJ)/$(1)/%.o,$(2))
lwip_objects = $(LWIP_PARTS:%=$(NET_OBJ)/$(1)/lwip/%.o)

# $(call net_flavour,NAME,FLAGS)
define net_flavour
$(NET_OBJ)/$(1)/%.o: inmates/net/%.c
	$$(call step,CC)
	$$(Q)$$(CC) $$(NET_STACK_CFLAGS) $$(NET_OWN_CFLAGS) $(2) $$(DEPFLAGS) -c -o $$@ $$<
$(call lwip_objects,$(1)): $(NET_OBJ)/$(1)/lwip/%.o: inmates/net/stack/lwipopts.h | $(LWIP)
	$$(call step,CC)
	$$(Q)$$(CC) $$(NET_STACK_CFLAGS) $$(NET_OWN_CFLAGS) $(2) -w $$(DEPFLAGS) -c -o $$@ $(LWIP)/src/$$*.c
$(call net_objects,$(1),$(sort $(NET_STACK_SOURCES) $(NET_EMBEDDED_SOURCES) $(NET_DRIVER_SOURCES) \
	$(NET_TEST_SOURCES))): | $(LWIP)
$(NET_OBJ)/$(1)/dpdk/%.o: NET_OWN_CFLAGS = $$(NET_DPDK_CFLAGS)
# lwIP's source is used as it is; these calls of its reach us instead.
$(NET_OBJ)/$(1)/lwip/core/ipv%.o: NET_OWN_CFLAGS := -Dtcp_input=connections_input
$(NET_OBJ)/$(1)/lwip/core/tcp_out.o: NET_OWN_CFLAGS := -Dip4_output_if=output_tcp_ipv4 \
	-Dip6_output_if=output_tcp_ipv6
endef
$(eval $(call net_flavour,plain,))
$(eval $(call net_flavour,sanitized,$(SANITIZE)))
$(eval $(call net_flavour,merged,$(NET_MERGED_CFLAGS)))
$(eval $(call net_flavour,embedded,$(NET_EMBEDDED_CFLAGS)))
$(eval $(call net_flavour,driver,$(NET_DRIVER_CFLAGS)))

# Only the interface's names stay visible, so lwIP's cannot clash with a program's.
$(NET_OBJ)/cloister-net.o: $(call lwip_objects,merged) $(LINK_LINUX_OBJECTS) \
		$(call net_objects,merged,$(NET_LOOP_SOURCES) $(NET_STACK_SOURCES) $(NET_DPDK_SOURCES))
	$(call step,LD)
	$(Q)$(CC) -g $(NET_MERGED_CFLAGS) -flto-partition=one -flinker-output=nolto-rel -r -o $@ $^
	$(Q)objcopy --wildcard --keep-global-symbol='net_*' --keep-global-symbol='__wrap_*' $@

# For the library OS: the stack that it holds, and the program that drives its NIC.
$(NET_OBJ)/embedded.o: $(call lwip_objects,embedded) \
		$(call net_objects,embedded,$(NET_EMBEDDED_SOURCES))
	$(call step,LD)
	$(Q)$(CC) -g $(NET_EMBEDDED_CFLAGS) -flto-partition=one -flinker-output=nolto-rel -r -o $@ $^
	$(Q)objcopy --wildcard $(foreach name,net embedded addresses frame,-G '$(name)_*') $@

$(BUILD)/images/libos-nic: $(call net_objects,driver,$(NET_DRIVER_SOURCES)) $(LINK_LINUX_OBJECTS)
	$(call step,LD)
	$(Q)$(CC) $(NET_DRIVER_CFLAGS) -s -o $@ $^ $(patsubst -static,-static-pie,$(NET_DPDK_LIBS))

$(NET_LIBRARY): $(NET_OBJ)/cloister-net.o
$(NET_SOCKETS_LIBRARY): $(call net_objects,plain,$(NET_SOCKETS_SOURCES))
$(NET_SOCKETS_SANITIZED): $(call net_objects,sanitized,$(NET_SOCKETS_SOURCES))
$(NET_LIBRARY) $(NET_SOCKETS_LIBRARY) $(NET_SOCKETS_SANITIZED):
	$(call step,AR)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

NET_IMAGES := $(patsubst inmates/net/examples/%.c,$(BUILD)/images/%,$(NET_EXAMPLE_SOURCES))
NET_TEST_IMAGES := $(addprefix $(BUILD)/test-images/,tcp-echo udp-load tcp-echo-linux \
	udp-load-linux udp-echo-linux)
$(NET_IMAGES): $(BUILD)/images/%: $(NET_OBJ)/plain/examples/%.o
$(addprefix $(BUILD)/test-images/,tcp-echo tcp-echo-linux): $(NET_OBJ)/plain/tests/tcp-echo.o
$(addprefix $(BUILD)/test-images/,udp-load udp-load-linux): $(NET_OBJ)/plain/tests/udp-load.o
$(BUILD)/test-images/udp-echo-linux: $(NET_OBJ)/plain/examples/udp-echo.o
$(NET_IMAGES) $(filter-out %-linux,$(NET_TEST_IMAGES)): $(NET_LIBRARY)
	$(call step,LD)
	$(Q)$(CC) -o $@ $(filter %.o,$^) $(NET_LIBRARY) $(NET_DPDK_LIBS) -Wl,--strip-debug
$(filter %-linux,$(NET_TEST_IMAGES)): $(NET_SOCKETS_LIBRARY)
	$(call step,LD)
	$(Q)$(CC) -o $@ $(filter %.o,$^) $(NET_SOCKETS_LIBRARY) -static -s

# Only the benchmark of stock servers uses these, so they stay out of the emulated machine's files.
NET_BENCH_PROGRAMS := $(addprefix $(BUILD)/bench/,request-load socket-echo middlebox-linux)
$(BUILD)/bench/request-load: $(NET_OBJ)/plain/tests/request-load.o $(NET_LIBRARY)
$(BUILD)/bench/request-load: NET_BENCH_LIBS := $(NET_DPDK_LIBS)
$(BUILD)/bench/socket-echo: $(NET_OBJ)/plain/tests/socket-echo.o
$(BUILD)/bench/middlebox-linux: $(NET_OBJ)/plain/examples/middlebox.o $(call lwip_objects,merged) \
	$(call net_objects,merged,$(NET_LOOP_SOURCES) $(NET_STACK_SOURCES) inmates/net/tests/raw-sockets.c)
$(NET_BENCH_PROGRAMS):
	$(call step,LD)
	$(Q)$(CC) $(NET_MERGED_CFLAGS) -static -s -o $@ $^ $(NET_BENCH_LIBS)

# The examples' servers, as Debian builds them.
MEMCACHED := $(BUILD)/deps/memcached/usr/bin/memcached
HAPROXY := $(BUILD)/deps/haproxy/usr/sbin/haproxy
$(MEMCACHED) $(HAPROXY):
	$(Q)ci/deps binary $(@F) $(BUILD)/deps/$(@F)
ROOT_FILES += $(MEMCACHED):/usr/bin/memcached $(HAPROXY):/usr/sbin/haproxy
ROOT_PROGRAMS += $(BUILD)/redis/redis-server

NET_ON_WIRE := $(call lwip_objects,sanitized) $(call net_objects,sanitized,$(NET_LOOP_SOURCES) \
	$(NET_STACK_SOURCES) inmates/net/tests/wire.c)
NET_TEST_OBJ := $(NET_OBJ)/sanitized/tests
NET_UNIT_TESTS := $(addprefix $(BUILD)/tests/net-,sockets interface stack open)
$(NET_TEST_OBJ)/interface_on_wire.o: inmates/net/tests/interface_test.c
	$(call step,CC)
	$(Q)$(CC) $(NET_CFLAGS) $(SANITIZE) $(DEPFLAGS) -DPEER='"10.0.0.2"' -c -o $@ $<
$(BUILD)/tests/net-sockets: $(NET_TEST_OBJ)/interface_test.o $(NET_SOCKETS_SANITIZED)
$(BUILD)/tests/net-interface: $(NET_TEST_OBJ)/interface_on_wire.o $(NET_ON_WIRE)
$(BUILD)/tests/net-stack: $(NET_TEST_OBJ)/stack_test.o $(NET_ON_WIRE)
$(BUILD)/tests/net-open: $(NET_TEST_OBJ)/open_test.o $(NET_ON_WIRE)
$(NET_UNIT_TESTS): $(NET_TEST_OBJ)/peers.o
	$(call step,LD)
	$(Q)$(CC) $(SANITIZE) -o $@ $^ -lcmocka

# $(call net_pkg_config,NAME,WHAT,LIBS)
net_pkg_config = $(Q)sed -e 's|@PREFIX@|$(PREFIX)|; s|@VERSION@|$(VERSION)|; s|@NAME@|$(1)|' \
	-e 's|@WHAT@|$(2)|; s|@LIBS@|$(3)|' inmates/net/cloister-net.pc.in | \
	install -D -m 644 /dev/stdin $(DESTDIR)$(PREFIX)/lib/pkgconfig/$(1).pc

install-net: $(NET_LIBRARY) $(NET_SOCKETS_LIBRARY)
	$(Q)install -D -m 644 -t $(DESTDIR)$(PREFIX)/lib/cloister $^
	$(Q)install -D -m 644 -t $(DESTDIR)$(PREFIX)/include/cloister inmates/net/include/cloister/*.h
	$(Q)install -D -m 644 $(LWIP)/COPYING $(DESTDIR)$(PREFIX)/share/doc/cloister/COPYING.lwip
	$(call net_pkg_config,cloister-net,on a NIC,$(NET_DPDK_LIBS))
	$(call net_pkg_config,cloister-net-sockets,on the sockets of Linux,)

tidy-net: | $(LWIP)
	$(call tidy,$(NET_SOCKETS_SOURCES) $(NET_STACK_SOURCES) $(NET_EXAMPLE_SOURCES) \
		$(NET_TEST_SOURCES) $(wildcard inmates/net/embedded/*.c inmates/net/driver/*.c), \
		$(NET_STACK_CFLAGS))
	$(call tidy,$(NET_DPDK_SOURCES),$(NET_STACK_CFLAGS) $(NET_DPDK_CFLAGS))

PRODUCTS += $(NET_LIBRARY) $(NET_SOCKETS_LIBRARY)
IMAGES += $(NET_IMAGES) $(BUILD)/images/libos-nic
TEST_IMAGES += $(NET_TEST_IMAGES)
UNIT_TESTS += $(NET_UNIT_TESTS)
INSTALL_STEPS += install-net
TIDY_STEPS += tidy-net

# It needs the names of both this file and the library OS's.
include inmates/libos/sockets/tests/build.mk
