# SPDX-License-Identifier: GPL-2.0-only
#
# The fuzzers. A part adds a name to FUZZERS, and gives $(BUILD)/fuzzers/NAME its objects and
# FUZZ_LIBS. Short texts in any C files that it also depends on become its dictionary.
#
# As they are, they are unit tests. For `make fuzz`, a second make builds them into build/fuzz/ by
# the same rules, but with clang and libFuzzer.

# Of CPU time, for each
FUZZ_SECONDS ?= 600
FUZZ_DRIVER := short
FUZZ_PROGRAMS := $(FUZZERS:%=$(BUILD)/fuzzers/%)
FUZZ_RUNS := $(FUZZERS:%=fuzz-%)
UNIT_TESTS += $(FUZZ_PROGRAMS)

FUZZ_TRACE := -fsanitize=fuzzer-no-link -fno-sanitize-coverage=stack-depth \
	-fsanitize-coverage-ignorelist=ci/fuzz/ignored
# $(call fuzz_make,FOLDER,FLAGS). Warnings are gcc's business.
fuzz_make = $(submake) BUILD=$(BUILD)/$(1) CC=clang FUZZ_DRIVER=guided \
	SANITIZE='$(2) $(FUZZ_TRACE) -gline-tables-only -w' \
	FUZZ_ENGINE="$$(clang -print-file-name=libclang_rt.fuzzer_no_main-x86_64.a) -lstdc++ -lm"

.PHONY: fuzz fuzzers fuzz-coverage $(FUZZ_RUNS)
fuzz: packages
	+$(call fuzz_make,fuzz,$(SANITIZE)) --keep-going $(FUZZ_RUNS)

fuzzers:
	+$(call fuzz_make,fuzz,$(SANITIZE)) $(FUZZERS:%=$(BUILD)/fuzz/fuzzers/%)

fuzz-coverage: packages
	+$(call fuzz_make,fuzz-coverage,-fprofile-instr-generate -fcoverage-mapping) \
		$(FUZZERS:%=$(BUILD)/fuzz-coverage/fuzzers/%)
	$(Q)ci/fuzz/coverage $(BUILD) $(FUZZERS)

$(FUZZ_RUNS): fuzz-%: $(BUILD)/fuzzers/%
	$(Q)ci/fuzz/run $< $(FUZZ_SECONDS)

# Outside obj/, so that statics.ld leaves their variables alone.
$(BUILD)/fuzzers/%.o: ci/fuzz/%.c ci/fuzz/fuzz.h
	$(call step,CC)
	$(Q)$(CC) $(COMMON_CFLAGS) -c -o $@ $<

$(FUZZ_PROGRAMS): $(BUILD)/fuzzers/fuzz.o $(BUILD)/fuzzers/$(FUZZ_DRIVER).o ci/fuzz/statics.ld
	$(call step,LD)
	$(Q)grep -ohE '"[[:alnum:]:,.*+-]{2,24}"' /dev/null $(filter %.c,$^) | sort -u >$@.dict
	$(Q)echo '"\xff\xff\xff\xff"' >>$@.dict
	$(Q)$(CC) $(SANITIZE) -T ci/fuzz/statics.ld -o $@ $(filter %.o,$^) $(filter %.a,$^) \
		$(FUZZ_LIBS) $(FUZZ_ENGINE) -lcmocka
