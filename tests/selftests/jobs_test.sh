#!/bin/bash
# SPDX-License-Identifier: MIT
# Jobs at once never mix; an MPI program's pairs agree from both ends; drops add up.
# shellcheck source=tests/tap.sh
. tests/tap.sh
# shellcheck source=tests/selftests/lib.sh
. tests/selftests/lib.sh

spool_ops() {
	vernierctl show "$SPOOL/$1" --by op --layer verbs --json |
		jq -r '[.rows[] | "\(.op):\(.messages):\(.bytes)"] + [.dropped, .complete] | join(" ")'
}

ended() {
	[ "$(vernierctl job list --spool "$SPOOL" --json | jq "[.jobs[] | select(.state == \"ended\")] | length")" = "$1" ]
}

module_load
for host in 0 1 2 3; do daemon_start $host "[sources]" "processes = off"; done

# The same two adapters, the same operation, at the same time.
traffic 201 0 1 ib_write_bw -n 3000 -s 100 &
first=$!
traffic 202 0 1 ib_write_bw -n 2000 -s 200
wait $first
check_equal "both jobs are listed as running" "201:0:running 202:0:running" \
	"$(ctl 1 job list --json | jq -r '[.jobs[] | "\(.id):\(.uid):\(.state)"] | sort | join(" ")')"
job_end 201
job_end 202
check "both end with their cgroups" wait_until 20 ended 2
check_equal "the first job has its own messages" "write:3000:300000 0 true" "$(spool_ops 201)"
check_equal "the second job has its own messages" "write:2000:400000 0 true" "$(spool_ops 202)"
check_equal "no checkpoint is left" "" "$(find "$SPOOL" -name '*checkpoint*')"

check "LAMMPS runs over soft-RoCE" in_job 203 timeout 200 tests/lab/lammps.sh 10
job_end 203
check "LAMMPS ends" wait_until 20 ended 3
pairs() {
	vernierctl show "$SPOOL/203" --by pair --layer verbs --op "$1" --json
}
check_equal "the ranks of its 2 x 2 grid talk to both neighbours" "0>1 0>2 1>0 1>3 2>0 2>3 3>1 3>2" \
	"$(pairs send | jq -r '[.rows[] | select(.bytes > 100000) | "\(.src)>\(.dst)"] | sort | join(" ")')"
# UCX makes a queue pair on every device while it starts, so each rank is seen by all four daemons.
check_equal "each rank is shown on the host whose adapter it used" "0 (host0) 1 (host1) 2 (host2) 3 (host3)" \
	"$(vernierctl show "$SPOOL/203" --by pair | grep -o '[0-3] (host[0-3])' | sort -u | xargs)"
check_equal "it has no fault" 0 "$(vernierctl fault list --spool "$SPOOL" --json | jq '.faults | length')"
daemons_stop

# With the daemon stopped, the smallest ring must overflow.
for source in module bpf; do
	job=$((${job:-203} + 1))
	daemon_start 1 "[sources]" "processes = off" "ring_size = 4KiB" \
		"module = $([ $source = module ] && echo on || echo off)"
	kill -STOP "${daemon_pids[1]}"
	traffic $job 0 1 ib_write_bw -n 1000 -s 8
	kill -CONT "${daemon_pids[1]}"
	read -r folded dropped complete < <(ctl 1 job dump $job -o - | vernierctl show - --by op --json |
		jq -r '"\([.rows[].messages] | add) \(.dropped) \(.complete)"')
	tap_note "$source: folded $folded, dropped $dropped"
	check_equal "$source, tiny ring: folded and dropped add up to what was posted" \
		"1000 1 false" "$((folded + dropped)) $((dropped > 0)) $complete"
	check_equal "$source, tiny ring: the status agrees" "1000 $folded $dropped" \
		"$(ctl 1 status --json | jq -r ".sources[] | select(.name == \"$source\").messages |
			\"\\(.made) \\(.folded) \\(.dropped)\"")"
	job_end $job
	daemons_stop
done
tap_done
