/* SPDX-License-Identifier: MIT */
/* A mutex for use inside other people's threads: its holder keeps errno and cannot be cancelled. */
#ifndef PRELOAD_LOCK_H
#define PRELOAD_LOCK_H

#include <errno.h>
#include <pthread.h>

struct lock {
	pthread_mutex_t mutex;
	int saved_errno;
	int cancel_state;
};

#define LOCK_INITIALIZER                           \
	{                                          \
		.mutex = PTHREAD_MUTEX_INITIALIZER \
	}

static inline void lock_take(struct lock *lock)
{
	int saved_errno = errno, cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(&lock->mutex);
	lock->saved_errno = saved_errno;
	lock->cancel_state = cancel_state;
}

static inline void lock_release(struct lock *lock)
{
	int saved_errno = lock->saved_errno, cancel_state = lock->cancel_state;

	pthread_mutex_unlock(&lock->mutex);
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved_errno;
}

#endif
