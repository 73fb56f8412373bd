#include "cmd/syscalls/task/paths.h"

#include "cmd/syscalls/task/symlinks.h"
#include "core/base/text.h"
#include "core/os/helper.h"

#include <fcntl.h>

/* ".." stays: what it means depends on the symlinks before it. */
static void append_components(struct strbuf *out, const char *path)
{
	for (size_t length; (length = path_next_component(&path)); path += length) {
		strbuf_putc(out, '/');
		strbuf_put(out, path, length);
	}
}

static void end_path(struct strbuf *out)
{
	if (!out->len)
		strbuf_putc(out, '/');
	strbuf_str(out);
}

static const char *add_form(strvec *list, const char *path)
{
	if (!strvec_find(list, path))
		vec_push(list, xstrdup(path));
	return strvec_find(list, path);
}

const char *sys_paths_add(strvec *list, const char *path)
{
	_cleanup_(strbuf_deinit) struct strbuf absolute = {}, real = {};
	struct link_query query = { getpid(), .nofollow = true, .foresees = true };
	_cleanup_(freep) char *cwd = getcwd(NULL, 0);

	/* If it means no file here, it may well be how the program names one elsewhere. */
	if (*path == '/' || faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW))
		add_form(list, path);
	if (*path != '/' && cwd)
		append_components(&absolute, cwd);
	append_components(&absolute, path);
	end_path(&absolute);
	add_form(list, absolute.data);

	query.path = absolute.data;
	symlinks_follow(&query, &real);
	add_form(list, real.data);
	query.nofollow = false;
	symlinks_follow(&query, &real);
	/* This one would keep the privileges that the ptrace engine drops. */
	helper_dismiss();
	return add_form(list, real.data);
}

bool sys_path_absolute(struct sys_view *view, const struct file_ref *file, struct strbuf *out)
{
	struct fdinfo info;

	out->len = 0;
	if (!file->path || *file->path != '/') {
		if (!view->describe_fd(view, file->fd, FDINFO_PATH, &info) || *info.path != '/')
			return false;
		append_components(out, info.path);
	}
	append_components(out, file->path ?: "");
	end_path(out);
	return true;
}

struct search {
	const struct sys_filter *filter;
	struct sys_view *view;
	pid_t tid;
};

static bool is_in_tree(const struct sys_filter *filter, const char *path)
{
	vec_for_each(tree, &filter->trees)
		if (**tree == '/' && path_is_below(path, *tree))
			return true;
	return false;
}

/* For a path that has been looked up. If ".." is left in it, the lookup ended before that. */
static bool is_wanted(const struct sys_filter *filter, const char *path)
{
	return strvec_find(&filter->paths, path) || is_in_tree(filter, path);
}

static bool path_matches(const struct search *search, const struct file_ref *file)
{
	_cleanup_(strbuf_deinit) struct strbuf absolute = {}, real = {};
	struct link_query query = { search->tid, .from_proc = *file->path != '/',
				    .nofollow = file->nofollow };
	const struct sys_filter *filter = search->filter;
	struct sys_view *view = search->view;
	struct lookup_result found = {};

	if (strvec_find(&filter->paths, file->path))
		return true;
	if (!sys_path_absolute(view, file, &absolute))
		return false;
	/* What ".." means depends on the links before it. */
	if (strvec_find(&filter->paths, absolute.data) ||
	    (!path_find_up(absolute.data) && is_in_tree(filter, absolute.data)))
		return true;
	if (view->looked_up && view->looked_up(view, file->address, &found)) {
		if (*found.path != '/')
			return *found.path ? !!strvec_find(&filter->paths, found.path) :
					     is_wanted(filter, absolute.data);
		absolute.len = 0;
		append_components(&absolute, found.path);
		end_path(&absolute);
		if (found.whole)
			return is_wanted(filter, absolute.data);
		query.from_proc = true;
		query.link_inode = found.link_inode;
	}
	query.path = absolute.data;
	return symlinks_follow(&query, &real) && is_wanted(filter, real.data);
}

static bool file_matches(const struct file_ref *file, void *context)
{
	const struct search *search = context;
	const struct sys_filter *filter = search->filter;
	bool uses_fd = file->fd >= 0 && (!file->path || *file->path != '/');
	struct fdinfo info;

	if (uses_fd && fd_list_has(&filter->fds, file->fd))
		return true;
	if (!sys_filters_paths(filter))
		return false;
	if (uses_fd && search->view->describe_fd(search->view, file->fd, FDINFO_PATH, &info) &&
	    is_wanted(filter, info.path))
		return true;
	return file->path && path_matches(search, file);
}

bool sys_touches_files(const struct sys_filter *filter, const struct sys_regs *regs)
{
	return sys_regs_files(regs, file_matches,
			      &(struct search){ filter, regs->view, regs->tid });
}
