#!/bin/bash
# SPDX-License-Identifier: MIT
# advise.sh [X Y Z]: what "advise" costs on a generated halo of that many ranks, beside "show".
set -euo pipefail

work=$(mktemp -d /tmp/vernier.XXXXXX)
trap 'rm -rf "$work"' EXIT
PATH=$PWD/build/bin:$PATH
[ $# -gt 0 ] || set -- 25 20 20

# timed NAME ARGUMENT...
timed() {
	command time -f "$(printf '%-22s' "$1")%e s, %U + %S s of CPU, %M KiB" vernierctl "${@:2}" >/dev/null
}

mkdir "$work/ranks"
build/bench/make_ranks "$work/ranks" "$@"
vernierctl merge "$work/ranks" -o "$work/all.vernier"
{
	echo a,a_port,b,b_port,speed
	for ((host = 0; host * 64 < $1 * $2 * $3; host++)); do
		printf 'node%04d/mlx5_0,1,leaf%d,%d,100G\n' $((host + 1)) $((host / 32)) $((host % 32 + 1))
		((host % 32)) || echo "leaf$((host / 32)),33,spine,$((host / 32 + 1)),400G"
	done
} >"$work/cables.csv"
echo "$(($1 * $2 * $3)) ranks"
timed "show --by rank" show "$work/all.vernier" --by rank
timed advise advise "$work/all.vernier"
timed "advise, with a fabric" advise "$work/all.vernier" --topology "$work/cables.csv"
vernierctl advise "$work/all.vernier" --topology "$work/cables.csv" --json | jq -r '.findings[].title'
