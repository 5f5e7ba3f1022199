#!/bin/bash
# SPDX-License-Identifier: MIT
# run.sh TEST...: inside the guest, run each test into /run/out/NAME.tap and NAME.exit.
# A test also fails if the kernel complains during it.
set -uo pipefail

for test; do
	out=/run/out/$(basename "$test" .sh)
	start=$SECONDS
	dmesg --clear
	timeout -k 20 480 "$test" >"$out.tap" 2>&1 </dev/null
	status=$?
	# A crash of perftest's own is logged too: see traffic_endless.
	if dmesg | grep -v 'traps: ib_write_bw' |
		grep -E 'WARNING:|BUG[: ]|Oops|general protection|blocked for more than' >/dev/null; then
		echo "not ok the kernel's log is clean"
		dmesg | tail -n 50 | sed 's/^/# /'
	fi >>"$out.tap"
	echo "$status $((SECONDS - start))" >"$out.exit"
done
