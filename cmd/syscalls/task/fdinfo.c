#include "cmd/syscalls/task/fdinfo.h"

#include "cmd/syscalls/task/sockdiag.h"
#include "core/base/alloc.h"
#include "core/base/text.h"
#include "core/os/helper.h"
#include "core/os/procfs.h"
#include "symbols/process.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#define DELETED " (deleted)"
#define PROTOCOL_XATTR "system.sockprotoname"
#define PROC_PATH_MAX 48

static struct socket_info *cache_slot(struct fdinfo_cache *cache, uint64_t inode)
{
	return &cache->sockets[inode % ARRAY_SIZE(cache->sockets)];
}

static bool has_peer(const struct socket_info *socket)
{
	if (socket->family == AF_UNIX)
		return socket->local.peer;
	return socket->family && starts_with(socket->protocol, "TCP") && socket->inet.remote_port;
}

void fdinfo_remember_socket(struct fdinfo_cache *cache, struct socket_info *socket)
{
	struct socket_info *slot = cache_slot(cache, socket->inode);

	/* sock_diag lists no netlink socket before it is bound, and every engine must agree. */
	if (socket->family == AF_NETLINK && !socket->netlink.port)
		socket->family = AF_UNSPEC;
	else if (slot->inode == socket->inode && has_peer(slot) && !has_peer(socket))
		*socket = *slot;
	else if (socket->family != AF_UNSPEC)
		*slot = *socket;
}

static void read_socket(struct fdinfo_cache *cache, pid_t tid, const char *link,
			struct socket_info *socket)
{
	const struct socket_info *slot = cache_slot(cache, socket->inode);
	const bool seen = slot->inode == socket->inode;

	if (seen && slot->settled) {
		*socket = *slot;
		return;
	}
	getxattr(link, PROTOCOL_XATTR, socket->protocol, sizeof(socket->protocol) - 1);
	sockdiag_query(socket, tid, seen ? slot : NULL);
	fdinfo_remember_socket(cache, socket);
}

static bool is_netlink(const char *link)
{
	char name[sizeof("NETLINK")];

	return getxattr(link, PROTOCOL_XATTR, name, sizeof(name)) == sizeof(name) &&
	       !memcmp(name, "NETLINK", sizeof(name));
}

/* The kinds of descriptor that say more of themselves in /proc/TID/fdinfo. */
static void read_details(pid_t tid, int fd, unsigned int details, struct fdinfo *info)
{
	_cleanup_(strbuf_deinit) struct strbuf text = {};
	_cleanup_(freep) char *name = xasprintf("fdinfo/%d", fd);
	bool is_pidfd = details & FDINFO_PIDFD && !strcmp(info->path, "anon_inode:[pidfd]");

	info->is_eventfd = details & FDINFO_EVENTFD && !strcmp(info->path, "anon_inode:[eventfd]");
	info->is_signalfd =
		details & FDINFO_SIGNALFD && !strcmp(info->path, "anon_inode:[signalfd]");
	if (!is_pidfd && !info->is_eventfd && !info->is_signalfd)
		return;
	procfs_read(tid, name, &text);
	info->pid = MAX(procfs_our_id(&text, "Pid", "NSpid"), 0);
	info->signalfd_mask = strtoull(procfs_field(&text, "sigmask"), NULL, 16);
	info->eventfd.count = strtoull(procfs_field(&text, "eventfd-count"), NULL, 16);
	info->eventfd.id = procfs_number(&text, "eventfd-id");
	info->eventfd.semaphore = *procfs_field(&text, "eventfd-semaphore") ?
					  procfs_number(&text, "eventfd-semaphore") :
					  -1;
}

static uint32_t mount_namespace(pid_t tid)
{
	_cleanup_(freep) char *link = xasprintf("/proc/%d/ns/mnt", procfs_id(tid));
	struct stat namespace;

	return stat(link, &namespace) ? 0 : namespace.st_ino;
}

/* What the kernel already knows of an open file, without asking a server. */
static bool stat_cached(const char *link, struct statx *file)
{
	return !statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_NLINK | STATX_INO,
		      file);
}

struct name_check {
	char path[PATH_MAX + sizeof(DELETED)];
	dev_t device;
	uint64_t inode;
};

static int check_name(void *message, int unused)
{
	const struct name_check *check = message;
	struct stat named;

	if (lstat(check->path, &named))
		return -ENOENT;
	return named.st_dev == check->device && named.st_ino == check->inode ? 0 : -ENOENT;
}

/*
 * The kernel marks a deleted file by a suffix that a living file's name may have as well. If the
 * file system will not say which it is, the name keeps it.
 */
static bool is_deleted(const char *link, const char *path, size_t len)
{
	struct name_check check;
	struct statx opened;

	if (process_path_length(path) == len)
		return false;
	if (!stat_cached(link, &opened) || !opened.stx_nlink)
		return true;
	check = (struct name_check){ .device = makedev(opened.stx_dev_major, opened.stx_dev_minor),
				     .inode = opened.stx_ino };
	memcpy(check.path, path, len);
	return helper_run(&(struct helper_call){ check_name, &check, sizeof(check), -1,
						 check.device }) == -ENOENT;
}

bool fdinfo_read(struct fdinfo_cache *cache, pid_t tid, int fd, unsigned int details,
		 struct fdinfo *info)
{
	char link[PROC_PATH_MAX], *path = cache->path;
	struct statx st;
	ssize_t len;

	if (fd == AT_FDCWD || fd == FD_ROOT)
		snprintf(link, sizeof(link), "/proc/%d/%s", procfs_id(tid),
			 fd == FD_ROOT ? "root" : "cwd");
	else
		snprintf(link, sizeof(link), "/proc/%d/fd/%d", procfs_id(tid), fd);
	len = readlink(link, path, sizeof(cache->path) - 1);
	if (len < 0)
		return false;
	path[len] = '\0';
	/* Of any other file, the question would go to its file system. */
	if (details == FDINFO_NETLINK && !(starts_with(path, "socket:[") && is_netlink(link)))
		return false;
	*info = (struct fdinfo){ .path = path,
				 .path_len = len,
				 .mount_namespace = fd == FD_ROOT ? mount_namespace(tid) : 0 };

	if (is_deleted(link, path, len)) {
		info->deleted = true;
		info->path_len -= strlen(DELETED);
		path[info->path_len] = '\0';
	} else if (path[0] == '/') {
		if (details & FDINFO_DEV && stat_cached(link, &st)) {
			info->mode = st.stx_mode;
			info->rdev = makedev(st.stx_rdev_major, st.stx_rdev_minor);
		}
	} else if (starts_with(path, "socket:[")) {
		info->socket.inode = strtoull(path + strlen("socket:["), NULL, 10);
		if (details & (FDINFO_SOCKET | FDINFO_NETLINK))
			read_socket(cache, tid, link, &info->socket);
	} else {
		read_details(tid, fd, details, info);
	}
	return true;
}
