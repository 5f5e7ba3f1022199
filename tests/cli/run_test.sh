#!/bin/bash
# SPDX-License-Identifier: MIT
# "vernierctl run" as a wrapper of any command, and of jobs that end well.
# shellcheck disable=SC2016
source tests/cli/run_lib.sh

check_exit "the exit status is the command's" 42 "Nothing was recorded.*No process communicated" \
	vernierctl run -- sh -c 'exit 42'
check_equal "so is death by a signal" 10 \
	"$(perl -e 'system @ARGV; print $? & 127' vernierctl run sh -c 'kill -USR1 $$' 2>/dev/null)"
check_exit "no such command" 127 "^vernierctl: cannot run ./none: No such file or directory$" \
	vernierctl run ./none
check_exit "one that cannot be run" 126 "Permission denied" vernierctl run /dev/null
check_equal "standard input and output are the command's" "in -o --help" \
	"$(echo in | vernierctl run sh -c 'read -r line; echo "$line $*"' sh -o --help 2>/dev/null)"
surroundings=(perl -e '$SIG{$_} = "IGNORE" for qw(CHLD HUP); exec @ARGV')
check_equal "as are its signal settings" \
	"$("${surroundings[@]}" grep -E '^Sig(Blk|Ign)' /proc/self/status)" \
	"$("${surroundings[@]}" vernierctl run grep -E '^Sig(Blk|Ign)' /proc/self/status 2>/dev/null)"
check_equal "and its descriptors" "$(ls /proc/self/fd)" "$(vernierctl run ls /proc/self/fd 2>/dev/null)"
check_exit "a full standard error does not change the status" 0 '^$' sh -c 'vernierctl run true 2>/dev/full'
check_exit "signals are passed on" 9 "^USR2" vernierctl run bash -c \
	'trap "echo USR2; kill $PPID" USR2; trap "exit 9" TERM; kill -USR2 $PPID; for _ in {1..600}; do sleep 0.1; done'
check_equal "LD_PRELOAD is kept, and has the library once" "$libvernier:libm.so.6:libdl.so.2" \
	"$(LD_PRELOAD="libm.so.6 $libvernier:libdl.so.2" vernierctl run printenv LD_PRELOAD 2>/dev/null)"
check_match "a job submitted with --export=NONE exports the variables alone" '^LD_PRELOAD,.*VERNIER_OUTPUT' \
	"$(SLURM_EXPORT_ENV=NONE vernierctl run printenv SLURM_EXPORT_ENV 2>/dev/null)"
for kind in static static-pie; do
	echo 'int main(void) { return 0; }' | cc -x c -$kind -fPIE -o "$work/$kind" -
	check_exit "a $kind program is named" 0 "$kind is linked statically" vernierctl run env "$work/$kind"
done
check_exit "a library is not taken for one" 0 "No process communicated" vernierctl run true "$libvernier"
check_exit "so is VERNIER_DISABLE" 0 "VERNIER_DISABLE is set" env VERNIER_DISABLE=1 vernierctl run true
if [ "$(id -u)" = 0 ]; then
	install -o 65534 -m 4755 /bin/true "$work/setuid"
	check_exit "and a setuid one" 0 "setuid is setuid" vernierctl run "$work/setuid"
fi

printf '[histograms]\nlevel = loud\n' >"$work/bad.conf"
refused() {
	check_exit "refused: $1" 2 "^vernierctl: [^\$]*$2" vernierctl run "${@:3}" -- touch started
}
refused "a missing folder" "none/x: cannot write there: No such file" -o none/x
refused "a directory" "Is a directory" -o "$work"
refused "standard output" "standard output is the command's" -o -
refused "a bad configuration" "bad.conf:2: " --config "$work/bad.conf"
refused "a missing one" "cannot open the configuration" --config none
refused "a level" "not one of counts, timing" --level loud
refused "a label" "not KEY=VALUE" --label a=b --label c
check_equal "none of that started anything or left a file" "" "$(ls -A)"

