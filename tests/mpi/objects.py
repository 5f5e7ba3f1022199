# SPDX-License-Identifier: MIT
"""mpi4py on four ranks, with buffers and with pickled objects; see ledger.h."""
import os

from mpi4py import MPI

world = MPI.COMM_WORLD
rank = world.Get_rank()
after, before = (rank + 1) % 4, (rank + 3) % 4
ledger = open(os.path.join(os.environ["LEDGER"], str(rank)), "w")


def expect(kind, peer, size, call="-", members="-"):
    print(rank, "-", kind, call, peer, members, 1, size, file=ledger)


def greeting(sender):
    return {"from": "x" * 100 * sender}


for _ in range(3):
    backwards = world.Split(0, -rank)
    inbox = bytearray(64)
    requests = [backwards.Irecv(inbox), backwards.Isend(bytes(10 + rank), 3 - after)]
    MPI.Request.Waitall(requests)
    expect("send", after, 10 + rank)
    expect("recv", before, 10 + before)
    backwards.Allreduce(MPI.IN_PLACE, [inbox, MPI.INT], MPI.MAX)
    expect("collective", "-", 64, "allreduce", "3,2,1,0")
    backwards.Free()

    request = world.isend(greeting(rank), after)
    assert world.recv() == greeting(before)
    request.wait()
    expect("send", after, len(MPI.pickle.dumps(greeting(rank))))
    expect("recv", before, len(MPI.pickle.dumps(greeting(before))))

    world.Bcast(inbox, root=1)
    expect("collective", 1, 64 if rank == 1 else 0, "bcast", "0,1,2,3")
ledger.close()
