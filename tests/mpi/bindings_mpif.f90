! SPDX-License-Identifier: MIT
program bindings_mpif
  implicit none
  include 'mpif.h'
#include "bindings_integers.inc"
end program
