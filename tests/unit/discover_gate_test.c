// SPDX-License-Identifier: MIT
/* No port is opened: what the gate lets through fails on its descriptor. */
#include <errno.h>
#include <infiniband/mad.h>
#include <infiniband/umad.h>
#include <kselftest_harness.h>

#include "discover/gate.h"

TEST(only_a_get_passes)
{
	uint64_t packet[128] = { 0 };

	gate_set_rate(1000000);
	for (uint32_t method = 0; method < 128; method++) {
		mad_set_field(umad_get_mad(packet), 0, IB_MAD_METHOD_F, method);
		EXPECT_EQ(method != IB_MAD_METHOD_GET,
			  umad_send(-1, 0, packet, IB_MAD_SIZE, 0, 0) == -EPERM);
	}
	EXPECT_EQ(1, gate_count());
}

TEST_HARNESS_MAIN
