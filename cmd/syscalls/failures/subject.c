#include "cmd/syscalls/failures/subject.h"

#include "cmd/syscalls/task/paths.h"
#include "core/base/text.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/prctl.h>
#include <sys/un.h>

void subjects_deinit(struct subjects *subjects)
{
	for (size_t i = 0; i < ARRAY_SIZE(subjects->list); i++)
		strbuf_deinit(&subjects->list[i].text);
}

void peers_deinit(struct peers *peers)
{
	for (size_t i = 0; i < ARRAY_SIZE(peers->slots); i++)
		free(peers->slots[i].text);
}

static struct subject *subject_begin(struct subjects *subjects, enum subject_kind kind)
{
	struct subject *subject = &subjects->list[subjects->count];

	*subject = (struct subject){ kind, .text = subject->text };
	subject->text.len = 0;
	return subject;
}

static void add_text(struct subjects *subjects, enum subject_kind kind, const char *text)
{
	strbuf_puts(&subject_begin(subjects, kind)->text, text);
	strbuf_str(&subjects->list[subjects->count++].text);
}

struct visit {
	struct subjects *subjects;
	struct sys_view *view;
	struct peers *peers;
	const struct sys_regs *regs;
};

/* An absolute path starts from the task's root, as /proc spells that. */
static bool add_path(const struct file_ref *file, void *context)
{
	const struct visit *visit = context;
	struct subjects *subjects = visit->subjects;
	struct subject *subject = subject_begin(subjects, SUBJECT_PATH);
	struct file_ref rooted = *file;
	struct fdinfo root;

	if (!file->path || !*file->path)
		return false;
	if (visit->view->describe_fd(visit->view, FD_ROOT, FDINFO_PATH, &root)) {
		subject->mounts = root.mount_namespace;
		if (*file->path == '/')
			rooted = (struct file_ref){ FD_ROOT, file->path + strspn(file->path, "/") };
	}
	subjects->count += sys_path_absolute(visit->view, &rooted, &subject->text);
	return subjects->count == ARRAY_SIZE(subjects->list);
}

static struct peer *peer_slot(struct peers *peers, const struct fdinfo *info, uint64_t *inode)
{
	*inode = strtoull(after_prefix(info->path, "socket:[") ?: "", NULL, 10);
	return *inode ? &peers->slots[*inode % ARRAY_SIZE(peers->slots)] : NULL;
}

const struct peer *peers_find(struct peers *peers, const struct fdinfo *info)
{
	uint64_t inode;
	const struct peer *peer = peer_slot(peers, info, &inode);

	return peer && peer->inode == inode ? peer : NULL;
}

static bool add_descriptor(const struct file_ref *file, void *context)
{
	const struct visit *visit = context;
	struct subjects *subjects = visit->subjects;
	struct fdinfo info = { .path = "" };
	const struct peer *peer;

	if (file->path)
		return false;
	/* Of a whole set, as poll has, none is named. */
	if (subjects->count == ARRAY_SIZE(subjects->list)) {
		subjects->count = 0;
		return true;
	}
	visit->view->describe_fd(visit->view, file->fd, FDINFO_PATH, &info);
	peer = peers_find(visit->peers, &info);
	if (peer) {
		add_text(subjects, peer->kind, peer->text);
	} else if (*info.path == '/') {
		add_text(subjects, SUBJECT_PATH, info.path);
	} else {
		add_text(subjects, SUBJECT_FD, info.path);
		subjects->list[subjects->count - 1].fd = file->fd;
	}
	return false;
}

static bool blame_if_closed(const struct file_ref *file, void *context)
{
	const struct visit *visit = context;
	struct fdinfo info;

	if (file->path || visit->view->describe_fd(visit->view, file->fd, FDINFO_PATH, &info))
		return false;
	visit->subjects->count = 0;
	add_descriptor(file, context);
	return true;
}

