// SPDX-License-Identifier: MIT
/*
 * With more ranks than cores, each message of an MPI that spins would wait for the end of a
 * time slice. So would it after sched_yield(), wherever something else keeps the core busy.
 * A rank that is idle sleeps instead.
 */
#include <dlfcn.h>
#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define IDLE_POLLS 16

unsigned int ucp_worker_progress(void *worker);

/* Open MPI calls this when it is told to yield. */
int sched_yield(void)
{
	static const struct timespec moment = { .tv_nsec = 1000 };

	syscall(SYS_nanosleep, &moment, NULL);
	return 0;
}

/* MPICH has no such setting. */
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
