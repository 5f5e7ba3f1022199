# SPDX-License-Identifier: MIT

TRIALS ?= 20
SEED ?= 1
HEALTHY_SECONDS ?= 0

.PHONY: link-trials

link-trials: ## Spoil a spine's link TRIALS times in each way, and time "diagnose --watch"
	$(Q)$(MAKE) all lab-modules SERIES=$(lastword $(SERIES))
	$(Q)LAB_TIMEOUT=$$((120 + $(TRIALS) * 6 * (30 + $(HEALTHY_SECONDS)))) tests/lab/guest.sh \
		$(lastword $(SERIES)) 'tests/lab/trials.sh $(TRIALS) $(SEED) $(HEALTHY_SECONDS)'

.PHONY: alert-trial systemd-trial soak

alert-trial: ## In the lab, have Prometheus scrape four daemons and alert on a cut link
	$(Q)$(MAKE) all lab-modules SERIES=$(lastword $(SERIES))
	$(Q)LAB_TIMEOUT=600 tests/lab/guest.sh $(lastword $(SERIES)) tests/lab/alerts.sh

systemd-trial: ## In the lab, run the installed units under systemd
	$(Q)$(MAKE) all lab-modules SERIES=$(lastword $(SERIES))
	$(Q)$(MAKE) install DESTDIR=$(CURDIR)/build/lab/installed PREFIX=/run/prefix
	$(Q)tests/lab/guest.sh $(lastword $(SERIES)) tests/lab/systemd_boot.sh

soak: host-programs ## Run 10,000 short jobs past a daemon, whose memory must stay flat
	$(Q)PATH=$$PWD/build/bin:$$PWD/build/tools:$$PATH SOAK_JOBS=10000 tests/cli/endurance_test.sh
