#!/bin/bash
# SPDX-License-Identifier: MIT
# What the BPF source says of queue pairs, their messages and their faults.
. tests/selftests/lib.sh

bpf_verbs
