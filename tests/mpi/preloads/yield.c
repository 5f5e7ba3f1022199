// SPDX-License-Identifier: MIT
/*
 * MPICH has no setting to yield when idle. With more ranks than cores each message would
 * wait for the end of a time slice, so give up the core when its transport has long been idle.
 */
#include <dlfcn.h>
#include <sched.h>

#define IDLE_POLLS 16

unsigned int ucp_worker_progress(void *worker);

unsigned int ucp_worker_progress(void *worker)
{
	static __thread unsigned int (*next)(void *worker);
	static __thread unsigned int idle;
	unsigned int events;

	/* By name, as Python opens its MPI with RTLD_LOCAL. */
	if (!next)
		next = dlsym(dlopen("libucp.so.0", RTLD_LAZY), "ucp_worker_progress");
	events = next(worker);
	if (!events && ++idle % IDLE_POLLS == 0)
		sched_yield();
	return events;
}
