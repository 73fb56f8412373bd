#include "core/out/file.h"

#include "core/base/alloc.h"
#include "core/base/log.h"
#include "core/base/parse.h"

#include <elf.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

/* As many as the kernel follows. */
#define SYMLINKS_MAX 40

/* SUDO_UID or SUDO_GID; -1 if we are not root by sudo. */
static uint32_t sudo_id(const char *variable)
{
	uint64_t id;

	return !getuid() && parse_uint(getenv(variable) ?: "", 0, UINT32_MAX - 1, &id) ? id :
											 UINT32_MAX;
}

/* In a user namespace the owner of the root folder may be shown as nobody. */
static bool is_stranger(uid_t owner)
{
	struct stat top;

	return !geteuid() && owner && owner != sudo_id("SUDO_UID") &&
	       (stat("/", &top) || owner != top.st_uid);
}

/* The links there are the kernel's, and only it can follow them. */
static bool is_procfs(int folder)
{
	struct statfs system;

	return !fstatfs(folder, &system) && system.f_type == PROC_SUPER_MAGIC;
}

static int refuse(const char *path)
{
	return log_error(-EIO, "cannot write to %s: %m. Choose another output file.", path);
}

static int refuse_planted(const char *path, const char *name, const char *what)
{
	return log_error(-EIO,
			 "will not write to %s as root: %s is %s. Remove it, or choose another "
			 "output file.",
			 path, name, what);
}

/*
 * Walk `path` up to its last name, following only links that no stranger owns. Each name is opened
 * before it is judged, so it cannot be swapped in between.
 */
static int find_folder(const char *path, int *folder, char **last)
{
	_cleanup_(freep) char *text = xstrdup(path);
	unsigned int links = 0;

	for (char *rest = text;;) {
		_cleanup_(closep) int next = -1;
		const char *name =
			*rest == '/' && rest == text ? (rest++, "/") : strsep(&rest, "/");
		int follow = is_procfs(*folder) ? 0 : O_NOFOLLOW;
		char target[PATH_MAX];
		struct stat entry;
		ssize_t size;

		name = *name ? name : ".";
		next = openat(*folder, name, O_PATH | O_CLOEXEC | follow);
		if (next < 0 || fstat(next, &entry) || !S_ISLNK(entry.st_mode)) {
			if (!rest) {
				*last = xstrdup(name);
				return 0;
			}
			if (next < 0)
				return refuse(path);
			next = TAKE(*folder, next);
			continue;
		}
		if (is_stranger(entry.st_uid))
			return refuse_planted(path, name, "another user's symlink");
		errno = ELOOP;
		size = ++links > SYMLINKS_MAX ? -1 : readlinkat(next, "", target, sizeof(target));
		if (size < 0)
			return refuse(path);
		rest = xasprintf("%.*s%s%s", (int)size, target, rest ? "/" : "", rest ?: "");
		free(TAKE(text, rest));
	}
}

/* Whoever can write a folder can leave a file there to read the trace from, or a hard link. */
static const char *planted_as(int folder, const struct stat *entry)
{
	struct stat place;
	bool open_to_all;

	if (geteuid() || fstat(folder, &place) || S_ISDIR(entry->st_mode))
		return NULL;
	open_to_all = place.st_mode & S_IWOTH;
	if (open_to_all && is_stranger(entry->st_uid))
		return "another user's file in a folder that all can write";
	if (entry->st_nlink > 1 && (open_to_all || is_stranger(place.st_uid)))
		return "a hard link that another user may have made";
	return NULL;
}

/* As after -o ./prog, where the name of the output was forgotten. */
static bool is_program(int folder, const char *name)
{
	_cleanup_(closep) int fd = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char start[SELFMAG];

	return read(fd, start, sizeof(start)) == sizeof(start) &&
	       (!memcmp(start, ELFMAG, SELFMAG) || !memcmp(start, "#!", 2));
}

static int open_existing(int folder, const char *name, int flags, const char *path)
{
	const int follow = is_procfs(folder) ? 0 : O_NOFOLLOW;
	_cleanup_(closep) int fd = -1;
	const char *planted;
	struct stat entry;

	/* Opening a FIFO waits for a reader, so it is judged before that as well as after. */
	planted = fstatat(folder, name, &entry, 0) ? NULL : planted_as(folder, &entry);
	if (planted)
		return refuse_planted(path, name, planted);
	fd = openat(folder, name, flags | follow);
	if (fd < 0 || fstat(fd, &entry))
		return refuse(path);
	planted = planted_as(folder, &entry);
	if (planted)
		return refuse_planted(path, name, planted);
	if (S_ISREG(entry.st_mode) && is_program(folder, name))
		return log_usage("the output would overwrite the program %s. Choose another file.",
				 path);
	return TAKE_FD(fd);
}

int out_file_open(struct out_file *file, const char *path, bool append)
{
	const int flags = O_WRONLY | O_CLOEXEC | O_NOCTTY | (append ? O_APPEND : 0);
	_cleanup_(closep) int folder = open(*path == '/' ? "/" : ".", O_PATH | O_CLOEXEC);
	_cleanup_(freep) char *name = NULL;
	int fd, err = folder < 0 ? refuse(path) : find_folder(path, &folder, &name);

	if (err)
		return err;
	fd = openat(folder, name, flags | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
	if (fd < 0)
		return errno == EEXIST ? open_existing(folder, name, flags, path) : refuse(path);
	if (fchown(fd, sudo_id("SUDO_UID"), sudo_id("SUDO_GID")))
		log_debug("cannot give %s to the user of sudo: %m", path);
	*file = (struct out_file){ TAKE_PTR(name), TAKE_FD(folder) };
	return fd;
}

void out_file_keep(struct out_file *file)
{
	if (file->created)
		closep(&file->folder);
	free(TAKE_PTR(file->created));
}

void out_file_deinit(struct out_file *file)
{
	if (file->created)
		unlinkat(file->folder, file->created, 0);
	out_file_keep(file);
}

bool out_file_is(const char *path, const char *other)
{
	struct stat a, b;

	return path && other && !stat(path, &a) && !S_ISCHR(a.st_mode) && !stat(other, &b) &&
	       a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

int out_file_check_apart(const char *what, const char *path, const char *other_what,
			 const char *other)
{
	if (out_file_is(path, other))
		return log_usage("the %s and the %s would both go to %s. Give each its own file.",
				 what, other_what, path);
	return 0;
}
