# SPDX-License-Identifier: GPL-2.0-only
# What the benchmarks build for their peers, when they run.

PEER_SOURCES := ci/benchmarks/programs
PEER_OBJ := $(BUILD)/obj/peers

# Inmates that run in a cell, under other hypervisors and under none.
$(PEER_OBJ)/%.o: $(PEER_SOURCES)/%.c
	$(call step,CC)
	$(Q)$(CC) $(INMATE_CFLAGS) -mgeneral-regs-only $(DEPFLAGS) -c -o $@ $<

PORTABLE_INMATES := $(addprefix $(BUILD)/bench/,exit-cost timer-path)
$(BUILD)/bench/exit-cost: $(INMATE_OBJ)/examples/exit-cost.c.o
$(BUILD)/bench/timer-path: $(PEER_OBJ)/timer-path.o
$(PORTABLE_INMATES): $(PEER_OBJ)/any-machine.o $(INMATE_LIBRARY) inmates/lib/inmate.ld
	$(call step,LD)
	$(link_inmate) -Wl,--wrap=start_inmate,--wrap=run_started_cpu,--wrap=main,--wrap=console_write

$(BUILD)/bench/testpmd-marks.so: $(PEER_SOURCES)/testpmd-marks.c
	$(call step,CC)
	$(Q)$(CC) $(COMMON_CFLAGS) $(NET_DPDK_CFLAGS) -shared -fPIC -o $@ $< -lrte_ethdev -lrte_eal

TIDY_STEPS += tidy-peers
tidy-peers:
	$(call tidy,$(addprefix $(PEER_SOURCES)/,any-machine.c timer-path.c),$(INMATE_CFLAGS))
	$(call tidy,$(PEER_SOURCES)/testpmd-marks.c,$(COMMON_CFLAGS) $(NET_DPDK_CFLAGS))
