#!/bin/bash
# SPDX-License-Identifier: MIT
# Real programs, beside Open MPI's own monitoring of the same run. Debian builds them for Open MPI.
. tests/mpi/ledger.sh

examples=/usr/share/lammps/examples
melt_pairs="0 1 1056 18868124
0 2 1056 11215724
1 0 1056 18867412
1 3 1056 11243524
2 0 1056 11213812
2 3 1056 18807756
3 1 1056 11242124
3 2 1056 18805812"

# Lines that start with E are the program's own messages, unless the all-to-all is the linear one.
export OMPI_MCA_pml_monitoring_enable=2 OMPI_MCA_pml_monitoring_enable_output=3
export OMPI_MCA_pml_monitoring_filename=$work/monitor
export OMPI_MCA_coll_tuned_use_dynamic_rules=1 OMPI_MCA_coll_tuned_alltoall_algorithm=2

monitoring_agrees() {
	ledger_went_well || return
	awk '$1 == "E" { print $2, $3, $6, $4 }' "$work"/monitor.*.prof | sort -k1,1n -k2,2n >"$job/expected"
	rm "$work"/monitor.*.prof
	[ "$(wc -l <"$job/expected")" -ge 8 ] && mpi_pairs "$job/dumps" | diff "$job/expected" - &&
		job_shows .complete
}

# pairs_of OP: as mpi_pairs, from the series of one side alone.
pairs_of() {
	dump_series "$job/dumps" | awk -v op="$1" '$3 == op {
		print op == "send" ? $1 : $5, "-", "-", "-", op == "send" ? $5 : $1, "-", $7, $8 }' | ledger_total
}

# check_application NAME LEVEL COMMAND...
check_application() {
	VERNIER_LEVEL=$2 ledger_job openmpi 4 --wdir "$work" "${@:3}"
	check "$1, $2: each pair is as Open MPI counts it" monitoring_agrees
	tap_note "$1, $2: $(awk '{ m += $3; b += $4 } END { printf "%d pairs, %d messages, %.0f bytes", NR, m, b }' "$job/expected")"
	[ "$2" = counts ] || check "$1, $2: what was sent was received" diff <(pairs_of send) <(pairs_of recv)
}

sed 's/^run.*/run 1000/' "$examples/balance/in.balance" >"$work/in.balance"
sed 's/^1000 \( *Ns\)/200 \1/; s/^80 \( *NBs\)/20 \1/' /usr/share/doc/hpcc/examples/_hpccinf.txt >"$work/hpccinf.txt"

for level in counts timing; do
	check_application "LAMMPS melt" "$level" lmp -in "$examples/melt/in.melt" -log none -screen none
	check_equal "LAMMPS melt, $level: the known pairs" "$melt_pairs" "$(mpi_pairs "$job/dumps")"
	check_application "LAMMPS balance" "$level" lmp -in in.balance -log none -screen none
	check_application "HPC Challenge" "$level" hpcc
	check "HPC Challenge, $level: its own checks pass" grep -qx Success=1 "$work/hpccoutf.txt"
	rm -f "$work/hpccoutf.txt"
done
tap_done
