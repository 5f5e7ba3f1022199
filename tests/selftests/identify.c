// SPDX-License-Identifier: MIT
/*
 * Print an identity as the daemon would find it, as KEY=VALUE words on one line.
 *
 *   identify              this process
 *   identify workers      this process, and one that it forks
 *   identify thread       this process, by the id of its second thread
 *   identify cgroup ID    a process that is gone, and was in that cgroup
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "identity/identity.h"

static void *identify(void *cgroup)
{
	struct vernier_event event = { .uid = IDENTITY_UID_UNKNOWN };
	struct identity found;

	if (cgroup)
		event.cgroup_id = strtoull(cgroup, NULL, 10);
	else
		event.pid = gettid();
	identity_resolve("", &event, &found);
	printf("scheduler=%s job=%s name=%s step=%s uid=%u own_pid=%d rank=%d size=%u world=%s "
	       "cgroup=%llu alive=%d\n",
	       found.scheduler, found.job, found.job_name, found.step, found.uid,
	       found.pid == (uint32_t)getpid(), found.rank_known ? (int)found.rank : -1,
	       found.world_size, found.world, (unsigned long long)found.anchor.cgroup_id,
	       job_anchor_alive("", &found.anchor));
	return NULL;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	pthread_t thread;

	if (!strcmp(mode, "thread"))
		return pthread_create(&thread, NULL, identify, NULL) || pthread_join(thread, NULL);
	if (!strcmp(mode, "workers") && fork())
		wait(NULL);
	identify(!strcmp(mode, "cgroup") ? argv[2] : NULL);
	return 0;
}
