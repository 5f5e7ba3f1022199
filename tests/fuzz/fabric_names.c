// SPDX-License-Identifier: MIT
#include "fuzz/fabric.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fabric_fuzz("tests/samples/fabric/ibnetdiscover.txt", fabric_parse_names, "\n", data,
			   size);
}
