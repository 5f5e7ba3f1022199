# SPDX-License-Identifier: MIT
"""Check a SimGrid export in the directory given, and print what it holds.

Each round's sends must meet their receives in that round, and all ranks must make the same
collectives. Prints "SOURCE DESTINATION MESSAGES BYTES" for each pair, then each collective's count.
"""
import collections
import os
import sys

os.chdir(sys.argv[1])
sent, received = collections.defaultdict(list), collections.defaultdict(list)
sequences = set()
for rank, name in enumerate(open("traces.txt").read().split()):
    lines = [line.split() for line in open(name)]
    assert all(line[0] == str(rank) for line in lines), name
    assert lines[0][1] == "init" and lines[-1][1] == "finalize", name
    pending, calls = set(), []
    for _, action, *arguments in lines[1:-1]:
        if action in ("isend", "irecv"):
            peer, tag, size = map(int, arguments)
            assert (action, peer, tag) not in pending and size < 2**31, name
            pending.add((action, peer, tag))
            if action == "isend":
                sent[rank, peer, tag].append((len(calls), size))
            else:
                received[peer, rank, tag].append((len(calls), size))
        elif action == "waitall":
            pending.clear()
        else:
            assert not pending, name
            calls.append(" ".join([action, *arguments]))
    assert not pending, name
    sequences.add(tuple(calls))
assert len(sequences) == 1, "the ranks' collectives differ"
assert received == {key: [(at, size or 1) for at, size in sizes] for key, sizes in sent.items()}

pairs = collections.defaultdict(list)
for (source, destination, _), sizes in sent.items():
    pairs[source, destination] += [size for _, size in sizes]
for pair, sizes in sorted(pairs.items()):
    print(*pair, len(sizes), sum(sizes))
for call, count in sorted(collections.Counter(sequences.pop()).items()):
    print(f"{count}x {call}")
