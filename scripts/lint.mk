# SPDX-License-Identifier: MIT
# Formatting, linters and type checks. FILES narrows "format" and "tidy" to some files.

FILES ?= $(shell find include kmod bpf userspace tests -name '*.[ch]')
TIDY_FILES = $(filter-out kmod/% bpf/%,$(filter %.c,$(FILES)))

.PHONY: format tidy

format: ## Format the C sources
	$(Q)clang-format -i $(FILES)

tidy: $(PROTO).h $(SKELETONS) $(KERNEL_TOOLS)/release ## Run clang-tidy
	$(Q)printf '%s\n' $(TIDY_FILES) | xargs -P "$$(nproc)" -I {} \
		clang-tidy --quiet {} -- -std=gnu11 -fno-caret-diagnostics $(ALL_CPPFLAGS) $(TEST_CPPFLAGS)
