! SPDX-License-Identifier: MIT
program bindings_f08
  use mpi_f08
  implicit none
#define HANDLE(kind) type(kind)
#define STATUS_TYPE(name, count) type(MPI_Status) :: name(count)
#define STATUS_AT(name, index) name(index)
#define SOURCE_AT(name, index) name(index)%MPI_SOURCE
#define ERROR
#include "bindings.inc"
end program
