# SPDX-License-Identifier: MIT
.PHONY: placement-trials

placement-trials: build/bin/vernierctl ## Place shuffled halo exchanges on several shapes
	$(Q)PATH=$(CURDIR)/build/bin:$$PATH tests/plan/trials.sh
