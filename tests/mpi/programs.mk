# SPDX-License-Identifier: MIT
# MPI programs for tests. tests/mpi/NAME.c or NAME.f90 becomes build/mpi/MPI/NAME for each MPI,
# and NAME.MPI.c or NAME.MPI.f90 for that one alone. "make mpi-programs" builds them all.
# A program adds flags so: build/mpi/%/NAME: MPI_FLAGS = ..., or MPI_LIBRARIES = ...
# tests/mpi/preloads/NAME.c becomes build/mpi/libNAME.so, without any MPI.

MPIS := openmpi mpich
MPICC.openmpi := mpicc.openmpi
MPICC.mpich := mpicc.mpich
MPIFC.openmpi := mpifort.openmpi
MPIFC.mpich := mpifort.mpich
MPICC.other = $(MPI_PREFIX)/bin/mpicc -Wl,-rpath,$(MPI_PREFIX)/lib
MPIFC.other = $(MPI_PREFIX)/bin/mpifort -Wl,-rpath,$(MPI_PREFIX)/lib

MPI_SOURCES := $(basename $(notdir $(wildcard tests/mpi/*.c tests/mpi/*.f90)))
MPI_PRELOADS := $(patsubst tests/mpi/preloads/%.c,build/mpi/lib%.so,$(wildcard tests/mpi/preloads/*.c))
# GCC takes MPICH's MPI_STATUSES_IGNORE for an array of no elements.
MPI_CFLAGS = -D_GNU_SOURCE -Iinclude -Iuserspace -Itests -isystem build/generated $(ALL_CFLAGS) \
	-Wno-stringop-overflow

# $(call mpi_programs,MPI)
mpi_programs = $(MPI_PRELOADS) $(foreach name,$(MPI_SOURCES),$(if \
	$(filter-out .$(1),$(suffix $(name))),,build/mpi/$(1)/$(basename $(name))))

# $(call mpi_rules,MPI,SUFFIX)
define mpi_rules
build/mpi/$(1)/%: tests/mpi/%$(2).c | $(PROTO).h
	$$(say) MPICC $$@
	$$(Q)mkdir -p $$(@D)
	$$(Q)$$(MPICC.$(1)) $$(MPI_CFLAGS) $$(MPI_FLAGS) -MD -MP -MF $$@.d -o $$@ $$< $$(MPI_LIBRARIES)

build/mpi/$(1)/%: tests/mpi/%$(2).f90
	$$(say) MPIFC $$@
	$$(Q)mkdir -p $$@.modules
	$$(Q)$$(MPIFC.$(1)) -cpp -g -J $$@.modules $$(MPI_FLAGS) -o $$@ $$< $$(MPI_LIBRARIES)
endef

$(foreach mpi,$(MPIS) other,$(eval $(call mpi_rules,$(mpi),))$(eval $(call mpi_rules,$(mpi),.$(mpi))))

build/mpi/lib%.so: tests/mpi/preloads/%.c
	$(say) CC $@
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) -D_GNU_SOURCE $(ALL_CFLAGS) -fPIC -shared -o $@ $< -ldl $(PRELOAD_LIBRARIES)

.PHONY: mpi-programs

mpi-programs: $(foreach mpi,$(MPIS),$(call mpi_programs,$(mpi)))

host-programs: mpi-programs

# Open MPI's headers, which declare OpenSHMEM too, unless a file is for MPICH alone.
mpi_includes = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags-only-I $(1)))
build/tidy/tests/mpi/%: TIDY_FLAGS = -std=gnu11 $(ALL_CPPFLAGS) $(TEST_CPPFLAGS) \
	$(call mpi_includes,$(if $(findstring .mpich.,$@),mpich,ompi-c))
