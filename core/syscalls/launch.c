#include "core/syscalls/launch.h"

#include "core/base/log.h"
#include "core/base/parse.h"

#include <grp.h>
#include <pwd.h>
#include <string.h>

int sys_launch_find_user(struct sys_launch *launch)
{
	_cleanup_(freep) char *copy = xstrdup(launch->user);
	char *group = copy, *user = strsep(&group, ":");
	const struct passwd *entry;
	uint64_t uid, gid;
	int count = 0;

	if (geteuid())
		return log_usage("-u needs root. Use sudo, or leave it out.");
	if (group && parse_uint(user, 0, UINT32_MAX - 1, &uid) &&
	    parse_uint(group, 0, UINT32_MAX - 1, &gid)) {
		launch->uid = uid;
		launch->gid = gid;
		return 0;
	}
	entry = getpwnam(launch->user);
	if (!entry)
		return log_usage("there is no user '%s'. Give a user's name, or UID:GID.",
				 launch->user);
	launch->uid = entry->pw_uid;
	launch->gid = entry->pw_gid;
	while (getgrouplist(launch->user, launch->gid, launch->groups.items, &count) < 0)
		launch->groups.items = xreallocarray(launch->groups.items, count, sizeof(gid_t));
	launch->groups.count = launch->groups.capacity = count;
	return 0;
}

void sys_launch_prepare(void *context)
{
	const struct sys_launch *launch = context;

	/* glibc's putenv() removes a name that comes without a value. */
	vec_for_each(change, &launch->environment)
		putenv((char *)*change);
	if (launch->user && (setgroups(launch->groups.count, launch->groups.items) ||
			     setgid(launch->gid) || setuid(launch->uid))) {
		log_errno("cannot become user %s", launch->user);
		_exit(126);
	}
}
