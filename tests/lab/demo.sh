#!/bin/bash
# SPDX-License-Identifier: MIT
# Inside the guest: watch two jobs on four hosts, then cut a link under a third and name the cable.
# shellcheck source=tests/tap.sh
. tests/tap.sh >/dev/null
export LC_ALL=C.UTF-8

say() {
	printf '\n== %s\n' "$*"
}

fail() {
	echo "demo: $*" >&2
	exit 1
}

# show COMMAND...: as a user would type it.
show() {
	printf '\n$ %s\n' "${*//$LAB\//}"
	"$@" || fail "$* failed"
}

spool_has() {
	vernierctl "${@:2}" --spool "$SPOOL" --json | json_has "$1"
}

say "Linux $(uname -r) in QEMU: four soft-RoCE hosts, four leaves, two spines"
# shellcheck source=tests/selftests/lib.sh
. tests/selftests/lib.sh
# shellcheck source=tests/lab/watch_lib.sh
. tests/lab/watch_lib.sh

say "Loading vernier.ko, and starting a daemon for each host"
module_load || fail "the module does not load"
for host in 0 1 2 3; do
	prober_start $host "[daemon]" "checkpoint_interval = 2s" ||
		fail "the daemon of host$host does not start"
done
VERNIER_SOCKET=$LAB/host0.socket show vernierctl status

say "Running LAMMPS on all hosts as job 4711, and ib_send_bw from host1 to host0 as job 4712"
traffic 4712 0 1 ib_send_bw -n 1000 -s 4096 -e &
perftest=$!
in_job 4711 tests/lab/lammps.sh >"$LAB/lammps" 2>&1 || fail "LAMMPS failed: $(cat "$LAB/lammps")"
wait $perftest || fail "ib_send_bw failed: $(cat "$LAB"/4712.*)"
grep 'Loop time' "$LAB/lammps"
job_end 4711
job_end 4712
wait_until 30 spool_has '[.jobs[].state] == ["ended", "ended"]' job list || fail "the jobs do not end"

show vernierctl job list --spool "$SPOOL"
for job in 4711 4712; do
	show vernierctl merge "$SPOOL/$job" -o "$LAB/$job.vernier"
	show vernierctl show "$LAB/$job.vernier"
done

install -m 644 "$LAB"/471[12].vernier /run/out/
say "The merged dumps are in build/lab/$(uname -r | cut -d . -f 1,2), for \"build/bin/vernierctl show\""

say "Job 4713 writes from host1 to host0, while the daemons probe each other and trace their flows"
traffic_endless 4713 0 1 || fail "job 4713 sends nothing"
show vernierctl "${WATCH[@]}" --rounds 8

# ECMP hashes anew at each boot, so see which of leaf1's links the job took.
sent_bytes() {
	ip netns exec leaf1 cat /sys/class/net/up{0,1}/statistics/tx_bytes | xargs
}
read -r before0 before1 < <(sent_bytes)
sleep 1
read -r after0 after1 < <(sent_bytes)
spine=$((after1 - before1 > after0 - before0))

say "Cutting the cable between leaf1 and spine$spine"
cable_impair 1 $spine loss 100%
wait "$traffic_pid"
wait_until 30 spool_has 'any(.faults[]; .kind == "queue-pair")' fault list || fail "no fault was found"
show vernierctl fault list --spool "$SPOOL"

printf '\n$ vernierctl %s\n' "${WATCH[*]//$LAB\//} --rounds 4"
vernierctl "${WATCH[@]}" --rounds 4 | tee "$LAB/diagnosis"
grep -q "spine$spine.*leaf1" "$LAB/diagnosis" || fail "the cable was not named"
grep -q 4713 "$LAB/diagnosis" || fail "the job was not named"
