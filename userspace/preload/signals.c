// SPDX-License-Identifier: MIT
#include "preload/signals.h"

#include <pthread.h>
#include <unwind.h>

#include "core/util.h"

#define MAX_FRAMES 256

struct search {
	unsigned int frames;
	int interrupted;
};

/* Such a signal goes to the thread that wrote, so it can be held back and taken away. */
void signals_hold(struct signals_held *held)
{
	static const int raised_by_writes[] = { SIGXFSZ, SIGPIPE };
	sigset_t pending;

	sigemptyset(&held->ours);
	sigpending(&pending);
	for (size_t i = 0; i < ARRAY_SIZE(raised_by_writes); i++)
		if (!sigismember(&pending, raised_by_writes[i]))
			sigaddset(&held->ours, raised_by_writes[i]);
	pthread_sigmask(SIG_BLOCK, &held->ours, &held->before);
}

void signals_release(const struct signals_held *held)
{
	while (sigtimedwait(&held->ours, NULL, &(struct timespec){ 0 }) > 0)
		continue;
	pthread_sigmask(SIG_SETMASK, &held->before, NULL);
}

static _Unwind_Reason_Code frame_consider(struct _Unwind_Context *frame, void *context)
{
	struct search *search = context;

	_Unwind_GetIPInfo(frame, &search->interrupted);
	return search->interrupted || ++search->frames == MAX_FRAMES ? _URC_END_OF_STACK :
								       _URC_NO_REASON;
}

/* The mask comes first, so that an ordinary exit never depends on the program's unwind tables. */
bool signals_in_handler(void)
{
	struct search search = { 0 };
	bool blocked = false;
	sigset_t mask;

	pthread_sigmask(SIG_BLOCK, NULL, &mask);
	for (int number = 1; number < NSIG; number++)
		blocked = blocked || sigismember(&mask, number) == 1;
	if (blocked)
		_Unwind_Backtrace(frame_consider, &search);
	return search.interrupted;
}
