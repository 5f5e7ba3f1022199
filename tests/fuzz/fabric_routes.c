// SPDX-License-Identifier: MIT
#include "fuzz/fabric.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fabric_fuzz("tests/samples/fabric/cables.csv", fabric_parse_routes,
			   "switch,destination,port\n", data, size);
}
