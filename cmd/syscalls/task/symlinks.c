#include "cmd/syscalls/task/symlinks.h"

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/os/helper.h"
#include "core/os/mounts.h"
#include "core/os/procfs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* As many as the kernel follows. */
#define SYMLINKS_MAX 40

/* Where a task's paths lead from. */
struct root {
	int fd;
	char name[PATH_MAX]; /* what /proc puts before its paths: "" unless it is in a chroot */
};

struct walk {
	pid_t tid;
	bool nofollow, foresees;
	uint64_t link_inode; /* as in the query, until that link has been met */
	/* The path within the root; each name as it is looked up; and at last the result. */
	char path[3 * PATH_MAX];
};

_Static_assert(sizeof(struct walk) <= HELPER_MESSAGE_MAX, "a walk is a message");

/* Mount points, within some task's root, that a helper is stuck in. Its place is their address. */
static strvec hung_mounts;
static uint64_t changed_links;

size_t path_next_component(const char **path)
{
	for (;;) {
		size_t length;

		*path += strspn(*path, "/");
		length = strcspn(*path, "/");
		if (length != 1 || **path != '.')
			return length;
		++*path;
	}
}

const char *path_find_up(const char *path)
{
	const char *up = strstr(path, "/..");

	while (up && up[3] && up[3] != '/')
		up = strstr(up + 1, "/..");
	return up;
}

static void drop_component(struct strbuf *path, size_t floor)
{
	while (path->len > floor && path->data[--path->len] != '/')
		;
}

/* That of a task which has gone, or whose root we may not see, is taken to be ours. */
static void root_open(struct root *root, pid_t tid)
{
	char link[32];
	ssize_t length;

	snprintf(link, sizeof(link), "/proc/%d/root", tid);
	length = readlink(link, root->name, sizeof(root->name) - 1);
	root->name[length > 1 ? length : 0] = '\0';
	root->fd = open(length > 0 ? link : "/", O_PATH | O_CLOEXEC);
}

static bool is_hung(const char *path)
{
	vec_for_each(point, &hung_mounts)
		if (path_is_below(path, *point))
			return true;
	return false;
}

static char *mount_point_of(pid_t tid, const char *path)
{
	_cleanup_(mounts_deinit) struct mounts mounts = {};
	const char *longest = "";

	if (procfs_read(tid, "mountinfo", &mounts.text))
		procfs_read(getpid(), "mountinfo", &mounts.text);
	mounts_parse(&mounts);
	vec_for_each(mount, &mounts.list)
		if (path_is_below(path, mount->point) && strlen(mount->point) > strlen(longest))
			longest = mount->point;
	return xstrdup(*longest ? longest : "/");
}

static void note_hung(pid_t tid, const char *path)
{
	char *point = mount_point_of(tid, path);

	log_note("the file system at %s does not answer. Until it does, -P and --under miss calls "
		 "that go through its symlinks.",
		 point);
	vec_push(&hung_mounts, point);
	helper_blame((uintptr_t)point);
}

/* The helper has a copy of the list, so a change takes a new helper. */
static void forget_recovered(void)
{
	for (size_t i = hung_mounts.count; i--;) {
		if (helper_is_stuck_at((uintptr_t)hung_mounts.items[i]))
			continue;
		free(hung_mounts.items[i]);
		hung_mounts.items[i] = hung_mounts.items[--hung_mounts.count];
		helper_dismiss();
	}
}

/*
 * A name in /proc means something else to each reader. One below /proc/self is looked for in the
 * task's folder in our own /proc, and the others from the task's root.
 */
static char *name_for_us(const struct walk *walk, const char *inside)
{
	const char *own =
		after_prefix(inside, "/proc/self/") ?: after_prefix(inside, "/proc/thread-self/");

	return own ? xasprintf("/proc/%d/%s", walk->tid, own) : xstrdup(inside + 1);
}

/* Returns as readlink() does. */
static ssize_t read_link(const struct root *root, struct walk *walk, const char *inside,
			 char target[PATH_MAX])
{
	_cleanup_(freep) char *ours = name_for_us(walk, inside);
	struct stat link;
	ssize_t size;

	if (!strcmp(inside, "/proc/self") || !strcmp(inside, "/proc/thread-self"))
		return 0;
	snprintf(walk->path, sizeof(walk->path), "%s", inside);
	size = readlinkat(root->fd, ours, target, PATH_MAX);
	if (size > 0 && walk->link_inode &&
	    !fstatat(root->fd, inside + 1, &link, AT_SYMLINK_NOFOLLOW) &&
	    link.st_ino == walk->link_inode)
		walk->link_inode = 0;
	return size;
}

