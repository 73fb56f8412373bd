#include "cmd/syscalls/options/launch.h"

#include "core/base/log.h"
#include "core/base/parse.h"

#include <grp.h>
#include <pwd.h>
#include <string.h>

#ifdef KTRACE_STATIC
/* A static program cannot load the name service's modules. */
static int find_name(struct sys_launch *launch)
{
	return log_usage("this static build cannot look up the user '%s'. Give UID:GID, as "
			 "'id -u' and 'id -g' print them.",
			 launch->user);
}
#else
static int find_name(struct sys_launch *launch)
{
	const struct passwd *entry = getpwnam(launch->user);
	int count = 0;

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
#endif

int sys_launch_find_user(struct sys_launch *launch)
{
	_cleanup_(freep) char *copy = xstrdup(launch->user);
	char *group = copy, *user = strsep(&group, ":");
	uint64_t uid, gid;

	if (geteuid())
		return log_usage("-u needs root. Use sudo, or leave it out.");
	if (!group || !parse_uint(user, 0, UINT32_MAX - 1, &uid) ||
	    !parse_uint(group, 0, UINT32_MAX - 1, &gid))
		return find_name(launch);
	launch->uid = uid;
	launch->gid = gid;
	return 0;
}

void sys_launch_prepare(void *context)
{
	const struct sys_launch *launch = context;

	if (launch->argv0)
		launch->argv[0] = (char *)launch->argv0;
	/* glibc's putenv() removes a name that comes without a value. */
	vec_for_each(change, &launch->environment)
		putenv((char *)*change);
	if (launch->user && (setgroups(launch->groups.count, launch->groups.items) ||
			     setgid(launch->gid) || setuid(launch->uid))) {
		log_errno("cannot become user %s", launch->user);
		_exit(126);
	}
}
