# SPDX-License-Identifier: MIT
# Installing. Nothing here starts, enables or loads anything.

BINDIR ?= $(PREFIX)/bin
SBINDIR ?= $(PREFIX)/sbin
INCLUDEDIR ?= $(PREFIX)/include
MANDIR ?= $(PREFIX)/share/man
DOCDIR ?= $(PREFIX)/share/doc/vernier
UNITDIR ?= $(PREFIX)/lib/systemd/system
INSTALL ?= install
DEPMOD ?= $(or $(shell command -v depmod),/sbin/depmod)

# The programs look here whatever the prefix.
SITE_CONFIG := /etc/vernier/vernier.conf
# The module's interface; include/vernier/bpf_*.h is private to the programs.
PUBLIC_HEADERS := $(filter-out include/vernier/bpf_%,$(wildcard include/vernier/*.h))
MAN_PAGES := $(wildcard Documentation/*.[1-8])
MODULE_TARGET = /lib/modules/$(KERNEL_RELEASE)/extra/vernier.ko

# $(call each_installed,FUNCTION): call it with the mode, source and target of every plain file.
each_installed = \
	$(call $(1),755,build/bin/vernierd,$(SBINDIR)/vernierd) \
	$(call $(1),755,build/bin/vernierctl,$(BINDIR)/vernierctl) \
	$(call $(1),644,packaging/vernier.conf,$(DOCDIR)/vernier.conf) \
	$(foreach header,$(PUBLIC_HEADERS), \
		$(call $(1),644,$(header),$(INCLUDEDIR)/$(header:include/%=%))) \
	$(foreach page,$(MAN_PAGES), \
		$(call $(1),644,$(page),$(MANDIR)/man$(subst .,,$(suffix $(page)))/$(notdir $(page))))

define install_file
$(say) INSTALL "$(DESTDIR)$(3)"
$(Q)$(INSTALL) -D -m $(1) $(2) "$(DESTDIR)$(3)"

endef

define remove_file
$(Q)rm -f "$(DESTDIR)$(3)"

endef

.PHONY: install uninstall install-module uninstall-module

install: $(PROGRAMS) ## Install the programs, headers, manual and unit under DESTDIR and PREFIX
	$(call each_installed,install_file)
	$(say) INSTALL "$(DESTDIR)$(UNITDIR)/vernierd.service"
	$(Q)sed 's|@SBINDIR@|$(SBINDIR)|g' packaging/vernierd.service.in | \
		$(INSTALL) -D -m 644 /dev/stdin "$(DESTDIR)$(UNITDIR)/vernierd.service"
	$(Q)config="$(DESTDIR)$(SITE_CONFIG)"; \
	if [ -e "$$config" ] || [ -L "$$config" ]; then \
		echo "Kept $$config; the example is $(DOCDIR)/vernier.conf"; \
	elif ! $(INSTALL) -D -m 644 packaging/vernier.conf "$$config"; then \
		echo "Left out $$config; the defaults apply without it"; \
	fi

uninstall: ## Remove what "install" made, but keep an edited configuration and the spool
	$(Q)if cmp -s "$(DESTDIR)$(DOCDIR)/vernier.conf" "$(DESTDIR)$(SITE_CONFIG)"; then \
		rm -f "$(DESTDIR)$(SITE_CONFIG)"; \
	fi
	$(call each_installed,remove_file)
	$(Q)rm -f "$(DESTDIR)$(UNITDIR)/vernierd.service"
	$(Q)rmdir "$(DESTDIR)$(INCLUDEDIR)/vernier" "$(DESTDIR)$(DOCDIR)" \
		"$(DESTDIR)$(dir $(SITE_CONFIG))" 2>/dev/null || true

install-module: module ## Install the module for the kernel in KDIR
	$(call install_file,644,build/kmod/$(KERNEL_RELEASE)/vernier.ko,$(MODULE_TARGET))
	$(if $(DESTDIR),,$(Q)$(DEPMOD) -a $(KERNEL_RELEASE))

uninstall-module: ## Remove the module of the kernel in KDIR
	$(if $(KERNEL_RELEASE),,$(error no kernel headers in $(KDIR); install them or set KDIR))
	$(call remove_file,,,$(MODULE_TARGET))
	$(if $(DESTDIR),,$(Q)$(DEPMOD) -a $(KERNEL_RELEASE))
