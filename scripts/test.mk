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

build/unit/%_race: build/tsan/tests/unit/%_race.o build/tsan/userspace/ctl/client.o \
		$(call archives,tsan,daemon segment identity core)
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

.PHONY: setup check test host-programs lab-programs demo bench bench-programs fuzz

# Setting up comes before reading what the build needs, so it takes a second make.
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
ALL_TESTS := $(UNIT_TESTS) $(wildcard tests/cli/*_test.sh tests/selftests/*_test.sh)
CHOSEN_TESTS := $(if $(T),$(foreach test,$(ALL_TESTS),$(if $(strip \
	$(foreach word,$(T),$(findstring $(word),$(test)))),$(test))),$(ALL_TESTS))

setup: ## Install the Debian packages that building and the lab need
	$(Q)scripts/setup.sh build lab

check: ## Set up, and run every test
	$(Q)scripts/setup.sh build lab site
	$(Q)$(MAKE) $(PARALLEL) test T=

lab-programs: $(PROGRAMS) $(LIBRARIES) $(SELFTEST_PROGRAMS) lab-modules

host-programs: $(PROGRAMS) $(LIBRARIES) $(TEST_TOOLS)

test: $(filter build/%,$(CHOSEN_TESTS)) $(if $(filter tests/%,$(CHOSEN_TESTS)),host-programs)
test: $(if $(filter tests/selftests/%,$(CHOSEN_TESTS)),lab-programs)
test: ## Run the tests whose path holds a word of T, on the kernels in SERIES
	$(if $(CHOSEN_TESTS),,$(error no test's path holds "$(T)"))
	$(Q)env -u MAKEFLAGS -u MAKELEVEL SERIES='$(SERIES)' tests/run.sh $(CHOSEN_TESTS)

demo: setup ## Set up, watch two jobs in the lab, and cut a link
	$(Q)$(MAKE) $(PARALLEL) all lab-modules SERIES=$(lastword $(SERIES))
	$(Q)LAB_TIMEOUT=900 tests/lab/guest.sh $(lastword $(SERIES)) tests/lab/demo.sh

bench: setup ## Run the benchmarks named in B, or all, each beside its baseline
	$(Q)$(MAKE) $(PARALLEL) bench-programs $(if $(filter capture,$(or $(B),capture)),lab-programs)
	$(Q)SERIES='$(SERIES)' tests/bench/run.sh $(B)

bench-programs: $(PROGRAMS) $(LIBRARIES) $(BENCHMARKS) build/tools/stand_ins

FUZZ_SECONDS ?= 600
fuzz: $(FUZZERS) ## Fuzz each reader for FUZZ_SECONDS
	$(Q)for fuzzer in $^; do \
		mkdir -p $$fuzzer.corpus && \
		$$fuzzer -max_total_time=$(FUZZ_SECONDS) -artifact_prefix=$$fuzzer. \
			$$fuzzer.corpus tests/samples || exit; \
	done