printf '[daemon]\ncluster = lab\n' >"$work/good.conf"
for mpi in $MPIS; do
	ring=$(mpi_program "$mpi" ring)
	mpi_launcher "$mpi" 2

	check_exit "$mpi: around the launcher" 0 "Ranks +2.*Complete +yes.*vernierctl show 'a b.vernier'" \
		vernierctl run -o "a b.vernier" --level timing --config ../good.conf --label 'mesh=4,\4' \
		--label case=b -- "${launcher[@]}" "$ring" </dev/null
	check_equal "$mpi: the pairs are exact" "$(ring_pairs 2 10)" "$(mpi_pairs "a b.vernier")"
	check "$mpi: the level applies" json_has '[.rows[].op] | index("recv")' \
		< <(vernierctl show "a b.vernier" --by op --json)
	check "$mpi: so does the configuration" dump_has "a b.vernier" '.jobs[0].cluster == "lab"'
	check "$mpi: and a label" dump_has_label "a b.vernier" mesh '4,\4'
	check "$mpi: and another" dump_has_label "a b.vernier" case b

	check_exit "$mpi: two launches and two singletons in one command" 0 "Complete +yes" \
		vernierctl run -o two.vernier bash -c '"$@" 3 & "$0" 1; "$@" 5; "$0" 1; wait' \
		"$ring" "${launcher[@]}" "$ring" </dev/null
	check_equal "$mpi: they share no rank" "0 0 1 8,0 0 1 8,0 1 3 24,0 1 5 40,1 0 3 48,1 0 5 80" \
		"$(mpi_pairs two.vernier | sort | paste -sd ,)"
	check "$mpi: and are one job" dump_has two.vernier '(.jobs | length) == 1 and (.worlds | length) == 4'

	rm ./*.vernier
	output=$(mpi_bare "$mpi" 3 vernierctl run -- "$ring" 2>&1)
	check_equal "$mpi: inside the launcher there is one summary and one file" "0 1 1" \
		"$? $(grep -c '^Wrote run-' <<<"$output") $(find . -mindepth 1 | wc -l)"
	check_equal "$mpi: with every rank" "$(ring_pairs 3 10)" "$(mpi_pairs run-*.vernier)"
	rm ./*.vernier

	check_exit "$mpi: a rank without the library is missed" 0 "Complete +no.*1 rank never reported" \
		vernierctl run -o some.vernier "${launcher[@]}" "$ring" : -n 1 env -u LD_PRELOAD "$ring" </dev/null
	check "$mpi: and the dump says which" dump_has some.vernier \
		'any(.reasons[]; .kind == "missing-ranks" and .ranks == "2")'
	check_exit "$mpi: so is one without a run of its own" 0 'some ranks run without "vernierctl run"' \
		mpi_bare "$mpi" 2 vernierctl run -o part.vernier "$ring" : -n 1 "$ring"
	check_exit "$mpi: collect ends that run" 0 "part.vernier +0 +2 +1" vernierctl collect part.vernier.*.parts
	check_equal "$mpi: nothing is left over" "" "$(leftovers)"
	rm ./*.vernier
done

# Ranks in any order, of sizes that leave the tournament uneven. None waits for another.
RANDOM=3
for size in 2 5 12 33; do
	told=
	for rank in $(for ((i = 0; i < size; i++)); do echo "$RANDOM $i"; done | sort -n | cut -d ' ' -f 2); do
		told+=$(PMI_KVSNAME=w$size PMI_SIZE=$size PMI_RANK=$rank vernierctl run true 2>&1 |
			grep -c '^Nothing was recorded')
	done
	check_match "of $size ranks the last alone sums up" "^0{$((size - 1))}1$" "$told$(ls -A)"
done
check_exit "a batch script is no rank" 0 "Nothing was recorded" \
	env SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID=0 SLURM_NTASKS=4 vernierctl run true
tap_done
