# SPDX-License-Identifier: MIT

build/unit/mpi_members_test: build/asan/tests/unit/mpi_members_test.o \
		build/asan/userspace/preload/mpi_members.o build/asan/userspace/core/vector.o
	$(call link,$(CC) -fsanitize=address -fsanitize=undefined)
