! SPDX-License-Identifier: MIT
! bindings.inc, where handles are integers.
#define HANDLE(kind) integer
#define STATUS_TYPE(name, count) integer :: name(MPI_STATUS_SIZE, count)
#define STATUS_AT(name, index) name(:, index)
#define SOURCE_AT(name, index) name(MPI_SOURCE, index)
#define ERROR , error
#include "bindings.inc"
