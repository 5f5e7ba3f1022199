// SPDX-License-Identifier: MIT
/*
 * Handles SIGUSR1 by exit(5), as if the signal had come inside the allocator. A real one would
 * then hang in the next allocation; this one ends the process with status 99.
 */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t nmemb, size_t size);

static volatile sig_atomic_t held;

void *malloc(size_t size)
{
	if (held)
		_exit(99);
	return __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
	if (held)
		_exit(99);
	return __libc_calloc(nmemb, size);
}

static void leave(int signal)
{
	held = 1;
	exit(5); /* NOLINT(bugprone-signal-handler,cert-sig30-c): programs do */
}

__attribute__((constructor)) static void handle(void)
{
	signal(SIGUSR1, leave);
}
