/*
 * Other files that the pattern's library turns out to stand for: a wrapper script's, a new
 * container's, one that an upgrade has put in its place. Or, without a pattern, any other file that
 * has an allocator. They are probed as they are seen.
 */
#include "cmd/stacks/probe/user/user.h"
#include "core/base/clock.h"
#include "core/base/log.h"
#include "symbols/process.h"
#include "symbols/space.h"

#include <fcntl.h>

/* The kernel holds each file that has a probe, even a deleted one. */
#define COPIES_MAX 32
/* Past this many mappings that have been looked into, no more are. */
#define SEEN_MAX 4096

/* Copies that were handled alike. */
struct copy_tally {
	char *first;
	unsigned int count;
};

struct user_copies {
	const char *name; /* NULL for any */
	char *path;	  /* of the first file that was probed */
	VEC(struct library_identity) probed;
	VEC(struct file_key) seen;
	size_t added;
	bool begun;
	struct copy_tally late, passed_over, hidden;
};

static void tally(struct copy_tally *copies, const char *path)
{
	if (!copies->count++)
		copies->first = xstrdup(path);
}

static bool has_the_name(const struct user_copies *copies, const struct mapping_info *info)
{
	_cleanup_(freep) char *path = xstrndup(info->path, process_path_length(info->path));

	if (!copies->name)
		return true;
	if (!strchr(copies->name, '/'))
		return library_name_matches(copies->name, basename(path));
	return !strcmp(path, copies->path);
}

static bool is_new(const struct user_copies *copies, const struct mapping_info *info)
{
	vec_for_each(key, &copies->seen)
		if (key->device == info->device && key->inode == info->inode)
			return false;
	vec_for_each(file, &copies->probed)
		if (file->status.st_dev == info->device && file->status.st_ino == info->inode)
			return false;
	return copies->seen.count < SEEN_MAX;
}

static bool is_probed(const struct user_copies *copies, const struct object *object)
{
	const struct library_identity identity = library_identify(object);

	vec_for_each(file, &copies->probed)
		if (library_is_same(file, &identity))
			return true;
	return false;
}

/* A probe keeps its mount busy, and a job or a stranger may want to unmount any but the root. */
static bool may_hold(const struct target_options *scope, const struct object *object)
{
	struct statx file, root;

	return scope->pids.count || scope->cgroup ||
	       (!statx(object->file->fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MNT_ID,
		       &file) &&
		!statx(AT_FDCWD, "/", 0, STATX_MNT_ID, &root) &&
		file.stx_mnt_id == root.stx_mnt_id);
}

static void probe_copy(struct probes *probes, struct object *object)
{
	struct user_probes *state = probes->state;
	struct user_copies *copies = state->copies;
	probe_sites first = TAKE(probes->sites, (probe_sites){});
	size_t attached = probes->attached, count;
	bool matters = state->add_sites(probes, object);

	count = probes->sites.count;
	if (count && count <= PROBES_MAX && copies->added < COPIES_MAX &&
	    may_hold(probes->request.scope, object))
		user_probes_place_file(probes, object);
	if (probes->attached > attached) {
		copies->added++;
		vec_push(&copies->probed, library_identify(object));
		if (state->scope)
			user_scope_spread(state->scope);
		if (probes->attached - attached < count)
			log_note(
				"the kernel refused %zu of the probes in %s, so its totals may be wrong.",
				count - (probes->attached - attached), object->path);
		if (copies->begun && matters) {
			tally(&copies->late, object->path);
			probes->complete_since =
				clock_ns(CLOCK_MONOTONIC) - clock_namespace_offset(CLOCK_MONOTONIC);
		}
	} else if (matters) {
		tally(&copies->passed_over, object->path);
	}
	if (!matters && !copies->name && allocator_is_hidden(object))
		tally(&copies->hidden, object->path);
	probe_sites_deinit(&probes->sites);
	probes->sites = first;
	probes->attached = attached;
}

void user_copies_notice(struct probes *probes, pid_t pid, const struct mapping_info *info)
{
	struct user_copies *copies = ((struct user_probes *)probes->state)->copies;
	_cleanup_(symbolizer_freep) struct symbolizer *symbolizer = NULL;
	_cleanup_(space_freep) struct space *space = NULL;
	const struct mapping *mapping;

	if (!info->inode || !has_the_name(copies, info) || !is_new(copies, info) ||
	    !target_has_process(probes->target, pid))
		return;
	vec_push(&copies->seen, { info->device, info->inode });
	symbolizer = symbolizer_new(probes->request.symbolizer_flags);
	space = space_new(symbolizer, pid);
	mapping = space_add(space, info);
	if (mapping && mapping->object && !is_probed(copies, mapping->object))
		probe_copy(probes, mapping->object);
	else if ((!mapping || !mapping->object) && copies->name)
		tally(&copies->passed_over, info->path);
}

/* Any other scope has been searched already. */
static void search_machine(struct probes *probes)
{
	_cleanup_(vec_deinitp) pidvec pids = {};

	procfs_list_processes(&pids);
	vec_for_each(pid, &pids) {
		_cleanup_(process_maps_deinit) struct process_maps maps = {};
		struct mapping_info info;

		if (process_maps_read(&maps, *pid))
			continue;
		while (process_maps_next(&maps, &info))
			user_copies_notice(probes, *pid, &info);
	}
}

void user_copies_begin(struct probes *probes)
{
	struct user_probes *state = probes->state;
	struct user_copies *copies = state->copies = xnew(struct user_copies);

	if (probes->request.pattern)
		copies->name = state->libraries.in_libc ? "c" : probes->request.pattern->scope;
	copies->path = xstrdup(state->libraries.objects.items[0]->path);
	vec_for_each(object, &state->libraries.objects)
		vec_push(&copies->probed, library_identify(*object));
	if (target_is_everything(probes->target))
		search_machine(probes);
	copies->begun = true;
}

static void tell(struct copy_tally *copies, bool named, const char *what, const char *remedy)
{
	if (copies->count == 1)
		log_note("%s %s %s", copies->first, what, remedy);
	else if (copies->count)
		log_note("%s, like %u other files%s, %s %s", copies->first, copies->count - 1,
			 named ? " of that name" : "", what, remedy);
	free(copies->first);
}

void user_copies_free(struct user_copies *copies)
{
	if (!copies)
		return;
	tell(&copies->late, copies->name,
	     "was probed only once it had been loaded, so its first events may be missing.",
	     copies->name ?
		     "Give its path to count them all." :
		     "To see them all, have ktrace start that program itself, with no wrapper.");
	tell(&copies->passed_over, copies->name, "was in use too, and was not probed.",
	     copies->name ? "Give its path, or its processes with -p or --cgroup." :
			    "Give its processes with -p or --cgroup.");
	tell(&copies->hidden, false, "was in use too, and has no allocator that can be probed.",
	     "It is 32-bit code, pure Go, or static and without symbols.");
	free(copies->path);
	vec_deinit(&copies->probed);
	vec_deinit(&copies->seen);
	free(copies);
}
