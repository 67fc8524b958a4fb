# SPDX-License-Identifier: GPL-2.0-only
#
# cloisterd, and the two programs for Linux cells that talk to it. All are static: the daemon starts
# itself anew for each link, and the others go into systems that we know nothing of.

DAEMON_SOURCES := $(wildcard tools/cloisterd/*.c tools/cloisterd/share/*.c tools/cloisterd/export/*.c)
DAEMON_TEST_SOURCES := $(wildcard tools/cloisterd/tests/*_test.c)
LINK_FUZZ_SOURCES := $(wildcard tools/cloisterd/tests/fuzz/*.c)
PROTOCOL_FUZZ_SOURCES := $(wildcard tools/cloisterd/tests/protocols/*.c)
FAKE_DRIVER_SOURCES := tools/cloisterd/tests/fake_driver.c tools/cloisterd/tests/reader.c
AGENT_SOURCES := $(wildcard tools/agent/*.c)
REQUEST_SOURCES := $(wildcard tools/request/*.c)
CELL_TOOLS := $(BUILD)/bin/cloister-agent $(BUILD)/bin/cloister-request

PRODUCTS += $(BUILD)/bin/cloisterd $(CELL_TOOLS)
UNIT_TESTS += $(DAEMON_TEST_SOURCES:tools/cloisterd/tests/%.c=$(BUILD)/tests/cloisterd/%)
FUZZERS += link protocols
INSTALL_STEPS += install-daemon
TIDY_STEPS += tidy-daemon
CELL_PROGRAMS += $(CELL_TOOLS)
CELL_MODULES += 9p 9pnet_fd
ROOT_MODULES += fuse

TOOLS_CFLAGS += $(CALADAN_INCLUDE)
DAEMON_LIBS := $(TOOLS_LIBS) -lseccomp -lfuse3 -Wl,--wrap=dlopen

$(BUILD)/bin/cloisterd: $(DAEMON_SOURCES:tools/%.c=$(TOOLS_OBJ)/%.o) $(TOOLS_OBJ)/libcloister.a \
		$(CALADAN_LIBRARY)
	$(call step,LD)
	$(Q)$(CC) -static -o $@ $^ $(DAEMON_LIBS)

$(BUILD)/bin/cloister-agent: $(AGENT_SOURCES:tools/%.c=$(TOOLS_OBJ)/%.o) $(TOOLS_OBJ)/libcloister.a
$(BUILD)/bin/cloister-request: $(REQUEST_SOURCES:tools/%.c=$(TOOLS_OBJ)/%.o) $(TOOLS_OBJ)/libcloister.a \
	$(LINK_LIBRARY)
$(TOOLS_OBJ)/request/%.o: TOOLS_CFLAGS += -Iinmates/lib/include
$(CELL_TOOLS):
	$(call step,LD)
	$(Q)$(CC) -static -s -Wl,--gc-sections -o $@ $^

$(TOOLS_SANITIZED)/libcloisterd.a: $(DAEMON_SOURCES:tools/%.c=$(TOOLS_SANITIZED)/%.o)
	$(call step,AR)
	$(Q)rm -f $@ && ar rcs $@ $^

$(BUILD)/tests/cloisterd/%: $(TOOLS_SANITIZED)/cloisterd/tests/%.o $(TOOLS_SANITIZED)/libcloisterd.a \
		$(TOOLS_SANITIZED)/libcloister.a $(CALADAN_SANITIZED)
	$(call step,LD)
	$(Q)$(CC) $(SANITIZE) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(DAEMON_LIBS) -lcmocka

$(BUILD)/fuzzers/link: $(LINK_FUZZ_SOURCES:tools/%.c=$(TOOLS_SANITIZED)/%.o) \
	$(TOOLS_SANITIZED)/libcloisterd.a $(TOOLS_SANITIZED)/libcloister.a

FAKE_DRIVER := $(FAKE_DRIVER_SOURCES:tools/%.c=$(TOOLS_SANITIZED)/%.o)
FAKE_DRIVER_WRAPS := $(patsubst %,-Xlinker --wrap=%,ioctl open poll clock_ns now_ms daemon_check \
	daemon_settle daemon_nudge routes_sweep)

$(BUILD)/tests/cloisterd/children_test: $(FAKE_DRIVER)
$(BUILD)/tests/cloisterd/children_test: private DAEMON_LIBS += $(FAKE_DRIVER_WRAPS)
$(BUILD)/fuzzers/protocols: $(PROTOCOL_FUZZ_SOURCES:tools/%.c=$(TOOLS_SANITIZED)/%.o) $(FAKE_DRIVER) \
	$(TOOLS_SANITIZED)/libcloisterd.a $(TOOLS_SANITIZED)/libcloister.a
$(BUILD)/fuzzers/protocols: FUZZ_LIBS := $(TOOLS_LIBS) $(FAKE_DRIVER_WRAPS)

install-daemon: $(BUILD)/bin/cloisterd $(CELL_TOOLS)
	$(Q)install -D -m 755 -t $(DESTDIR)$(PREFIX)/sbin $<
	$(Q)install -D -m 755 -t $(DESTDIR)$(PREFIX)/lib/cloister $(CELL_TOOLS)

tidy-daemon:
	$(call tidy,$(DAEMON_SOURCES) $(DAEMON_TEST_SOURCES) $(LINK_FUZZ_SOURCES) $(AGENT_SOURCES),$(TOOLS_CFLAGS))
	$(call tidy,$(PROTOCOL_FUZZ_SOURCES) $(FAKE_DRIVER_SOURCES),$(TOOLS_CFLAGS))
	$(call tidy,$(REQUEST_SOURCES),$(TOOLS_CFLAGS) -Iinmates/lib/include)
