#!/bin/bash
# SPDX-License-Identifier: MIT
# libvernier's dlsym() and dlvsym(), on the real libibverbs and MPICH. Nothing is called.
# shellcheck source=tests/tap.sh
. tests/tap.sh

LIBRARY=$PWD/build/lib/libvernier.so
NEIGHBOUR=$PWD/build/verbs/libneighbour.so
WEAK=$PWD/build/verbs/libweak.so
VERBS=+libibverbs.so.1
MPI=+libmpich.so.12

# leads NAME PRELOADS EXPECTED STEP...
leads() {
	check_equal "$1" "$3 " \
		"$(timeout 20 env LD_PRELOAD="$2" "build/verbs/lookups-${flavour:-plain}" "${@:4}" 2>&1)"
}

leads "a wrapped function on a library's handle is the wrapper" "$LIBRARY" \
	"libvernier libvernier libvernier" $VERBS ibv_open_device{,@IBVERBS_1.1} $MPI MPI_Send
leads "another version, or another function, is the library's" "$LIBRARY" \
	"libibverbs libibverbs libc" $VERBS ibv_open_device@IBVERBS_1.0 ibv_alloc_pd dlsym
leads "what the handle lacks is not found, and dlerror() says so" "$LIBRARY" \
	"none none none libvernier" $MPI $VERBS MPI_Send ibv_open_device@NO_SUCH no_such ibv_create_qp
leads "a PMPI_ name is the wrapper too" "$LIBRARY" libvernier $MPI PMPI_Send
leads "a wrapper with nothing behind it is not found" "$LIBRARY" \
	"none none none libvernier" MPI_Init ibv_open_device next MPI_Init $VERBS ibv_open_device
leads "a library whose wrapper was handed out stays loaded" "$LIBRARY" \
	"libvernier libvernier" $VERBS ibv_open_device - default ibv_open_device
VERNIER_DISABLE=1 leads "nothing is replaced when the library is disabled" "$LIBRARY" \
	libibverbs $VERBS ibv_open_device

leads "a profiler behind the library never gets the MPI_ wrapper that calls it" \
	"$LIBRARY $NEIGHBOUR" "libmpich libvernier" inside $MPI MPI_Send PMPI_Send
leads "a profiler before the library gets the wrapper" "$NEIGHBOUR $LIBRARY" \
	"libvernier libvernier" inside $MPI MPI_Send PMPI_Send
leads "RTLD_NEXT goes on from the caller: the program" "$NEIGHBOUR $LIBRARY" \
	"libneighbour libneighbour" next malloc MPI_Send
leads "RTLD_NEXT goes on from the caller: a library before" "$NEIGHBOUR $LIBRARY" \
	"libc libvernier" inside next malloc MPI_Send
leads "RTLD_NEXT goes on from the caller: a library behind" "$LIBRARY $NEIGHBOUR" \
	"libc none" inside next malloc MPI_Send
leads "RTLD_DEFAULT includes the caller's own scope" "$LIBRARY" "none libneighbour" \
	"+$NEIGHBOUR" default neighbour_lookup "+$NEIGHBOUR" inside default neighbour_lookup

leads "a weak symbol finds only what is there" "$LIBRARY $WEAK ${VERBS#+}" ibv_open_device weak
leads "but in a library that is opened later, every wrapper" "$LIBRARY" \
	"MPI_Init shmem_init shmalloc ibv_open_device mlx5dv_init_obj" "+$WEAK" weak

flavour=address ASAN_OPTIONS=detect_leaks=0 leads "AddressSanitizer starts" \
	"$(gcc -print-file-name=libasan.so) $LIBRARY" libvernier $VERBS ibv_open_device
flavour=thread leads "ThreadSanitizer starts" "$LIBRARY" libvernier $VERBS ibv_open_device
tap_done
