# SPDX-License-Identifier: GPL-2.0-only
# Each model becomes a verifier, and a script that runs it as a unit test.

MODELS := $(patsubst ci/models/%.pml,$(BUILD)/models/%,$(wildcard ci/models/*.pml))
UNIT_TESTS += $(MODELS:=/check)

$(BUILD)/models/%/pan: ci/models/%.pml ci/models/steps.inc
	$(call step,SPIN)
	$(Q)cd $(@D) && spin -a $(abspath $<) && $(CC) -w -DSAFETY -DNOFAIR -o pan pan.c

$(BUILD)/models/%/check: $(BUILD)/models/%/pan
	$(Q)printf '#!/bin/sh\nexec ci/models/check ci/models/$*.pml $<\n' >$@
	$(Q)chmod +x $@
