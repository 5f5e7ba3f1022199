# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Starts small MPI jobs on this host, over loopback and shared memory only. Source it from the
# top of the tree. It makes $work and removes it on exit; with a trap of your own, call mpi_clean.
#
# MPI is a word of $MPIS: openmpi, mpich, or "other", whose launcher is $MPIEXEC.
# COMMAND may begin with more of the launcher's options. Variables of the caller reach the ranks.
# A job is ended after $MPI_TIMEOUT seconds.

: "${MPIS:=openmpi mpich}" "${MPI_TIMEOUT:=120}"
work=$(mktemp -d /tmp/vernier.XXXXXX)
mpi_build=$PWD/build/mpi
libvernier=$PWD/build/lib/libvernier.so
PATH=$PWD/build/bin:$PWD/build/tools:$PATH
mkdir "$work/segments" "$work/tmp"
unset "${!VERNIER_@}"
export VERNIER_SEGMENTS=$work/segments VERNIER_SOCKET=$work/control TMPDIR=$work/tmp LC_ALL=C

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_mpi_yield_when_idle=1
# Naming the messaging layer saves probing for adapters; ob1 alone would turn monitoring off.
export OMPI_MCA_pml=ob1,monitoring OMPI_MCA_btl=self,vader,tcp OMPI_MCA_osc=^ucx
export OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_oob_tcp_if_include=lo PRTE_MCA_if_include=lo
export UCX_TLS=self,sm UCX_LOG_LEVEL=error FI_PROVIDER=tcp FI_TCP_IFACE=lo OMP_NUM_THREADS=1
export HWLOC_COMPONENTS=-opencl,-gl,-pci,-linuxio

mpi_clean() {
	rm -rf "$work"
}
trap mpi_clean EXIT

# mpi_family MPI: print openmpi or mpich.
mpi_family() {
	if [ "$1" != other ]; then
		echo "$1"
	elif "$MPIEXEC" --version | grep -qE 'Open MPI|OpenRTE'; then
		echo openmpi
	else
		echo mpich
	fi
}

# mpi_program MPI NAME: print the path of what was built from tests/mpi/NAME.c or NAME.f90.
mpi_program() {
	echo "$mpi_build/$1/$2"
}

# mpi_launcher MPI RANKS: set the array "launcher" to the words that go before a program.
# After '"${launcher[@]}" PROGRAM &', "kill $!" ends the whole job.
mpi_launcher() {
	local program=mpirun.$1
	[ "$1" != other ] || program=$MPIEXEC
	# shellcheck disable=SC2016
	launcher=(timeout -k 5 "$MPI_TIMEOUT" bash -c 'LD_PRELOAD+=${LD_PRELOAD:+:}$0 exec "$@"'
		"$mpi_build/libyield.so" "$program")
	if [ "$(mpi_family "$1")" = openmpi ]; then
		launcher+=(--oversubscribe --bind-to none -n "$2")
	else
		launcher+=(-launcher fork -hosts 127.0.0.1 -iface lo -n "$2")
	fi
}

# mpi_bare MPI RANKS COMMAND...: without the library.
mpi_bare() {
	local launcher
	mpi_launcher "$1" "$2"
	"${launcher[@]}" "${@:3}" </dev/null
}

# mpi_preloaded MPI RANKS DIRECTORY COMMAND...: with the library, or the list in $MPI_PRELOAD,
# preloaded into the launcher and the ranks. Each rank leaves its dump in DIRECTORY, made here.
mpi_preloaded() {
	local launcher
	mpi_launcher "$1" "$2"
	mkdir -p "$3"
	VERNIER_OUTPUT=$3 LD_PRELOAD=${MPI_PRELOAD:-$libvernier} "${launcher[@]}" "${@:4}" </dev/null
}

# mpi_run MPI RANKS FILE COMMAND...: under "vernierctl run -o FILE $MPI_RUN_OPTIONS".
mpi_run() {
	local launcher
	mpi_launcher "$1" "$2"
	# shellcheck disable=SC2086
	vernierctl run -o "$3" ${MPI_RUN_OPTIONS:-} -- "${launcher[@]}" "${@:4}" </dev/null
}

# mpi_pairs DUMP...: print "SOURCE DESTINATION MESSAGES BYTES" for point-to-point sends, sorted.
mpi_pairs() {
	vernierctl show "$@" --by pair --layer mpi --op send --json |
		jq -r '.rows[] | "\(.src) \(.dst) \(.messages) \(.bytes)"' | sort -k1,1n -k2,2n
}
