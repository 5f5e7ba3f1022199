#!/bin/bash
# SPDX-License-Identifier: MIT
# The BPF source of process and cgroup events.

exec bpf_processes
