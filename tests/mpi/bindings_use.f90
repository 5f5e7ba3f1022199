! SPDX-License-Identifier: MIT
program bindings_use
  use mpi
  implicit none
#include "bindings_integers.inc"
end program
