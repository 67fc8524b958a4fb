# SPDX-License-Identifier: GPL-2.0-only
#
# One non-recursive build into build/. Each part's build.mk adds to these lists:
#   PRODUCTS       what `make` builds
#   IMAGES         cell images, built and installed with the products
#   TEST_IMAGES    cell images that only the tests and benchmarks use
#   UNIT_TESTS     host programs that `make test` runs
#   FUZZERS        names of fuzzers; see ci/fuzz/build.mk
#   INSTALL_STEPS  targets that `make install` runs
#   TIDY_STEPS     targets that `make lint` runs, each a call of $(tidy)

MAKEFLAGS += --no-builtin-rules
.DELETE_ON_ERROR:
.SECONDARY:
.DEFAULT_GOAL := all

VERSION := 0.1.0
BUILD := build
PREFIX ?= /usr
CC := gcc

COMMON_CFLAGS := -std=gnu11 -O2 -g -Wall -Wextra -Werror -Ihypervisor/include -Idriver/include \
	-iquote ci/fuzz
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
DEPFLAGS := -MMD -MP

# `make V=1` shows whole commands. $(call step,VERB) opens a recipe and makes its folder.
Q := $(if $(V),,@)
step = @mkdir -p $(@D); printf '  %-7s %s\n' '$(1)' '$@'
# $(call tidy,SOURCES,FLAGS)
# The analyzer's own budget for each function is 225000, which CI has no time for.
ANALYZER_NODES ?= 20000
tidy = $(Q)printf '%s\n' $(1) | xargs -P "$$(nproc)" -I {} clang-tidy --quiet {} -- \
	-fno-caret-diagnostics -Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_NODES) $(2)

include ci/kernels.mk
include $(filter-out ci/build.mk,$(wildcard */build.mk))
# Last, since they gather what the other parts build.
include ci/build.mk ci/fuzz/build.mk ci/models/build.mk ci/checks.mk ci/debian/build.mk

.PHONY: all install clean $(INSTALL_STEPS) $(TIDY_STEPS)
all: $(PRODUCTS) $(IMAGES)

install: all $(INSTALL_STEPS)
	$(Q)install -D -m 644 -t $(DESTDIR)$(PREFIX)/lib/cloister/images $(IMAGES)
	$(Q)install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/cloister/configs configs/*

clean:
	rm -rf $(filter-out $(BUILD)/deps,$(wildcard $(BUILD)/*))

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
