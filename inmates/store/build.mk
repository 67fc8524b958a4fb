# SPDX-License-Identifier: GPL-2.0-only
# The store: as a cell's image, as a Linux program, and its tool and tests.

STORE_OBJ := $(BUILD)/obj/store
STORE_CFLAGS := $(COMMON_CFLAGS) $(CALADAN_INCLUDE) -Iinmates/net/include -Iinmates/store \
	-Iinmates/caladan/replay \
	-D_GNU_SOURCE -DCLOISTER_VERSION='"$(VERSION)"'
# Optimised as a whole, since a request's way leads through many small files.
STORE_FAST := -flto -fno-pie -no-pie -fno-stack-protector -march=x86-64-v2
STORE_ON_LINUX := -DSTORE_DEFAULT_ADDRESS='"127.0.0.1"'

STORE_SOURCES := $(wildcard $(foreach part,base data log server commands,inmates/store/$(part)/*.c))
STORE_TOOL_SOURCES := $(wildcard inmates/store/tool/*.c)
STORE_TEST_SOURCES := $(wildcard inmates/store/tests/*.c)
# $(call store_objects,fast or sanitized,SOURCES)
store_objects = $(patsubst inmates/store/%.c,$(STORE_OBJ)/$(1)/%.o,$(2))

$(STORE_OBJ)/fast/%.o: inmates/store/%.c
	$(call step,CC)
	$(Q)$(CC) $(STORE_CFLAGS) $(STORE_FAST) $(STORE_ON_LINUX) $(DEPFLAGS) -c -o $@ $<

$(STORE_OBJ)/fast/main-in-cell.o: inmates/store/main.c
	$(call step,CC)
	$(Q)$(CC) $(STORE_CFLAGS) $(STORE_FAST) -DSTORE_DEFAULT_ADDRESS='"::"' $(DEPFLAGS) -c -o $@ $<

$(STORE_OBJ)/sanitized/%.o: inmates/store/%.c
	$(call step,CC)
	$(Q)$(CC) $(STORE_CFLAGS) -O1 $(SANITIZE) $(STORE_ON_LINUX) $(DEPFLAGS) -c -o $@ $<

STORE_OBJECTS := $(STORE_OBJ)/fast/watchdog.o $(call store_objects,fast,$(STORE_SOURCES)) \
	$(CALADAN_LIBRARY)
STORE_SANITIZED := $(call store_objects,sanitized,$(STORE_SOURCES)) $(CALADAN_SANITIZED)
link_store = $(Q)$(CC) $(STORE_CFLAGS) $(STORE_FAST) -flto-partition=one -o $@ $^

$(BUILD)/images/store: $(STORE_OBJ)/fast/main-in-cell.o $(STORE_OBJECTS) $(NET_LIBRARY)
	$(call step,LD)
	$(link_store) $(NET_DPDK_LIBS) -lm -Wl,--strip-debug

$(BUILD)/bin/cloister-store-server: $(STORE_OBJ)/fast/main.o $(STORE_OBJECTS) $(NET_SOCKETS_LIBRARY)
	$(call step,LD)
	$(link_store) -lm

# For traces it needs the store's own commands, parser and data structures.
$(BUILD)/bin/cloister-store: $(call store_objects,fast,$(STORE_TOOL_SOURCES)) \
		$(call caladan_objects,caladan,$(REPLAY_SOURCES)) $(STORE_OBJECTS) $(NET_SOCKETS_LIBRARY)
	$(call step,LD)
	$(link_store) -lhiredis -ljson-c -lz -lm

STORE_PROGRAMS := $(BUILD)/bin/cloister-store $(BUILD)/bin/cloister-store-server
STORE_TESTS := $(BUILD)/tests/store
STORE_UNIT_TESTS := $(patsubst inmates/store/tests/%.c,$(STORE_TESTS)/%,$(filter %_test.c,$(STORE_TEST_SOURCES)))

STORE_HARNESS := $(STORE_OBJ)/sanitized/tests/harness.o $(STORE_SANITIZED)

$(STORE_TESTS)/server: $(STORE_OBJ)/sanitized/main.o $(STORE_OBJ)/sanitized/watchdog.o \
	$(STORE_SANITIZED) $(NET_SOCKETS_SANITIZED)
$(STORE_TESTS)/tool: $(call store_objects,sanitized,$(STORE_TOOL_SOURCES)) \
	$(call caladan_objects,caladan-sanitized,$(REPLAY_SOURCES)) $(STORE_SANITIZED) $(NET_SOCKETS_SANITIZED)
$(STORE_UNIT_TESTS): $(STORE_TESTS)/%: $(STORE_OBJ)/sanitized/tests/%.o \
	$(STORE_HARNESS)
$(STORE_TESTS)/server $(STORE_TESTS)/tool $(STORE_UNIT_TESTS):
	$(call step,LD)
	$(Q)$(CC) $(SANITIZE) -o $@ $^ -lcmocka -lhiredis -ljson-c -lz -lm

$(BUILD)/fuzzers/redis: $(STORE_OBJ)/sanitized/tests/redis_fuzz.o $(STORE_HARNESS) \
	$(wildcard inmates/store/commands/*.c)
$(BUILD)/fuzzers/redis: FUZZ_LIBS := -lhiredis -lz -lm

# redis-tools has the server, which goes by its name. The package redis-server would start one.
REDIS_SERVER := $(BUILD)/redis/redis-server
$(REDIS_SERVER):
	$(call step,LN)
	$(Q)ln -sf /usr/bin/redis-check-rdb $@

$(STORE_TESTS)/with-clients: $(STORE_TESTS)/server $(STORE_TESTS)/tool $(STORE_PROGRAMS) $(REDIS_SERVER)
	$(call step,GEN)
	$(Q)printf '#!/bin/sh\nexec $(PYTHON) -m pytest -c ci/pytest.ini --rootdir . inmates/store/tests "$$@"\n' >$@
	$(Q)chmod +x $@

install-store: $(STORE_PROGRAMS)
	$(Q)install -D -m 755 -t $(DESTDIR)$(PREFIX)/bin $^

tidy-store:
	$(call tidy,$(wildcard inmates/store/*.c inmates/store/*/*.c),$(STORE_CFLAGS) $(STORE_ON_LINUX))

PRODUCTS += $(STORE_PROGRAMS) $(REDIS_SERVER)
ROOT_PROGRAMS += redis-cli redis-benchmark
IMAGES += $(BUILD)/images/store
UNIT_TESTS += $(STORE_UNIT_TESTS) $(STORE_TESTS)/with-clients
FUZZERS += redis
INSTALL_STEPS += install-store
TIDY_STEPS += tidy-store
