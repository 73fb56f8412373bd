#include "core/event/cgroup.h"

#include "core/base/alloc.h"
#include "core/base/log.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <string.h>
#include <sys/vfs.h>

char *cgroup_mount_point(void)
{
	_cleanup_(fclosep) FILE *mounts = fopen("/proc/self/mounts", "re");
	const struct mntent *mount;

	while (mounts && (mount = getmntent(mounts)))
		if (!strcmp(mount->mnt_type, "cgroup2"))
			return xstrdup(mount->mnt_dir);
	return NULL;
}

/* Returns -EMEDIUMTYPE for a directory of a v1 hierarchy. */
static int open_directory(const char *path)
{
	_cleanup_(closep) int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct statfs fs;

	if (fd < 0 || fstatfs(fd, &fs))
		return -errno;
	if (fs.f_type == CGROUP2_SUPER_MAGIC)
		return TAKE_FD(fd);
	return fs.f_type == CGROUP_SUPER_MAGIC ? -EMEDIUMTYPE : -ENOENT;
}

int cgroup_open(const char *path)
{
	_cleanup_(freep) char *root = NULL, *below = NULL;
	int fd = open_directory(path);

	if (fd >= 0)
		return fd;
	root = cgroup_mount_point();
	if (!root)
		return log_error(
			-ENOENT,
			"cannot select the cgroup %s: cgroup v2 is not mounted. Mount it, or use -p.",
			path);
	if (fd == -EMEDIUMTYPE)
		return log_error(
			fd, "%s is a v1 cgroup, which BPF cannot select by. Name one below %s.",
			path, root);
	if (fd == -ENOENT) {
		below = xasprintf("%s/%s", root, path);
		fd = open_directory(below);
	}
	if (fd == -ENOENT || fd == -ENOTDIR)
		return log_error(
			fd,
			"there is no cgroup %s. Name a directory below %s, or a path from /proc/PID/cgroup.",
			path, root);
	if (fd < 0)
		log_note("cannot open the cgroup %s: %s. Run as a user who may read it.", path,
			 strerror(-fd));
	return fd;
}

void cgroup_list_threads(int cgroup, pidvec *tids)
{
	_cleanup_(closep) int threads = openat(cgroup, "cgroup.threads", O_RDONLY | O_CLOEXEC);
	_cleanup_(closedirp) DIR *folder = fdopendir(openat(cgroup, ".", O_RDONLY | O_CLOEXEC));
	_cleanup_(strbuf_deinit) struct strbuf text = {};

	strbuf_read_fd(&text, threads, SIZE_MAX / 2);
	for (char *rest = strbuf_str(&text), *line; (line = strtok_r(rest, "\n", &rest));)
		vec_push(tids, strtol(line, NULL, 10));
	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		_cleanup_(closep) int below = -1;

		if (entry->d_type != DT_DIR || !strcmp(entry->d_name, ".") ||
		    !strcmp(entry->d_name, ".."))
			continue;
		below = openat(cgroup, entry->d_name, O_PATH | O_CLOEXEC);
		cgroup_list_threads(below, tids);
	}
}
