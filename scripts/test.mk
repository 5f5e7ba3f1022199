# SPDX-License-Identifier: MIT
# Tests, the lab, fuzz targets and benchmarks. Documentation/development.md describes them.

SERIES ?= 6.1 6.12
KERNEL_TOOLS := build/kernels/tools
SANITIZE := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
TEST_CPPFLAGS := -isystem $(KERNEL_TOOLS)/kselftest -Itests -I.

programs_in = $(patsubst tests/%.c,build/%,$(wildcard $(1)))
support_in = $(patsubst %.c,build/$(1)/%.o,$(wildcard tests/$(2)/support/*.c))
UNIT_TESTS := $(call programs_in,tests/unit/*_test.c tests/unit/*_race.c)
TEST_TOOLS := $(call programs_in,tests/tools/*.c)
SELFTEST_PROGRAMS := $(call programs_in,tests/selftests/*.c)
BENCHMARKS := $(call programs_in,tests/bench/*.c)
FUZZERS := $(call programs_in,tests/fuzz/*.c)

$(eval $(call flavour,asan,$$(CC),$(SANITIZE)))
$(eval $(call flavour,tsan,$$(CLANG),-O1 -fsanitize=thread))
$(eval $(call flavour,libfuzzer,$$(CLANG),$(SANITIZE) -fsanitize=fuzzer-no-link))

$(foreach name,obj asan tsan libfuzzer,build/$(name)/tests/%.o): EXTRA_CFLAGS := $(TEST_CPPFLAGS)
# The harness's macros shadow and compare in ways that the product's code may not.
$(foreach name,asan tsan,build/$(name)/tests/unit/%.o): EXTRA_CFLAGS := $(TEST_CPPFLAGS) \
	-Wno-shadow -Wno-sign-compare -Wno-missing-field-initializers -Wno-missing-prototypes
$(foreach name,obj asan tsan,$(patsubst %.c,build/$(name)/%.o,$(wildcard tests/unit/*.c \
	tests/selftests/*.c tests/*/support/*.c))): | $(KERNEL_TOOLS)/release

build/kernels/%/release:
	$(Q)tests/lab/kernels.sh build/kernels $*

build/asan/libsupport.a: $(call support_in,asan,unit)
build/obj/libsupport.a: $(call support_in,obj,selftests)

build/unit/%_test: build/asan/tests/unit/%_test.o $(call archives,asan,support $(PARTS))
	$(call link,$(CC) -fsanitize=address -fsanitize=undefined)

build/unit/%_race: build/tsan/tests/unit/%_race.o $(call archives,tsan,$(PARTS))
	$(call link,$(CLANG) -fsanitize=thread)

build/tools/%: build/obj/tests/tools/%.o $(call archives,obj,$(PARTS))
	$(call link,$(CC))

build/selftests/%: build/obj/tests/selftests/%.o $(call archives,obj,support $(PARTS))
	$(call link,$(CC),-libverbs -lrdmacm)

build/bench/%: build/obj/tests/bench/%.o $(call archives,obj,$(PARTS))
	$(call link,$(CC))

build/fuzz/%: build/libfuzzer/tests/fuzz/%.o $(call archives,libfuzzer,$(PARTS))
	$(call link,$(CLANG) -fsanitize=fuzzer -fsanitize=address -fsanitize=undefined)

.PHONY: lab-modules

lab-modules: $(SERIES:%=build/kernels/%/release) ## Build the module for the lab's kernels
	$(Q)for series in $(SERIES); do \
		$(MAKE) module KDIR=build/kernels/$$series/headers || exit; \
	done
