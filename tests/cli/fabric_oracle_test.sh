#!/bin/bash
# SPDX-License-Identifier: MIT
# A few of the trials against ibdmchk; "make fabric-oracle" runs them all.
. tests/tap.sh
. tests/fabric/oracle.sh

if oracle_available; then
	oracle_trial fattree:4 2 ftree updn
	oracle_trial torus:5x5 3 dor nue
	oracle_trial ring:5 1 lash+levels
else
	tap_skip "the verdicts equal ibdmchk's" "needs ibsim-utils, opensm, infiniband-diags and ibutils"
fi
tap_done
