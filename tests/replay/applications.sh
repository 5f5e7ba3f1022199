#!/bin/bash
# SPDX-License-Identifier: MIT
# Real programs and their replays, both under Open MPI's own monitoring.
. tests/replay/lib.sh

examples=/usr/share/lammps/examples
sed 's/^run.*/run 1000/' "$examples/balance/in.balance" >"$work/in.balance"
sed 's/^1000 \( *Ns\)/200 \1/; s/^80 \( *NBs\)/20 \1/' /usr/share/doc/hpcc/examples/_hpccinf.txt >"$work/hpccinf.txt"

check_application "LAMMPS melt" lmp -in "$examples/melt/in.melt" -log none -screen none
check_application "LAMMPS balance" lmp -in in.balance -log none -screen none
check_application "HPC Challenge" hpcc
recorded=$job
replay_recorded openmpi 4 "$recorded/dumps"
check "HPC Challenge: the collectives are the same too" diff <(traffic "$recorded/dumps") <(traffic "$job/dumps")
tap_done
