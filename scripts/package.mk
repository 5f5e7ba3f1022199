# SPDX-License-Identifier: MIT
# Packages, built from a copy of the sources and left in build/packages.

PACKAGE_TREE := build/packages/vernier-$(VERSION)
SOURCES := COPYING Documentation Kbuild LICENSES Makefile README.md bpf include kmod packaging scripts \
	tests userspace

.PHONY: package-tree deb rpm package-trial

package-tree:
	$(Q)rm -rf $(PACKAGE_TREE) && mkdir -p $(PACKAGE_TREE) && cp -R $(SOURCES) $(PACKAGE_TREE)

deb: package-tree ## Build Debian packages in build/packages
	$(Q)cp -R packaging/debian $(PACKAGE_TREE)
	$(Q)sed -n '/^Permission/,$$ { s/^$$/./; s/^/ /; p }' LICENSES/MIT >>$(PACKAGE_TREE)/debian/copyright
	$(Q)printf 'vernier (%s) unstable; urgency=medium\n\n  * Release %s.\n\n -- %s  %s\n' $(VERSION) $(VERSION) \
		"$$(sed -n 's/^Maintainer: //p' packaging/debian/control)" \
		"$$(date -R $(if $(SOURCE_DATE_EPOCH),-d @$(SOURCE_DATE_EPOCH)))" >$(PACKAGE_TREE)/debian/changelog
	$(Q)cd $(PACKAGE_TREE) && env -u MAKEFLAGS -u MAKELEVEL dpkg-buildpackage --build=binary --no-sign

rpm: package-tree ## Build RPM packages there; RPMFLAGS=--nodeps on Debian
	$(Q)sed 's/@VERSION@/$(VERSION)/' packaging/vernier.spec.in >$(PACKAGE_TREE)/vernier.spec
	$(Q)tar -C build/packages -czf $(PACKAGE_TREE).tar.gz vernier-$(VERSION)
	$(Q)env -u MAKEFLAGS -u MAKELEVEL rpmbuild -tb $(RPMFLAGS) --define '_topdir $(CURDIR)/build/packages/rpm' \
		$(PACKAGE_TREE).tar.gz

package-trial: ## Build the packages, lint them, and use them in a clean root
	$(Q)scripts/setup.sh build lab packages
	$(Q)$(MAKE) $(SERIES:%=build/kernels/%/release) build/mpi/mpich/ending
	$(Q)env -u MAKEFLAGS -u MAKELEVEL tests/packages/trial.sh
