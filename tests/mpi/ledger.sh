# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Compares a dump with what its program says must be in it; see ledger.h.
. tests/tap.sh
. tests/mpi/lib.sh

# Debian's Open MPI 4.1 crashes in an atomic over shared memory unless osc/pt2pt takes it.
[ "$MPIS" = other ] || export OMPI_MCA_osc=^ucx,rdma

# ledger_total: add up the lines of standard input that have the same key.
ledger_total() {
	awk '{ key = $1 " " $2 " " $3 " " $4 " " $5 " " $6; messages[key] += $7; bytes[key] += $8 }
		END { for (key in bytes) printf "%s %.0f %.0f\n", key, messages[key], bytes[key] }' | sort
}

# ledger_job MPI RANKS COMMAND...: run a job in the new directory $job, which then holds "ledger",
# "dumps", "output" and "status".
ledger_job() {
	job=$(mktemp -d "$work/job.XXXXXX")
	mkdir "$job/ledger"
	LEDGER=$job/ledger mpi_preloaded "$1" "$2" "$job/dumps" "${@:3}" >"$job/output" 2>&1
	echo $? >"$job/status"
}

# ledger_went_well: the last job ended with status 0, and without a warning from the library.
ledger_went_well() {
	cat "$job/status" "$job/output"
	[ "$(<"$job/status")" = 0 ] && ! grep -qi 'vernier:' "$job/output"
}

# ledger_agrees LEVEL [RANKS]: the last job's dump holds its ledger, or the part of the ranks that
# match the regular expression, and nothing else. At "timing" every message
# has a duration, unless it is called "untimed"; at "counts" none has.
ledger_agrees() {
	local unrecorded=untimed
	[ "$1" = timing ] || unrecorded+="|recv"
	ledger_went_well || return
	cat "$job"/ledger/* | awk "\$3 !~ /$unrecorded/ && \$1 ~ /${2:-.}/" | ledger_total >"$job/expected"
	dump_series "$job/dumps" >"$job/series" && [ -s "$job/expected" ] || return
	ledger_total <"$job/series" | diff "$job/expected" - >"$job/differences" ||
		{ head -n 40 "$job/differences" && return 1; }
	if [ "$1" = counts ]; then
		! awk '$9' "$job/series" | grep .
	else
		awk -v allowed="$(cat "$job"/ledger/* | grep -c untimed)" '
			$3 != "share" && $7 != $9 { print; wrong += $7 > $9 ? $7 - $9 : allowed + 1 }
			END { exit wrong > allowed }' "$job/series"
	fi
}

# check_ledger NAME MPI RANKS COMMAND...: at both levels. Status 77 says that the MPI lacks a feature.
check_ledger() {
	local level
	for level in counts timing; do
		VERNIER_LEVEL=$level ledger_job "${@:2}"
		if [ "$(<"$job/status")" = 77 ]; then
			tap_note "$2 does not have $1"
			return 1
		fi
		check "$2, $level: $1" ledger_agrees "$level"
	done
}

# job_shows FILTER [OPTION...]: "vernierctl show --json" of the last job satisfies FILTER.
job_shows() {
	vernierctl show "$job/dumps" --json "${@:2}" >"$job/shown" || return
	json_has "$1" <"$job/shown" || { jq -c 'del(.histograms)' "$job/shown" | head -c 2000 && return 1; }
}
