# SPDX-License-Identifier: MIT

build/unit/discover_gate_test: build/asan/tests/unit/discover_gate_test.o \
		build/asan/userspace/discover/gate.o
	$(call link,$(CC) -fsanitize=address -fsanitize=undefined,-libmad -libumad -ldl)
