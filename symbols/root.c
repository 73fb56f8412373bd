#include "symbols/root.h"

#include "core/os/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

static int identify(const char *path, int fd, struct root *root)
{
	struct statx status;

	if (statx(fd, path, AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID, &status))
		return -errno;
	root->mount = status.stx_mnt_id;
	root->inode = status.stx_ino;
	return 0;
}

static bool same_root(const struct root *a, const struct root *b)
{
	return a->mount == b->mount && a->inode == b->inode;
}

/* A descriptor for the root, if `link` still leads to it; else -1. */
static int enter_by(const struct root *root, pid_t pid, const char *link)
{
	_cleanup_(closep) int fd = procfs_open(pid, link, O_PATH | O_DIRECTORY);
	struct root found = {};

	return fd >= 0 && !identify("", fd, &found) && same_root(&found, root) ? TAKE_FD(fd) : -1;
}

static int enter(const struct root *root)
{
	char link[32];

	if (!root->pins)
		return enter_by(root, root->resident, "root");
	snprintf(link, sizeof(link), "fd/%d", root->pinned_fd);
	return enter_by(root, root->pinned_by, link);
}

int root_of_process(struct root **known, pid_t pid, struct root **root)
{
	_cleanup_(closep) int fd = procfs_open(pid, "root", O_PATH | O_DIRECTORY), earlier = -1;
	struct root theirs = {}, ours = {};
	int err;

	if (fd < 0)
		return fd;
	err = identify("", fd, &theirs) ?: identify("/", AT_FDCWD, &ours);
	if (err)
		return err;
	*root = NULL;
	if (same_root(&theirs, &ours))
		return 0;

	for (*root = *known; *root && !same_root(*root, &theirs);)
		*root = (*root)->next;
	if (!*root) {
		theirs.next = *known;
		*root = *known = xmemdup(&theirs, sizeof(theirs));
	}
	/* The oldest resident is the likeliest to stay. */
	earlier = enter_by(*root, (*root)->resident, "root");
	if (earlier < 0)
		(*root)->resident = pid;
	root_hold(*root);
	return 0;
}

bool root_pin(struct root *root)
{
	_cleanup_(closep) int fd = enter(root);
	char link[32], path[2];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (fd < 0 || readlink(link, path, sizeof(path)) != 1)
		return false;
	if (!root->pins++) {
		root->pinned_by = getpid();
		root->pinned_fd = TAKE_FD(fd);
	}
	root_hold(root);
	return true;
}

void root_unpin(struct root *root)
{
	if (root && !--root->pins)
		close(root->pinned_fd);
	root_release(root);
}

struct root *root_hold(struct root *root)
{
	if (root)
		root->users++;
	return root;
}

void root_release(struct root *root)
{
	if (root)
		root->users--;
}

void root_trim(struct root **known)
{
	while (*known) {
		struct root *root = *known;

		if (root->users) {
			known = &root->next;
			continue;
		}
		*known = root->next;
		free(root);
	}
}

int root_locate(const struct root *root, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	_cleanup_(closep) int top = root ? enter(root) : -1;
	int fd, tries = 8;

	if (!root)
		return open(path, how.flags);
	if (top < 0) {
		errno = ESRCH;
		return -1;
	}
	/* A rename anywhere on the machine can fail a walk through "..". */
	do
		fd = syscall(SYS_openat2, top, path, &how, sizeof(how));
	while (fd < 0 && errno == EAGAIN && --tries);
	return fd;
}

int root_open(const struct root *root, const char *path)
{
	_cleanup_(closep) int place = root_locate(root, path);
	char again[32];
	struct stat status;
	int fd;

	if (place < 0 || fstat(place, &status))
		return -errno;
	if (!S_ISREG(status.st_mode))
		return -ENODEV;

	/* By descriptor, so that it cannot be swapped; without blocking, as a lease would. */
	snprintf(again, sizeof(again), "/proc/self/fd/%d", place);
	fd = open(again, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

DIR *root_list(const struct root *root, const char *path)
{
	_cleanup_(closep) int place = root_locate(root, path);
	int fd = place < 0 ? -1 : openat(place, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? NULL : fdopendir(fd);
}
