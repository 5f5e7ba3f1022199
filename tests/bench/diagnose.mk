# SPDX-License-Identifier: MIT

.PHONY: diagnose-trials

TRIALS_FABRIC ?= $(if $(VERNIER_FABRICS),--topology $(VERNIER_FABRICS)/avakas/ibnetdiscover-p.txt \
	--routes $(VERNIER_FABRICS)/avakas/ibroute,--shape fattree:10)

diagnose-trials: build/bench/diagnose_trials ## Score diagnose on simulated loss, beside voting
	$(if $(VERNIER_FABRICS),,@echo 'VERNIER_FABRICS is not set, so avakas is not used')
	$(Q)$< $(TRIALS_FABRIC) $(if $(SEED),--seed $(SEED))

.PHONY: explain-trial

explain-trial: lab-programs build/mpi/openmpi/uneven ## In the lab, explain a lossy link and a slow rank
	$(Q)LAB_TIMEOUT=600 tests/lab/guest.sh $(lastword $(SERIES)) tests/lab/explain.sh
