# SPDX-License-Identifier: MIT
# What the programs of tests/cli/mpi_*_test.sh need beyond programs.mk, and "make test-mpi".

MPI_BINDINGS := bindings_mpif bindings_use bindings_f08
MPI_PORTABLE := collectives communicators datatypes footprint forks gated_ring habits huge \
	neighbours pauses receives ring ring.so sends sessions spawn threads windows $(MPI_BINDINGS)

# The large macros of these programs take seconds to optimise.
$(foreach name,collectives neighbours receives sends windows,build/mpi/%/$(name)): MPI_FLAGS = -O0
# mpif.h declares no interfaces, so each kind of buffer looks like a mismatch.
$(MPI_BINDINGS:%=build/mpi/\%/%): MPI_FLAGS = -ffree-line-length-none -fallow-argument-mismatch -w
$(foreach mpi,openmpi mpich other,$(MPI_BINDINGS:%=build/mpi/$(mpi)/%)): $(wildcard tests/mpi/bindings*.inc)
build/mpi/%/habits: MPI_LIBRARIES = -ldl -lm
build/mpi/%/coarrays: MPI_FLAGS = -fcoarray=lib
build/mpi/%/coarrays: MPI_LIBRARIES = -lcaf_$(notdir $(@D))

# A plug-in, which brings its MPI with it when it is opened.
build/mpi/%/ring.so: tests/mpi/ring.c
	$(say) MPICC $@
	$(Q)mkdir -p $(@D)
	$(Q)$(MPICC.$*) $(MPI_CFLAGS) -fPIC -shared -o $@ $<

build/mpi/libserial.so: build/mpi/libstubs.so
build/mpi/libserial.so: private PRELOAD_LIBRARIES = -Lbuild/mpi -lstubs -Wl,-rpath,'$$ORIGIN'

mpi-programs: build/mpi/openmpi/ring.so build/mpi/mpich/ring.so

.PHONY: test-mpi

test-mpi: $(PROGRAMS) $(LIBRARIES) build/tools/dump_series ## Test the library on the MPI in MPI_PREFIX
	$(if $(MPI_PREFIX),,$(error set MPI_PREFIX to the directory that holds bin/mpicc))
	$(Q)rm -rf build/mpi/other
	$(Q)$(MAKE) $(PARALLEL) $(MPI_PRELOADS) $(MPI_PORTABLE:%=build/mpi/other/%)
	$(Q)env -u MAKEFLAGS -u MAKELEVEL MPIS=other MPIEXEC=$(MPI_PREFIX)/bin/mpiexec \
		tests/run.sh $(patsubst %,tests/cli/mpi_%_test.sh,calls habits languages preload size)
