#!/bin/bash
# SPDX-License-Identifier: MIT
# Whatever a process does to its segments, the daemon answers and another job's counts stand.
# shellcheck source=tests/tap.sh
. tests/tap.sh
# shellcheck source=tests/cli/daemon_lib.sh
. tests/cli/daemon_lib.sh
# shellcheck source=tests/cli/segments_lib.sh
. tests/cli/segments_lib.sh
trap 'daemon_end; rm -rf "$work"' EXIT

# With few descriptors, a flood reaches the daemon's bounds soon.
ulimit -n 512
daemon_begin "[library]" "max_segment = 16MiB"

segment_actor start send=1000 await="$work/end" send=1 finish &
victim_pid=$!
victim=$(await_job $victim_pid)
victim_file=$(segment_files)

# Each is read once in good order, with 5 messages, and then turns.
declare -A jobs
turns=(scribble=1 wipe resize=0 resize=5000 resize=0x10000000000 replace)
for turn in "${turns[@]}"; do
	segment_actor start send=5 await="$work/turn" "$turn" touch="$work/$turn" await="$work/die" kill &
	jobs[$turn]=$(await_job $!)
	disown
	wait_until 30 sends_are "5 running" "${jobs[$turn]}"
done
touch "$work/turn"
for turn in "${turns[@]}"; do wait_until 30 test -e "$work/$turn"; done
for turn in "${turns[@]::5}"; do
	check_sends "$turn: the last sound counts stay, marked" "5 gap running" "${jobs[$turn]}"
done
wait_until 30 segments_are watched 8
check_sends "replace: both files are the process's own" "5 running" "${jobs[replace]}"

segment_actor draft wipe publish await="$work/die" kill &
blank=$(await_job $!)
disown
segment_actor name-pid=$victim_pid draft forge="$victim_file" send=77 publish await="$work/die" kill &
check_sends "a forged pid, job and stream id lead to the forger's own job" "77 running" \
	"$(await_job $!)"
disown
kill -STOP "$daemon"
segment_actor name-pid=$victim_pid draft forge="$victim_file" claim="$victim" send=88 finish publish
kill -CONT "$daemon"
check_sends "or, once the forger has gone, to an unverified one" 88 "u$UID-$victim"

touch "$work/die"
for turn in "${turns[@]::5}"; do
	check_sends "$turn: and go to the spool" "5 .*gap.*" "${jobs[$turn]}" --spool "$spool"
done
check_sends "a segment that never was readable still marks its job" "0 .*gap.*" "$blank" --spool "$spool"

echo precious >"$work/precious"
mkfifo "$work/pipe.segment"
ln -s "$work/precious" "$work/link.segment"
ln -s "$victim_file" "$work/victim-link.segment"
mkdir "$work/directory.segment"
truncate -s 1T "$work/giant.segment"
: >"$work/empty.segment"
ln "$work/precious" "$work/hard.segment"
ln "$victim_file" "$work/twice.segment"
mv "$work"/*.segment "$VERNIER_SEGMENTS"
check "files that are no segments are refused" wait_until 30 segments_are refused 3
check_equal "and what they lead to is untouched" precious "$(cat "$work/precious")"
rm "$VERNIER_SEGMENTS/twice.segment"
{ head -c 8 "$victim_file" && printf '\11\11' && tail -c +11 "$victim_file"; } >"$work/newer.segment"
mv "$work/newer.segment" "$VERNIER_SEGMENTS"
wait_until 30 segments_are refused 4
wait_until 30 segments_are watched 1
check "one of a later version stays for that version's collect" rm "$VERNIER_SEGMENTS/newer.segment"

(cd "$VERNIER_SEGMENTS" && touch {1..3000}.junk)
segment_actor plant=400
check "the daemon answers in a flood" vernierctl status
check "within its bound" json_has '.sources[-1].segments.watched <= 128' < <(vernierctl status --json)
check_sends "and gathers all of it in turn" "400 .*" "u$UID-flood" --spool "$spool"

if [ "$UID" = 0 ]; then
	cp "$(command -v segment_actor)" "$work/bin/"
	as_user 4001 segment_actor ranks=140 start send=1 await="$work/end" finish &
	wait_until 30 segments_are waiting 12
	as_user 4002 segment_actor name-pid=$victim_pid start claim="$victim" send=2 await="$work/end" finish &
	wait_until 30 segments_are watched 130
	check "one user's flood leaves room for another, whose job is their own" \
		json_has "[.jobs[] | [.uid, .id == \"$victim\"]] == [[4002, false]]" \
		< <(as_user 4002 vernierctl job list --json)
	check_exit "and who cannot see the victim's" 2 'no job' as_user 4002 vernierctl job show "$victim"

	VERNIER_JOB=$victim as_user 4003 segment_actor start send=3 await="$work/end" finish &
	wait_until 30 segments_are watched 131
	for verb in show dump; do
		check_exit "job $verb does not take a namesake for the victim" 2 'users 0 and 4003 .*--user' \
			vernierctl job $verb "$victim"
	done
	check_sends "whose counts are apart" "3 running" "$victim" --user 4003
	junk=$spool/$victim/here.$(printf %032d 0).vernier
	echo junk >"$junk" && chown 4003 "$junk"
else
	tap_skip "other users" "needs root"
fi

check_sends "the victim is as it was" "1000 running" "$victim" --user "$UID"
touch "$work/end"
wait $victim_pid
check_sends "and ends complete" 1001 "$victim" --spool "$spool" --user "$UID"
check "as one process" job_has "$victim" "[.processes[].pid] == [$victim_pid]" --user "$UID"
check "the daemon's memory stayed small" \
	test "$(awk '/VmHWM/ { print $2 }' "/proc/$daemon/status")" -lt 65536

printf '%s\n' "[daemon]" "socket = $work/other" "spool = $work/other-spool" >"$work/second"
sed -n '/sources/,/library = on/p' "$work/config" >>"$work/second"
check_exit "a second daemon cannot take the directory" 2 'another daemon watches' \
	timeout 30 vernierd --config "$work/second"
daemon_end TERM
check_equal "the daemon stops in order" 0 $?
wait
tap_done
