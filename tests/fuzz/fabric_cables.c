// SPDX-License-Identifier: MIT
#include "fuzz/fabric.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fabric_fuzz(NULL, fabric_parse_topology,
			   "a,a_port,b,b_port,a_address,b_address,speed\n", data, size);
}
