# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Runs vernier-replay, and compares what it sent with what it was given.
. tests/mpi/ledger.sh

# replay MPI RANKS ARGUMENT...
replay() {
	mpi_bare "$1" "$2" "$(mpi_program "$1" vernier-replay)" "${@:3}"
}

# replay_recorded MPI RANKS ARGUMENT...: as a new $job, whose "output" is the replay's JSON.
replay_recorded() {
	ledger_job "$1" "$2" "$(mpi_program "$1" vernier-replay)" --json "${@:3}"
}

# monitored PAIRS COMMAND...: leave in the file PAIRS what Open MPI counts as the program's messages.
# Its linear all-to-all would be counted among them.
monitored() {
	OMPI_MCA_pml_monitoring_enable=2 OMPI_MCA_pml_monitoring_enable_output=3 \
		OMPI_MCA_pml_monitoring_filename=$work/monitor OMPI_MCA_coll_tuned_use_dynamic_rules=1 \
		OMPI_MCA_coll_tuned_alltoall_algorithm=2 "${@:2}" || return
	awk '$1 == "E" { print $2, $3, $6, $4 }' "$work"/monitor.*.prof | sort -k1,1n -k2,2n >"$1"
	rm "$work"/monitor.*.prof
}

# replay_is_monitored_as PAIRS DUMP
replay_is_monitored_as() {
	monitored "$work/replayed" replay openmpi 4 "$2" && [ "$(wc -l <"$1")" -ge 8 ] && diff "$1" "$work/replayed"
}

# check_application NAME COMMAND...: on four ranks of Open MPI, for which Debian builds them.
check_application() {
	monitored "$work/pairs" ledger_job openmpi 4 --wdir "$work" "${@:2}"
	check "$1 runs" ledger_went_well
	tap_note "$1: $(awk '{ m += $3; b += $4 } END { printf "%d pairs, %d messages, %.0f bytes", NR, m, b }' "$work/pairs")"
	check "$1: Open MPI counts the same on each pair in the replay" replay_is_monitored_as "$work/pairs" "$job/dumps"
	vernierctl anonymize "$job/dumps" -o "$work/anonymous.vernier" >/dev/null
	check "$1: and from the anonymised dump" replay_is_monitored_as "$work/pairs" "$work/anonymous.vernier"
}

# traffic DUMP: totals by rank, op, call, peer and members, with each call as the form that replays it.
# A collective's own bytes are left out where its shares have them.
traffic() {
	dump_series "$1" | awk '$3 != "recv" {
		$2 = "-"
		if ($3 != "collective" && $3 != "share") $4 = $6 = "-"
		sub(/^i/, "", $4); sub(/_init$/, "", $4); sub(/^alltoallw/, "alltoallv", $4)
		if (sub(/^neighbor.*/, "neighbor", $4)) $($3 == "share" ? 7 : 8) = 0
		print }' | ledger_total
}
