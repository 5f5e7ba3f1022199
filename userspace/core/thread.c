// SPDX-License-Identifier: MIT
#include "core/thread.h"

#include <signal.h>

#include "core/util.h"

int thread_start(pthread_t *thread, void *(*run)(void *), void *context)
{
	sigset_t all, before;
	int status;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	status = pthread_create(thread, NULL, run, context);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return -status;
}

void thread_finish(pthread_t thread, uint64_t timeout_ns)
{
	/* ThreadSanitizer does not know the join that takes a monotonic clock. */
	uint64_t end_ns = clock_ns(CLOCK_REALTIME) + timeout_ns;
	struct timespec end = { end_ns / NS_PER_SECOND, end_ns % NS_PER_SECOND };

	if (pthread_timedjoin_np(thread, NULL, &end))
		pthread_detach(thread);
}
