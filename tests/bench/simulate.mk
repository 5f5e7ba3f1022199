# SPDX-License-Identifier: MIT

.PHONY: router-trials

router-trials: build/bin/vernierctl ## Compare the simulator's routers, with and without faults
	$(Q)tests/bench/routers.sh
