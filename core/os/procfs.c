#include "core/os/procfs.h"

#include "core/base/parse.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/pidfd.h>
#include <sys/stat.h>

/* The longest that we read is the list of mappings. */
#define FILE_MAX (256 << 20)
/* Since Linux 6.9, a pidfd can stand for any thread. */
#define ANY_THREAD O_EXCL

static size_t depth;

bool procfs_is_ours(void)
{
	char self[16] = "";

	return readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	       strtol(self, NULL, 10) == getpid();
}

size_t procfs_ids(struct strbuf *text, const char *field, pid_t ids[PID_NAMESPACE_DEPTH])
{
	char *at = (char *)procfs_field(text, field);
	size_t count = 0;

	while (*at && *at != '\n' && count < PID_NAMESPACE_DEPTH)
		ids[count++] = strtol(at, &at, 10);
	return count;
}

size_t procfs_depth(void)
{
	return depth;
}

pid_t procfs_id(pid_t tid)
{
	_cleanup_(strbuf_deinit) struct strbuf text = {};
	_cleanup_(closep) int fd = depth ? pidfd_open(tid, ANY_THREAD) : -1;
	char path[48];

	if (fd < 0)
		return depth ? 0 : tid;
	snprintf(path, sizeof(path), "/proc/thread-self/fdinfo/%d", fd);
	strbuf_read_file(&text, path, FILE_MAX);
	return MAX(procfs_number(&text, "Pid"), 0);
}

void procfs_accept_outer(void)
{
	_cleanup_(strbuf_deinit) struct strbuf status = {};
	pid_t ids[PID_NAMESPACE_DEPTH];

	strbuf_read_file(&status, "/proc/self/status", FILE_MAX);
	depth = (procfs_ids(&status, "NSpid", ids) ?: 1) - 1;
	if (!procfs_id(getpid()))
		depth = 0;
}

bool procfs_finds_tasks(void)
{
	return depth || procfs_is_ours();
}

pid_t procfs_our_id(struct strbuf *text, const char *field, const char *in_each_namespace)
{
	pid_t ids[PID_NAMESPACE_DEPTH];

	if (!depth)
		return procfs_number(text, field);
	return procfs_ids(text, in_each_namespace, ids) > depth ? ids[depth] : 0;
}

ino_t procfs_pid_namespace(void)
{
	struct stat file;

	if (!stat("/proc/self/ns/pid", &file))
		return file.st_ino;
	/* A kernel built without PID namespaces has the folder, but not that link. */
	return errno == ENOENT && !access("/proc/self/ns", F_OK) ? INITIAL_PID_NAMESPACE : 0;
}

static void list_ids(const char *path, pidvec *ids)
{
	_cleanup_(closedirp) DIR *folder = opendir(path);
	uint64_t id;

	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		if (parse_uint(entry->d_name, 1, INT32_MAX, &id))
			vec_push(ids, id);
}

void procfs_list_processes(pidvec *pids)
{
	list_ids("/proc", pids);
}

void procfs_list_threads(pid_t tid, pidvec *tids)
{
	_cleanup_(freep) char *path = xasprintf("/proc/%d/task", tid);

	list_ids(path, tids);
}

int compare_pids(const void *left, const void *right)
{
	return COMPARE(*(const pid_t *)left, *(const pid_t *)right);
}

bool pidvec_has(const pidvec *pids, pid_t pid)
{
	vec_for_each(member, pids)
		if (*member == pid)
			return true;
	return false;
}

bool procfs_has_living_thread(pid_t tid)
{
	_cleanup_(vec_deinitp) pidvec tids = {};

	procfs_list_threads(tid, &tids);
	return tids.count > 1 || procfs_is_alive(tid);
}

struct child {
	pid_t parent, pid;
};

void procfs_add_descendants(pidvec *pids)
{
	_cleanup_(vec_deinitp) VEC(struct child) children = {};
	_cleanup_(vec_deinitp) pidvec all = {};
	uint64_t parent;

	procfs_list_processes(&all);
	vec_for_each(pid, &all)
		if (*pid != getpid() && !pidvec_has(pids, *pid) &&
		    !procfs_stat(*pid, PROCFS_PARENT, &parent))
			vec_push(&children, { parent, *pid });
	for (size_t i = 0; i < pids->count; i++)
		vec_for_each(child, &children)
			if (child->parent == pids->items[i] && TAKE(child->parent, 0) &&
			    procfs_has_living_thread(child->pid))
				vec_push(pids, child->pid);
}

int procfs_open(pid_t tid, const char *name, int flags)
{
	_cleanup_(freep) char *path = xasprintf("/proc/%d/%s", procfs_id(tid), name);
	int fd = open(path, flags | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

int procfs_read(pid_t tid, const char *name, struct strbuf *text)
{
	_cleanup_(closep) int fd = procfs_open(tid, name, O_RDONLY);
	int err;

	text->len = 0;
	err = fd < 0 ? fd : strbuf_read_fd(text, fd, FILE_MAX);
	if (err)
		text->len = 0;
	strbuf_str(text);
	return err == -ENOENT || (!err && !text->len) ? -ESRCH : err;
}

bool procfs_status(pid_t tid, struct strbuf *status)
{
	return !procfs_read(tid, "status", status);
}

const char *procfs_field(struct strbuf *status, const char *name)
{
	const char *found;
	char key[32];

	snprintf(key, sizeof(key), "\n%s:", name);
	found = strstr(strbuf_str(status), key);
	return found ? found + strlen(key) + 1 : "";
}

long procfs_number(struct strbuf *status, const char *name)
{
	return strtol(procfs_field(status, name), NULL, 10);
}

pid_t procfs_process_of(pid_t tid)
{
	_cleanup_(strbuf_deinit) struct strbuf status = {};

	procfs_status(tid, &status);
	return procfs_our_id(&status, "Tgid", "NStgid") ?: tid;
}

char procfs_state(pid_t tid)
{
	_cleanup_(strbuf_deinit) struct strbuf status = {};

	procfs_status(tid, &status);
	return (char)(*procfs_field(&status, "State") ?: 'X');
}

bool procfs_is_alive(pid_t tid)
{
	return !strchr("ZX", procfs_state(tid));
}

bool procfs_comm(pid_t tid, char comm[COMM_SIZE])
{
	_cleanup_(strbuf_deinit) struct strbuf text = {};

	if (procfs_read(tid, "comm", &text))
		return false;
	snprintf(comm, COMM_SIZE, "%.*s", (int)text.len - 1, text.data);
	return true;
}

int procfs_stat(pid_t tid, enum procfs_stat_field field, uint64_t *value)
{
	_cleanup_(strbuf_deinit) struct strbuf text = {};
	int err = procfs_read(tid, "stat", &text);
	/* The second field is the name, which may hold anything. */
	const char *at = strrchr(text.data, ')');

	for (unsigned int passed = 2; at && passed < field; passed++)
		at = strchr(at + 1, ' ');
	if (!at)
		return err ?: -EPROTO;
	*value = strtoull(at, NULL, 10);
	return 0;
}

uint64_t read_number_at(int folder, const char *path, uint64_t otherwise)
{
	_cleanup_(closep) int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
	char text[32] = "";

	return read(fd, text, sizeof(text) - 1) < 0 ? otherwise : strtoull(text, NULL, 10);
}
