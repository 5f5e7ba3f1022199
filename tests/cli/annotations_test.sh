#!/bin/bash
# SPDX-License-Identifier: MIT
# vernier.h and its Fortran module, in each language and way of linking, with no link flag.
set -uo pipefail
. tests/tap.sh
. tests/mpi/lib.sh

strict=(-Iinclude -Wall -Wextra -pedantic -Werror)

# check_program NAME COMMAND...: it is inert alone and when disabled, and recorded otherwise.
check_program() {
	check_equal "$1" "0 -1 0, 1 1 1, 0 -1 0" "$("${@:2}" 2>&1), $(LD_PRELOAD=$libvernier "${@:2}" 2>&1), $(
		VERNIER_DISABLE=1 LD_PRELOAD=$libvernier "${@:2}" 2>&1)"
}

# check_built NAME COMPILER...
check_built() {
	rm -f "$work/program"
	"${@:2}" "${strict[@]}" -o "$work/program" 2>&1 | sed 's/^/# /'
	check_program "$1" "$work/program"
}

while read -ra command; do
	check_built "${command[*]}" "${command[@]}" tests/api/annotated.c
done <<'END'
gcc -std=c89 -fno-pie -no-pie
gcc -std=c99 -O2 -fpie -pie -Wconversion -Wshadow -Wcast-qual -Wundef
gcc -std=c2x -O2 -fno-pie -no-pie -flto -fvisibility=hidden
clang -std=c89 -fpie -pie
clang -std=c2x -O2 -fno-pie -no-pie
g++ -x c++ -std=c++98 -fno-pie -no-pie -Wold-style-cast
g++ -x c++ -std=c++20 -O2 -fpie -pie -Wzero-as-null-pointer-constant
END

# What the header does where dlsym() would need -ldl.
printf '#include <stdint.h>\n#undef __GLIBC_MINOR__\n#define __GLIBC_MINOR__ 28\n' >"$work/old.h"
for linking in "-fno-pie -no-pie" "-fpie -pie"; do
	# shellcheck disable=SC2086
	check_built "as for glibc 2.28, $linking" gcc -O2 $linking -include "$work/old.h" tests/api/annotated.c
done
check_equal "which needs no dlsym" "" "$(nm -Du "$work/program" | grep dlsym)"

gcc "${strict[@]}" -static -o "$work/program" tests/api/annotated.c
check_equal "a static program links, and runs unrecorded" "0 -1 0" "$("$work/program")"
gcc "${strict[@]}" -o "$work/program" tests/api/annotated.c -Lbuild/lib -Wl,--no-as-needed -lvernier
check_equal "linking the library does as preloading does" "1 1 1" \
	"$(LD_LIBRARY_PATH=build/lib "$work/program")"

fortran=(gfortran -J "$work" include/vernier.f90 tests/api/annotated.f90)
check_built "Fortran 2003, position-dependent" "${fortran[@]}" -std=f2003 -fcheck=all -fno-pie -no-pie
check_built "Fortran with 8-byte integers" "${fortran[@]}" -O2 -fdefault-integer-8
check_program "Python's ctypes" /usr/bin/python3 -S tests/api/annotated.py

# The numbers are promised for ever.
constants() {
	grep -oP 'VERNIER_[A-Z_]+( = | \()-?[0-9]+' "$1" | sed -E 's/VERNIER_//; s/( = | \()/=/' | xargs
}
check_equal "the header's constants are those of the first release" "SIZES=0 DURATIONS=1 GAPS=2 \
INSTANCE_DURATIONS=3 INSTANCE_BYTES=4 PARTNERS=5 FAN_IN=6 RANK_DISTANCES=7 BLOCK_BYTES=8 \
STRIDE_BYTES=9 LAYER_TOP=0 LAYER_VERBS=1 LAYER_MPI=2 LAYER_SHMEM=3 OP_OUTBOUND=0 OP_SEND=1 \
OP_WRITE=2 OP_READ=3 OP_ATOMIC=4 OP_RECV=5 OP_COLLECTIVE=6 ANY_PEER=-1 NESTED=1 PARTIAL=2 \
INACTIVE=-1 INVALID=-2 UNSUPPORTED=-3 NOT_RECORDED=-4 NO_MEMORY=-5" "$(constants include/vernier.h)"
check_equal "the module has the same" "$(constants include/vernier.h)" "$(constants include/vernier.f90)"

sed "s|@INCLUDEDIR@|$PWD/include|; s|@LIBDIR@|$PWD/build/lib|; s|@[A-Z]*@|1|" packaging/vernier.pc.in \
	>"$work/vernier.pc"
check_equal "pkg-config gives the header, no link flag, the module and the library" \
	"-I$PWD/include $PWD/include/vernier.f90 $libvernier" \
	"$(for option in '--cflags --libs' --variable=fortran_source --variable=preload; do
		# shellcheck disable=SC2086
		PKG_CONFIG_PATH=$work pkg-config $option vernier
	done | xargs)"
check_equal "no segment is left by programs that never communicate" "" "$(ls "$VERNIER_SEGMENTS")"

tap_done
