#!/bin/bash
# SPDX-License-Identifier: MIT
# Jobs that end badly, and dumps that cannot be written: "run" and "collect" lose nothing.
# shellcheck disable=SC2016
source tests/cli/run_lib.sh

# start FILE: two ranks of $mpi under "run", whose pid is $run.
start() {
	ending_prepare
	vernierctl run -o "$1" -- "${launcher[@]}" "$ending" "$state" </dev/null >"$work/log" 2>&1 &
	run=$!
	ending_wait 2
}
killed='.complete == false and any(.reasons[]; .kind == "killed")'

for mpi in $MPIS; do
	ending=$(mpi_program "$mpi" ending)
	ring=$(mpi_program "$mpi" ring)
	mpi_launcher "$mpi" 2
	# Open MPI gives ranks a second between its signals.
	export OMPI_MCA_odls_base_sigkill_timeout=0

	start killed.vernier
	check_exit "$mpi: collect leaves a running job alone" 0 "stays.*Still running +2" vernierctl collect
	kill -9 "$(<"$state/1.pid")"
	wait $run
	check_match "$mpi: after kill -9 run fails and says so" "^[1-9].*Complete +no.*killed" "$? $(<"$work/log")"
	check "$mpi: the counts are exact" ending_exact 2 killed.vernier
	check "$mpi: and marked" dump_has killed.vernier "$killed"

	start limit.vernier
	kill -TERM $run
	wait $run
	check "$mpi: SIGTERM, as at a time limit" ending_exact 2 limit.vernier
	check "$mpi: is marked" dump_has limit.vernier "$killed"

	ending_prepare
	mpi_run "$mpi" 2 abort.vernier "$ending" "$state" 1 >"$work/log" 2>&1
	check_equal "$mpi: MPI_Abort's status comes through" 7 $?
	check "$mpi: with the counts" ending_exact 2 abort.vernier
	check_match "$mpi: the summary names that rank first" 'Complete +no[ -]+Rank 1 aborted' "$(tr '\n' ' ' <"$work/log")"
	check "$mpi: and it waits for nobody" dump_has abort.vernier \
		'.worlds[0].aborted == "1" and all(.progress.calls[]; .ranks == "0")'
	check_equal "$mpi: run has cleared up each time" "" "$(leftovers)"

	start all.vernier
	{ kill -9 $run "$(<"$state/0.pid")" "$(<"$state/1.pid")" && wait $run; } 2>/dev/null
	wait_until 30 ending_gone
	check "$mpi: with run killed too, collect finishes from anywhere" json_has \
		'.dumps == [{path: "'"$PWD"'/all.vernier", segments: 2, processes: 2, missing_ranks: 0}]' \
		< <(env -C / vernierctl collect --json)
	check "$mpi: exactly" ending_exact 2 all.vernier
	check "$mpi: and marked" dump_has all.vernier "$killed"
	check "$mpi: with no time of death" json_has '[.processes[].end_ns] == [null, null]' \
		< <(mkdir spool && cp all.vernier spool && vernierctl job show --json --spool spool \
			"$(vernierctl show all.vernier --json | jq -r '.jobs[0].id')")

	start orphan.vernier
	{ kill -9 $run && wait $run; } 2>/dev/null
	touch "$state/stop"
	wait_until 30 ending_gone
	cp all.vernier orphan.vernier
	vernierctl collect >/dev/null
	check "$mpi: a job outlives a killed run" ending_exact 2 orphan.vernier.*.vernier
	check "$mpi: and collect keeps a later run's file" cmp all.vernier orphan.vernier

	ending_prepare
	mpi_bare "$mpi" 2 vernierctl run -o inside.vernier "$ending" "$state" >/dev/null 2>&1 &
	ending_wait 2
	kill -9 "$(<"$state/0.pid")"
	wait $!
	wait_until 30 ending_gone
	vernierctl collect >/dev/null
	check "$mpi: kill -9 with run inside the launcher" ending_exact 2 inside.vernier
	check_equal "$mpi: collect has cleared up each time" "" "$(leftovers)"

	output=$(VERNIER_OUTPUT=none LD_PRELOAD=$libvernier mpi_bare "$mpi" 2 "$ring" 2>&1)
	check_equal "$mpi: a missing folder costs each rank one warning" "0 2 2" \
		"$? $(wc -l <<<"$output") $(grep -c 'none: cannot open.*vernierctl collect' <<<"$output")"
	check_exit "$mpi: collect that cannot write fails" 2 "the segments stay" vernierctl collect -o /dev/full
	check_exit "$mpi: and later finds another place" 0 "collected-.*\.vernier +2" vernierctl collect
	check_equal "$mpi: for all" "$(ring_pairs 2 10)" "$(mpi_pairs collected-*)"

	mkdir small
	check_exit "$mpi: a disk that fills up" 0 "No space left.*Ranks +2.*was not written.*status 0.*full.vernier +2" \
		isolated --mount bash -c 'mount -t tmpfs -o size=64k none small || exit
			vernierctl run -o small/full.vernier sh -c "cat /dev/zero >small/filler; \"\$@\"" sh "$@"
			echo "status $?"
			rm small/filler && vernierctl collect && cp small/full.vernier .' sh "${launcher[@]}" "$ring" </dev/null
	check_equal "$mpi: loses nothing" "$(ring_pairs 2 10)$(leftovers)" "$(mpi_pairs full.vernier)"
	rm -r ./*
done

# The rest is the same for every MPI. Here each rank has its own segments, as on four hosts.
mpi_launcher mpich 4
ending_prepare
vernierctl run -o many.vernier "${launcher[@]}" sh -c 'VERNIER_SEGMENTS=$1/$PMI_RANK exec "$0" "$1"' \
	"$(mpi_program mpich ending)" "$state" </dev/null >/dev/null 2>&1 &
ending_wait 4
kill -9 "$(<"$state/0.pid")"
wait $!
wait_until 30 ending_gone
for rank in 0 1 2 3; do VERNIER_SEGMENTS=$state/$rank vernierctl collect >/dev/null 2>&1 & done
wait
check "hosts that collect at once make one whole dump" ending_exact 4 many.vernier
rm many.vernier

# A script that goes on would otherwise make the rank seem to have waited all that time.
check_exit "run saves a killed rank while the command runs" 0 'saved.*Rank 0 was killed' \
	vernierctl run -o early.vernier -- timeout 60 bash -c '
		segment_actor start output="$VERNIER_OUTPUT" send=3 receive kill
		until compgen -G "$VERNIER_OUTPUT/*.vernier"; do sleep 0.1; done; echo saved'
check_equal "once" "0 0 3 300" "$(mpi_pairs early.vernier)"

parts=$PWD/piped.vernier.00000000.parts
mkdir -p "$parts/pending"
mkfifo "$parts/pipe.vernier" piped.vernier piped.vernier.00000000.vernier
{ segment_actor start output="$parts" send=3 kill; } 2>/dev/null
check_exit "collect waits for no pipe in the place of the result" 2 '00000000.vernier: is not a plain file' \
	timeout 60 vernierctl collect
rm piped.vernier piped.vernier.00000000.vernier
check_exit "nor among the parts" 0 'pipe.vernier: is not a plain file' timeout 60 vernierctl collect
check_equal "and saves the rest" "0 0 3 300" "$(mpi_pairs piped.vernier)"
rm -r "$parts"

ring=$(mpi_program mpich ring)
check_exit "with no output named, a directory for the job" 0 '^$' env LD_PRELOAD="$libvernier" "$ring"
check_equal "has the dump" "$(ring_pairs 1 10)" "$(mpi_pairs vernier-p*)"

cp "$libvernier" "$work"
check_exit "without libvernier-files.so, one warning" 0 $'^vernier: [^\n]*libvernier-files.so[^\n]*collect"$' \
	env LD_PRELOAD="$work/libvernier.so" VERNIER_OUTPUT=. "$ring" 1
ending_prepare
VERNIER_OUTPUT=$PWD LD_PRELOAD=$libvernier "$(mpi_program mpich ending)" "$state" 2> >(cat >"$work/log") &
ending_wait 1
prlimit --pid $! --fsize=16
touch "$state/stop"
wait $!
check_equal "a file size limit does not end the process" 0 $?
check "but warns" wait_until 10 grep -q 'File too large.*vernierctl collect' "$work/log"
echo junk >"$VERNIER_SEGMENTS/junk.segment"
check_exit "collect reports what is no segment, and takes the rest" 2 "junk.segment: .*it stays.*both.vernier +2" \
	vernierctl collect -o both.vernier
rm "$VERNIER_SEGMENTS/junk.segment"
VERNIER_OUTPUT=none LD_PRELOAD=$libvernier "$ring" 2 2>/dev/null
vernierctl collect -o both.vernier >/dev/null
check_equal "its file is added to, not replaced" 3 "$(mpi_pairs both.vernier | wc -l)"

if [ "$(id -u)" = 0 ]; then
	# Two segments of another user: one names that user's directory, and one root's.
	chmod 755 "$work" . && chmod 1777 "$VERNIER_SEGMENTS"
	for owner in root nobody; do
		VERNIER_OUTPUT=$PWD/$owner LD_PRELOAD=$libvernier "$ring" 2>/dev/null
		install -d -o $owner -m 775 $owner
	done
	chown nobody "$VERNIER_SEGMENTS"/*.segment
	check_exit "root collects for others" 0 "root: cannot create: Permission denied.*collected-" vernierctl collect
	check_equal "with their rights alone" "nobody/ nobody" "$(find root nobody -type f -printf '%h/ %u')"

	# Without these capabilities root is as on a file server that squashes it.
	parts=$PWD/nobody/squashed.vernier.00000000.parts
	install -d -o nobody -m 700 "$parts" "$parts/pending"
	{ segment_actor start output="$parts" send=3 kill; } 2>/dev/null
	chown nobody "$VERNIER_SEGMENTS"/*.segment && chmod 644 "$VERNIER_SEGMENTS"/*.segment
	setpriv --bounding-set -dac_override,-dac_read_search vernierctl collect >/dev/null
	check_equal "and finishes runs that it cannot read itself" "0 0 3 300" "$(mpi_pairs nobody/squashed.vernier)"
else
	tap_skip "root collects for others" "not root"
fi
check_equal "nothing is left over" "" "$(leftovers)"
tap_done
