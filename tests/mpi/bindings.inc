! SPDX-License-Identifier: MIT
! The same program for each Fortran binding; see ledger.h. The including file brings in MPI,
! and defines HANDLE(kind), STATUS_TYPE(name, count), STATUS_AT(name, index), SOURCE_AT and ERROR.
  integer, parameter :: room = 256
  integer :: self, next, previous, ledger, round, error
  integer, asynchronous :: outbox(room) = 0, inbox(room), window_memory(room)
  character(len=4096) :: directory, path

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, self ERROR)
  next = mod(self + 1, 4)
  previous = mod(self + 3, 4)
  call get_environment_variable('LEDGER', directory)
  write (path, '(a, "/", i0)') trim(directory), self
  open (newunit=ledger, file=path)
  do round = 1, 3
    call send_blocking()
    call send_immediately()
    call send_persistently()
    call send_on_new_handles()
    call join_collectives()
    call join_irregular_collectives()
    call access_window()
    call pause_recording()
  end do
  close (ledger)
  call MPI_Finalize(error)

contains

  subroutine expect_series(kind, name, peer, members, bytes)
    character(len=*), intent(in) :: kind, name, members
    integer, intent(in) :: peer, bytes

    write (ledger, '(i0, " - ", 4(a, " "), "1 ", i0)') self, kind, name, &
      merge(achar(48 + peer), '-', peer >= 0), members, bytes
  end subroutine

  ! Each rank sent base + its rank integers to the next.
  subroutine expect_exchange(base)
    integer, intent(in) :: base

    call expect_series('send', '-', next, '-', 4 * (base + self))
    call expect_series('recv', '-', previous, '-', 4 * (base + previous))
  end subroutine

  subroutine expect_collective(name, root, bytes)
    character(len=*), intent(in) :: name
    integer, intent(in) :: root, bytes

    call expect_series('collective', name, root, '0,1,2,3', bytes)
  end subroutine

