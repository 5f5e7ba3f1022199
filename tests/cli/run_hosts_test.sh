#!/bin/bash
# SPDX-License-Identifier: MIT
# Jobs on several hosts, all of them this one: each has its own name and segments, and as
# through ssh, it gets none of the caller's environment.
# shellcheck disable=SC2016
source tests/cli/run_lib.sh

mkdir "$work"/{one,two}{,.tmp}
{
	echo '#!/bin/bash'
	declare -p work VERNIER_SEGMENTS
	declare -f isolated
	cat <<'END'
while [[ $1 = -* ]]; do shift; done
setup='hostname "$0" && mount --bind "$1/$0" "$2" && { [ ! -e "$1/$0.alone" ] || mount -t tmpfs none "$1/out"; }'
isolated --uts --mount env -i PATH="$PATH" HOME="$work" TMPDIR="$work/$1.tmp" VERNIER_SEGMENTS="$VERNIER_SEGMENTS" \
	HWLOC_COMPONENTS="$HWLOC_COMPONENTS" sh -c "$setup"' && cd / && eval "$3"' "$1" "$work" "$VERNIER_SEGMENTS" "${*:2}"
END
} >"$work/rsh"
chmod +x "$work/rsh"
export OMPI_MCA_plm_rsh_agent=$work/rsh PRTE_MCA_plm_ssh_agent=$work/rsh OMPI_MCA_btl=self,tcp
export OMPI_MCA_odls_base_sigkill_timeout=0 OMPI_MCA_rtc=^hwloc
# Over UCX's TCP, MPICH 4.0 now and then hangs in MPI_Finalize (pmodels/mpich#6596).
# UCX tells hosts apart by their boot, so it can share memory between these.
export UCX_TLS=self,sysv

one_job() {
	dump_has "$1" '.jobs | length == 1 and .[0].hosts == ["one", "two"]'
}

for mpi in $MPIS; do
	ring=$(mpi_program "$mpi" ring)
	mpi_launcher "$mpi" 2
	if [ "$(mpi_family "$mpi")" = openmpi ]; then
		launcher+=(--host "one,two")
		own=(-x OWN)
	else
		launcher=("${launcher[@]/#fork/rsh}" -launcher-exec "$work/rsh")
		launcher=("${launcher[@]/#127.0.0.1/one,two}")
		own=()
	fi

	OWN=kept check_exit "$mpi: around the launcher, beside the user's own variables" 0 "kept.kept.*Complete +yes" \
		vernierctl run -o "a b.vernier" --label 'a=$b c' "${launcher[@]}" "${own[@]}" \
		sh -c 'echo "$OWN"; exec "$0"' "$ring" </dev/null
	check_equal "$mpi: has both hosts' ranks" "$(ring_pairs 2 10)" "$(mpi_pairs "a b.vernier")"
	check "$mpi: as one job" one_job "a b.vernier"
	check "$mpi: with the label" dump_has_label "a b.vernier" a '$b c'

	check_exit "$mpi: inside it" 0 "Complete +yes" "${launcher[@]}" "$(command -v vernierctl)" run \
		-o "$PWD/inside.vernier" "$ring" </dev/null
	check_equal "$mpi: too" "$(ring_pairs 2 10)" "$(mpi_pairs inside.vernier)"
	check "$mpi: where the launch is the job" one_job inside.vernier

	ending_prepare
	OWN=kept OMPI_MCA_mca_base_env_list=OWN vernierctl run -o killed.vernier "${launcher[@]}" \
		"$(mpi_program "$mpi" ending)" "$state" </dev/null >"$work/log" 2>&1 &
	ending_wait 2
	kill -9 "$(<"$state/0.pid")" "$(<"$state/1.pid")"
	wait $!
	check_match "$mpi: killed ranks are to be collected on their hosts" \
		'2 ranks on one, two left no dump.*vernierctl collect' "$(<"$work/log")"
	wait_until 30 ending_gone
	check_exit "$mpi: the first host's collect awaits the second" 0 "killed.vernier +1 +1 +1.*1 rank on two" \
		"$work/rsh" one vernierctl collect
	check_exit "$mpi: which ends the run" 0 "killed.vernier +1 +2 +0$" "$work/rsh" two vernierctl collect
	check "$mpi: with exact counts" ending_exact 2 killed.vernier

	touch "$work/two.alone"
	check_exit "$mpi: a host that does not share the directory" 0 "1 rank never reported.*/out is not shared" \
		vernierctl run -o alone.vernier "${launcher[@]}" "$ring" </dev/null
	"$work/rsh" two vernierctl collect -o "$work/two.vernier" >/dev/null
	check_equal "$mpi: keeps its counts" "$(ring_pairs 2 10)" "$(mpi_pairs alone.vernier "$work/two.vernier")"
	check_equal "$mpi: nothing is left over" "" "$(leftovers)"
	rm ./*.vernier "$work"/two.{alone,vernier}
done
tap_done
