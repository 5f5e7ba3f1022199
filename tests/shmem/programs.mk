# SPDX-License-Identifier: MIT
# OpenSHMEM programs for tests: two on Open MPI's library, and one on a mock of version 1.5.

OSHCC ?= oshcc
SHMEM_PROGRAMS := $(addprefix build/shmem/,every_call scenes teams)

build/shmem/every_call build/shmem/scenes: build/shmem/%: tests/shmem/%.c include/vernier.h
	$(say) OSHCC $@
	$(Q)mkdir -p $(@D)
	$(Q)$(OSHCC) -Iinclude $(ALL_CFLAGS) -O0 -o $@ $<

build/shmem/libmock.so: tests/shmem/mock.c tests/shmem/mock.h
	$(say) CC $@
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) -Itests $(ALL_CFLAGS) -O0 -fPIC -shared -o $@ $<

build/shmem/teams: tests/shmem/teams.c include/vernier.h build/shmem/libmock.so
	$(say) CC $@
	$(Q)$(CC) -Iinclude -Itests $(ALL_CFLAGS) -o $@ $< -L$(@D) -lmock '-Wl,-rpath,$$ORIGIN'

host-programs: $(SHMEM_PROGRAMS)

build/tidy/tests/shmem/%: TIDY_FLAGS = -std=gnu11 $(ALL_CPPFLAGS) $(TEST_CPPFLAGS) \
	$(call mpi_includes,ompi-c)
