# SPDX-License-Identifier: MIT

TRIALS ?= 20
SEED ?= 1
HEALTHY_SECONDS ?= 0

.PHONY: link-trials

link-trials: ## Spoil a spine's link TRIALS times in each way, and time "diagnose --watch"
	$(Q)$(MAKE) all lab-modules SERIES=$(lastword $(SERIES))
	$(Q)LAB_TIMEOUT=$$((120 + $(TRIALS) * 6 * (30 + $(HEALTHY_SECONDS)))) tests/lab/guest.sh \
		$(lastword $(SERIES)) 'tests/lab/trials.sh $(TRIALS) $(SEED) $(HEALTHY_SECONDS)'
