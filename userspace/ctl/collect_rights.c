// SPDX-License-Identifier: MIT
#include "ctl/collect_rights.h"

#include <errno.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#define NO_GROUP 65534

static struct {
	bool assumed;
	gid_t gid;
	int group_count;
	gid_t groups[NGROUPS_MAX];
} own;

int rights_assume(uid_t uid, struct error *error)
{
	const struct passwd *user;
	gid_t gid;
	int status;

	if (geteuid() || !uid)
		return 0;
	own.gid = getegid();
	own.group_count = getgroups(ARRAY_SIZE(own.groups), own.groups);
	user = getpwuid(uid);
	gid = user ? user->pw_gid : NO_GROUP;
	if (own.group_count < 0 || (user ? initgroups(user->pw_name, gid) : setgroups(0, NULL)))
		return error_system(error, -errno, "cannot take the groups of user %u", uid);
	own.assumed = true;
	if (!setegid(gid) && !seteuid(uid))
		return 0;
	status = error_system(error, -errno, "cannot act as user %u", uid);
	rights_resume();
	return status;
}

void rights_resume(void)
{
	/* To go on as somebody else would put the next user's counts into this one's hands. */
	if (own.assumed &&
	    (seteuid(0) || setegid(own.gid) || setgroups(own.group_count, own.groups)))
		abort();
	own.assumed = false;
}
