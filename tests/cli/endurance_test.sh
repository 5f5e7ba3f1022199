#!/bin/bash
# SPDX-License-Identifier: MIT
# A daemon among many short jobs and rude clients. SOAK_JOBS sets how many; "make soak" has 10,000.
# shellcheck source=tests/tap.sh
. tests/tap.sh
# shellcheck source=tests/cli/daemon_lib.sh
. tests/cli/daemon_lib.sh
# shellcheck source=tests/cli/segments_lib.sh
. tests/cli/segments_lib.sh
trap 'kill ${rude-} 2>/dev/null; daemon_end; rm -rf "$work"' EXIT
jobs=${SOAK_JOBS:-400}

scrape() {
	curl -sS --noproxy '*' --fail -m 60 "http://127.0.0.1:$port/metrics"
}

# jobs_run FIRST LAST: each a session of its own, and scraped every hundred.
jobs_run() {
	local job
	for ((job = $1; job <= $2; job++)); do
		setsid -w segment_actor start "claim=$job" send=5 finish
		((job % 100)) || { wait_until 60 no_segment_is_left && scrape >/dev/null; }
	done
}

# Sets memory in KiB, descriptors, threads and series, once all is stored.
measure() {
	local open
	wait_until 60 no_segment_is_left
	sleep 2
	series=$(scrape | grep -c ^vernier)
	memory=$(awk '/^RssAnon/ { print $2 }' "/proc/$daemon/status")
	threads=$(awk '/^Threads/ { print $2 }' "/proc/$daemon/status")
	open=("/proc/$daemon/fd"/*)
	descriptors=${#open[@]}
	tap_note "after $1 jobs: $memory KiB, $descriptors descriptors, $threads threads, $series series"
}

daemon_begin "spool_max_size = 512KiB" "[metrics]" "enabled = on" "port = 0" "max_jobs = 32"
port=$(vernierctl status --json | jq .metrics.port)
if [ "$(id -u)" = 0 ]; then
	check_equal "with no eBPF it keeps six capabilities, in every thread, for good" "000000000008100f 1" \
		"$(awk '/^(CapPrm|NoNewPrivs)/ { print $2 }' "/proc/$daemon"/task/*/status | sort -u | xargs)"
fi
cp "$work/config" "$work/config.old"
sed -i 's/^attach = off/attach = on/' "$work/config"
check_exit "so attach takes a restart" 2 "given up the capabilities" vernierctl reload
mv "$work/config.old" "$work/config"

early=$((jobs > 2000 ? jobs / 10 : jobs / 2))
jobs_run 1 $early
measure $early
before=("$memory" "$descriptors" "$threads" "$series")
jobs_run $((early + 1)) "$jobs"
measure "$jobs"
check "memory is flat" test "$memory" -le $((before[0] + 1024))
check "descriptors and threads are" test "$descriptors" -le $((before[1] + 2)) -a "$threads" -le $((before[2] + 2))
check "and series" test "$series" -le $((before[3] + 50))
kept=$(find "$spool" -name '*.vernier' -type f | wc -l)
check "the spool stays within its size" test "$kept" -le $((512 * 11 / 10 / 4)) -a "$kept" -gt 64
check "each job's dump is there, or counted as removed" json_has \
	".spool | .lost_dumps == 0 and .displaced_dumps + $kept >= $jobs" < <(vernierctl status --json)

# From 40 addresses of loopback and on the control socket: half are silent, and half stop mid-request.
python3 - "$port" "$VERNIER_SOCKET" "$work/connected" <<-'END' &
	import resource, socket, sys, time
	resource.setrlimit(resource.RLIMIT_NOFILE, resource.getrlimit(resource.RLIMIT_NOFILE)[1:] * 2)
	held = []
	for i in range(2000):
	    client = socket.socket(socket.AF_INET if i % 2 else socket.AF_UNIX)
	    client.setblocking(False)
	    if i % 2:
	        client.bind(("127.0.0.%d" % (2 + i // 2 % 40), 0))
	    client.connect_ex(("127.0.0.1", int(sys.argv[1])) if i % 2 else sys.argv[2])
	    held.append(client)
	for client in held[::4] + held[1::4]:
	    try:
	        client.send(b"GET")
	    except OSError:
	        pass
	open(sys.argv[3], "w").close()
	time.sleep(600)
END
rude=$!
check "a thousand connections to each socket" wait_until 60 test -e "$work/connected"
segment_actor start send=777 "await=$work/go" finish &
job=$(await_job $!)
check_sends "leave the administrator a running job's counts" "777 running" "$job"
touch "$work/go"
check_sends "and its dump is stored" 777 "$job" --spool "$spool"
kill "$rude"
check "scrapes are answered again once they go" wait_until 60 scrape
daemon_end
check_equal "the daemon stops in order" 0 $?

# shellcheck disable=SC2016
bash -c 'JOURNAL_STREAM=$(stat -L -c %d:%i /dev/stderr) exec vernierd --config /nowhere' 2>"$work/journal"
check_match "the journal gets each line's priority" "^<3>/nowhere" "$(<"$work/journal")"
tap_done
