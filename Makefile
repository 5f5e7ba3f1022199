# SPDX-License-Identifier: MIT
# "make help" lists the targets.

VERSION := 0.1.0

CFLAGS ?= -O2 -g
PREFIX ?= /usr/local
KDIR ?= /lib/modules/$(shell uname -r)/build
CLANG ?= clang
BPFTOOL ?= $(or $(shell command -v bpftool),/usr/sbin/bpftool)
PKG_CONFIG ?= pkg-config

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.SECONDARY:
.DEFAULT_GOAL := all

ifeq ($(V),1)
say := @:
else
say := @printf '  %-7s %s\n'
Q := @
endif

include scripts/build.mk
include scripts/library.mk
include scripts/install.mk
include scripts/replay.mk
include scripts/test.mk
include scripts/package.mk
include $(wildcard tests/*/*.mk)
include scripts/lint.mk

.PHONY: clean distclean help

clean: ## Remove what was built, but keep the lab's kernels
	rm -rf $(filter-out build/kernels,$(wildcard build/*))

distclean: ## Remove the lab's kernels too
	rm -rf build

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-18s %s\n", $$1, $$2 }' \
		$(filter-out build/%,$(MAKEFILE_LIST))
	@echo 'Variables: CC CFLAGS CPPFLAGS LDFLAGS MPICC PREFIX DESTDIR KDIR V=1'
