# SPDX-License-Identifier: MIT
# Formatting, linters and type checks. FILES narrows the C linters to some files.

FILES ?= $(shell find include kmod bpf userspace tests -name '*.[ch]')
TIDY_STAMPS = $(patsubst %,build/tidy/%.ok,$(filter-out kmod/%,$(filter %.c,$(FILES))))
SCRIPTS = .ci/run $(shell find scripts tests packaging -name '*.sh') $(wildcard packaging/slurm/*.in) \
	packaging/vernierctl.bash $(wildcard packaging/debian/*.p*[tm])
LINTERS := format-check tidy checkpatch shellcheck layers manpages

.PHONY: format lint lint-inputs typecheck source-check module-check $(LINTERS)

format: ## Format the C sources
	$(Q)clang-format -i $(FILES)

lint: $(LINTERS) ## Run clang-format, clang-tidy, checkpatch, shellcheck and the include check

lint-inputs: $(GENERATED_HEADERS) $(SKELETONS) $(KERNEL_TOOLS)/release

format-check:
	$(Q)clang-format --dry-run --Werror $(FILES)

tidy: $(TIDY_STAMPS)

# The analyser's steps for each function. Its default of 225000 takes five times as long.
TIDY_STEPS ?= 40000
TIDY_FLAGS = -std=gnu11 $(ALL_CPPFLAGS) $(TEST_CPPFLAGS)
build/tidy/bpf/%: TIDY_FLAGS = $(BPF_CFLAGS)
build/tidy/userspace/replay/%: TIDY_FLAGS += $(call mpi_includes,ompi-c)
build/tidy/tests/replay/%: TIDY_FLAGS += $(call mpi_includes,ompi-c)
build/tidy/%.ok: % .clang-tidy | lint-inputs
	$(say) TIDY $<
	$(Q)mkdir -p $(@D)
	$(Q)clang-tidy --quiet $< -- $(TIDY_FLAGS) -fno-caret-diagnostics \
		-Xclang -analyzer-config -Xclang max-nodes=$(TIDY_STEPS)
	$(Q)$(CLANG) $(TIDY_FLAGS) -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	$(Q)touch $@

checkpatch: $(KERNEL_TOOLS)/release
	$(Q)$(KERNEL_TOOLS)/scripts/checkpatch.pl --no-tree --terse --no-summary --show-types \
		--file kmod/*.[ch] $(addprefix include/vernier/,event.h module.h ring.h)

shellcheck:
	$(Q)shellcheck -x $(SCRIPTS)

layers:
	$(Q)scripts/layers.sh

manpages:
	$(Q)! groff -man -ww -z Documentation/*.[1-8] 2>&1 | grep .

typecheck: source-check module-check ## Check with -Werror, and the module with sparse

source-check: $(GENERATED_HEADERS) $(SKELETONS)
	$(say) CHECK userspace
	$(Q)for compiler in $(CC) $(CLANG); do \
		$$compiler $(ALL_CPPFLAGS) $(call mpi_includes,ompi-c) $(ALL_CFLAGS) -Werror \
			-fsyntax-only userspace/*/*.c || exit; \
	done

module-check: $(SERIES:%=build/kernels/%/release)
	$(Q)$(MAKE) lab-modules KBUILD_OPTIONS='W=1 C=2 KCFLAGS=-Werror CF=-Wsparse-error'
