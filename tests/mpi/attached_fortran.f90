! SPDX-License-Identifier: MIT
! One rank for tests/selftests/attach_mpi_test.sh. For each number that it reads, it sends itself
! so many messages of 24 bytes through "use mpi" and of 40 through "use mpi_f08", and answers.
subroutine send_old()
   use mpi
   implicit none
   double precision :: sent(3) = 0, received(3)
   integer :: error

   call MPI_Sendrecv(sent, 3, MPI_DOUBLE_PRECISION, 0, 0, received, 3, MPI_DOUBLE_PRECISION, &
                     0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
end subroutine

program attached_fortran
   use mpi_f08
   implicit none
   integer :: sent(10) = 0, received(10), rounds, round, status
   type(MPI_Request) :: request

   call MPI_Init()
   do
      print '(a)', 'ready'
      flush (6)
      read (*, *, iostat=status) rounds
      if (status /= 0) exit
      do round = 1, rounds
         call send_old()
         call MPI_Isend(sent, 10, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, request)
         call MPI_Recv(received, 10, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
         call MPI_Wait(request, MPI_STATUS_IGNORE)
      end do
   end do
   call MPI_Finalize()
end program
