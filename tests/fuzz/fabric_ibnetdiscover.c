// SPDX-License-Identifier: MIT
#include "fuzz/fabric.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fabric_fuzz(NULL, fabric_parse_topology, "Ca 1 \"H-1\"\n", data, size);
}
