#!/bin/bash
# SPDX-License-Identifier: MIT
# The memory of a rank with 26 peers, beside ranks without the library: what its test measures.
set -o pipefail
tests/cli/mpi_size_test.sh | sed -n 's/^# \(.*segment.*\)/\1/p; /^not ok/p'
