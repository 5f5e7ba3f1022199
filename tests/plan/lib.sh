# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Traffic whose best placement is known, for the tests and trials of "plan placement".

# halo_matrix X Y Z PERIODIC POINTS SEED: the CSV of a halo exchange on a grid, with 7 or 27 points.
# A face has 64 KiB, an edge 1 KiB and a corner 16 bytes. A SEED other than 0 shuffles the ranks.
halo_matrix() {
	python3 - "$@" <<-'END'
		import itertools, random, sys
		*sides, periodic, points, seed = map(int, sys.argv[1:])
		cells = list(itertools.product(*map(range, sides)))
		numbers = list(range(len(cells)))
		if seed:
		    random.Random(seed).shuffle(numbers)
		rank = dict(zip(cells, numbers))
		print("src,dst,messages,bytes")
		for cell, step in itertools.product(cells, itertools.product((-1, 0, 1), repeat=3)):
		    far = tuple((c + s) % n if periodic else c + s for c, s, n in zip(cell, step, sides))
		    order = sum(map(abs, step))
		    if far in rank and far != cell and (order == 1 or points == 27):
		        print(rank[cell], rank[far], 1, 2 ** (22 - 6 * order), sep=",")
	END
}

# halo_dump FILE ARGUMENT...: the same as a dump with no hosts.
halo_dump() {
	halo_matrix "${@:2}" | vernierctl import - --job halo -o "$1" >/dev/null
}