static void add_address(struct visit *visit, struct mem *mem, uint64_t at, uint32_t size)
{
	union {
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
		struct sockaddr_un local;
		char terminated[sizeof(struct sockaddr_un) + 1];
	} address = {};
	_cleanup_(freep) char *text = NULL;
	char host[INET6_ADDRSTRLEN];
	const char *name = address.local.sun_path;

	if (!at || mem_read(mem, at, &address, MIN(size, sizeof(address.local))))
		return;
	if (address.v4.sin_family == AF_INET)
		text = xasprintf("%s:%u",
				 inet_ntop(AF_INET, &address.v4.sin_addr, host, sizeof(host)),
				 ntohs(address.v4.sin_port));
	else if (address.v4.sin_family == AF_INET6)
		text = xasprintf("[%s]:%u",
				 inet_ntop(AF_INET6, &address.v6.sin6_addr, host, sizeof(host)),
				 ntohs(address.v6.sin6_port));
	else if (address.v4.sin_family == AF_UNIX && *name)
		add_path(&(struct file_ref){ AT_FDCWD, name }, visit);
	else if (address.v4.sin_family == AF_UNIX && name[1])
		text = xasprintf("@%s", name + 1);
	if (text)
		add_text(visit->subjects, SUBJECT_ADDRESS, text);
}

/* A message's header begins with the pointer to its address, and then the size of that. */
static void add_recipient(struct visit *visit, const struct sys_regs *regs)
{
	const unsigned int word = abi_word(regs->abi);
	uint64_t at = 0;
	uint32_t size;

	if (!mem_read(regs->mem, regs->args[1], &at, word) &&
	    !mem_read(regs->mem, regs->args[1] + word, &size, sizeof(size)))
		add_address(visit, regs->mem, at, size);
}

/* A connection can fail long after the call that asked for it. */
static void remember_peer(const struct visit *visit, int fd)
{
	const struct subject *subject = visit->subjects->list;
	struct peer *peer = NULL;
	struct fdinfo info;
	uint64_t inode;

	if (visit->subjects->count && visit->view->describe_fd(visit->view, fd, FDINFO_PATH, &info))
		peer = peer_slot(visit->peers, &info, &inode);
	if (!peer)
		return;
	free(peer->text);
	*peer = (struct peer){ inode, subject->kind, xstrdup(subject->text.data) };
}

static bool is_call(const struct sys_regs *regs, const char *name)
{
	return !strcmp(regs->call->name, name);
}

static bool renames_or_links(const struct sys_regs *regs)
{
	return regs->call &&
	       (starts_with(regs->call->name, "rename") || starts_with(regs->call->name, "link"));
}

/* It may be a path, a name that only its file system understands, or a mere placeholder. */
static void add_mount_source(const struct file_ref *file, struct visit *visit)
{
	const uint64_t *args = visit->regs->args;
	const uint64_t flags =
		(args[3] & MS_MGC_MSK) == MS_MGC_VAL ? args[3] & ~MS_MGC_MSK : args[3];
	const size_t size = strlen(file->path) + 1;
	char type[PATH_MAX];

	if (flags & MS_REMOUNT ||
	    (!(flags & MS_BIND) && flags & (MS_SHARED | MS_PRIVATE | MS_SLAVE | MS_UNBINDABLE)))
		return;
	if (flags & (MS_BIND | MS_MOVE) || *file->path == '/')
		add_path(file, visit);
	else if (*file->path && strcmp(file->path, "none") &&
		 (mem_read(visit->regs->mem, args[2], type, size) ||
		  memcmp(type, file->path, size)))
		add_text(visit->subjects, SUBJECT_NONE, file->path);
}

static bool add_file(const struct file_ref *file, void *context)
{
	struct visit *visit = context;

	if (!file->path)
		return false;
	if (is_call(visit->regs, "mount") && file->address == visit->regs->args[0])
		add_mount_source(file, visit);
	else if (!*file->path && file->fd >= 0 && renames_or_links(visit->regs))
		add_descriptor(&(struct file_ref){ file->fd }, visit);
	else
		add_path(file, visit);
	return visit->subjects->count == ARRAY_SIZE(visit->subjects->list);
}

