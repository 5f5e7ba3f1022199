// SPDX-License-Identifier: MIT
#include "discover/gate.h"

#include <dlfcn.h>
#include <errno.h>
#include <infiniband/mad.h>
#include <infiniband/umad.h>

#include "core/util.h"

static uint64_t gap_ns = NS_PER_SECOND;
static uint64_t next_ns;
static uint64_t count;

void gate_set_rate(uint64_t per_second)
{
	gap_ns = (NS_PER_SECOND + per_second - 1) / per_second;
}

uint64_t gate_count(void)
{
	return count;
}

/* A packet that is late earns no burst after it. */
static void turn_await(void)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	struct timespec turn = { (time_t)(next_ns / NS_PER_SECOND),
				 (long)(next_ns % NS_PER_SECOND) };

	while (now_ns < next_ns &&
	       clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &turn, NULL) == EINTR)
		continue;
	next_ns = max_u64(now_ns, next_ns) + gap_ns;
}

/* libibnetdisc has no limit on its rate, so this stands in for the function of libibumad. */
int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
	static typeof(umad_send) *real_send;

	real_send = real_send ?: (typeof(real_send))dlsym(RTLD_NEXT, "umad_send");
	if (!real_send ||
	    mad_get_field(umad_get_mad(umad), 0, IB_MAD_METHOD_F) != IB_MAD_METHOD_GET) {
		errno = EPERM;
		return -EPERM;
	}
	turn_await();
	count++;
	return real_send(portid, agentid, umad, length, timeout_ms, retries);
}