#define OUT(base) outbox, base + self, MPI_INTEGER, next, base, MPI_COMM_WORLD
#define IN(base) inbox, room, MPI_INTEGER, MPI_ANY_SOURCE, base, MPI_COMM_WORLD

  subroutine send_blocking()
    STATUS_TYPE(statuses, 1)
    HANDLE(MPI_Request) :: request
    HANDLE(MPI_Message) :: message

    call MPI_Irecv(IN(1), request ERROR)
    call MPI_Send(OUT(1) ERROR)
    call MPI_Wait(request, MPI_STATUS_IGNORE ERROR)
    call expect_exchange(1)
    call MPI_Issend(OUT(2), request ERROR)
    call MPI_Recv(IN(2), STATUS_AT(statuses, 1) ERROR)
    if (SOURCE_AT(statuses, 1) /= previous) error stop 'the status of MPI_Recv'
    call MPI_Wait(request, STATUS_AT(statuses, 1) ERROR)
    call expect_exchange(2)
    call MPI_Sendrecv(outbox, 4 + self, MPI_INTEGER, next, 4, IN(4), MPI_STATUS_IGNORE ERROR)
    call expect_exchange(4)
    call MPI_Isend(OUT(8), request ERROR)
    call MPI_Mprobe(MPI_ANY_SOURCE, 8, MPI_COMM_WORLD, message, MPI_STATUS_IGNORE ERROR)
    call MPI_Mrecv(inbox, room, MPI_INTEGER, message, MPI_STATUS_IGNORE ERROR)
    call MPI_Wait(request, MPI_STATUS_IGNORE ERROR)
    call expect_exchange(8)
    call MPI_Send(outbox, 9, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD ERROR)
  end subroutine

  subroutine send_immediately()
    STATUS_TYPE(statuses, 2)
    HANDLE(MPI_Request) :: requests(2)
    integer :: way, index, indices(2), count
    logical :: done

    do way = 1, 5
      call MPI_Isend(OUT(16 + way), requests(1) ERROR)
      call MPI_Irecv(IN(16 + way), requests(2) ERROR)
      done = .false.
      do while (.not. done)
        select case (way)
        case (1)
          call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE ERROR)
          done = .true.
        case (2)
          call MPI_Testall(2, requests, done, statuses ERROR)
          if (done .and. SOURCE_AT(statuses, 2) /= previous) error stop 'the status of MPI_Testall'
        case (3)
          call MPI_Waitany(2, requests, index, MPI_STATUS_IGNORE ERROR)
          done = requests(1) == MPI_REQUEST_NULL .and. requests(2) == MPI_REQUEST_NULL
        case (4)
          call MPI_Waitsome(2, requests, count, indices, MPI_STATUSES_IGNORE ERROR)
          done = count == MPI_UNDEFINED
        case (5)
          call MPI_Test(requests(2), done, MPI_STATUS_IGNORE ERROR)
          if (done) call MPI_Wait(requests(1), MPI_STATUS_IGNORE ERROR)
        end select
      end do
      call expect_exchange(16 + way)
    end do
  end subroutine

  subroutine send_persistently()
    HANDLE(MPI_Request) :: requests(2)

    call MPI_Send_init(OUT(32), requests(1) ERROR)
    call MPI_Recv_init(IN(32), requests(2) ERROR)
    call MPI_Startall(2, requests ERROR)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE ERROR)
    call expect_exchange(32)
    call MPI_Start(requests(2) ERROR)
    call MPI_Start(requests(1) ERROR)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE ERROR)
    call expect_exchange(32)
    call MPI_Request_free(requests(1) ERROR)
    call MPI_Request_free(requests(2) ERROR)
  end subroutine

  ! In each round the same handles stand for another order of ranks, and another size.
  subroutine send_on_new_handles()
    HANDLE(MPI_Comm) :: turned
    HANDLE(MPI_Datatype) :: strided

    call MPI_Comm_split(MPI_COMM_WORLD, 0, mod(self + round, 4), turned ERROR)
    call MPI_Type_vector(64 + round + self, 1, 2, MPI_INTEGER, strided ERROR)
    call MPI_Type_commit(strided ERROR)
    call MPI_Sendrecv(outbox, 1, strided, mod(next + round, 4), 0, inbox, room, MPI_INTEGER, &
                      MPI_ANY_SOURCE, 0, turned, MPI_STATUS_IGNORE ERROR)
    call expect_exchange(64 + round)
    call MPI_Type_free(strided ERROR)
    call MPI_Comm_free(turned ERROR)
    ! MPICH's mpi_f08 makes a datatype of a section with gaps; the others copy it.
    call MPI_Sendrecv(outbox(1:room:2), 100 + self, MPI_INTEGER, next, 100, IN(100), &
                      MPI_STATUS_IGNORE ERROR)
    call expect_exchange(100)
  end subroutine

  subroutine join_collectives()
    HANDLE(MPI_Request) :: request

    call MPI_Barrier(MPI_COMM_WORLD ERROR)
    call expect_collective('barrier', -1, 0)
    call MPI_Bcast(inbox, 3, MPI_DOUBLE_PRECISION, 2, MPI_COMM_WORLD ERROR)
    call expect_collective('bcast', 2, merge(24, 0, self == 2))
    inbox(1:5) = self
    call MPI_Allreduce(MPI_IN_PLACE, inbox, 5, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD ERROR)
    if (inbox(5) /= 6) error stop 'the result of MPI_Allreduce'
    call expect_collective('allreduce', -1, 20)
    call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, inbox, 7, MPI_INTEGER, &
                       MPI_COMM_WORLD ERROR)
    call expect_collective('allgather', -1, 28)
    call MPI_Ireduce(outbox, inbox, 9, MPI_INTEGER, MPI_MAX, 1, MPI_COMM_WORLD, request ERROR)
    call MPI_Wait(request, MPI_STATUS_IGNORE ERROR)
    call expect_collective('ireduce', 1, 36)
  end subroutine

  ! Each rank gets as many elements as its rank from everyone: integers, and then for odd ranks
  ! doubles.
  subroutine join_irregular_collectives()
    integer, parameter :: counts(4) = [0, 1, 2, 3], offsets(4) = [0, 32, 64, 96]
    HANDLE(MPI_Datatype) :: types(4), own_types(4)
    integer :: own_counts(4), peer

    types = [MPI_INTEGER, MPI_DOUBLE_PRECISION, MPI_INTEGER, MPI_DOUBLE_PRECISION]
    own_types = types(self + 1)
    own_counts = self
    call MPI_Alltoallv(outbox, counts, offsets, MPI_INTEGER, inbox, own_counts, offsets, &
                       MPI_INTEGER, MPI_COMM_WORLD ERROR)
    call expect_collective('alltoallv', -1, 24)
    call MPI_Alltoallw(outbox, counts, offsets, types, inbox, own_counts, offsets, own_types, &
                       MPI_COMM_WORLD ERROR)
    call expect_collective('alltoallw', -1, 40)
    do peer = 1, 3
      call expect_series('share', 'alltoallv', peer, '0,1,2,3', 4 * peer)
      call expect_series('share', 'alltoallw', peer, '0,1,2,3', merge(4, 8, peer == 2) * peer)
    end do
  end subroutine

  subroutine access_window()
    ! Not from 0: MPICH 4.0 over UCX misses the start of a window that is not aligned to 16 bytes.
    integer(kind=MPI_ADDRESS_KIND), parameter :: bytes = 4 * room, start = 16, further = 64
    HANDLE(MPI_Win) :: window

    call MPI_Win_create(window_memory, bytes, 4, MPI_INFO_NULL, MPI_COMM_WORLD, window ERROR)
    call MPI_Win_fence(0, window ERROR)
    call MPI_Put(outbox, 11, MPI_INTEGER, next, start, 11, MPI_INTEGER, window ERROR)
    call MPI_Get(inbox, 13, MPI_INTEGER, previous, further, 13, MPI_INTEGER, window ERROR)
    call MPI_Win_fence(0, window ERROR)
    call MPI_Accumulate(outbox, 15, MPI_INTEGER, next, start, 15, MPI_INTEGER, MPI_MAX, &
                        window ERROR)
    call MPI_Win_fence(0, window ERROR)
    call MPI_Win_free(window ERROR)
    call expect_series('write', '-', next, '-', 44)
    call expect_series('read', '-', previous, '-', 52)
    call expect_series('atomic', '-', next, '-', 60)
  end subroutine

  subroutine pause_recording()
    call MPI_Pcontrol(0)
    call MPI_Barrier(MPI_COMM_WORLD ERROR)
    call MPI_Pcontrol(1)
  end subroutine