void subjects_enter(struct subjects *subjects, struct peers *peers, const struct sys_regs *regs)
{
	struct visit visit = { subjects, regs->view, peers, regs };

	subjects->count = 0;
	if (sys_call_is(regs->call, CLASS_FILE))
		sys_regs_files(regs, add_file, &visit);
	if (!sys_call_is(regs->call, CLASS_NETWORK))
		return;
	if (is_call(regs, "connect") || is_call(regs, "bind"))
		add_address(&visit, regs->mem, regs->args[1], regs->args[2]);
	else if (is_call(regs, "sendto"))
		add_address(&visit, regs->mem, regs->args[4], regs->args[5]);
	else if (is_call(regs, "sendmsg") || is_call(regs, "sendmmsg"))
		add_recipient(&visit, regs);
	if (is_call(regs, "connect"))
		remember_peer(&visit, regs->args[0]);
}

/* Where EAGAIN is no plea for patience, but says that a limit was reached or a lock is taken. */
static bool is_refusal(const struct sys_regs *regs)
{
	const char *const *calls =
		WORDS("execve", "execveat", "mmap", "mmap2", "mremap", "mlock", "mlock2",
		      "mlockall", "io_setup", "timer_create", "rt_sigqueueinfo", "flock", "fcntl",
		      "fcntl64", "connect", "bind");

	return sys_call_is(regs->call, CALL_FORKS) ||
	       (regs->call && is_one_of(regs->call->name, calls));
}

static bool is_routine(int error, const struct sys_regs *regs)
{
	/* The calls are those whose names have this in them. */
	static const struct {
		int error;
		const char *calls;
	} answers[] = {
		{ EINTR, "" },
		{ EINPROGRESS, "" },
		{ ENOTTY, "" },
		{ ESPIPE, "" },
		{ EALREADY, "connect" },
		{ EISCONN, "connect" },
		{ ENOTSOCK, "getpeername" },
		{ ENOTSOCK, "getsock" },
		{ EINVAL, "readlink" },
		{ ENODATA, "getxattr" },
		{ ECHILD, "wait" },
		{ ETIMEDOUT, "futex" },
		{ ETIMEDOUT, "mq_timed" },
		{ ETIME, "io_uring_enter" },
		{ ETIME, "timeout" },
		{ ECANCELED, "timeout" },
		{ ECANCELED, "poll_add" },
		{ EINVAL, "arch_prctl" },
	};
	const char *name = regs->call ? regs->call->name : "";

	for (size_t i = 0; i < ARRAY_SIZE(answers); i++)
		if (answers[i].error == error && strstr(name, answers[i].calls))
			return true;
	/* A return from a signal gives the result of whatever that had interrupted. */
	return (error == EAGAIN && !is_refusal(regs)) ||
	       (error >= ERESTARTSYS && error <= ERESTART_RESTARTBLOCK) ||
	       strstr(name, "sigreturn") ||
	       (error == EBADF && starts_with(name, "fcntl") && (int)regs->args[1] == F_GETFD) ||
	       (error == ESRCH && !strcmp(name, "kill") && !(int)regs->args[1]) ||
	       (error == EINVAL && !strcmp(name, "prctl") && regs->args[0] == PR_CAPBSET_READ);
}

/* For a network call that has succeeded. Returns the error that it fetched, or 0. */
static int watch_socket(struct visit *visit, const struct sys_regs *regs)
{
	uint32_t value;

	if (starts_with(regs->call->name, "accept") &&
	    !mem_read(regs->mem, regs->args[2], &value, sizeof(value))) {
		add_address(visit, regs->mem, regs->args[1], value);
		remember_peer(&(struct visit){ visit->subjects, regs->view, visit->peers },
			      regs->ret);
		visit->subjects->count = 0;
	}
	if (is_call(regs, "getsockopt") && (int)regs->args[1] == SOL_SOCKET &&
	    (int)regs->args[2] == SO_ERROR &&
	    !mem_read(regs->mem, regs->args[3], &value, sizeof(value)))
		return value <= ERRNO_MAX ? value : 0;
	return 0;
}

