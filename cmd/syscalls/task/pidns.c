#include "cmd/syscalls/task/pidns.h"

#include "core/os/procfs.h"

#include <fcntl.h>
#include <glob.h>
#include <linux/nsfs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

/* Each `task` in this file is a number of /proc's, which may not be ours. */

static void read_status(pid_t task, struct strbuf *status)
{
	_cleanup_(freep) char *path = xasprintf("/proc/%d/status", task);

	strbuf_read_file(status, path, SIZE_MAX / 2);
}

/* The identity of the PID namespace `up` levels above a task's own, or 0. */
static ino_t namespace_of(pid_t task, size_t up)
{
	_cleanup_(freep) char *path = xasprintf("/proc/%d/ns/pid", task);
	_cleanup_(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat namespace;

	while (up-- && fd >= 0)
		close(TAKE(fd, ioctl(fd, NS_GET_PARENT)));
	return fd < 0 || fstat(fd, &namespace) ? 0 : namespace.st_ino;
}

/* Our number for `pid`, if that is the task's own, its group's or its session's; or 0. */
static pid_t number_from(pid_t task, ino_t namespace, size_t depth, pid_t pid)
{
	static const char *const fields[] = { "NSpid", "NSpgid", "NSsid" };
	_cleanup_(strbuf_deinit) struct strbuf status = {};
	pid_t numbers[PID_NAMESPACE_DEPTH];

	read_status(task, &status);
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		size_t count = procfs_ids(&status, fields[i], numbers);

		if (count >= depth && numbers[depth - 1] == pid)
			return namespace_of(task, count - depth) == namespace ?
				       numbers[procfs_depth()] :
				       0;
	}
	return 0;
}

static pid_t translate(struct pid_cache *cache, pid_t tid, pid_t pid)
{
	_cleanup_(strbuf_deinit) struct strbuf status = {};
	pid_t *found = &cache->found[(unsigned int)pid % ARRAY_SIZE(cache->found)];
	pid_t numbers[PID_NAMESPACE_DEPTH], own;
	ino_t namespace;
	size_t depth;
	glob_t tasks;

	procfs_status(tid, &status);
	depth = procfs_ids(&status, "NSpid", numbers);
	if (depth <= procfs_depth() + 1)
		return depth ? pid : 0;
	if (numbers[depth - 1] == pid)
		return tid;
	namespace = namespace_of(procfs_id(tid), 0);
	own = namespace ? number_from(*found ?: procfs_id(tid), namespace, depth, pid) : 0;
	if (own || !namespace || glob("/proc/[0-9]*/task/[0-9]*", GLOB_NOSORT, NULL, &tasks))
		return own;
	/* The newest tasks come last, and are the likeliest. */
	for (size_t i = tasks.gl_pathc; i-- && !own;) {
		*found = strtol(basename(tasks.gl_pathv[i]), NULL, 10);
		own = number_from(*found, namespace, depth, pid);
	}
	globfree(&tasks);
	return own;
}

bool pidns_describe(struct pid_cache *cache, pid_t tid, pid_t pid, struct pidinfo *info)
{
	*info = (struct pidinfo){ translate(cache, tid, pid) };
	procfs_comm(info->own, info->comm);
	return info->own;
}
