#include "core/os/mounts.h"

#include "bpf/lib/kernel_limits.h"
#include "core/base/parse.h"
#include "core/base/text.h"

/* Mounts within mounts; the kernel has no limit, but a path has. */
#define DEPTH_MAX 256

/* The kernel writes a space, tab, newline or backslash as \ooo. */
static char *unescape(char *path)
{
	char *to = path;

	for (const char *from = path; *from; to++) {
		if (from[0] == '\\' && strspn(from + 1, "01234567") >= 3) {
			*to = (from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0');
			from += 4;
		} else {
			*to = *from++;
		}
	}
	*to = '\0';
	return strcmp(path, "/") ? path : to;
}

static bool next_number(char **line, const char *end, uint64_t *value)
{
	const char *word = strsep(line, end);

	return word && parse_uint(word, 0, UINT32_MAX, value);
}

/* ID PARENT MAJOR:MINOR ROOT POINT ... */
static bool parse_line(char *line, struct mount *mount)
{
	uint64_t major, minor;
	char *root, *point;

	if (!next_number(&line, " ", &mount->id) || !next_number(&line, " ", &mount->parent) ||
	    !next_number(&line, ":", &major) || !next_number(&line, " ", &minor))
		return false;
	root = strsep(&line, " ");
	point = strsep(&line, " ");
	if (!point)
		return false;
	mount->device = major << KERNEL_MINOR_BITS | minor;
	mount->root = unescape(root);
	mount->point = unescape(point);
	return true;
}

void mounts_parse(struct mounts *mounts)
{
	char *rest = strbuf_str(&mounts->text), *line;
	struct mount mount;

	while ((line = strsep(&rest, "\n")))
		if (parse_line(line, &mount))
			vec_push(&mounts->list, mount);
}

void mounts_deinit(struct mounts *mounts)
{
	strbuf_deinit(&mounts->text);
	vec_deinit(&mounts->list);
}

bool mounts_have(const struct mounts *mounts, uint32_t device)
{
	vec_for_each(mount, &mounts->list)
		if (mount->device == device)
			return true;
	return false;
}

/* Would a lookup of `path` turn off into some other mount on its way to this one, or within it? */
static bool is_covered(const struct mounts *mounts, const struct mount *mount, const char *path)
{
	const struct mount *inner = NULL;

	for (int depth = 0; mount && depth < DEPTH_MAX; depth++) {
		const struct mount *parent = NULL;

		vec_for_each(other, &mounts->list) {
			if (other == mount || other == inner)
				continue;
			if (other->parent == mount->id && path_is_below(path, other->point))
				return true;
			if (other->id == mount->parent)
				parent = other;
		}
		path = mount->point;
		inner = mount;
		mount = parent;
	}
	return false;
}

/* Of several, the mount that shows the most is the real one, and the others are binds of it. */
char *mounts_locate(const struct mounts *mounts, uint32_t device, const char *path)
{
	size_t best_root = SIZE_MAX;
	char *best = NULL;

	vec_for_each(mount, &mounts->list) {
		_cleanup_(freep) char *full = NULL;

		if (mount->device != device || strlen(mount->root) >= best_root ||
		    !path_is_below(path, mount->root))
			continue;
		full = xasprintf("%s%s", mount->point, path + strlen(mount->root));
		if (is_covered(mounts, mount, full))
			continue;
		free(best);
		best = TAKE_PTR(full);
		best_root = strlen(mount->root);
	}
	return best;
}
