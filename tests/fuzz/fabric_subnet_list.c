// SPDX-License-Identifier: MIT
#include "fuzz/fabric.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fabric_fuzz(NULL, fabric_parse_topology,
			   "{ SW Ports:1 NodeGUID:1 PortGUID:1 {} LID:1 PN:1 } "
			   "{ CA Ports:1 NodeGUID:2 PortGUID:3 {} LID:2 PN:1 }\n",
			   data, size);
}
