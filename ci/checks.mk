# SPDX-License-Identifier: GPL-2.0-only
#
# The targets that work in a fresh clone with no other step. Each installs what is missing, and
# only then starts the make that needs it.

PYTHON := /usr/bin/python3
JOBS ?= $(shell nproc)
# How many machines the system tests run at once; each keeps more than one core busy at times.
MACHINES ?= 2
# pytest's arguments, such as TESTS='ci/tests/test_vm.py -k share'
TESTS ?= ci/tests
# amd or intel, for the machines that name none
export VENDOR ?= amd

submake = $(Q)$(MAKE) --no-print-directory $(if $(findstring jobserver,$(MAKEFLAGS)),,-j$(JOBS))

.PHONY: demo bench bench-short soak test test-long test-intel unit-test system-test lint
demo: packages
	$(Q)ci/vm ci/guest/demo

bench: packages
	$(Q)ci/bench $(BENCHMARKS)

bench-short: packages
	$(Q)ci/bench --short

test: unit-test
	+$(submake) system-test

test-long:
	+$(submake) system-test FULL_COUNTS=1 MACHINES=1 TESTS='-m "long or long_only" ci/tests'

OPERATIONS ?= 10000
SEED ?= 1
soak:
	+$(submake) system-test OPERATIONS=$(OPERATIONS) SEED=$(SEED) MACHINES=0 \
		TESTS='-s ci/tests/test_soak.py -k random_operations'

test-intel:
	+$(submake) system-test VENDOR=intel

unit-test: packages
	+$(submake) --output-sync run-unit-tests

system-test: packages kernels
	+$(submake) all $(TEST_IMAGES) bochs-files
	$(Q)$(PYTHON) -m pytest -c ci/pytest.ini --rootdir . -n $(MACHINES) --dist loadfile \
		--durations 5 $(TESTS)

UNIT_TEST_RUNS := $(UNIT_TESTS:=.run)
.PHONY: run-unit-tests $(UNIT_TEST_RUNS)
run-unit-tests: $(UNIT_TEST_RUNS)
	@echo '$(words $(UNIT_TESTS)) unit test programs passed'
$(UNIT_TEST_RUNS): %.run: %
	@printf '  %-7s %s\n' TEST $<
	$(Q)$< >$<.log 2>&1 || { cat $<.log; exit 1; }

# $(call sources,PATTERN) and $(call scripts,INTERPRETER)
PARTS := $(wildcard .ci ci configs driver hypervisor inmates tools)
sources = $(shell find $(PARTS) -type f -name '$(1)')
scripts = $(shell grep -rlIx '$(HASH)!$(1)' $(PARTS) --exclude='*.py' --exclude='*.sh')
HASH := \#
PYTHON_SOURCES = $(call sources,*.py) $(call scripts,$(PYTHON))

TIDY_STEPS += lint-format lint-shell lint-python tidy-ci
lint: packages kernels
	$(Q)$(MAKE) --no-print-directory --keep-going $(TIDY_STEPS)
	@echo 'lint passed'

lint-format:
	$(Q)clang-format --dry-run --Werror $(call sources,*.[ch])

lint-shell:
	$(Q)shellcheck --external-sources $(call sources,*.sh) $(call scripts,/bin/sh)

lint-python:
	$(Q)$(PYTHON) -m flake8 $(PYTHON_SOURCES)
	$(Q)$(PYTHON) -m mypy --config-file ci/mypy.ini --no-error-summary \
		$(foreach file,$(PYTHON_SOURCES),$(if $(findstring /tests/,$(file)),,$(file)))

tidy-ci:
	$(call tidy,$(filter-out $(SOAK_SOURCES),$(wildcard ci/*/*.c)),$(COMMON_CFLAGS) -Iinmates/lib/include)
