// SPDX-License-Identifier: MIT
#include "fuzz/fabric.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fabric_fuzz("tests/samples/fabric/ibnetdiscover.txt", fabric_parse_routes,
			   "Switch 0x0200000100000000\n", data, size);
}
