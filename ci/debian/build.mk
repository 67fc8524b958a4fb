# SPDX-License-Identifier: GPL-2.0-only
#
# `make deb`: Debian packages in $(DEB). debhelper wants debian/ at the top of a source tree, so it
# gets a tree that holds nothing else, and whose rules install from this one.

DEB := $(BUILD)/deb
# Raise it to make packages that upgrade those of the same VERSION.
DEB_REVISION ?= 1
DKMS_SOURCE = $(DESTDIR)$(PREFIX)/src/cloister-$(VERSION)

.PHONY: deb deb-files install-dkms test-install
deb: packages kernels
	+$(submake) PREFIX=/usr KDIR= deb-files

deb-files: all $(VM)/cell.cpio
	$(Q)rm -rf $(DEB) && mkdir -p $(DEB)/source && cp -r ci/debian $(DEB)/source
	$(Q)printf 'cloister (%s) unstable; urgency=medium\n\n  * %s\n\n -- %s  %s\n' \
		$(VERSION)-$(DEB_REVISION) 'See changelog.md.' \
		"$$(sed -n 's/^Maintainer: //p' ci/debian/control)" "$$(date -R)" \
		>$(DEB)/source/debian/changelog
	$(Q)cd $(DEB)/source && MAKEFLAGS= CLOISTER='$(CURDIR)' LINUX=$(VM_RELEASE) \
		dpkg-buildpackage --build=binary --no-sign --no-pre-clean >../log 2>&1 || \
		{ cat ../log; false; }
	$(Q)rm -r $(DEB)/source && ls $(DEB)/*.deb

install-dkms:
	$(Q)mkdir -p $(DKMS_SOURCE)
	$(Q)cp -r --parents $(filter-out driver/build.mk driver/tests,$(wildcard driver/*)) \
		hypervisor/include $(DKMS_SOURCE)
	$(Q)sed 's/#MODULE_VERSION#/$(VERSION)/' ci/debian/cloister-dkms.dkms >$(DKMS_SOURCE)/dkms.conf

test-install: deb $(EMULATOR_LIBRARIES)
	$(Q)$(PYTHON) -m pytest -c ci/pytest.ini --rootdir . -x -v ci/debian/tests
