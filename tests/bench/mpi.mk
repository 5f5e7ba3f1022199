# SPDX-License-Identifier: MIT

build/bench/mpi_loop: tests/bench/mpi_loop.c include/vernier.h
	$(say) MPICC $@
	$(Q)mkdir -p $(@D)
	$(Q)$(MPICC.openmpi) $(MPI_CFLAGS) -o $@ $<

build/tidy/tests/bench/mpi_loop.c.ok: TIDY_FLAGS = -std=gnu11 $(ALL_CPPFLAGS) $(call mpi_includes,ompi-c)

bench-programs: build/tools/dump_series build/mpi/libyield.so \
	$(foreach mpi,openmpi mpich,build/mpi/$(mpi)/ring build/mpi/$(mpi)/footprint)