/* Only a folder has a "..". What we may not look at is taken for one. */
static bool is_dead_end(const struct root *root, const struct walk *walk, const char *inside)
{
	_cleanup_(freep) char *ours = NULL;
	_cleanup_(closep) int fd = -1;

	if (!walk || walk->foresees || !*inside || is_hung(inside))
		return false;
	ours = name_for_us(walk, inside);
	fd = openat(root->fd, ours, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return fd < 0 && (errno == ENOENT || errno == ENOTDIR);
}

/*
 * realpath() would not do: the file may be about to be made, and the root may be a container's.
 * Without a `walk` to show its progress in, this takes nothing for a link.
 */
static void resolve(const struct root *root, const char *path, struct walk *walk,
		    struct strbuf *out)
{
	_cleanup_(freep) char *rewritten = NULL;
	size_t floor = strlen(root->name), length;
	unsigned int links = 0;
	char target[PATH_MAX];

	strbuf_puts(out, root->name);
	while ((length = path_next_component(&path))) {
		const char *name = path, *rest = path += length, *inside;
		ssize_t size;

		if (length == 2 && !memcmp(name, "..", 2)) {
			if (is_dead_end(root, walk, strbuf_str(out) + floor)) {
				strbuf_printf(out, "/%s", name);
				break;
			}
			drop_component(out, floor);
			continue;
		}
		strbuf_putc(out, '/');
		strbuf_put(out, name, length);
		inside = strbuf_str(out) + floor;
		if (!walk || (walk->nofollow && !*rest) || links == SYMLINKS_MAX || is_hung(inside))
			continue;
		size = read_link(root, walk, inside, target);
		if (size <= 0)
			continue;
		links++;
		/* The kernel spells those in /proc from our root, not from the task's. */
		if (*target == '/' && starts_with(inside, "/proc/") && (size_t)size >= floor &&
		    !memcmp(target, root->name, floor)) {
			size -= floor;
			memmove(target, target + floor, size);
			out->len = floor;
		} else if (*target == '/') {
			out->len = floor;
		}
		drop_component(out, floor);
		path = xasprintf("%.*s%s", (int)size, target, rest);
		free(TAKE(rewritten, (char *)path));
	}
	if (!out->len)
		strbuf_putc(out, '/');
	strbuf_str(out);
}

static int run_walk(void *message, int unused)
{
	struct walk *walk = message;
	_cleanup_(strbuf_deinit) struct strbuf real = {};
	_cleanup_(freep) char *path = xstrdup(walk->path);
	struct root root;

	root_open(&root, walk->tid);
	resolve(&root, path, walk, &real);
	closep(&root.fd);
	snprintf(walk->path, sizeof(walk->path), "%s", real.data);
	return 0;
}

/*
 * Does the kernel know by heart that the path has no links, and no ".." after a name that is
 * missing? From Linux 5.12 it can be asked.
 */
static bool is_known_plain(const struct root *root, const char *path, bool nofollow)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC | (nofollow ? O_NOFOLLOW : 0),
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS | RESOLVE_CACHED };
	_cleanup_(closep) int fd = syscall(SYS_openat2, root->fd, path, &how, sizeof(how));
	_cleanup_(freep) char *folder = NULL;
	const char *last_up = NULL;

	if (fd >= 0 || errno != ENOENT)
		return fd >= 0;
	for (const char *up = path; (up = path_find_up(up)); up++)
		last_up = up;
	if (!last_up)
		return true;
	folder = xstrndup(path, last_up + 1 - path);
	fd = syscall(SYS_openat2, root->fd, folder, &how, sizeof(how));
	return fd >= 0;
}

/* A second try passes over the mount that the first one stuck in. */
static bool send_walk(struct link_query *query, struct strbuf *out)
{
	struct walk walk;

	walk.tid = query->tid;
	walk.nofollow = query->nofollow;
	walk.foresees = query->foresees;
	walk.link_inode = query->link_inode;
	forget_recovered();
	for (int tries = 2; tries--;) {
		int err;

		snprintf(walk.path, sizeof(walk.path), "%s", query->path);
		err = helper_run(&(struct helper_call){ run_walk, &walk, sizeof(walk), -1 });
		if (err != -ETIMEDOUT) {
			/* With no process to spare, taking the risk beats knowing nothing. */
			if (err)
				run_walk(&walk, -1);
			strbuf_puts(out, walk.path);
			strbuf_str(out);
			query->link_inode = walk.link_inode;
			return true;
		}
		walk.path[sizeof(walk.path) - 1] = '\0';
		note_hung(query->tid, walk.path);
	}
	return false;
}

bool symlinks_follow(const struct link_query *given, struct strbuf *out)
{
	struct link_query query = *given;
	struct root root;

	out->len = 0;
	root_open(&root, query.tid);
	if (query.from_proc && path_is_below(query.path, root.name))
		query.path += strlen(root.name);
	if (!*query.path || is_known_plain(&root, query.path, query.nofollow) ||
	    !send_walk(&query, out))
		resolve(&root, query.path, NULL, out);
	closep(&root.fd);
	changed_links += !!query.link_inode;
	return !query.link_inode;
}

void symlinks_report(void)
{
	if (changed_links)
		log_note("%" PRIu64
			 " calls are left out: each went through a symlink that had changed "
			 "before its file system could be asked. Use --engine=ptrace for them.",
			 changed_links);
}
