# SPDX-License-Identifier: MIT
# The recorder without its front ends, whose dlsym() would stand in for the sanitizers' own.

RECORDER := area channel clock flow instance message pace pattern process process_records recorder \
	signals
recorder_objects = $(RECORDER:%=build/$(1)/userspace/preload/%.o) \
	build/$(1)/tests/unit/recorder/rig.o $(call archives,$(1),segment core)

$(filter build/unit/recorder_%_test,$(UNIT_TESTS)): build/unit/%: build/asan/tests/unit/%.o \
		$(call recorder_objects,asan)
	$(call link,$(CC) -fsanitize=address -fsanitize=undefined)

build/unit/recorder_race: build/tsan/tests/unit/recorder_race.o $(call recorder_objects,tsan)
	$(call link,$(CLANG) -fsanitize=thread)
