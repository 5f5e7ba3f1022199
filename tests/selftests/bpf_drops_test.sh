#!/bin/bash
# SPDX-License-Identifier: MIT
# The BPF source with full rings and skipped probes.
. tests/selftests/lib.sh

bpf_drops
