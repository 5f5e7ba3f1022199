# SPDX-License-Identifier: MIT
# The Fortran module is shipped as source, and compiled before the program that uses it.

build/mpi/%/pattern_module: MPI_FLAGS = include/vernier.f90
$(foreach mpi,openmpi mpich,build/mpi/$(mpi)/pattern_module): include/vernier.f90
