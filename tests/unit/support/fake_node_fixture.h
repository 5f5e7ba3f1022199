/* SPDX-License-Identifier: MIT */
/* The fixture "node": an empty fake root, and a sampler that has not yet looked at it. */
#ifndef UNIT_SUPPORT_FAKE_NODE_FIXTURE_H
#define UNIT_SUPPORT_FAKE_NODE_FIXTURE_H

#include <kselftest_harness.h>

#include "unit/support/fake_node.h"

FIXTURE(node)
{
	const char *root;
	struct config config;
	struct adapters *adapters;
};

FIXTURE_SETUP(node)
{
	self->root = fake_node_create();
	self->config = (struct config){ .counters = CONFIG_AUTO };
	ASSERT_EQ(0, adapters_open(&self->config, self->root, &self->adapters, NULL));
}

FIXTURE_TEARDOWN(node)
{
	adapters_close(self->adapters);
	fake_node_remove("");
}

#endif
