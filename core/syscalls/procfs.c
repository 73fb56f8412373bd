#include "core/syscalls/procfs.h"

#include <fcntl.h>
#include <glob.h>
#include <linux/nsfs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

/* Most of a status file is its list of groups, of which there may be 65,536. */
#define STATUS_MAX (1 << 20)
#define NAMESPACE_DEPTH_MAX 33

static bool read_task_file(pid_t tid, const char *name, struct strbuf *text)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", tid, name);
	text->len = 0;
	return !strbuf_read_file(text, path, STATUS_MAX) && text->len;
}

bool procfs_is_ours(void)
{
	char self[16] = "";

	return readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	       strtol(self, NULL, 10) == getpid();
}

bool procfs_status(pid_t tid, struct strbuf *status)
{
	return read_task_file(tid, "status", status);
}

const char *procfs_field(struct strbuf *status, const char *name)
{
	const char *found;
	char key[32];

	snprintf(key, sizeof(key), "\n%s:\t", name);
	found = strstr(strbuf_str(status), key);
	return found ? found + strlen(key) : "";
}

long procfs_number(struct strbuf *status, const char *name)
{
	return strtol(procfs_field(status, name), NULL, 10);
}

bool procfs_comm(pid_t tid, char comm[COMM_SIZE])
{
	_cleanup_(strbuf_deinit) struct strbuf text = {};

	if (!read_task_file(tid, "comm", &text))
		return false;
	snprintf(comm, COMM_SIZE, "%.*s", (int)text.len - 1, text.data);
	return true;
}

/* A task's numbers, from our namespace down to its own. Returns how many. */
static size_t read_numbers(pid_t tid, pid_t numbers[NAMESPACE_DEPTH_MAX])
{
	_cleanup_(strbuf_deinit) struct strbuf status = {};
	size_t count = 0;
	char *at;

	if (!procfs_status(tid, &status))
		return 0;
	at = (char *)procfs_field(&status, "NSpid");
	while (*at && *at != '\n' && count < NAMESPACE_DEPTH_MAX)
		numbers[count++] = strtol(at, &at, 10);
	return count;
}

/* The identity of the PID namespace `up` levels above a task's own, or 0. */
static ino_t namespace_of(pid_t tid, size_t up)
{
	_cleanup_(closep) int fd = -1;
	struct stat namespace;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/ns/pid", tid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	while (up-- && fd >= 0)
		close(TAKE(fd, ioctl(fd, NS_GET_PARENT)));
	return fd < 0 || fstat(fd, &namespace) ? 0 : namespace.st_ino;
}

static bool is_known_as(pid_t candidate, ino_t namespace, size_t depth, pid_t pid)
{
	pid_t numbers[NAMESPACE_DEPTH_MAX];
	size_t count = read_numbers(candidate, numbers);

	return count >= depth && numbers[depth - 1] == pid &&
	       namespace_of(candidate, count - depth) == namespace;
}

pid_t procfs_translate(struct pid_cache *cache, pid_t tid, pid_t pid)
{
	pid_t numbers[NAMESPACE_DEPTH_MAX];
	pid_t *found = &cache->found[(unsigned int)pid % ARRAY_SIZE(cache->found)];
	size_t depth = read_numbers(tid, numbers);
	ino_t namespace;
	glob_t tasks;

	if (depth <= 1)
		return depth ? pid : 0;
	if (numbers[depth - 1] == pid)
		return tid;
	namespace = namespace_of(tid, 0);
	if (!namespace)
		return 0;
	if (*found && is_known_as(*found, namespace, depth, pid))
		return *found;

	*found = 0;
	if (glob("/proc/[0-9]*/task/[0-9]*", GLOB_NOSORT, NULL, &tasks))
		return 0;
	/* The newest tasks come last, and are the likeliest. */
	for (size_t i = tasks.gl_pathc; i-- && !*found;) {
		pid_t candidate = strtol(basename(tasks.gl_pathv[i]), NULL, 10);

		if (is_known_as(candidate, namespace, depth, pid))
			*found = candidate;
	}
	globfree(&tasks);
	return *found;
}
