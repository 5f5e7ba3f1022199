#!/bin/bash
# SPDX-License-Identifier: MIT
# Every trial of "fabric check" against ibdmchk.
PATH=$PWD/build/bin:$PATH
. tests/tap.sh
. tests/fabric/oracle.sh

if ! oracle_available; then
	echo "Bail out! This needs ibsim-utils, opensm, infiniband-diags and ibutils."
	exit 2
fi
engines=(minhop updn dnup dor sssp dfsssp lash nue)
oracle_trial fattree:4 3 ftree "${engines[@]}"
oracle_trial fattree:8 12 ftree "${engines[@]}"
oracle_trial fattree:12,4 20 ftree "${engines[@]}"
oracle_trial torus:4x4x4 10 "${engines[@]}"
oracle_trial torus:6x6 6 torus-2QoS "${engines[@]}"
oracle_trial torus:5x5 2 minhop updn dnup dor sssp {dfsssp,lash,nue,torus-2QoS}+levels
tap_done
