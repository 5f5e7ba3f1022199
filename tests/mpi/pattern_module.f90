! SPDX-License-Identifier: MIT
! Every call of the Fortran module, on two ranks. Rank 0 prints what it reads.
program pattern_module
  use mpi
  use vernier
  implicit none
  character(len=20) :: padded = "halo"
  type(vernier_bucket) :: buckets(8)
  type(vernier_peer) :: peers(4)
  integer :: rank, error, i, found
  double precision :: out(100) = 0, in(100)

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call vernier_pattern_begin("step")
  do i = 1, 3
    call vernier_pattern_begin(padded)
    call MPI_Sendrecv(out, 10 * i, MPI_DOUBLE_PRECISION, 1 - rank, 0, in, 100, &
                      MPI_DOUBLE_PRECISION, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
    call vernier_pattern_end()
  end do
  call vernier_pattern_end()
  if (rank == 0) then
    print "(a, l1)", "active ", vernier_active()
    found = vernier_histogram_read(buckets(1:8:2), pattern=padded, op=VERNIER_OP_SEND, peer=1)
    print "(a, *(1x, i0))", "sizes", found, buckets(1:2 * found:2)
    found = vernier_histogram_read(buckets, histogram=VERNIER_PARTNERS, pattern="step/halo")
    print "(a, *(1x, i0))", "partners", found, buckets(:found)
    found = vernier_peers_read(peers, pattern="step", flags=VERNIER_NESTED, layer=VERNIER_LAYER_MPI)
    print "(a, *(1x, i0))", "peers", found, peers(:found)
  end if
  call MPI_Finalize(error)
end program
