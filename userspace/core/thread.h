/* SPDX-License-Identifier: MIT */
/* Threads for reads that may never return. */
#ifndef CORE_THREAD_H
#define CORE_THREAD_H

#include <pthread.h>
#include <stdint.h>

/* Start a thread that takes no signal. Returns 0 or a negative errno. */
int thread_start(pthread_t *thread, void *(*run)(void *), void *context);

/* Join @thread, or after @timeout_ns detach it and leave it to end by itself. */
void thread_finish(pthread_t thread, uint64_t timeout_ns);

#endif
