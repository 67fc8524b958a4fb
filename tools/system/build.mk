# SPDX-License-Identifier: GPL-2.0-only
#
# What makes Cloister a part of the system: systemd's units, udev's rule, the man pages and bash's
# completion.

UNITS := $(wildcard tools/system/*.service)
MAN_PAGES := $(BUILD)/man/cloister.1 $(BUILD)/man/cloister.service.8

PRODUCTS += $(MAN_PAGES)
INSTALL_STEPS += install-system

$(BUILD)/man/cloister.1: $(BUILD)/bin/cloister
$(BUILD)/man/%: tools/system/%.scd tools/system/fill-page
	$(call step,MAN)
	$(Q)tools/system/fill-page $(BUILD)/bin/cloister <$< >$@.scd && scdoc <$@.scd >$@

install-system: $(MAN_PAGES)
	$(Q)for unit in $(UNITS); do sed 's|@PREFIX@|$(PREFIX)|' $$unit | install -D -m 644 /dev/stdin \
		$(DESTDIR)$(PREFIX)/lib/systemd/system/$${unit##*/} || exit; done
	$(Q)install -D -m 644 -t $(DESTDIR)$(PREFIX)/lib/udev/rules.d tools/system/90-cloister.rules
	$(Q)install -D -t $(DESTDIR)$(PREFIX)/lib/cloister tools/system/cells
	$(Q)install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/man/man1 $(filter %.1,$^)
	$(Q)install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/man/man8 $(filter %.8,$^)
	$(Q)ln -sf cloister.service.8 $(DESTDIR)$(PREFIX)/share/man/man8/cloisterd.8
	$(Q)install -D -m 644 tools/system/completion.bash \
		$(DESTDIR)$(PREFIX)/share/bash-completion/completions/cloister

TIDY_STEPS += lint-completion
lint-completion:
	$(Q)shellcheck tools/system/completion.bash

# For ci/tests/test_install.py.
ROOT_PROGRAMS += efibootmgr
ROOT_MODULES += virtio_blk vfat nls_cp437 nls_ascii nls_utf8