char *subject_describe(enum subject_kind kind, int fd, const char *text)
{
	if (kind == SUBJECT_PAIR)
		return xasprintf("%s -> %s", text, text + strlen(text) + 1);
	if (kind != SUBJECT_FD)
		return xstrdup(text);
	if (fd >= FD_FIXED && fd <= FD_UNKNOWN)
		return *text ? xstrdup(text) : xasprintf("fixed:%d", fd - FD_FIXED);
	return *text ? xasprintf("fd %d (%s)", fd, text) : xasprintf("fd %d", fd);
}

void subjects_join(struct subjects *subjects)
{
	struct subject *first = &subjects->list[0], *second = &subjects->list[1];
	_cleanup_(freep) char *one = subject_describe(first->kind, first->fd, first->text.data);
	_cleanup_(freep) char *other =
		subject_describe(second->kind, second->fd, second->text.data);

	*first = (struct subject){ SUBJECT_PAIR, .mounts = second->mounts, .text = first->text };
	first->text.len = 0;
	strbuf_put(&first->text, one, strlen(one) + 1);
	strbuf_puts(&first->text, other);
	strbuf_str(&first->text);
	subjects->count = 1;
}

/* The errors that only the file which is made, written or watched can give. */
static bool is_of_destination(int error, const struct sys_regs *regs)
{
	return error == EEXIST || error == ENOTEMPTY || error == ENOSPC || error == EDQUOT ||
	       error == EFBIG || error == EPIPE || (error == EISDIR && renames_or_links(regs)) ||
	       (is_call(regs, "epoll_ctl") && (error == ENOENT || error == EPERM));
}

/*
 * A new name needs only its folder. If the way to the old name leads through that, it is missing.
 */
static bool source_is_missing(const struct subjects *subjects, const struct sys_regs *regs)
{
	const char *old = subjects->list[0].text.data, *new = subjects->list[1].text.data;

	return renames_or_links(regs) &&
	       !(is_call(regs, "renameat2") && regs->args[4] & RENAME_EXCHANGE) &&
	       !strncmp(old, new, basename(new) - new);
}

/* Of two subjects, keep the one that the error must be about, or else both as a pair. */
static void choose(struct subjects *subjects, int error, const struct sys_regs *regs)
{
	struct subject *list = subjects->list;

	subjects->count = 1;
	if (is_of_destination(error, regs)) {
		if (!starts_with(regs->call->name, "sendfile"))
			list[1] = TAKE(list[0], list[1]);
	} else if (error != ENOENT || !source_is_missing(subjects, regs)) {
		subjects_join(subjects);
	}
}

int subjects_exit(struct subjects *subjects, struct peers *peers, const struct sys_regs *regs,
		  struct sys_view *view, const char **call)
{
	struct visit visit = { subjects, view, peers };
	int error = sys_regs_error(regs);

	*call = regs->call ? regs->call->name : "unknown";
	if (!error && sys_call_is(regs->call, CLASS_NETWORK)) {
		error = watch_socket(&visit, regs);
		*call = "connect";
	}
	if (!error || is_routine(error, regs))
		return error ? -1 : 0;
	if (error == EBADF && sys_regs_files(regs, blame_if_closed, &visit))
		return error;
	/* If one name is empty or cannot be read, the other is not to blame. */
	if (renames_or_links(regs) && subjects->count < 2)
		subjects->count = 0;
	else if (!subjects->count)
		sys_regs_files(regs, add_descriptor, &visit);
	if (subjects->count == 2)
		choose(subjects, error, regs);
	if (!subjects->count)
		add_text(subjects, SUBJECT_NONE, *call);
	return error;
}
